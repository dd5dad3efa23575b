//! The numbers of processors that a job can run on.

use std::fmt;
use std::str::FromStr;

use roost_model::{Decimal, InvalidValue, written_as_text};
use serde::{Deserialize, Serialize};

use super::error::excerpt;

/// Each one is tried, so this bounds the work that one agreement can ask for.
pub const MAX_CPU_CHOICES: usize = 1024;

/// `4`, `2, 4, 8` or `2..16`. Never empty, and in rising order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Cpus(Vec<u32>);
written_as_text!(Cpus);

impl Cpus {
    /// `None` for no choice, a zero, or more than [`MAX_CPU_CHOICES`].
    pub fn any_of(choices: impl IntoIterator<Item = u32>) -> Option<Self> {
        let mut choices: Vec<u32> = choices.into_iter().take(MAX_CPU_CHOICES + 1).collect();
        let is_few = choices.len() <= MAX_CPU_CHOICES;
        choices.sort_unstable();
        choices.dedup();
        (is_few && *choices.first()? > 0).then_some(Self(choices))
    }

    /// Never empty, and never with a zero.
    pub fn choices(&self) -> &[u32] {
        &self.0
    }
}

impl FromStr for Cpus {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let list = text.trim().trim_start_matches(['{', '[']).trim_end_matches(['}', ']']);
        let list = list.replace("..=", "-").replace("..", "-").replace('–', "-");
        // Data frames write a column of counts as `2.0`.
        let whole = |text: &str| u32::try_from(Decimal::parse(text)?.scaled(0)?).ok();
        let range = |part: &str| {
            let (low, high) = part.split_once('-').unwrap_or((part, part));
            Some(whole(low)?..=whole(high)?).filter(|range| !range.is_empty())
        };
        let ranges: Option<Vec<_>> = list.split(',').map(range).collect();
        ranges.and_then(|ranges| Self::any_of(ranges.into_iter().flatten())).ok_or_else(|| {
            let fix = "give a number, a set such as `2, 4, 8` or a range such as `2..16`, with at \
                       most 1024 choices";
            InvalidValue::new("N_CPU", excerpt(text), fix)
        })
    }
}

impl fmt::Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.0.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}..{last}"),
            _ => run[0].to_string(),
        });
        f.pad(&runs.collect::<Vec<_>>().join(", "))
    }
}
