//! Budgets, each change of which is logged, and what has been used of them.

use std::collections::{BTreeMap, HashMap};

use roost_core::accounts::budget::{Budget, Holder, Measure, Spent, Standing};
use roost_core::accounts::statement::{Figures, Item};
use roost_core::accounts::{Audit, Filter, Grouping, Key, Totals};
use roost_model::user::{is_user, split_user};
use roost_model::{Period, Timestamp};
use roost_terms::Month;

use super::directory::directory;
use super::{Author, Snapshot, rates};
use crate::changes::log;
use crate::columns::{json, maybe, text, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params};

/// How a budget stood when a collector last looked, in fractions of its amount.
#[derive(Debug, Clone, PartialEq)]
pub struct BudgetGauge {
    pub budget: Budget,
    pub used: Option<f64>,
    /// The same as `used` while the month's pace is not known.
    pub projected: Option<f64>,
}

impl Ledger {
    /// Each replaces any that its holder has of the same measure.
    pub fn set_budgets(&mut self, budgets: &[Budget], by: &Author) -> Result<()> {
        self.transact(|tx| set(tx, budgets, by))
    }

    /// By the id that [`Self::budgets`] gives.
    pub fn remove_budget(&mut self, id: u64, by: &Author) -> Result<()> {
        self.transact(|tx| match all(tx)?.into_iter().find(|(own, _)| *own == id) {
            Some((_, budget)) => remove(tx, id, &budget, by),
            None => Err(LedgerError::Refused(format!(
                "there is no budget {id}: see `roost budget list`"
            ))),
        })
    }

    /// Each with its id, in order of holder and name.
    pub fn budgets(&self) -> Result<Vec<(u64, Budget)>> {
        all(&self.db)
    }

    /// Keeps `standings` for [`Self::budget_gauges`], except those whose amounts have changed since.
    pub fn note_budgets(&mut self, standings: &[(u64, Standing)]) -> Result<()> {
        self.transact(|tx| {
            for (id, it) in standings {
                let projected =
                    it.ratio(if it.is_pace_known { it.projected } else { it.spent.used });
                tx.send(
                    "UPDATE budgets SET used = ?, projected = ? WHERE id = ? AND amount = ?",
                    params![it.ratio(it.spent.used), projected, id, it.budget.amount.to_string()],
                )?;
            }
            Ok(())
        })
    }

    /// It adds nothing up, so it can be asked often.
    pub fn budget_gauges(&self) -> Result<Vec<BudgetGauge>> {
        Ok(stored(&self.db)?.into_iter().map(|(_, gauge)| gauge).collect())
    }
}

fn stored(db: &Connection) -> Result<Vec<(u64, BudgetGauge)>> {
    let sql = "SELECT id, holder, name, measure, amount, shares, notify, used, projected
               FROM budgets";
    let mut all: Vec<(u64, BudgetGauge)> = db.query_all(sql, [], |row| {
        let budget = Budget {
            holder: text(row, 1)?,
            name: row.get(2)?,
            measure: text(row, 3)?,
            amount: text(row, 4)?,
            shares: json(row, 5)?,
            notify: json(row, 6)?,
        };
        Ok((row.get(0)?, BudgetGauge { budget, used: row.get(7)?, projected: row.get(8)? }))
    })?;
    all.sort_by_cached_key(|(_, gauge)| gauge.budget.key());
    Ok(all)
}

fn all(db: &Connection) -> Result<Vec<(u64, Budget)>> {
    Ok(stored(db)?.into_iter().map(|(id, gauge)| (id, gauge.budget)).collect())
}

fn set(db: &Connection, budgets: &[Budget], by: &Author) -> Result<()> {
    // A centre's budget may be older than its code.
    let directory = directory(db)?;
    let key = |budget: &Budget| match budget.key() {
        (Holder::Centre, name, measure) => {
            (Holder::Centre, directory.identify(&name).key(), measure)
        }
        other => other,
    };
    let present: BTreeMap<_, _> = all(db)?.into_iter().map(|one| (key(&one.1), one)).collect();
    let currency = rates::currency(db)?;
    for budget @ Budget { holder, name, measure, amount, shares, notify } in budgets {
        if *measure == Measure::Cost && currency.is_none() {
            let cause = "a budget in money needs a currency: set a tariff first";
            return Err(LedgerError::Refused(cause.to_owned()));
        }
        let (amount, at, to) = (amount.to_string(), to_json(shares), to_json(notify));
        match present.get(&key(budget)) {
            Some((_, old)) if old == budget => continue,
            Some((id, _)) => db.run(
                "UPDATE budgets SET name = ?, amount = ?, shares = ?, notify = ?, used = NULL,
                     projected = NULL WHERE id = ?",
                params![name, amount, at, to, id],
            )?,
            None => db.run(
                "INSERT INTO budgets (holder, name, measure, amount, shares, notify)
                 VALUES (?, ?, ?, ?, ?, ?)",
                params![holder.name(), name, measure.name(), amount, at, to],
            )?,
        }
        let at: Vec<_> = shares.iter().map(|share| format!("{share}%")).collect();
        let (unit, at) = (measure.unit(currency), at.join(", "));
        let to = if notify.is_empty() { "" } else { &format!(" to {}", notify.join(", ")) };
        let what = format!("{holder} {name} a budget of {amount} {unit} a month");
        log(db, by, &format!("gave {what}, with notices at {at}{to}"))?;
    }
    Ok(())
}

