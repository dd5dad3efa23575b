//! The collectors that a caller may use, and which of them to try next and when.

use std::str::FromStr;
use std::time::Duration;

use roost_model::InvalidValue;
use serde::{Deserialize, Deserializer, de};

use crate::CollectorAddress;

/// The bounds of the longest wait between rounds. Each wait is drawn at random below the present
/// bound, so that a fleet which lost its collector together does not return together.
const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LAST_BACK_OFF: Duration = Duration::from_secs(60);

/// One or more collectors of one ledger. They are tried in turn, from the first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Collectors {
    addresses: Vec<CollectorAddress>,
    current: usize,
    failures: usize,
}

impl Collectors {
    fn new(given: impl IntoIterator<Item = CollectorAddress>) -> Option<Self> {
        let mut addresses = Vec::new();
        for address in given {
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        (!addresses.is_empty()).then_some(Self { addresses, current: 0, failures: 0 })
    }

    /// All that a repeated flag named, if it was given.
    pub fn joined(lists: Vec<Self>) -> Option<Self> {
        Self::new(lists.into_iter().flat_map(|list| list.addresses))
    }

    /// The one to try next.
    pub fn current(&self) -> &CollectorAddress {
        &self.addresses[self.current]
    }

    /// In the order in which they are tried.
    pub fn all(&self) -> &[CollectorAddress] {
        &self.addresses
    }

    /// Gives up on the current one. Says how long to wait, which grows only after all have failed.
    pub fn move_on(&mut self) -> Duration {
        self.current = (self.current + 1) % self.addresses.len();
        self.failures += 1;
        self.longest_wait().mul_f64(fastrand::f64())
    }

    /// The same, but the current one is to be tried again.
    pub fn stay(&mut self) -> Duration {
        (0..self.addresses.len()).map(|_| self.move_on()).max().unwrap_or_default()
    }

    /// Begins the back-off again, after a connection that lasted.
    pub fn reset(&mut self) {
        self.failures = 0;
    }

    fn longest_wait(&self) -> Duration {
        let count = self.addresses.len();
        let doublings = match self.failures % count {
            0 => (self.failures / count).saturating_sub(1).min(16),
            _ => 0,
        };
        LAST_BACK_OFF.min(FIRST_BACK_OFF * (1 << doublings))
    }
}

impl From<CollectorAddress> for Collectors {
    fn from(address: CollectorAddress) -> Self {
        Self { addresses: vec![address], current: 0, failures: 0 }
    }
}

fn none_in(text: &str) -> InvalidValue {
    InvalidValue::new("a list of collectors", text, "give HOST:PORT, or several with commas")
}

/// Addresses between commas.
impl FromStr for Collectors {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let words = text.split(',').filter(|word| !word.trim().is_empty());
        Self::new(words.map(str::parse).collect::<Result<Vec<_>, _>>()?)
            .ok_or_else(|| none_in(text))
    }
}

/// Text as the flag takes it, or a list of such texts.
impl<'de> Deserialize<'de> for Collectors {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "give \"HOST:PORT\", or a list of them")]
        enum Written {
            One(String),
            Several(Vec<String>),
        }
        let text = match Written::deserialize(input)? {
            Written::One(text) => text,
            Written::Several(texts) => texts.join(","),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_tried_in_turn_and_only_whole_rounds_lengthen_the_wait() {
        let lists = ["a:1, b:2,", "b:2"].map(|text| text.parse().unwrap());
        let mut collectors = Collectors::joined(lists.into()).unwrap();
        let mut fail = || {
            assert!(collectors.move_on() <= collectors.longest_wait());
            format!("{} {}", collectors.current(), collectors.longest_wait().as_secs())
        };
        let tries = [(); 6].map(|()| fail());
        assert_eq!(tries, ["b:2 1", "a:1 1", "b:2 1", "a:1 2", "b:2 1", "a:1 4"]);
        assert_eq!([(); 200].map(|()| fail())[199], "a:1 60");
    }

    #[test]
    fn a_list_needs_one_good_address_and_no_bad_one() {
        for bad in ["", " , ", "a:1,b:"] {
            assert!(bad.parse::<Collectors>().is_err(), "{bad}");
        }
    }
}
