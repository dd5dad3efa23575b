//! The finance office's list of cost centres: each one's code, name and addresses.

use std::collections::BTreeMap;
use std::fmt;

use super::Payer;

/// A cost centre as the finance office knows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Centre {
    /// No other centre has it, in any letter case.
    pub code: String,
    pub name: Option<String>,
    /// Where its bill goes.
    pub mail: Vec<String>,
}

impl Centre {
    /// The same for every spelling of its code.
    pub fn key(&self) -> String {
        self.code.to_lowercase()
    }
}

impl fmt::Display for Centre {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_ref().filter(|name| **name != self.code) {
            Some(name) => write!(f, "{name} ({})", self.code),
            None => f.write_str(&self.code),
        }
    }
}

/// Finds a centre by its code, or by a name that only it has. Letter case does not count.
#[derive(Debug, Clone, Default)]
pub struct Directory {
    centres: Vec<Centre>,
    /// `None` for a name that several centres have.
    places: BTreeMap<String, Option<usize>>,
}

impl Directory {
    /// The centres' codes must differ.
    pub fn new(centres: Vec<Centre>) -> Self {
        let mut places = BTreeMap::new();
        for (place, centre) in centres.iter().enumerate() {
            if let Some(name) = &centre.name {
                places
                    .entry(name.to_lowercase())
                    .and_modify(|to| *to = None)
                    .or_insert(Some(place));
            }
        }
        places.extend(centres.iter().enumerate().map(|(place, one)| (one.key(), Some(place))));
        Self { centres, places }
    }

    /// In the order in which they were given.
    pub fn centres(&self) -> &[Centre] {
        &self.centres
    }

    /// The listed centre that `text` stands for.
    pub fn find(&self, text: &str) -> Option<&Centre> {
        self.places.get(&text.to_lowercase())?.map(|place| &self.centres[place])
    }

    /// Whether `text` is the name of several centres, and the code of none.
    pub fn is_ambiguous(&self, text: &str) -> bool {
        self.places.get(&text.to_lowercase()) == Some(&None)
    }

    /// As [`Self::find`], but a centre that is not listed has `text` for its code.
    pub fn identify(&self, text: &str) -> Centre {
        let unlisted = || Centre { code: text.to_owned(), name: None, mail: Vec::new() };
        self.find(text).cloned().unwrap_or_else(unlisted)
    }

    /// The [`Centre::key`] of the centre that a statement's lines call `payer`.
    pub fn key_of(&self, payer: &Payer) -> String {
        let text = payer.to_string();
        self.find(&text).map_or_else(|| text.to_lowercase(), Centre::key)
    }

    /// Whether `payer`'s lines are on `centre`'s bill.
    pub fn is(&self, centre: &Centre, payer: &Payer) -> bool {
        self.key_of(payer) == centre.key()
    }
}
