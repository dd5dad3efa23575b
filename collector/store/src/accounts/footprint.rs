//! The year's carbon, and the factors that only it uses. Every change is logged.

use std::collections::BTreeSet;

use roost_core::accounts::footprint::{
    CarbonFactors, Embodied, Footprint, Machine, MarketIntensity,
};
use roost_model::{Decimal, Period, Timestamp};
use roost_terms::{Intensity, Month};

use super::closed::{closed, closed_months, open_period};
use super::statements::Reread;
use super::{Author, Snapshot, billing};
use crate::changes::log;
use crate::columns::text;
use crate::error::Result;
use crate::sql::{self, Connection};
use crate::{Ledger, LedgerError, params};

impl Ledger {
    /// The market-based intensities and the models' embodied carbon.
    pub fn carbon_factors(&self) -> Result<CarbonFactors> {
        factors(&self.db)
    }

    /// Lets `change` edit the factors, and keeps what it leaves unless it fails. No bill moves.
    pub fn change_carbon_factors(
        &mut self,
        by: &Author,
        change: impl FnOnce(&mut CarbonFactors) -> Result<()>,
    ) -> Result<()> {
        self.transact(|tx| self::change(tx, by, change))
    }
}

pub(super) fn change(
    db: &Connection,
    by: &Author,
    change: impl FnOnce(&mut CarbonFactors) -> Result<()>,
) -> Result<()> {
    let old = factors(db)?;
    let mut new = old.clone();
    change(&mut new)?;
    let months = new.market.iter().map(|one| format!("market-based intensity from {}", one.from));
    let models = new.embodied.iter().map(|one| format!("figure for {}", one.model.to_lowercase()));
    let mut seen = BTreeSet::new();
    match months.chain(models).find(|what| !seen.insert(what.clone())) {
        Some(what) => Err(LedgerError::Refused(format!("there is more than one {what}: keep one"))),
        None => replace(db, &old, &new, by),
    }
}

impl Snapshot<'_> {
    /// The carbon of so many `months` from `first` on.
    pub fn footprint(&self, first: Month, months: usize, now: Timestamp) -> Result<Footprint> {
        let wanted = std::iter::successors(Some(first), |month| Some(month.next())).take(months);
        let (all_closed, centres) = (closed_months(&self.db)?, self.cost_centres()?);
        let policy = billing::policy(&self.db)?;
        // A draft is enough for an open month, since no unmetered attempt is listed.
        let statements = wanted.map(|month| match closed(&self.db, month)? {
            Some(closed) => Ok(closed),
            None => {
                let period = open_period(month, self.time_zone(), &all_closed);
                Ok(self.draft((month, period), &policy, &centres, now)?.finish())
            }
        });
        let statements = statements.collect::<Result<Vec<_>>>()?;
        let (last, mut later) = (statements.last().map_or(first, |one| one.month), Vec::new());
        for &(month, _) in all_closed.iter().filter(|&&(month, _)| month > last) {
            later.extend(closed(&self.db, month)?.into_iter().flat_map(|one| one.adjustments));
        }
        // The first open month has yet to bill its own.
        if all_closed.last().is_some_and(|&(month, _)| month >= first) {
            later.extend(self.adjustments(&centres, Reread::Changed, now)?);
        }
        let machines = self.nodes.iter().filter_map(|node| {
            let hardware = node.facts.as_ref().map_or("", |facts| &facts.hardware);
            let until = node.retired.unwrap_or(now).min(now);
            Some(Machine { hardware, service: Period::new(node.sampled?.since, until) })
        });
        Ok(Footprint::new(
            (&statements, &later),
            (&factors(&self.db)?, &Vec::from_iter(machines)),
            (&self.centre_directory()?, self.time_zone()),
        ))
    }
}

fn factors(db: &Connection) -> Result<CarbonFactors> {
    let sql = "SELECT month, rate, source FROM market_intensities ORDER BY month";
    let market = db.query_all(sql, [], |row| {
        let rate = Intensity::from_billionths(row.get(1)?);
        let rate = rate.ok_or_else(|| sql::Error::unreadable("an intensity is out of range"))?;
        Ok(MarketIntensity { from: text(row, 0)?, rate, source: row.get(2)? })
    })?;
    let sql = "SELECT model, grams, months, source FROM embodied_carbon ORDER BY model";
    let embodied = db.query_all(sql, [], |row| {
        let (model, source) = (row.get(0)?, row.get(3)?);
        Ok(Embodied { model, grams: row.get(1)?, lifetime_months: row.get(2)?, source })
    })?;
    Ok(CarbonFactors { market, embodied })
}

fn replace(db: &Connection, old: &CarbonFactors, new: &CarbonFactors, by: &Author) -> Result<()> {
    let [was, is] = [old, new].map(described);
    for gone in was.iter().filter(|one| !is.contains(one)) {
        log(db, by, &format!("removed {gone}"))?;
    }
    for come in is.iter().filter(|one| !was.contains(one)) {
        log(db, by, &format!("set {come}"))?;
    }
    db.execute_batch("DELETE FROM market_intensities; DELETE FROM embodied_carbon")?;
    for MarketIntensity { from, rate, source } in &new.market {
        let sql = "INSERT INTO market_intensities VALUES (?, ?, ?)";
        db.run(sql, params![from.to_string(), rate.billionths(), source])?;
    }
    for Embodied { model, grams, lifetime_months, source } in &new.embodied {
        let sql = "INSERT INTO embodied_carbon VALUES (?, ?, ?, ?)";
        db.run(sql, params![model, *grams, *lifetime_months, source])?;
    }
    Ok(())
}

fn described(CarbonFactors { market, embodied }: &CarbonFactors) -> Vec<String> {
    let market = market.iter().map(|MarketIntensity { from, rate, source }| {
        format!("the market-based intensity of {rate} g/kWh from {from} ({source})")
    });
    let embodied = embodied.iter().map(|Embodied { model, grams, lifetime_months, source }| {
        let kg = Decimal::new((*grams).into(), -3);
        format!("the embodied carbon of {model}: {kg} kg over {lifetime_months} months ({source})")
    });
    market.chain(embodied).collect()
}
