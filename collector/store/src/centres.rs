//! The table of cost centres, and who carries idle energy and evictions. Every change is logged.

use roost_core::Assignment;
use roost_core::statement::Policy;

use crate::columns::{Text, text};
use crate::error::Result;
use crate::pricing::log;
use crate::settings;
use crate::sql::{self, Connection, OptionalExtension, params};
use crate::{Author, Store};

impl Store {
    /// Replaces the whole table. The log names each row that came or went.
    pub fn set_cost_centres(&mut self, table: &[Assignment], by: &Author) -> Result<()> {
        let tx = self.write()?;
        let [old, new] = [&assignments(&tx)?[..], table]
            .map(|table| table.iter().map(describe).collect::<std::collections::BTreeSet<_>>());
        for row in old.difference(&new) {
            log(&tx, by, &format!("withdrew the charging of {row}"))?;
        }
        for row in new.difference(&old) {
            log(&tx, by, &format!("charged {row}"))?;
        }
        tx.execute("DELETE FROM cost_centres", [])?;
        for Assignment { user, group, first_day, last_day, payer } in table {
            let [first, last] = [first_day, last_day].map(|day| day.map(|day| day.to_string()));
            let sql =
                "INSERT INTO cost_centres (user_name, group_name, first_day, last_day, centre)
                       VALUES (?, ?, ?, ?, ?)";
            tx.prepare(sql)?.send(params![user, group, first, last, payer.to_string()])?;
        }
        Ok(tx.commit()?)
    }

    /// In the order in which they were loaded.
    pub fn cost_centres(&self) -> Result<Vec<Assignment>> {
        assignments(&self.db)
    }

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
}

fn describe(row: &Assignment) -> String {
    let user = row.user.iter().map(|user| format!("user {user}"));
    let who: Vec<_> = user.chain(row.group.iter().map(|group| format!("group {group}"))).collect();
    let first = row.first_day.map(|day| format!(" from {day}")).unwrap_or_default();
    let last = row.last_day.map(|day| format!(" through {day}")).unwrap_or_default();
    format!("{} to {}{first}{last}", who.join(" in "), row.payer)
}

pub(crate) fn assignments(db: &Connection) -> Result<Vec<Assignment>> {
    let mut query = db.prepare(
        "SELECT user_name, group_name, first_day, last_day, centre FROM cost_centres ORDER BY id",
    )?;
    let table = query.query_map([], |row| {
        let day = |column| row.get::<Option<Text<_>>>(column).map(|day| day.map(|day| day.0));
        let (user, group, payer) = (row.get(0)?, row.get(1)?, text(row, 4)?);
        Ok(Assignment { user, group, first_day: day(2)?, last_day: day(3)?, payer })
    })?;
    Ok(table.collect::<sql::Result<_>>()?)
}

pub(crate) fn policy(db: &Connection) -> Result<Policy> {
    let spreads_idle = flag(db, "spreads_idle")?;
    Ok(Policy { spreads_idle, forgives_evictions: flag(db, "forgives_evictions")? })
}

fn flag(db: &Connection, name: &str) -> Result<bool> {
    let sql = "SELECT value FROM settings WHERE name = ?";
    Ok(db.query_row(sql, [name], |row| text(row, 0)).optional()?.unwrap_or(false))
}
