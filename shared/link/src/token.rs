//! Tokens: lines of text by which a node and its collector recognise each other, and by which the
//! collector recognises a caller of its API.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::{SystemRandom, generate};
use roost_model::InvalidValue;
use serde::{Deserialize, Serialize};

use crate::{Fingerprint, Kind};

const PREFIX: &str = "roost1_";
const BROKER_PREFIX: &str = "roostbroker1_";
const API_PREFIX: &str = "roostapi1_";

/// The part of a token that proves its holder may join.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret([u8; 32]);

impl Secret {
    /// Draws one from the system's random source.
    pub fn generate() -> Self {
        Self(generate(&SystemRandom::new()).expect("the kernel gives random bytes").expose())
    }

    /// What the collector stores. The secret is random, so a plain hash is enough.
    pub fn digest(&self) -> [u8; 32] {
        Fingerprint::of(&self.0).0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(…)")
    }
}

/// Its expiry is kept by the collector, whose clock is the one that counts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinToken {
    /// For a clear error. The collector goes by its own record of the token.
    pub kind: Kind,
    pub authority: Fingerprint,
    pub secret: Secret,
}

impl JoinToken {
    /// For nodes.
    pub fn generate(authority: Fingerprint) -> Self {
        Self { kind: Kind::Node, authority, secret: Secret::generate() }
    }
}

impl fmt::Display for JoinToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.kind == Kind::Broker { BROKER_PREFIX } else { PREFIX };
        write!(f, "{prefix}{}", URL_SAFE_NO_PAD.encode([self.authority.0, self.secret.0].concat()))
    }
}

impl FromStr for JoinToken {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let parsed = || {
            let (kind, rest) = split_kind(text)?;
            let bytes = URL_SAFE_NO_PAD.decode(rest).ok()?;
            let (authority, secret) = bytes.split_first_chunk()?;
            Some(Self {
                kind,
                authority: Fingerprint(*authority),
                secret: Secret(secret.try_into().ok()?),
            })
        };
        parsed().ok_or_else(|| {
            // A nearly right token is still nearly a secret.
            let start: String = text.trim().chars().take(PREFIX.len()).chain(['…']).collect();
            let fix = "give the whole line that `roost token create` printed";
            InvalidValue::new("a join token", start, fix)
        })
    }
}

fn split_kind(token: &str) -> Option<(Kind, &str)> {
    [(Kind::Node, PREFIX), (Kind::Broker, BROKER_PREFIX)]
        .into_iter()
        .find_map(|(kind, prefix)| Some((kind, token.trim().strip_prefix(prefix)?)))
}

/// A bearer token for the collector's HTTP API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiToken(Secret);

impl ApiToken {
    /// Draws one from the system's random source.
    pub fn generate() -> Self {
        Self(Secret::generate())
    }

    /// What the ledger keeps in the token's place.
    pub fn digest(&self) -> [u8; 32] {
        self.0.digest()
    }
}

impl fmt::Display for ApiToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{API_PREFIX}{}", URL_SAFE_NO_PAD.encode(self.0.0))
    }
}

impl FromStr for ApiToken {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if split_kind(text).is_some() {
            return Err(
                "that is a join token, for agents or brokers: make one with `roost token create --role …`",
            );
        }
        let bytes = text.trim().strip_prefix(API_PREFIX).map(|rest| URL_SAFE_NO_PAD.decode(rest));
        let secret = bytes.and_then(|bytes| bytes.ok()?.try_into().ok());
        let fix =
            "that is not a token: give the whole line that `roost token create --role …` printed";
        secret.map(|secret| Self(Secret(secret))).ok_or(fix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_survives_copying_and_a_cut_one_is_not_echoed() {
        let token = JoinToken::generate(Fingerprint([7; 32]));
        let text = token.to_string();
        assert_eq!(format!(" {text}\r\n").parse(), Ok(token));
        assert_eq!(text[..text.len() - 4].parse::<JoinToken>().unwrap_err().given, "roost1_…");
    }
}
