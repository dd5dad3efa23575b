//! Finds what a change would do to the bills before it is made.
//!
//! The change is first made in a transaction that is rolled back, which gives the terms that it
//! would leave. Each month that it touches is then drawn up under the old terms and the new, from
//! one snapshot. That is the slow part, and it holds no lock, so ingest goes on. Last, the change
//! is made in earnest, unless another has come between.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_core::Membership;
use roost_core::accounts::statement::{Credit, Line, Movement, Policy, Statement};
use roost_core::accounts::{CostCentres, Pricing, PueBook, Rollup};
use roost_model::{Period, Split, Timestamp};
use roost_terms::{Currency, Month};

use super::closed::{self, closed_months, final_months, open_period};
use super::pricing::pue_book;
use super::{Author, Change, Edits, Snapshot, billing, centres, credits, groups, rates};
use crate::Ledger;
use crate::changes::{changes_after, give_reason, revision};
use crate::error::Result;
use crate::sql::Connection;

/// All that an admin sets which decides a bill.
#[derive(Debug)]
struct Terms {
    pue: PueBook,
    members: Vec<Membership>,
    pricing: Arc<Pricing>,
    centres: CostCentres,
    policy: Policy,
    credits: Vec<Credit>,
    edits: Arc<Edits>,
}

/// A change that has yet to be made.
#[derive(Debug)]
pub struct Proposal {
    /// What it would log.
    pub changes: Vec<Change>,
    /// Of the ledger on which it was rehearsed.
    revision: i64,
    terms: Terms,
}

/// What a [`Proposal`] would do to the bills.
#[derive(Debug)]
pub struct Impact {
    pub currency: Option<Currency>,
    /// The months that move, oldest first.
    pub months: Vec<Movement>,
    /// Those that would move, had a restore not made their statements final.
    pub finals: Vec<Month>,
}

impl Ledger {
    /// Runs `change` and takes it back. It holds the write lock meanwhile, so it must be brief.
    pub fn rehearse<T>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Proposal)> {
        self.db.write()?.leave_open();
        let rehearsed = revision(&self.db).and_then(|revision| {
            let value = change(self)?;
            let (changes, terms) = (changes_after(&self.db, revision)?, Terms::read(&self.db)?);
            Ok((value, Proposal { changes, revision, terms }))
        });
        drop(self.db.resume());
        rehearsed
    }

    /// An import is too long to rehearse, so its `edits` are worked out beforehand.
    pub fn propose_edits(&self, edits: Arc<Edits>) -> Result<Proposal> {
        let db = self.db.read()?;
        let terms = Terms { edits, ..Terms::read(&db)? };
        Ok(Proposal { changes: Vec::new(), revision: revision(&db)?, terms })
    }

    /// What `proposal` moves of the energy drawn up to `now`, and of the credits.
    pub fn impact(&mut self, proposal: &Proposal, now: Timestamp) -> Result<Impact> {
        let mut snapshot = self.snapshot()?;
        let (old, new) = (&Terms::read(&snapshot.db)?, &proposal.terms);
        let closed = closed_months(&snapshot.db)?;
        let finals = final_months(&snapshot.db)?;
        let mut months = Vec::new();
        for month in snapshot.billable_months(old, new, now)? {
            let edges = closed.iter().find(|(other, _)| *other == month).map(|(_, edges)| *edges);
            let periods = [old, new].map(|terms| {
                edges.unwrap_or_else(|| open_period(month, &terms.pricing.zone, &closed))
            });
            let alike = periods[0].overlap(Period::new(Timestamp::MIN, now)).is_none_or(|past| {
                old.prices_like(new, past) && (edges.is_some() || old.policy == new.policy)
            });
            let credits_stay = old.credits_of(month) == new.credits_of(month);
            if alike && credits_stay && old.members == new.members {
                continue;
            }
            let kept = closed::closed(&snapshot.db, month)?.map(|closed| closed.policy);
            let [was, is] = [old, new].map(|terms| kept.as_ref().unwrap_or(&terms.policy));
            let stays = |terms| Terms::idle_stays(terms, is, periods[1]);
            let charges_stay = alike && stays(old) == stays(new);
            if charges_stay && credits_stay {
                continue;
            }
            let before = snapshot.draw_up((month, periods[0]), old, was, now)?;
            let after = match charges_stay && was == is {
                true => before.clone().with(Vec::new(), new.credits_of(month)),
                false => snapshot.draw_up((month, periods[1]), new, is, now)?,
            };
            let movement = Movement::between(&before, &after, edges.is_some());
            // Only a closed month's lines are of any further use.
            months.extend(movement.map(|one| match one.is_closed {
                true => one,
                false => Movement { lines: Vec::new(), ..one },
            }));
        }
        let finals = months.extract_if(.., |one| finals.contains(&one.month));
        let finals = finals.map(|one| one.month).collect();
        Ok(Impact { currency: new.pricing.currency.or(old.pricing.currency), months, finals })
    }

    /// Makes the `change` that was rehearsed, all at once, and keeps its `reason`. Gives `None`,
    /// and changes nothing, if another change has been made since the rehearsal.
    pub fn enact<T>(
        &mut self,
        (proposal, impact): (&Proposal, &Impact),
        (by, reason): (&Author, Option<&str>),
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let tx = self.write()?;
        if revision(&tx)? != proposal.revision {
            return Ok(None);
        }
        note_corrections(&tx, impact, reason)?;
        // Edits are written in many commits, between which ingest has its turn.
        let is_whole = !proposal.changes.is_empty();
        match is_whole {
            true => tx.leave_open(),
            false => tx.commit()?,
        }
        let value = change(self);
        let tx = if is_whole { self.db.resume() } else { self.db.write()? };
        if value.is_ok() || !is_whole {
            reason.map_or(Ok(()), |reason| give_reason(&tx, proposal.revision, by, reason))?;
            tx.commit()?;
        }
        value.map(Some)
    }
}

