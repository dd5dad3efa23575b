//! Reads one node's energy in pieces that no edge of the period, and no change of PUE, price or
//! carbon intensity, runs through.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use roost_core::accounts::past::Learnt;
use roost_core::accounts::{
    AttemptAccount, AttemptUsage, Evidence, Metered, NodeAudit, NodePue, Piece, Place, merged,
};
use roost_model::{AttemptId, Period, QUARTER_HOUR, Timestamp, Watts};

use super::attempts::{self, Stored};
use super::snapshot::Detail;
use super::{Snapshot, energy, past};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Node, NodeId};

/// An attempt's place in its job, and its last checkpoint.
type Setting = (Option<Place>, Option<Timestamp>);

pub(crate) struct NodeReader<'a> {
    snapshot: &'a Snapshot<'a>,
    node: &'a Node,
    period: Period,
    pue: NodePue,
    /// The last stretch in which no factor was found to change.
    steady: Period,
    /// The quarter-hours that hold a cut, by their cuts, as far as they have been needed.
    quarters: BTreeMap<Vec<Timestamp>, Metered>,
}

/// The whole pieces of each of a node's `attempts`, read in one pass.
pub(crate) fn pieces(
    db: &Connection,
    node: NodeId,
    attempts: &[Stored],
) -> Result<HashMap<AttemptId, Vec<Piece<AttemptUsage>>>> {
    let mut found: HashMap<_, Vec<_>> = attempts.iter().map(|one| (one.name(), vec![])).collect();
    let stretches = merged(attempts.iter().map(|one| one.quarters).collect());
    if stretches.len() > 1 {
        stretches.iter().try_for_each(|&quarters| energy::ask_ahead(db, node, quarters))?;
    }
    for quarters in stretches {
        energy::each(db, node, quarters, |sums| {
            for (row, piece) in sums.pieces.attempts {
                found.entry(row).and_modify(|pieces| pieces.push(piece));
            }
            Ok(())
        })?;
    }
    Ok(found)
}

