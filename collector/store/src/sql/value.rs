//! Parameters and column values.

use std::sync::Arc;

use super::{Error, Result};

/// A column's type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Integer,
    Real,
    Text,
    Blob,
}

/// What one column of one row holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Blob(&'a [u8]),
}

impl<'a> Value<'a> {
    /// An error for anything but an integer, even for a null or a whole real.
    pub fn as_i64(self) -> Result<i64> {
        if let Self::Integer(integer) = self { Ok(integer) } else { Err(self.is_not("an integer")) }
    }

    /// Takes an integer as well as a real. Anything else, a null included, is an error.
    pub fn as_f64(self) -> Result<f64> {
        match self {
            Self::Real(real) => Ok(real),
            Self::Integer(integer) => Ok(integer as f64),
            _ => Err(self.is_not("a number")),
        }
    }

    /// An error for anything but text, a null included.
    pub fn as_str(self) -> Result<&'a str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.is_not("text")) }
    }

    /// An error for anything but a blob, a null included.
    pub fn as_blob(self) -> Result<&'a [u8]> {
        if let Self::Blob(bytes) = self { Ok(bytes) } else { Err(self.is_not("bytes")) }
    }

    /// Without the value, which may be a key.
    #[cold]
    fn is_not(self, wanted: &str) -> Error {
        let found = match self {
            Self::Null => "null",
            Self::Integer(_) => "an integer",
            Self::Real(_) => "a fraction",
            Self::Text(_) => "text",
            Self::Blob(_) => "bytes",
        };
        Error::Unreadable(format!("{found} in place of {wanted}"))
    }
}

/// A type that can be a parameter.
pub trait ToSql {
    /// PostgreSQL wants a type even for a null.
    const KIND: Kind;
    fn to_sql(&self) -> Value<'_>;
}

/// A [`ToSql`] of any type.
pub trait Param {
    fn kind(&self) -> Kind;
    fn value(&self) -> Value<'_>;
}

impl<T: ToSql> Param for T {
    fn kind(&self) -> Kind {
        T::KIND
    }
    fn value(&self) -> Value<'_> {
        self.to_sql()
    }
}

/// Parameters of several types.
#[macro_export]
#[doc(hidden)]
macro_rules! params {
    ($($param:expr),* $(,)?) => {
        &[$(&$param as &dyn $crate::sql::Param),*] as &[&dyn $crate::sql::Param]
    };
}

/// All of a statement's parameters: an array, or what `params!` makes.
pub trait Params {
    fn with<R>(self, run: impl FnOnce(&[&dyn Param]) -> R) -> R;
}

impl Params for &[&dyn Param] {
    fn with<R>(self, run: impl FnOnce(&[&dyn Param]) -> R) -> R {
        run(self)
    }
}

impl Params for [&dyn Param; 0] {
    fn with<R>(self, run: impl FnOnce(&[&dyn Param]) -> R) -> R {
        run(&self)
    }
}

/// Not for every length at once, which would leave `[]` without a type.
macro_rules! arrays {
    ($($length:literal)*) => {$(
        impl<T: ToSql> Params for [T; $length] {
            fn with<R>(self, run: impl FnOnce(&[&dyn Param]) -> R) -> R {
                run(&self.each_ref().map(|param| param as &dyn Param))
            }
        }
    )*};
}
arrays!(1 2 3 4 5 6 7 8);

/// The parameter of `IN (SELECT value FROM json_each(?))`.
pub fn list(integers: impl IntoIterator<Item = i64>) -> String {
    serde_json::Value::from_iter(integers).to_string()
}

/// A type that a column can be read as.
pub trait FromSql: Sized {
    fn from_sql(value: Value<'_>) -> Result<Self>;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        /// One too large for a column is kept as the largest that fits.
        impl ToSql for $type {
            const KIND: Kind = Kind::Integer;
            fn to_sql(&self) -> Value<'_> {
                Value::Integer(i64::try_from(*self).unwrap_or(i64::MAX))
            }
        }
        impl FromSql for $type {
            fn from_sql(value: Value<'_>) -> Result<Self> {
                let integer = value.as_i64()?;
                Self::try_from(integer)
                    .map_err(|_| Error::Unreadable(format!("{integer} is out of range")))
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i32 i64);

macro_rules! to_sql {
    ($($type:ty => $kind:ident, |$it:ident| $value:expr;)*) => {$(
        impl ToSql for $type {
            const KIND: Kind = Kind::$kind;
            fn to_sql(&self) -> Value<'_> {
                let $it = self;
                Value::$kind($value)
            }
        }
    )*};
}
to_sql! {
    bool => Integer, |it| i64::from(*it);
    f64 => Real, |it| *it;
    str => Text, |it| it;
    String => Text, |it| it;
    Arc<str> => Text, |it| it;
    [u8] => Blob, |it| it;
    Vec<u8> => Blob, |it| it;
}

impl<const N: usize> ToSql for [u8; N] {
    const KIND: Kind = Kind::Blob;
    fn to_sql(&self) -> Value<'_> {
        Value::Blob(self)
    }
}

impl<T: ToSql + ?Sized> ToSql for &T {
    const KIND: Kind = T::KIND;
    fn to_sql(&self) -> Value<'_> {
        T::to_sql(self)
    }
}

impl<T: ToSql> ToSql for Option<T> {
    const KIND: Kind = T::KIND;
    fn to_sql(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_sql)
    }
}

impl FromSql for bool {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        Ok(value.as_i64()? != 0)
    }
}

impl FromSql for f64 {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        value.as_f64()
    }
}

impl FromSql for String {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        value.as_str().map(str::to_owned)
    }
}

impl FromSql for Arc<str> {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        value.as_str().map(Self::from)
    }
}

impl FromSql for Vec<u8> {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        value.as_blob().map(<[u8]>::to_vec)
    }
}

impl<const N: usize> FromSql for [u8; N] {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        value.as_blob()?.try_into().map_err(Error::unreadable)
    }
}

impl<T: FromSql> FromSql for Option<T> {
    fn from_sql(value: Value<'_>) -> Result<Self> {
        if let Value::Null = value { Ok(None) } else { T::from_sql(value).map(Some) }
    }
}
