//! What turns metered energy into a bill: the split and PUEs. Every change is logged.

use roost_core::accounts::{PueBook, PueSetting, Scope};
use roost_model::{Pue, Split, Timestamp};

use super::{closing, groups};
use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::sql::{self, Connection};
use crate::{Ledger, LedgerError, params, settings};

/// Who makes a change, and when.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Author {
    pub name: String,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub by: Author,
    pub what: String,
    pub reason: Option<String>,
}

impl Ledger {
    pub fn set_split(&mut self, new: Split, by: &Author) -> Result<()> {
        let tx = self.write()?;
        if split(&tx)? != new {
            settings::set(&tx, "split", &new.to_string())?;
            log(&tx, by, &format!("set the split to {new}"))?;
        }
        Ok(tx.commit()?)
    }

    /// Sets a PUE, replacing any of the same scope and date, and gives the date.
    ///
    /// With no date, a scope's first PUE holds from the end of the closed months, or else from
    /// the beginning, and a later one from now.
    pub fn set_pue(
        &mut self,
        scope: &Scope,
        pue: Pue,
        from: Option<Timestamp>,
        by: &Author,
    ) -> Result<Timestamp> {
        let tx = self.write()?;
        let from = set_pue(&tx, scope, pue, from, by)?;
        tx.commit()?;
        Ok(from)
    }

    /// Removes the PUE that holds from `from`. With no date, the scope must have only one.
    pub fn remove_pue(
        &mut self,
        scope: &Scope,
        from: Option<Timestamp>,
        by: &Author,
    ) -> Result<()> {
        let tx = self.write()?;
        let mut settings = pue_settings(&tx)?;
        settings.retain(|one| one.scope == *scope && from.is_none_or(|from| from == one.from));
        let [setting] = &settings[..] else {
            let fault = match from {
                Some(from) => format!("no PUE from {}", date(from)),
                None => format!("{} PUEs", settings.len()),
            };
            return Err(LedgerError::Refused(format!(
                "{scope} has {fault}: name one with --from, as `roost pue list` shows it"
            )));
        };
        remove_pue(&tx, setting, by)?;
        Ok(tx.commit()?)
    }

    /// Sets the pool's PUE as [`Self::set_pue`] does, unless the collector was last configured
    /// with the same value: a restart must not undo what an admin has set since.
    pub fn configure_pue(&mut self, pue: Pue, by: &Author) -> Result<Option<Timestamp>> {
        let tx = self.write()?;
        if settings::get::<Pue>(&tx, "configured_pue")? == Some(pue) {
            return Ok(None);
        }
        settings::set(&tx, "configured_pue", &pue.to_string())?;
        let from = set_pue(&tx, &Scope::Pool, pue, None, by)?;
        tx.commit()?;
        Ok(Some(from))
    }

    /// In order of scope, then date.
    pub fn pue_settings(&self) -> Result<Vec<PueSetting>> {
        pue_settings(&self.db)
    }

    pub fn pue_book(&self) -> Result<PueBook> {
        let snapshot = self.db.read()?;
        pue_book(&snapshot)
    }

    /// Oldest first.
    pub fn changes(&self) -> Result<Vec<Change>> {
        changes_after(&self.db, 0)
    }

    /// A number that rises with every change, whichever program made it.
    pub fn revision(&self) -> Result<i64> {
        revision(&self.db)
    }
}

pub(crate) fn revision(db: &Connection) -> Result<i64> {
    let mut query = db.prepare("SELECT coalesce(max(id), 0) FROM changes")?;
    Ok(query.query_row([], |row| row.get(0))?)
}

pub(crate) fn changes_after(db: &Connection, revision: i64) -> Result<Vec<Change>> {
    let mut query =
        db.prepare("SELECT author, at, what, reason FROM changes WHERE id > ? ORDER BY id")?;
    let changes = query.query_map([revision], |row| {
        let by = Author { name: row.get(0)?, at: int(row, 1)? };
        Ok(Change { by, what: row.get(2)?, reason: row.get(3)? })
    })?;
    Ok(changes.collect::<sql::Result<_>>()?)
}

