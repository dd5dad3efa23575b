//! What agreements are made by: the admin's policies and prices, and the pool's machines.

use std::collections::BTreeMap;

use roost_core::accounts::{Pricing, PueBook};
use roost_core::agreements::policy::Settings;
use roost_core::power::Record;
use roost_model::power::Resources;
use roost_model::{NodeName, Period, Timestamp};
use roost_terms::agreement::Rules;
use roost_terms::sla::PriceList;
use serde::de::DeserializeOwned;

use super::AgreementBook;
use crate::accounts::pricing::pue_book;
use crate::accounts::{Author, rates, zone};
use crate::changes::log;
use crate::columns::{json, maybe_json, text, to_json};
use crate::error::Result;
use crate::{LedgerError, Node, nodes, settings};

const POLICIES: &str = "agreement_policies";
const PRICES: &str = "deadline_prices";
const MACHINES: &str = "pool_machines";

impl AgreementBook<'_> {
    fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let sql = "SELECT value FROM settings WHERE name = ?";
        self.db.query_first(sql, [name], |row| json(row, 0))
    }

    /// As the collector was last configured.
    pub fn policies(&self) -> Result<Settings> {
        Ok(self.setting(POLICIES)?.unwrap_or_default())
    }

    /// A restart keeps the date from which rogue jobs are acted on. A harsher choice moves it.
    pub fn set_policies(&self, mut new: Settings, now: Timestamp) -> Result<()> {
        let old = self.setting::<Settings>(POLICIES)?.and_then(|old| old.rules.rogue);
        if let Some(rogue) = &mut new.rules.rogue {
            let covering = old.filter(|old| {
                old.action >= rogue.action && old.unbrokered_is_rogue >= rogue.unbrokered_is_rogue
            });
            rogue.action_since = covering.map_or(now, |old| old.action_since);
        }
        settings::set(&self.db, POLICIES, &to_json(&new))
    }

    /// What the broker of this name goes by.
    pub fn rules(&self, broker: &NodeName) -> Result<Rules> {
        let zone = zone::time_zone(&self.db)?.iana_name().unwrap_or("UTC").to_owned();
        Ok(Rules { relationships: self.relationships_on(broker)?, zone, ..self.policies()?.rules })
    }

    /// The prices of deadlines, if the admin has set any.
    pub fn prices(&self) -> Result<Option<PriceList>> {
        Ok(self.setting(PRICES)?.flatten())
    }

    /// Agreements that are made already keep the prices that they were made at.
    pub fn set_prices(&self, prices: Option<&PriceList>, by: &Author) -> Result<()> {
        let what = match (prices, rates::currency(&self.db)?) {
            (None, _) => "removed the prices of deadlines".to_owned(),
            (Some(PriceList { core_hour, discount, bonus, charge, penalty }), Some(currency)) => {
                format!(
                    "priced deadlines at {core_hour} {currency} a core-hour, with discount \
                     {discount}%, bonus {bonus}%, charge {charge}% and penalty {penalty}%"
                )
            }
            (Some(_), None) => {
                let cause = "prices need a currency: set a tariff first";
                return Err(LedgerError::Refused(cause.to_owned()));
            }
        };
        settings::set(&self.db, PRICES, &to_json(&prices))?;
        log(&self.db, by, &what)
    }

    /// The tariffs and carbon intensities, with no more of their series than `period` needs.
    pub fn pricing_during(&self, period: Period) -> Result<Pricing> {
        rates::pricing_during(&self.db, period)
    }

    /// The PUE of any node at any time.
    pub fn pue_book(&self) -> Result<PueBook> {
        pue_book(&self.db)
    }

    /// Each with the planner's record of it.
    pub fn nodes(&self) -> Result<Vec<(Node, Record)>> {
        let sql = "SELECT name, record FROM power_records JOIN nodes ON id = node";
        let mut records: BTreeMap<NodeName, Option<Record>> =
            self.db.query_all(sql, [], |row| Ok((text(row, 0)?, maybe_json(row, 1)?)))?;
        let with_record = |node: Node| {
            let record = records.remove(&node.name).flatten().unwrap_or_default();
            (node, record)
        };
        Ok(nodes::in_service(&self.db)?.into_iter().map(with_record).collect())
    }

    /// What HTCondor last said that each machine has in all.
    pub fn machines(&self) -> Result<BTreeMap<String, Resources>> {
        let sizes: BTreeMap<String, (u32, u64, u32)> = self.setting(MACHINES)?.unwrap_or_default();
        let resources = |(cores, memory_mib, gpus)| Resources { cores, memory_mib, gpus };
        Ok(sizes.into_iter().map(|(machine, size)| (machine, resources(size))).collect())
    }

    /// Replaces all of [`Self::machines`].
    pub fn set_machines(&self, machines: &BTreeMap<String, Resources>) -> Result<()> {
        let size = |all: &Resources| (all.cores, all.memory_mib, all.gpus);
        let sizes: BTreeMap<_, _> = machines.iter().map(|(name, all)| (name, size(all))).collect();
        settings::set(&self.db, MACHINES, &to_json(&sizes))
    }
}
