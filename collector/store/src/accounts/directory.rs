//! The finance office's list of cost centres. Every change is logged.

use std::collections::BTreeSet;

use roost_core::accounts::statement::Statement;
use roost_core::accounts::{BilledNames, Centre, Directory, Payer};

use super::{Author, Snapshot, billing, centres, closed};
use crate::changes::log;
use crate::columns::{json, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, outbox, params, settings};

const BILLED_NAMES: &str = "billed_centre_names";

impl Ledger {
    /// Replaces the list, and joins the table's rows that it shows to be about one centre. With
    /// `keeps_closed`, it neither changes closed months nor gives their bills to another centre.
    pub fn set_centre_directory(
        &mut self,
        centres: &[Centre],
        keeps_closed: bool,
        by: &Author,
    ) -> Result<()> {
        let tx = self.write()?;
        let old = directory(&tx)?;
        let listed = Directory::new(centres.to_vec(), old.billed_names().clone());
        let mut names = BilledNames::new();
        for (name, key) in old.billed_names() {
            let (had, has) =
                (centres.iter().find(|centre| centre.key() == *key), listed.find(name));
            if let Some((had, has)) = had.zip(has).filter(|(had, has)| keeps_closed && had != has) {
                return Err(LedgerError::Refused(format!(
                    "closed months bill {had} as `{name}`, which this list would make {has}: give \
                     that centre another name, or add --adjust-closed to give it those bills"
                )));
            }
            names.insert(name.clone(), has.map_or_else(|| key.clone(), Centre::key));
        }
        if names != *old.billed_names() {
            settings::set(&tx, BILLED_NAMES, &to_json(&names))?;
        }
        let is_readdressed =
            |was: &Centre| listed.find(&was.code).is_none_or(|is| is.mail != was.mail);
        if old.centres().iter().any(is_readdressed) {
            // A collector writes the waiting bills again, to the addresses in the new list.
            outbox::withdraw(&tx, billing::BILLS)?;
        }
        let [old, new] =
            [old.centres(), centres].map(|all| BTreeSet::from_iter(all.iter().map(describe)));
        for centre in old.difference(&new) {
            log(&tx, by, &format!("withdrew the listing of {centre}"))?;
        }
        for centre in new.difference(&old) {
            log(&tx, by, &format!("listed {centre}"))?;
        }
        tx.execute("DELETE FROM centre_directory", [])?;
        for Centre { code, name, mail } in centres {
            let sql = "INSERT INTO centre_directory VALUES (?, ?, ?)";
            tx.send(sql, params![code, name, to_json(mail)])?;
        }
        centres::respell(&tx, &listed, keeps_closed, by)?;
        Ok(tx.commit()?)
    }

    /// The list, in order of code.
    pub fn centre_directory(&self) -> Result<Directory> {
        directory(&self.db)
    }

    /// The centre that a code or a name stands for. It refuses one that the ledger does not know.
    pub fn known_centre(&self, text: &str) -> Result<Centre> {
        let payer = text.parse::<Payer>().map_err(|error| LedgerError::Refused(error.to_string()));
        known(&self.db, payer?).map(|(centre, _)| centre)
    }
}

impl Snapshot<'_> {
    /// The centres' codes, names and addresses.
    pub fn centre_directory(&self) -> Result<Directory> {
        directory(&self.db)
    }
}

pub(super) fn directory(db: &Connection) -> Result<Directory> {
    let sql = "SELECT code, name, mail FROM centre_directory ORDER BY code";
    let centres = db.query_all(sql, [], |row| {
        Ok(Centre { code: row.get(0)?, name: row.get(1)?, mail: json(row, 2)? })
    })?;
    Ok(Directory::new(centres, crate::settings::stored(db, BILLED_NAMES)?.unwrap_or_default()))
}

/// Notes whom the names in a `closed` statement stand for, so that a renamed centre keeps its bills.
pub(super) fn keep_names(db: &Connection, closed: &Statement) -> Result<()> {
    let listed = directory(db)?;
    let mut names = listed.billed_names().clone();
    for payer in closed.by_payer().into_keys().filter(|payer| matches!(payer, Payer::Centre(_))) {
        let (name, key) = (payer.to_string().to_lowercase(), listed.key_of(payer));
        if name != key {
            names.insert(name, key);
        }
    }
    match names == *listed.billed_names() {
        true => Ok(()),
        false => settings::set(db, BILLED_NAMES, &to_json(&names)),
    }
}

/// The centre that `given` stands for, and its spelling in the table or a closed statement. So a
/// slip opens no new account.
pub(super) fn known(db: &Connection, given: Payer) -> Result<(Centre, Payer)> {
    let (directory, text) = (directory(db)?, given.to_string());
    let centre = directory.identify(&text);
    let found = |payer: &Payer| (directory.identify(&payer.to_string()), payer.clone());
    if !matches!(given, Payer::Centre(_)) {
        return Ok((centre, given));
    }
    let table = centres::assignments(db)?;
    // The rows that hold longest come first.
    let mut rows: Vec<_> = table.iter().collect();
    rows.sort_by_key(|row| row.last_day.is_some());
    let mut assigned = rows.iter().flat_map(|row| row.payers.iter()).map(|(payer, _)| payer);
    if let Some(payer) = assigned.find(|payer| directory.is(&centre, payer)) {
        return Ok(found(payer));
    }
    for (month, _) in closed::closed_months(db)?.into_iter().rev() {
        let mut billed = closed::closed(db, month)?.into_iter().flat_map(|one| one.charges);
        if let Some(line) = billed.find(|line| directory.is(&centre, &line.payer)) {
            return Ok(found(&line.payer));
        }
    }
    match directory.find(&text) {
        Some(listed) => Ok((centre, Payer::Centre(listed.code.clone()))),
        None if directory.is_ambiguous(&text) => Err(LedgerError::Refused(format!(
            "several cost centres are called `{text}`: give a code from `roost cost-centres list \
             --centres`"
        ))),
        None => Err(LedgerError::Refused(format!(
            "there is no cost centre `{text}`: see `roost cost-centres list`"
        ))),
    }
}

fn describe(centre: &Centre) -> String {
    match centre.mail.is_empty() {
        true => format!("cost centre {centre}"),
        false => format!("cost centre {centre}, with bills to {}", centre.mail.join(" and ")),
    }
}
