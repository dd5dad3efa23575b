//! Reads and writes a whole table, whatever its columns, on either database.

use crate::error::Result;
use crate::sql::{Connection, Kind, Param};
use crate::transfer::Table;

/// A column's value. PostgreSQL wants a type even for a null.
#[derive(Debug, PartialEq)]
pub(super) enum Field {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
}

impl Field {
    fn param(&self) -> &dyn Param {
        match self {
            Self::Integer(value) => value,
            Self::Real(value) => value,
            Self::Text(value) => value,
            Self::Blob(value) => value,
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { text.as_deref() } else { None }
    }
}

impl Table {
    pub(super) fn rows(&self, db: &Connection) -> Result<Vec<Vec<Field>>> {
        let select = self.select();
        db.query_all(&select, [], |row| {
            let field = |(column, kind): (usize, &Kind)| match kind {
                Kind::Integer => row.get(column).map(Field::Integer),
                Kind::Real => row.get(column).map(Field::Real),
                Kind::Text => row.get(column).map(Field::Text),
                Kind::Blob => row.get(column).map(Field::Blob),
            };
            self.kinds.iter().enumerate().map(field).collect()
        })
    }

    /// Says whether it went in, which it does not if another row has its key.
    pub(super) fn insert(&self, db: &Connection, row: &[Field]) -> Result<bool> {
        let (Self { name, columns, .. }, marks) = (self, vec!["?"; row.len()].join(", "));
        let sql = format!("INSERT INTO {name} ({columns}) VALUES ({marks}) ON CONFLICT DO NOTHING");
        let params: Vec<&dyn Param> = row.iter().map(Field::param).collect();
        Ok(db.execute(&sql, &params[..])? == 1)
    }

    /// Gives `to` just the rows that `from` has.
    pub(super) fn replace(&self, from: &Connection, to: &Connection) -> Result<()> {
        to.execute(&format!("DELETE FROM {}", self.name), [])?;
        self.rows(from)?.iter().try_for_each(|row| self.insert(to, row).map(drop))
    }
}
