//! The choices that open months are drawn up under, and the mail at a month's end. Every change is
//! logged.

use roost_core::GroupName;
use roost_core::accounts::statement::{Overhead, Policy, Statement};
use roost_mail::Letter;
use roost_model::Timestamp;
use roost_terms::{Money, Month};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::groups::IDLE_BY_GROUP;
use super::{Author, closed, groups, rates};
use crate::changes::log;
use crate::columns::to_json;
use crate::error::Result;
use crate::settings::stored;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, outbox, settings};

const STANDING_CHARGE: &str = "standing_charge";
const OVERHEAD: &str = "overhead";
const MAIL: &str = "billing_mail";

/// The admin's request for mail at each month's end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BillingMail {
    /// Where the drafts go.
    pub admin: String,
    /// The bills of months that were closed before this are not mailed.
    pub since: Timestamp,
}

/// What the outbox's key of each bill of `month` starts with.
pub fn bills_key(month: Month) -> String {
    format!("{BILLS}{month}/")
}

/// How the key of every bill's letter begins.
pub(super) const BILLS: &str = "bill/";

impl Ledger {
    /// The choices for open months.
    pub fn billing_policy(&self) -> Result<Policy> {
        policy(&self.db)
    }

    /// Changes the parts that are given. Closed months keep the policy that they were closed with.
    pub fn set_billing_policy(
        &mut self,
        spreads_idle: Option<bool>,
        forgives_evictions: Option<bool>,
        by: &Author,
    ) -> Result<()> {
        let tx = self.write()?;
        let parts = [
            ("spreads_idle", spreads_idle, "idle energy", ["the pool", "users"]),
            ("forgives_evictions", forgives_evictions, "evictions", ["users", "the pool"]),
        ];
        for (name, value, what, carriers) in parts {
            if let Some(value) = value.filter(|&value| flag(&tx, name).ok() != Some(value)) {
                settings::set(&tx, name, &value.to_string())?;
                log(&tx, by, &format!("made {} carry {what}", carriers[usize::from(value)]))?;
            }
        }
        Ok(tx.commit()?)
    }

    /// Says whether users carry a node group's idle energy. With `None` it follows the pool.
    pub fn set_idle_of_group(
        &mut self,
        group: &GroupName,
        is_spread: Option<bool>,
        by: &Author,
    ) -> Result<()> {
        let tx = self.write()?;
        let mut choices = policy(&tx)?.spreads_idle_in;
        let before = match is_spread {
            Some(is_spread) => choices.insert(group.to_string(), is_spread),
            None => choices.remove(group.as_str()),
        };
        if before.is_none() && !groups::memberships(&tx)?.iter().any(|stay| stay.group == *group) {
            let cause = format!("there is no node group `{group}`: see `roost group list`");
            return Err(LedgerError::Refused(cause));
        }
        if before != is_spread {
            settings::set(&tx, IDLE_BY_GROUP, &to_json(&choices))?;
            let what = match is_spread {
                Some(true) => format!("made users carry the idle energy of group {group}"),
                Some(false) => format!("made the pool carry the idle energy of group {group}"),
                None => format!("withdrew group {group}'s own choice of who carries idle energy"),
            };
            log(&tx, by, &what)?;
        }
        Ok(tx.commit()?)
    }

    /// Sets each centre's monthly sum, which is a decimal in the ledger's currency.
    pub fn set_standing_charge(&mut self, amount: &str, by: &Author) -> Result<()> {
        let (tx, refused) = (self.write()?, |cause: &str| LedgerError::Refused(cause.to_owned()));
        let currency = rates::currency(&tx)?
            .ok_or_else(|| refused("a standing charge needs a currency: set a tariff first"))?;
        let amount = currency.parse(amount).map_err(|error| refused(&error.to_string()))?;
        if amount.0 < 0 {
            return Err(refused("a standing charge cannot be negative: see `roost credit`"));
        }
        let what = format!("set the standing charge to {} {currency}", currency.show(amount));
        change(&tx, STANDING_CHARGE, Some(amount).filter(|&sum| sum != Money(0)), (by, &what))?;
        Ok(tx.commit()?)
    }

    /// Sets what is added to the cost of each centre's energy.
    pub fn set_overhead(&mut self, overhead: Overhead, by: &Author) -> Result<()> {
        let what = format!("set the overhead to {overhead}%");
        let overhead = Some(overhead).filter(|&overhead| overhead != Overhead::default());
        self.transact(|tx| change(tx, OVERHEAD, overhead, (by, &what)))
    }

    /// `None` unless the admin has asked for mail at each month's end.
    pub fn billing_mail(&self) -> Result<Option<BillingMail>> {
        stored(&self.db, MAIL)
    }

    /// Turns that mail on, with the admin's address, or off. Bills that wait are then not sent.
    pub fn set_billing_mail(&mut self, admin: Option<&str>, by: &Author) -> Result<()> {
        let tx = self.write()?;
        let since = stored::<BillingMail>(&tx, MAIL)?.map_or(by.at, |mail| mail.since);
        let what = match admin {
            Some(admin) => format!("turned on the mail at a month's end, with drafts to {admin}"),
            None => {
                outbox::withdraw(&tx, BILLS)?;
                "turned off the mail at a month's end".to_owned()
            }
        };
        let mail = admin.map(|admin| BillingMail { admin: admin.to_owned(), since });
        change(&tx, MAIL, mail, (by, &what))?;
        Ok(tx.commit()?)
    }

    /// Those closed from `since` on. One that was carried over a restore is left out, since the
    /// record of its mail is lost.
    pub fn statements_to_mail(&self, since: Timestamp) -> Result<Vec<Statement>> {
        let db = self.db.read()?;
        let (carried, mut all) = (closed::carried_months(&db)?, closed::all_closed(&db)?);
        all.retain(|one| one.closed.as_ref().is_some_and(|closed| closed.at >= since));
        all.retain(|one| !carried.contains(&one.month));
        Ok(all)
    }

    /// Queues all of `letters` by their keys, unless `statement` has been withdrawn or the mail
    /// turned off since they were written.
    pub fn post_bills(
        &mut self,
        statement: &Statement,
        letters: &[(String, Letter)],
        now: Timestamp,
    ) -> Result<()> {
        let tx = self.write()?;
        let closing = closed::closed(&tx, statement.month)?.and_then(|stands| stands.closed);
        if closing == statement.closed && stored::<BillingMail>(&tx, MAIL)?.is_some() {
            for (key, letter) in letters {
                outbox::post(&tx, key, letter, now)?;
            }
        }
        Ok(tx.commit()?)
    }
}

pub(super) fn policy(db: &Connection) -> Result<Policy> {
    Ok(Policy {
        spreads_idle: flag(db, "spreads_idle")?,
        forgives_evictions: flag(db, "forgives_evictions")?,
        spreads_idle_in: stored(db, IDLE_BY_GROUP)?.unwrap_or_default(),
        standing_charge: stored(db, STANDING_CHARGE)?,
        overhead: stored(db, OVERHEAD)?,
    })
}

pub(super) fn flag(db: &Connection, name: &str) -> Result<bool> {
    Ok(settings::get(db, name)?.unwrap_or(false))
}

/// Stores and logs `value`, unless the setting has it already.
fn change<T: Serialize + DeserializeOwned + PartialEq>(
    db: &Connection,
    name: &str,
    value: Option<T>,
    (by, what): (&Author, &str),
) -> Result<()> {
    if stored::<T>(db, name)? == value {
        return Ok(());
    }
    settings::set(db, name, &to_json(&value))?;
    log(db, by, what)
}
