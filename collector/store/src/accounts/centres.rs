//! The table that gives users and groups to cost centres. Every change is logged.

use std::collections::BTreeSet;

use jiff::civil::Date;
use roost_core::accounts::{Assignment, CostCentres, Directory, KnownNames, Payer, Shares};
use roost_model::{Period, Timestamp};

use super::billing::flag;
use super::{Author, Snapshot, closed, zone};
use crate::changes::log;
use crate::columns::{Text, text};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params, settings};

const ENFORCES_GROUPS: &str = "enforces_groups";

impl Ledger {
    /// How to make a row for a whole accounting group safe.
    pub const ENFORCING_GROUPS: &str = "on every schedd, list each user's groups in a file, as \
        `* ann physics,biology`, and configure `use FEATURE : AssignAccountingGroup(FILE)`; then \
        run `roost billing set --groups enforced`";

    /// Replaces the table, and gives what it then holds: with `keeps_closed`, rows are dated so
    /// that closed months are charged as before. The log names each row that came or went.
    pub fn set_cost_centres(
        &mut self,
        table: &[Assignment],
        keeps_closed: bool,
        by: &Author,
    ) -> Result<Vec<Assignment>> {
        let tx = self.write()?;
        if let Some(row) = table.iter().find(|row| row.is_for_a_whole_group())
            && !flag(&tx, ENFORCES_GROUPS)?
        {
            return Err(LedgerError::Refused(format!(
                "a row charges {}, but any user can name any accounting group unless the schedd \
                 enforces them. Give each row a user, or enforce them: {}",
                describe(row),
                Self::ENFORCING_GROUPS
            )));
        }
        let table = replace(&tx, table, keeps_closed, by)?;
        tx.commit()?;
        Ok(table)
    }

    /// In the order in which they were loaded.
    pub fn cost_centres(&self) -> Result<Vec<Assignment>> {
        assignments(&self.db)
    }

    /// Whether the admin has said that the schedds let users name only their own groups.
    pub fn enforces_groups(&self) -> Result<bool> {
        flag(&self.db, ENFORCES_GROUPS)
    }

    /// Records the admin's word on [`Self::enforces_groups`].
    pub fn set_enforces_groups(&mut self, are_enforced: bool, by: &Author) -> Result<()> {
        let tx = self.write()?;
        if flag(&tx, ENFORCES_GROUPS)? != are_enforced {
            settings::set(&tx, ENFORCES_GROUPS, &are_enforced.to_string())?;
            let verb = if are_enforced { "enforce" } else { "do not enforce" };
            log(&tx, by, &format!("said that the schedds {verb} accounting groups"))?;
        }
        Ok(tx.commit()?)
    }

    /// The groups that are charged as a whole in any month after the closed ones.
    pub fn groups_charged_whole(&self) -> Result<BTreeSet<String>> {
        let db = self.db.read()?;
        let open = first_open_day(&db)?;
        let rows = assignments(&db)?.into_iter().filter(Assignment::is_for_a_whole_group);
        let in_force = rows.filter(|row| row.last_day.is_none() || row.last_day >= open);
        Ok(in_force.filter_map(|row| row.group).collect())
    }

    /// The users and accounting groups of all attempts, metered or recorded.
    pub fn known_names(&self) -> Result<KnownNames> {
        let mut query = self.db.prepare(
            "SELECT DISTINCT user_name, group_name FROM attempts
             UNION SELECT DISTINCT user_name, group_name FROM recorded_attempts",
        )?;
        let (mut rows, mut names) = (query.query([])?, KnownNames::default());
        while let Some(row) = rows.next()? {
            let (user, group): (Option<String>, Option<String>) = (row.get(0)?, row.get(1)?);
            names.add(user.as_deref(), group.as_deref());
        }
        Ok(names)
    }
}

impl Snapshot<'_> {
    /// Who pays for whose work, and when.
    pub fn cost_centres(&self) -> Result<CostCentres> {
        Ok(CostCentres::new(assignments(&self.db)?, self.time_zone()))
    }

    /// The same, with one name for each centre throughout `period`.
    pub fn cost_centres_during(&self, period: Period) -> Result<CostCentres> {
        let (table, zone) = (assignments(&self.db)?, self.time_zone());
        Ok(CostCentres::new(self.centre_directory()?.respelled(&table, (period, zone)), zone))
    }
}

