//! Brings groups, PUEs, rates and limits to a declared state, by the fewest changes and all at once.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use roost_core::accounts::budget::Budget;
use roost_core::accounts::footprint::{Embodied, MarketIntensity};
use roost_core::accounts::{Plan, PueSetting, RateSetting, Scope};
use roost_core::power::Limit;
use roost_core::{GroupName, NodePattern};
use roost_model::Period;
use roost_terms::{Cash, Co2e, Currency, Unit};

use super::{Author, Change, NewRate, groups, pricing, rates, zone};
use crate::changes;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError};

/// Each kind that is given replaces all of its kind, except series of rates.
#[derive(Debug, Clone)]
pub struct Declared {
    pub time_zone: Option<TimeZone>,
    pub currency: Option<Currency>,
    pub members: Option<BTreeSet<(GroupName, NodePattern)>>,
    pub budgets: Option<Vec<Budget>>,
    pub pue: Option<Vec<PueSetting>>,
    /// By node group, or the pool's under `None`.
    pub tariff: Option<BTreeMap<Option<GroupName>, Vec<RateSetting<Cash>>>>,
    pub carbon: Option<Vec<RateSetting<Co2e>>>,
    pub market: Option<Vec<MarketIntensity>>,
    pub embodied: Option<Vec<Embodied>>,
    /// Their ids do not count.
    pub limits: Option<Vec<Limit>>,
}

impl Ledger {
    /// Gives the changes that it took.
    pub fn declare(&mut self, declared: &Declared, by: &Author) -> Result<Vec<Change>> {
        self.transact(|tx| declare(tx, declared, by))
    }
}

fn declare(db: &Connection, declared: &Declared, by: &Author) -> Result<Vec<Change>> {
    let Declared {
        time_zone,
        currency,
        members,
        budgets,
        pue,
        tariff,
        carbon,
        market,
        embodied,
        limits,
    } = declared;
    let listed = members.iter().flatten().map(|(_, member)| member.as_str());
    let own = pue.iter().flatten().filter(|one| matches!(one.scope, Scope::Node(_)));
    for name in listed.chain(own.filter_map(|one| one.scope.name())) {
        refuse_if_renamed(db, name)?;
    }
    let before = changes::revision(db)?;
    if let Some(time_zone) = time_zone {
        zone::set(db, time_zone, by)?;
    }
    if let Some(wanted) = members {
        let present = groups::memberships(db)?.into_iter().filter(|stay| stay.is_current());
        let present: BTreeSet<_> = present.map(|stay| (stay.group, stay.member)).collect();
        for (group, member) in wanted.difference(&present) {
            groups::add(db, group, member, None, by)?;
        }
        for (group, member) in present.difference(wanted) {
            groups::remove(db, group, member, None, by)?;
        }
    }
    if let Some(wanted) = pue {
        declare_pue(db, wanted, by)?;
    }
    if let Some(wanted) = tariff {
        let currency = rates::agreed_currency(db, *currency)?;
        if currency.is_none() && !wanted.is_empty() {
            return Err(LedgerError::Refused("tariffs need a `currency`, such as \"EUR\"".into()));
        }
        let present = rates::pricing_during(db, Period::NONE)?.group_tariffs.into_keys().map(Some);
        for group in BTreeSet::from_iter(present.chain([None]).chain(wanted.keys().cloned())) {
            let own = wanted.get(&group).map_or(&[][..], Vec::as_slice);
            declare_rates(db, own, (group.as_ref(), currency), by)?;
        }
    }
    if let Some(wanted) = carbon {
        declare_rates(db, wanted, (None, None), by)?;
    }
    super::footprint::change(db, by, |all| {
        market.iter().for_each(|wanted| all.market.clone_from(wanted));
        embodied.iter().for_each(|wanted| all.embodied.clone_from(wanted));
        Ok(())
    })?;
    if let Some(wanted) = limits {
        crate::power::limits::declare(db, wanted, by)?;
    }
    if let Some(wanted) = budgets {
        super::budgets::declare(db, wanted, by)?;
    }
    changes::changes_after(db, before)
}

/// A file that still has the old name would strip the node of its PUE and groups, for the past too.
fn refuse_if_renamed(db: &Connection, name: &str) -> Result<()> {
    let mut renamed = db.prepare(
        "SELECT 1 FROM dismissals WHERE cause = 'renamed' AND name = ?1
             AND NOT EXISTS (SELECT 1 FROM nodes WHERE name = ?1) LIMIT 1",
    )?;
    match renamed.exists([name])? {
        true => Err(LedgerError::Refused(format!("node {name} was renamed: give its new name"))),
        false => Ok(()),
    }
}

fn declare_pue(db: &Connection, wanted: &[PueSetting], by: &Author) -> Result<()> {
    let present = pricing::pue_settings(db)?;
    for PueSetting { scope, from, pue } in wanted.iter().filter(|one| !present.contains(one)) {
        pricing::set_pue(db, scope, *pue, Some(*from), by)?;
    }
    let is_wanted =
        |old: &PueSetting| wanted.iter().any(|new| new.scope == old.scope && new.from == old.from);
    let mut unwanted = present.iter().filter(|old| !is_wanted(old));
    unwanted.try_for_each(|old| pricing::remove_pue(db, old, by))
}

fn declare_rates<U: Unit + PartialEq>(
    db: &Connection,
    wanted: &[RateSetting<U>],
    (group, currency): (Option<&GroupName>, Option<Currency>),
    by: &Author,
) -> Result<()> {
    let (series, weekly): (Vec<_>, Vec<_>) = rates::settings::<U>(db, group)?
        .into_iter()
        .partition(|old| matches!(old.plan, Plan::Series(_)));
    let is_wanted = |old: &&RateSetting<U>| wanted.iter().any(|new| new.from == old.from);
    let ends_weekly = |old: &&RateSetting<U>| old.plan.rows().is_some_and(|rows| rows.ends_weekly);
    if let Some(clash) = series.iter().filter(ends_weekly).find(is_wanted) {
        return Err(LedgerError::Refused(format!(
            "a loaded series starts at {}, so the {} declared from then would erase it: change \
             that `from`, or remove the series",
            changes::date(clash.from),
            U::NAME
        )));
    }
    for RateSetting { from, plan, source } in wanted.iter().filter(|new| !weekly.contains(new)) {
        let new = NewRate { plan: plan.clone(), from: Some(*from), source: source.clone() };
        rates::set_rate(db, new, group, currency, by)?;
    }
    let mut unwanted = weekly.iter().filter(|old| !is_wanted(old));
    unwanted.try_for_each(|old| rates::remove::<U>(db, old.from, group, by))
}