impl Terms {
    fn read(db: &Connection) -> Result<Self> {
        let pricing = Arc::new(rates::pricing(db)?);
        Ok(Self {
            pue: pue_book(db)?,
            members: groups::memberships(db)?,
            centres: CostCentres::new(centres::assignments(db)?, &pricing.zone),
            policy: billing::policy(db)?,
            credits: credits::all(db)?,
            edits: Arc::default(),
            pricing,
        })
    }

    /// Whether `new` is sure to price and assign the energy of `period` as these do.
    fn prices_like(&self, new: &Self, period: Period) -> bool {
        let [before, after] = [self, new]
            .map(|terms| Rollup::terms(period, &terms.pricing, &terms.pue, Split::Share));
        before == after
            && self.centres.agrees_with(&new.centres, period)
            && new.edits.extent.is_none_or(|edited| edited.overlap(period).is_none())
    }

    /// The stays that decide who carries idle energy in `period`.
    fn idle_stays(&self, policy: &Policy, period: Period) -> Vec<(&Membership, Period)> {
        policy.stays(self.pue.groups(), period)
    }

    fn credits_of(&self, month: Month) -> Vec<Credit> {
        self.credits.iter().filter(|credit| credit.month == month).cloned().collect()
    }
}

impl Snapshot<'_> {
    /// Those from the first record up to `now`, and any other that has a credit.
    fn billable_months(&self, old: &Terms, new: &Terms, now: Timestamp) -> Result<BTreeSet<Month>> {
        let edited = new.edits.extent.map(|extent| extent.since);
        let first = self.first_record()?.into_iter().chain(edited).min();
        let mut months: BTreeSet<Month> =
            old.credits.iter().chain(&new.credits).map(|credit| credit.month).collect();
        for zone in [&old.pricing.zone, &new.pricing.zone] {
            let first = first.map(|first| Month::of(first, zone));
            let all = std::iter::successors(first, |month| Some(month.next()));
            months.extend(all.take_while(|&month| month <= Month::of(now, zone)));
        }
        Ok(months)
    }

    /// A month under `terms`, with no adjustments. A closed one has its own `policy`.
    fn draw_up(
        &mut self,
        (month, period): (Month, Period),
        terms: &Terms,
        policy: &Policy,
        now: Timestamp,
    ) -> Result<Statement> {
        (self.pue, self.pricing) = (terms.pue.clone(), terms.pricing.clone());
        self.edits = terms.edits.clone();
        let imported = self.imported_month(period)?;
        let draft = self.draft_with(imported, (month, period), policy, &terms.centres, now)?;
        Ok(draft.finish().with(Vec::new(), terms.credits_of(month)))
    }
}

fn note_corrections(db: &Connection, impact: &Impact, reason: Option<&str>) -> Result<()> {
    let closed = impact.months.iter().filter(|month| month.is_closed);
    let lines = closed.flat_map(|month| &month.lines);
    let lines: Vec<Line> =
        lines.map(|line| Line { reason: reason.map(str::to_owned), ..line.clone() }).collect();
    if let Some((last, _)) = closed_months(db)?.pop().filter(|_| !lines.is_empty()) {
        let lines = serde_json::to_string(&lines).expect("lines are plain data");
        let sql = "INSERT INTO corrections (month, lines) VALUES (?, ?)";
        db.execute(sql, [last.next().to_string(), lines])?;
    }
    Ok(())
}
