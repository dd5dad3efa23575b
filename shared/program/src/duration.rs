//! Durations in flags and configuration files.

use std::time::Duration;

pub use roost_model::duration::{parse, show};
use serde::{Deserialize, Deserializer};

/// For `#[serde(default, deserialize_with = "…")]` on an `Option<Duration>`.
pub fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        toml::Value::Float(number) => number.to_string(),
        other => other.type_str().to_owned(),
    };
    parse(&text).map(Some).map_err(serde::de::Error::custom)
}