pub(crate) fn log(db: &Connection, by: &Author, what: &str) -> Result<()> {
    let sql = "INSERT INTO changes (at, author, what) VALUES (?, ?, ?)";
    db.execute(sql, params![Int(by.at), by.name, what])?;
    Ok(())
}

/// Gives `reason` to what `by` has logged since `revision`.
pub(crate) fn give_reason(db: &Connection, revision: i64, by: &Author, reason: &str) -> Result<()> {
    let sql = "UPDATE changes SET reason = ? WHERE id > ? AND at = ? AND author = ?";
    db.execute(sql, params![reason, revision, Int(by.at), by.name])?;
    Ok(())
}

/// The date from which a setting holds, in words.
pub(crate) fn date(from: Timestamp) -> String {
    if from == Timestamp::MIN { "the beginning".to_owned() } else { from.to_string() }
}

pub(crate) fn has_pue(db: &Connection, scope: &Scope) -> Result<bool> {
    let mut query = db.prepare("SELECT 1 FROM pue WHERE scope = ? AND name = ?")?;
    Ok(query.exists([scope.kind(), scope.name().unwrap_or_default()])?)
}

pub(crate) fn set_pue(
    db: &Connection,
    scope: &Scope,
    pue: Pue,
    from: Option<Timestamp>,
    by: &Author,
) -> Result<Timestamp> {
    let (kind, name) = (scope.kind(), scope.name().unwrap_or_default());
    let from = from.unwrap_or(if has_pue(db, scope)? { by.at } else { closing::open_from(db)? });
    let sql = "INSERT INTO pue VALUES (?, ?, ?, ?)
               ON CONFLICT (scope, name, holds_from) DO UPDATE SET millionths = excluded.millionths";
    db.execute(sql, params![kind, name, Int(from), pue.millionths()])?;
    log(db, by, &format!("set the PUE of {scope} to {pue} from {}", date(from)))?;
    Ok(from)
}

pub(crate) fn remove_pue(db: &Connection, setting: &PueSetting, by: &Author) -> Result<()> {
    let PueSetting { scope, from, pue } = setting;
    let sql = "DELETE FROM pue WHERE scope = ? AND name = ? AND holds_from = ?";
    db.execute(sql, params![scope.kind(), scope.name().unwrap_or_default(), Int(*from)])?;
    log(db, by, &format!("removed the PUE of {scope}, {pue} from {}", date(*from)))
}

pub(crate) fn split(db: &Connection) -> Result<Split> {
    Ok(settings::get(db, "split")?.unwrap_or_default())
}

pub(crate) fn pue_book(db: &Connection) -> Result<PueBook> {
    Ok(PueBook::new(pue_settings(db)?, groups::memberships(db)?.into_iter().collect()))
}

pub(crate) fn pue_settings(db: &Connection) -> Result<Vec<PueSetting>> {
    let mut query = db.prepare("SELECT scope, name, holds_from, millionths FROM pue")?;
    let settings = query.query_and_then([], |row| -> Result<PueSetting> {
        let scope = match row.get::<String>(0)?.as_str() {
            "node" => Scope::Node(text(row, 1)?),
            "group" => Scope::Group(text(row, 1)?),
            _ => Scope::Pool,
        };
        let pue = Pue::new(row.get::<f64>(3)? / 1e6)
            .map_err(|error| LedgerError::Damaged(error.to_string()))?;
        Ok(PueSetting { scope, from: int(row, 2)?, pue })
    })?;
    let mut settings = settings.collect::<Result<Vec<_>>>()?;
    settings.sort_by(|a, b| (&a.scope, a.from).cmp(&(&b.scope, b.from)));
    Ok(settings)
}
