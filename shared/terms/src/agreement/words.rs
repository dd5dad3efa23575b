//! The words that people read and type for the agreements' values.

use std::time::Duration;

/// An enum whose variants each have one word, the same in flags, files, the ledger and reports.
macro_rules! worded {
    ($(#[$meta:meta])* $name:ident, $what:literal, $fix:literal,
     { $($(#[$each:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$each])* #[serde(rename = $word)] $variant,)+
        }

        roost_model::named!($name { $($variant = $word),+ });

        impl std::str::FromStr for $name {
            type Err = roost_model::InvalidValue;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let is_it = |known: &Self| known.name().eq_ignore_ascii_case(text.trim());
                let found = Self::ALL.into_iter().find(is_it);
                found.ok_or_else(|| roost_model::InvalidValue::new($what, text, $fix))
            }
        }
    };
}
pub(super) use worded;

/// A duration to the second, such as `1h 30m`.
pub fn spoken(duration: Duration) -> String {
    let all = duration.as_secs();
    let parts =
        [(all / 86_400, 'd'), (all / 3600 % 24, 'h'), (all / 60 % 60, 'm'), (all % 60, 's')];
    let parts = parts.iter().filter(|(count, _)| *count > 0);
    let words: Vec<String> = parts.map(|(count, unit)| format!("{count}{unit}")).collect();
    if words.is_empty() { "0s".to_owned() } else { words.join(" ") }
}
