//! How the model's values are kept in columns.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use roost_model::{Energy, Quality, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sql::{self, FromSql, Kind, Row, ToSql, Value};

/// A value kept as one integer. One too large for a column is kept as the largest that fits.
pub(crate) struct Int<T>(pub T);

pub(crate) trait Integer: Sized + Copy {
    fn to_integer(self) -> i64;
    fn from_integer(integer: i64) -> Option<Self>;
}

impl Integer for Timestamp {
    fn to_integer(self) -> i64 {
        self.micros()
    }
    fn from_integer(integer: i64) -> Option<Self> {
        Some(Self::from_micros(integer))
    }
}

impl Integer for Duration {
    fn to_integer(self) -> i64 {
        self.as_micros().try_into().unwrap_or(i64::MAX)
    }
    fn from_integer(integer: i64) -> Option<Self> {
        integer.try_into().ok().map(Self::from_micros)
    }
}

impl Integer for Energy {
    fn to_integer(self) -> i64 {
        self.microjoules().try_into().unwrap_or(i64::MAX)
    }
    fn from_integer(integer: i64) -> Option<Self> {
        integer.try_into().ok().map(Self::from_microjoules)
    }
}

impl Integer for Quality {
    fn to_integer(self) -> i64 {
        self as i64
    }
    fn from_integer(integer: i64) -> Option<Self> {
        Self::ALL.get(usize::try_from(integer).ok()?).copied()
    }
}

/// Ids, by their bits.
impl Integer for u64 {
    fn to_integer(self) -> i64 {
        self.cast_signed()
    }
    fn from_integer(integer: i64) -> Option<Self> {
        Some(integer.cast_unsigned())
    }
}

impl<T: Integer> ToSql for Int<T> {
    const KIND: Kind = Kind::Integer;
    fn to_sql(&self) -> Value<'_> {
        Value::Integer(self.0.to_integer())
    }
}

impl<T: Integer> FromSql for Int<T> {
    fn from_sql(value: Value<'_>) -> sql::Result<Self> {
        let integer = value.as_i64()?;
        T::from_integer(integer)
            .map(Self)
            .ok_or_else(|| sql::Error::Unreadable(format!("{integer} is out of range")))
    }
}

/// A value kept as the text that it parses from.
pub(crate) struct Text<T>(pub T);

impl<T: FromStr<Err: Display>> FromSql for Text<T> {
    fn from_sql(value: Value<'_>) -> sql::Result<Self> {
        let parsed = value.as_str()?.parse();
        parsed.map(Self).map_err(sql::Error::unreadable)
    }
}

pub(crate) fn int<T: Integer>(row: &Row<'_>, column: usize) -> sql::Result<T> {
    Ok(row.get::<Int<T>>(column)?.0)
}

pub(crate) fn maybe<T: Integer>(row: &Row<'_>, column: usize) -> sql::Result<Option<T>> {
    Ok(row.get::<Option<Int<T>>>(column)?.map(|value| value.0))
}

pub(crate) fn text<T: FromStr<Err: Display>>(row: &Row<'_>, column: usize) -> sql::Result<T> {
    Ok(row.get::<Text<T>>(column)?.0)
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what is stored is plain data")
}

fn from_json<T: DeserializeOwned>(text: &str) -> sql::Result<T> {
    serde_json::from_str(text).map_err(sql::Error::unreadable)
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> sql::Result<T> {
    from_json(&row.get::<String>(column)?)
}

pub(crate) fn maybe_json<T: DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> sql::Result<Option<T>> {
    row.get::<Option<String>>(column)?.as_deref().map(from_json).transpose()
}
