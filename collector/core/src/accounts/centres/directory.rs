//! The finance office's list of cost centres: each one's code, name and addresses.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use jiff::tz::TimeZone;
use roost_model::Period;

use super::{Assignment, Payer};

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
    billed_names: BilledNames,
}

/// The [`Centre::key`] of each name, in lower case, under which a closed month billed a centre.
pub type BilledNames = BTreeMap<String, String>;

impl Directory {
    /// The centres' codes must differ. A centre keeps its `billed_names` through a change of name,
    /// unless another centre alone has taken one.
    pub fn new(centres: Vec<Centre>, billed_names: BilledNames) -> Self {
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
        for (name, key) in &billed_names {
            if let Some(place) = centres.iter().position(|centre| centre.key() == *key) {
                places.entry(name.clone()).or_default().get_or_insert(place);
            }
        }
        Self { centres, places, billed_names }
    }

    /// As they were given.
    pub fn billed_names(&self) -> &BilledNames {
        &self.billed_names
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

    /// `table`, in which all the rows that hold during `period` call a centre as its last row does.
    pub fn respelled(
        &self,
        table: &[Assignment],
        (period, zone): (Period, &TimeZone),
    ) -> Vec<Assignment> {
        let until = |row: &Assignment| row.period(zone).overlap(period).map(|held| held.until);
        let mut named = Vec::new();
        for (row, until) in table.iter().filter_map(|row| Some((row, until(row)?))) {
            let centres = row.payers.iter().filter(|one| matches!(one.0, Payer::Centre(_)));
            named.extend(centres.map(|(payer, _)| (Reverse(until), payer)));
        }
        named.sort_unstable();
        let (mut firsts, mut spellings) = (BTreeMap::new(), BTreeMap::new());
        for (_, payer) in named {
            spellings.insert(payer, *firsts.entry(self.key_of(payer)).or_insert(payer));
        }
        let mut respelled = table.to_vec();
        for row in respelled.iter_mut().filter(|row| until(row).is_some()) {
            row.payers = row.payers.renamed(&spellings);
        }
        respelled
    }
}