fn remove(db: &Connection, id: u64, budget: &Budget, by: &Author) -> Result<()> {
    let Budget { holder, name, measure, .. } = budget;
    db.run("DELETE FROM budgets WHERE id = ?", [id])?;
    log(db, by, &format!("removed the {measure} budget of {holder} {name}"))
}

/// Leaves just the `wanted` ones.
pub(super) fn declare(db: &Connection, wanted: &[Budget], by: &Author) -> Result<()> {
    let mut keys = std::collections::BTreeSet::new();
    if let Some(Budget { holder, name, measure, .. }) =
        wanted.iter().find(|budget| !keys.insert(budget.key()))
    {
        return Err(LedgerError::Refused(format!(
            "{holder} {name} has two {measure} budgets: keep one"
        )));
    }
    set(db, wanted, by)?;
    let mut unwanted = all(db)?.into_iter().filter(|(_, old)| !keys.contains(&old.key()));
    unwanted.try_for_each(|(id, old)| remove(db, id, &old, by))
}

impl Snapshot<'_> {
    /// Where `budgets` stand in the month of `now`. A user's or a group's use is that of its jobs.
    /// A centre's is what the month's statement charges it so far.
    pub fn standings(
        &self,
        budgets: Vec<(u64, Budget)>,
        now: Timestamp,
    ) -> Result<Vec<(u64, Standing)>> {
        let month = Month::of(now, self.time_zone());
        let period = month.period(self.time_zone());
        let has = |holder| budgets.iter().any(|(_, budget)| budget.holder == holder);
        let mut users = HashMap::<String, Vec<_>>::new();
        if has(Holder::User) {
            for (user, audit) in self.by_user(period, &Filter::default())? {
                users.entry(split_user(&user).0.to_owned()).or_default().push((user, audit));
            }
        }
        let (directory, mut centres) =
            (self.centre_directory()?, HashMap::<_, [Figures; 2]>::new());
        if has(Holder::Centre) {
            for line in self.statement(month, now)?.charges {
                let [all, fixed] = centres.entry(directory.key_of(&line.payer)).or_default();
                *all += line.figures;
                if line.item == Item::Standing {
                    *fixed += line.figures;
                }
            }
        }
        let since = self.first_record()?.map_or(period.since, |at| at.max(period.since).min(now));
        let metered = Period::new(since, period.until);
        let spent = |Budget { holder, name, measure, .. }: &Budget| -> Result<Spent> {
            Ok(match holder {
                Holder::Centre => {
                    let found = centres.get(&directory.identify(name).key());
                    let [all, fixed] = found.copied().unwrap_or_default();
                    measure.of_lines(all, fixed, self.pricing.currency)
                }
                Holder::Group => {
                    let filter = Filter { groups: vec![name.clone()], ..Filter::default() };
                    let members = self.by_user(period, &filter)?;
                    measure.of_jobs(&members.into_iter().map(|(_, audit)| audit).sum())
                }
                Holder::User => {
                    let namesakes = users.get(split_user(name).0).into_iter().flatten();
                    let own = namesakes.filter(|(user, _)| is_user(user, name));
                    measure.of_jobs(&own.map(|(_, audit)| *audit).sum())
                }
            })
        };
        let standing = |(id, budget): (u64, Budget)| {
            let spent = spent(&budget)?;
            Ok((id, budget.standing(spent, metered, now)))
        };
        budgets.into_iter().map(standing).collect()
    }

    /// An unknown user's name is empty.
    fn by_user(&self, period: Period, filter: &Filter) -> Result<Vec<(String, Audit)>> {
        let mut totals = Totals::new(Grouping::User, period, self.time_zone().clone());
        self.add_up(&mut totals, filter)?;
        let name = |key| if let Key::Name(name) = key { name } else { String::new() };
        Ok(totals.into_rows().map(|(key, total)| (name(key), total.audit)).collect())
    }

    /// The start of the first sample or imported attempt.
    pub(super) fn first_record(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT min(started) FROM recorded_attempts WHERE is_imported = 1";
        let imported: Option<Timestamp> = self.db.query_row(sql, [], |row| maybe(row, 0))?;
        let sampled = self.nodes.iter().filter_map(|node| node.sampled);
        Ok(sampled.map(|extent| extent.since).chain(imported).min())
    }
}
