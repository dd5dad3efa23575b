//! Stores the items of a day's roll-up. They stand as long as it does, and are deleted with it.

use roost_core::accounts::{Items, Segment, UnreadableItems};
use roost_model::Period;

use crate::columns::Int;
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{LedgerError, params};

/// A segment with fewer is written again with the next items, so that a day has few segments.
const FEW_ITEMS: usize = 256;

/// Each kind of attempt has its own roll-ups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Metered,
    Imported,
}

impl Kind {
    /// The tables of its roll-ups and of their items.
    pub(super) fn tables(self) -> [&'static str; 2] {
        match self {
            Self::Metered => ["rollups", "rollup_items"],
            Self::Imported => ["imported_rollups", "imported_items"],
        }
    }
}

impl From<UnreadableItems> for LedgerError {
    fn from(error: UnreadableItems) -> Self {
        Self::Damaged(error.to_string())
    }
}

fn read(row: &Row<'_>) -> sql::Result<Segment> {
    Ok(Segment { count: row.get(0)?, briefs: row.get(1)?, rests: row.get(2)? })
}

/// Stores all the items of a day whose roll-up is stored. The day may have others although that is
/// new, since the `sqlite3` command deletes a roll-up without them.
pub(super) fn replace(db: &Connection, kind: Kind, day: Period, all: &[Segment]) -> Result<()> {
    let [_, table] = kind.tables();
    let sql = format!("DELETE FROM {table} WHERE since = ? AND until = ?");
    db.send(&sql, [Int(day.since), Int(day.until)])?;
    insert(db, kind, day, all)
}

/// Adds to the items of a day whose roll-up is stored.
pub(super) fn insert(db: &Connection, kind: Kind, day: Period, all: &[Segment]) -> Result<()> {
    let [_, table] = kind.tables();
    let sql =
        format!("INSERT INTO {table} (since, until, items, briefs, rests) VALUES (?, ?, ?, ?, ?)");
    all.iter().try_for_each(|Segment { count, briefs, rests }| {
        db.send(&sql, params![Int(day.since), Int(day.until), count, briefs, rests])
    })
}

/// Takes a small segment out of a day's metered items, to be stored again with more.
pub(super) fn reopen(db: &Connection, day: Period) -> Result<Items> {
    let sql = "SELECT items, briefs, rests, id FROM rollup_items
               WHERE since = ? AND until = ? AND items < ? LIMIT 1";
    let key = params![Int(day.since), Int(day.until), FEW_ITEMS];
    let found = db.query_first(sql, key, |row| Ok((read(row)?, row.get::<i64>(3)?)))?;
    let Some((Ok(items), id)) = found.map(|(segment, id)| (Items::after(segment), id)) else {
        return Ok(Items::default());
    };
    db.send("DELETE FROM rollup_items WHERE id = ?", [id])?;
    Ok(items)
}

/// Whether the stored items of `day` are these, in whatever order.
pub(super) fn are(db: &Connection, kind: Kind, day: Period, counted: &[Segment]) -> Result<bool> {
    let [_, table] = kind.tables();
    let sql = format!("SELECT items, briefs, rests FROM {table} WHERE since = ? AND until = ?");
    let stored: Vec<Segment> = db.query_all(&sql, [Int(day.since), Int(day.until)], read)?;
    let hash = |all: &[Segment]| {
        all.iter().try_fold(0_u64, |sum, one| Some(sum.wrapping_add(one.hash_items(day).ok()?)))
    };
    Ok(hash(&stored) == hash(counted))
}
