//! An ad or event as a JSON object, alone or in an array.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::scan::{Found, nested};
use crate::past::record::{Key, Quoted, Record};

pub(super) fn read(bytes: &[u8], at_end: bool, record: &mut Record) -> Option<(Found, usize)> {
    let length = extent(bytes).or(at_end.then_some(bytes.len()))?;
    let text = String::from_utf8_lossy(&bytes[..length]);
    let parsed = serde_json::Deserializer::from_str(&text).deserialize_map(Wanted(record));
    Some((if parsed.is_ok() { Found::Record } else { Found::Broken }, length))
}

/// The length of the object, or of what is left of it before the next begins.
fn extent(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        at += memchr::memchr3(b'"', b'{', b'}', &bytes[at..])? + 1;
        match bytes[at - 1] {
            b'"' => at = after_string(bytes, at)?,
            // Only a record's own brace begins a line.
            b'{' if depth > 0 && bytes[at - 2] == b'\n' => return Some(at - 1),
            b'{' => depth += 1,
            _ if depth == 1 => return Some(at),
            _ => depth -= 1,
        }
    }
}

/// No string holds a line break, so one that is cut off ends there.
fn after_string(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)? + 1;
        if bytes[at - 1] != b'\\' {
            return Some(at);
        }
        at += 1;
    }
}

struct Wanted<'a>(&'a mut Record);

impl<'de> Visitor<'de> for Wanted<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a ClassAd")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key_seed(Name(self.0))? {
            match key {
                Some(key) => self.0.set(key, long_form(&map.next_value()?)),
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

/// An attribute's name, looked up without being copied.
struct Name<'a>(&'a Record);

impl<'de> DeserializeSeed<'de> for Name<'_> {
    type Value = Option<Key>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<Key>, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Name<'_> {
    type Value = Option<Key>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an attribute's name")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Option<Key>, E> {
        Ok(self.0.key(name.as_bytes()))
    }
}

fn long_form(value: &Value) -> String {
    match value {
        Value::String(text) if text.starts_with("/Expr(") => "undefined".to_owned(),
        Value::String(text) => Quoted(text).to_string(),
        Value::Object(members) => {
            nested(members.iter().map(|(name, value)| (name, long_form(value))))
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::Null | Value::Array(_) => "undefined".to_owned(),
    }
}
