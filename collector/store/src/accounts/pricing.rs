//! What turns metered energy into a bill: the split and PUEs. Every change is logged.

use roost_core::accounts::{PueBook, PueSetting, Scope};
use roost_model::{Pue, Split, Timestamp};

use super::closed::open_from;
use super::groups::{self, has_pue};
use crate::changes::{Author, date, log};
use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params, settings};

impl Ledger {
    /// Chooses how a node's energy is divided among its attempts.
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
        self.transact(|tx| set_pue(tx, scope, pue, from, by))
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

    /// The PUE of any node at any time.
    pub fn pue_book(&self) -> Result<PueBook> {
        let snapshot = self.db.read()?;
        pue_book(&snapshot)
    }
}

pub(crate) fn set_pue(
    db: &Connection,
    scope: &Scope,
    pue: Pue,
    from: Option<Timestamp>,
    by: &Author,
) -> Result<Timestamp> {
    let (kind, name) = (scope.kind(), scope.name().unwrap_or_default());
    let from = from.unwrap_or(if has_pue(db, scope)? { by.at } else { open_from(db)? });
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