impl<'a> NodeReader<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot<'a>, node: &'a Node, period: Period) -> Self {
        let (pue, steady) =
            (snapshot.pue.of(&node.name), Period::new(Timestamp::MIN, Timestamp::MIN));
        Self { snapshot, node, period, pue, steady, quarters: BTreeMap::new() }
    }

    /// The edges of the period, the changes of factor and those of `more` that fall inside the
    /// quarter-hour from `start`, in order.
    pub(crate) fn cuts(
        &mut self,
        start: Timestamp,
        more: impl IntoIterator<Item = Timestamp>,
    ) -> Vec<Timestamp> {
        let quarter = Period::new(start, start + QUARTER_HOUR);
        let is_inside = |&cut: &Timestamp| start < cut && cut < quarter.until;
        let edges = [self.period.since, self.period.until].into_iter().chain(more);
        let mut cuts: Vec<_> = edges.filter(is_inside).collect();
        if self.steady.hull(quarter) != self.steady {
            self.steady = Period::new(start, self.snapshot.pricing.holding(&self.pue, start).1);
        }
        if self.steady.until < quarter.until {
            let parts = self.snapshot.pricing.steady_parts(&self.pue, quarter);
            cuts.extend(parts.iter().map(|(part, _)| part.since).filter(is_inside));
        }
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    /// The pieces that stand in for those of the quarter-hour from `start`, if it holds a cut.
    fn cut_quarter(
        &mut self,
        start: Timestamp,
        more: impl IntoIterator<Item = Timestamp>,
    ) -> Result<Option<&Metered>> {
        let cuts = self.cuts(start, more);
        if cuts.is_empty() {
            return Ok(None);
        }
        Ok(Some(match self.quarters.entry(cuts) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let quarter = Period::new(start, start + QUARTER_HOUR);
                let windows = quarter.cut_at(place.key().iter().copied());
                place.insert(energy::quarter(&self.snapshot.db, self.node.id, start)?.cut(&windows))
            }
        }))
    }

    /// Visits the account of each of `attempts`, which are this node's, with its row.
    pub(crate) fn accounts(
        mut self,
        attempts: Vec<Stored>,
        detail: Detail,
        mut visit: impl FnMut(i64, AttemptAccount),
    ) -> Result<()> {
        let mut whole = pieces(&self.snapshot.db, self.node.id, &attempts)?;
        let all = attempts.iter().map(|one| one.quarters).reduce(Period::hull);
        let stretches =
            all.map_or(Ok(Vec::new()), |all| self.snapshot.stretches(self.node, all))?;
        let pauses = stretches.iter().filter(|one| one.restriction.is_paused);
        let pauses = merged(pauses.map(|one| Period::new(one.start, one.end())).collect());
        let settings = self.settings(&attempts, detail)?;
        for stored in attempts {
            let setting = settings.get(&stored.row).copied().unwrap_or_default();
            let pieces = whole.remove(&stored.name()).unwrap_or_default();
            let (row, mut account) = (stored.row, self.account(stored, pieces, setting)?);
            let life = account.extent();
            let first = pauses.partition_point(|pause| pause.until <= life.since);
            let own = pauses[first..].iter().map_while(|pause| pause.overlap(life));
            account.paused = own.map(Period::length).sum();
            visit(row, account);
        }
        Ok(())
    }

    /// What the other attempts and the records of their jobs add to `attempts`, as far as needed.
    fn settings(&self, attempts: &[Stored], detail: Detail) -> Result<HashMap<i64, Setting>> {
        // Nothing of a running attempt is wasted, so no total cuts it at its checkpoint.
        let is_needed = |one: &&Stored| {
            detail == Detail::Full || (one.rolled.is_none() && one.attempt.end.is_some())
        };
        let needed = attempts.iter().filter(is_needed);
        let jobs =
            Vec::from_iter(needed.filter_map(|one| Some((one.row, one.attempt.job.as_ref()?))));
        let ids = Vec::from_iter(jobs.iter().map(|(row, job)| (*row, job.id)));
        let places = match detail {
            Detail::Full => attempts::places_of(&self.snapshot.db, &jobs)?,
            Detail::Totals => vec![None; jobs.len()],
        };
        let all = ids.iter().zip(places).zip(past::learnt_of(self.snapshot, &ids)?);
        let settings = all.map(|((&(row, _), place), Learnt { number, checkpoint })| {
            let renumbered =
                |own: Place| Place { number: number.map_or(own.number, u64::from), ..own };
            (row, (place.map(renumbered), checkpoint))
        });
        Ok(settings.collect())
    }

    fn account(
        &mut self,
        stored: Stored,
        wholes: Vec<Piece<AttemptUsage>>,
        (place, checkpoint): Setting,
    ) -> Result<AttemptAccount> {
        let checkpoint = stored.rolled.unwrap_or(checkpoint);
        let (name, mut pieces) = (stored.name(), Vec::with_capacity(wholes.len()));
        for whole in wholes {
            match self.cut_quarter(whole.extent.since.quarter_hour(), checkpoint)? {
                None => pieces.push(whole),
                Some(cut) => pieces.extend(cut.attempts.iter().filter_map(|&(row, part)| {
                    (row == name && part.quality == whole.quality).then_some(part)
                })),
            }
        }
        Ok(AttemptAccount {
            node: self.node.name.clone(),
            attempt: stored.attempt,
            details: stored.details,
            hs23: self.node.hs23,
            place,
            verdict: stored.schedd_outcome,
            checkpoint,
            paused: Default::default(),
            is_retried: stored.is_retried,
            is_extra_rank: stored.is_extra_rank,
            evidence: Evidence::Metered(pieces),
            pue: self.pue.clone(),
            pricing: self.snapshot.pricing.clone(),
            split: self.snapshot.split,
        })
    }

    /// Audits each of `steps`, which make up the period.
    /// `asleep` is time in the period that the agent has yet to report, with its draw.
    pub(crate) fn audit(
        mut self,
        steps: &[Period],
        asleep: Option<(Period, Watts)>,
    ) -> Result<Vec<NodeAudit>> {
        let (snapshot, period, pue) = (self.snapshot, self.period, self.pue.clone());
        let mut audits = vec![NodeAudit::default(); steps.len()];
        let quarters = Period::new(period.since.quarter_hour(), period.until);
        energy::each(&snapshot.db, self.node.id, quarters, |sums| {
            let later = &steps[steps.partition_point(|step| step.since <= sums.quarter)..];
            let edges = later.iter().map(|step| step.since);
            let edges = edges.take_while(|&edge| edge < sums.quarter + QUARTER_HOUR);
            let pieces = &self.cut_quarter(sums.quarter, edges)?.unwrap_or(&sums.pieces).node;
            for piece in pieces.iter().filter(|piece| period.contains(piece.extent.since)) {
                let step = steps.partition_point(|step| step.until <= piece.extent.since);
                audits[step].add(snapshot.pricing.at(&pue, piece.extent.since), piece);
            }
            self.quarters.clear();
            Ok(())
        })?;
        self.add_sleep(asleep, steps, &mut audits);
        Ok(audits)
    }

    /// Adds to the audit of each step its part of the time `asleep`, at that draw.
    pub(crate) fn add_sleep(
        &self,
        asleep: Option<(Period, Watts)>,
        steps: &[Period],
        audits: &mut [NodeAudit],
    ) {
        for (step, audit) in steps.iter().zip(audits) {
            let part = asleep.and_then(|(all, watts)| Some((all.overlap(*step)?, watts)));
            let Some((asleep, watts)) = part else { continue };
            for (part, factors) in self.snapshot.pricing.steady_parts(&self.pue, asleep) {
                audit.add_sleep(factors, part, watts);
            }
        }
    }
}