fn replace(
    tx: &Connection,
    table: &[Assignment],
    keeps_closed: bool,
    by: &Author,
) -> Result<Vec<Assignment>> {
    let old = assignments(tx)?;
    let table = match first_open_day(tx)?.filter(|_| keeps_closed) {
        Some(day) => Assignment::spliced(&old, table, day),
        None => table.to_vec(),
    };
    let [old, new] =
        [&old, &table].map(|table| table.iter().map(describe).collect::<BTreeSet<_>>());
    for row in old.difference(&new) {
        log(tx, by, &format!("withdrew the charging of {row}"))?;
    }
    for row in new.difference(&old) {
        log(tx, by, &format!("charged {row}"))?;
    }
    tx.execute("DELETE FROM cost_centres", [])?;
    for Assignment { user, group, first_day, last_day, payers } in &table {
        let [first, last] = [first_day, last_day].map(|day| day.map(|day| day.to_string()));
        for (payer, share) in payers.iter() {
            let sql = "INSERT INTO cost_centres
                               (user_name, group_name, first_day, last_day, centre, share)
                           VALUES (?, ?, ?, ?, ?, ?)";
            tx.send(sql, params![user, group, first, last, payer.to_string(), share])?;
        }
    }
    Ok(table)
}

/// Has the table call each centre of `directory` in one way, so that it pays its fees once.
pub(super) fn respell(
    tx: &Connection,
    directory: &Directory,
    keeps_closed: bool,
    by: &Author,
) -> Result<()> {
    let since = if keeps_closed { closed::open_from(tx)? } else { Timestamp::MIN };
    let (table, zone) = (assignments(tx)?, zone::time_zone(tx)?);
    let respelled = directory.respelled(&table, (Period::new(since, Timestamp::MAX), &zone));
    if respelled != table {
        replace(tx, &respelled, keeps_closed, by)?;
    }
    Ok(())
}

/// The first day of which no hour is in a closed month, if any month is closed.
fn first_open_day(db: &Connection) -> Result<Option<Date>> {
    let open = closed::open_from(db)?;
    if open == Timestamp::MIN {
        return Ok(None);
    }
    let last_closed = Timestamp::from_micros(open.micros() - 1);
    Ok(zone::time_zone(db)?.to_datetime(last_closed.into()).date().tomorrow().ok())
}

fn describe(row: &Assignment) -> String {
    let user = row.user.iter().map(|user| format!("user {user}"));
    let who: Vec<_> = user.chain(row.group.iter().map(|group| format!("group {group}"))).collect();
    let first = row.first_day.map(|day| format!(" from {day}")).unwrap_or_default();
    let last = row.last_day.map(|day| format!(" through {day}")).unwrap_or_default();
    format!("{} to {}{first}{last}", who.join(" in "), row.payers)
}

pub(crate) fn assignments(db: &Connection) -> Result<Vec<Assignment>> {
    let sql = "SELECT user_name, group_name, first_day, last_day, centre, share
               FROM cost_centres ORDER BY id";
    let rows: Vec<(Assignment, (Payer, u32))> = db.query_all(sql, [], |row| {
        let day = |column| row.get::<Option<Text<_>>>(column).map(|day| day.map(|day| day.0));
        let (user, group, payer): (_, _, Payer) = (row.get(0)?, row.get(1)?, text(row, 4)?);
        let (first_day, last_day, payers) = (day(2)?, day(3)?, payer.clone().into());
        Ok((Assignment { user, group, first_day, last_day, payers }, (payer, row.get(5)?)))
    })?;
    let shared = rows.chunk_by(|(a, (_, share)), (b, _)| {
        *share != Shares::WHOLE && (a.subject(), a.first_day) == (b.subject(), b.first_day)
    });
    let joined = shared.map(|rows| {
        let payers = Shares::new(rows.iter().map(|(_, part)| part.clone()));
        let payers = payers.map_err(|fault| LedgerError::Damaged(fault.to_string()))?;
        Ok(Assignment { payers, ..rows[0].0.clone() })
    });
    joined.collect()
}
