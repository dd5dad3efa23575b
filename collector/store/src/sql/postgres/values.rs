//! Values in PostgreSQL's binary format.

use std::borrow::Cow;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::sql::{Error, Kind, Param, Result, Value};

type Fallible<T> = std::result::Result<T, Box<dyn std::error::Error + Sync + Send>>;

/// PostgreSQL's text cannot hold a NUL, and an agent's may. These pairs keep the order of texts.
const ESCAPES: [(char, &str); 2] = [('\0', "\u{1}\u{1}"), ('\u{1}', "\u{1}\u{2}")];

pub(super) fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Integer => Type::INT8,
        Kind::Real => Type::FLOAT8,
        Kind::Text => Type::TEXT,
        Kind::Blob => Type::BYTEA,
    }
}

pub(super) fn array_type_of(kind: Kind) -> Type {
    match kind {
        Kind::Integer => Type::INT8_ARRAY,
        Kind::Real => Type::FLOAT8_ARRAY,
        Kind::Text => Type::TEXT_ARRAY,
        Kind::Blob => Type::BYTEA_ARRAY,
    }
}

/// One parameter's values in many runs.
pub(super) struct Array {
    kind: Kind,
    count: u32,
    /// With room for the header.
    bytes: Vec<u8>,
}

impl Array {
    const HEADER: usize = 20;

    pub(super) fn new(kind: Kind) -> Self {
        Self { kind, count: 0, bytes: vec![0; Self::HEADER] }
    }

    pub(super) fn kind(&self) -> Kind {
        self.kind
    }

    /// Gives the bytes that it adds.
    pub(super) fn push(&mut self, value: Value<'_>) -> usize {
        let before = self.bytes.len();
        put_element(&mut self.bytes, value);
        self.count += 1;
        self.bytes.len() - before
    }

    pub(super) fn whole(mut self) -> Sent {
        // One dimension, which may hold nulls and counts from 1.
        let header = [1, 1, type_of(self.kind).oid(), self.count, 1].map(u32::to_be_bytes);
        self.bytes[..Self::HEADER].copy_from_slice(header.as_flattened());
        Sent::Bytes(self.bytes)
    }

    /// The value of an array that has only one.
    pub(super) fn first(self) -> Sent {
        match self.bytes[Self::HEADER..].split_first_chunk() {
            Some((&length, value)) if length != NULL => Sent::Bytes(value.to_vec()),
            _ => Sent::Null,
        }
    }
}

/// In place of a length.
const NULL: [u8; 4] = (-1_i32).to_be_bytes();

pub(super) fn put_element(bytes: &mut Vec<u8>, value: Value<'_>) {
    let mut put = |value: &[u8]| {
        bytes.extend_from_slice(&(value.len() as u32).to_be_bytes());
        bytes.extend_from_slice(value);
    };
    match value {
        Value::Null => bytes.extend_from_slice(&NULL),
        Value::Integer(integer) => put(&integer.to_be_bytes()),
        Value::Real(real) => put(&real.to_be_bytes()),
        Value::Text(text) => put(escape(text).as_bytes()),
        Value::Blob(blob) => put(blob),
    }
}

/// A parameter that outlives the call that sent it.
#[derive(Debug)]
pub(crate) enum Sent {
    Null,
    Number([u8; 8]),
    Bytes(Vec<u8>),
}

impl Sent {
    pub(super) fn of(param: &&dyn Param) -> Self {
        Self::new(param.value())
    }

    pub(crate) fn new(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(integer) => Self::Number(integer.to_be_bytes()),
            Value::Real(real) => Self::Number(real.to_be_bytes()),
            Value::Text(text) => Self::Bytes(escape(text).into_owned().into_bytes()),
            Value::Blob(bytes) => Self::Bytes(bytes.to_vec()),
        }
    }
}

impl ToSql for Sent {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Fallible<IsNull> {
        match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Number(bytes) => out.extend_from_slice(bytes),
            Self::Bytes(bytes) => out.extend_from_slice(bytes),
        }
        Ok(IsNull::No)
    }

    /// The statement was prepared with this parameter's own type.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn escape(text: &str) -> Cow<'_, str> {
    ESCAPES.iter().rev().fold(text.into(), |text, (plain, pair)| match text.contains(*plain) {
        true => text.replace(*plain, pair).into(),
        false => text,
    })
}

fn unescape(mut text: &str) -> Cow<'_, str> {
    let mut plain = String::new();
    while let Some(at) = text.find('\u{1}') {
        let found = ESCAPES.iter().find(|(_, pair)| text[at..].starts_with(pair));
        let (letter, length) = found.map_or(('\u{1}', 1), |(letter, pair)| (*letter, pair.len()));
        plain.extend(text[..at].chars().chain([letter]));
        text = &text[at + length..];
    }
    if plain.is_empty() { text.into() } else { (plain + text).into() }
}

pub(crate) enum Received<'a> {
    Plain(Value<'a>),
    Text(Cow<'a, str>),
}

impl Received<'_> {
    #[inline]
    pub(crate) fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => Value::Text(text),
        }
    }
}

#[inline]
pub(crate) fn column(row: &tokio_postgres::Row, column: usize) -> Result<Received<'_>> {
    row.try_get(column).map_err(|error| Error::unreadable(Error::from(error)))
}

impl<'a> FromSql<'a> for Received<'a> {
    #[inline]
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Fallible<Self> {
        Ok(Self::Plain(match *kind {
            Type::INT8 => Value::Integer(i64::from_sql(kind, raw)?),
            Type::INT4 => Value::Integer(i32::from_sql(kind, raw)?.into()),
            Type::BOOL => Value::Integer(bool::from_sql(kind, raw)?.into()),
            Type::NUMERIC => Value::Integer(whole(raw).ok_or("a sum is too large, or not whole")?),
            Type::FLOAT8 => Value::Real(f64::from_sql(kind, raw)?),
            Type::BYTEA => Value::Blob(raw),
            Type::TEXT | Type::NAME => return Ok(Self::Text(unescape(str::from_utf8(raw)?))),
            _ => return Err(format!("the type {kind} is not one of the ledger's").into()),
        }))
    }

    fn from_sql_null(_: &Type) -> Fallible<Self> {
        Ok(Self::Plain(Value::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// A sum of integers comes as a `numeric`: four 16-bit fields, then digits in base 10,000.
fn whole(raw: &[u8]) -> Option<i64> {
    let fields: Vec<_> = raw.as_chunks().0.iter().map(|&pair| i16::from_be_bytes(pair)).collect();
    let ([_, weight, sign, _], digits) = fields.split_first_chunk()?;
    let sign = match sign {
        0 => 1,
        0x4000 => -1,
        _ => return None,
    };
    digits.iter().zip(0..).try_fold(0_i64, |sum, (&digit, place)| {
        let scale = 10_000_i64.checked_pow(u32::try_from(weight - place).ok()?)?;
        sum.checked_add(scale.checked_mul(sign * i64::from(digit))?)
    })
}
