//! A sum of which some terms may be unknown.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// The sum of the terms that are known. It is zero if there are no terms, and unknown if there
/// are only unknown ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Partial<T> {
    #[default]
    Nothing,
    Unknown,
    Known(T),
}

impl<T: Default> Partial<T> {
    /// The sum, unless it is unknown.
    pub fn get(self) -> Option<T> {
        match self {
            Self::Nothing => Some(T::default()),
            Self::Unknown => None,
            Self::Known(sum) => Some(sum),
        }
    }
}

impl<T> Partial<T> {
    pub(super) fn and_then<U>(self, next: impl FnOnce(T) -> Option<U>) -> Partial<U> {
        match self {
            Self::Nothing => Partial::Nothing,
            Self::Unknown => Partial::Unknown,
            Self::Known(sum) => next(sum).into(),
        }
    }
}

/// One term.
impl<T> From<Option<T>> for Partial<T> {
    fn from(term: Option<T>) -> Self {
        term.map_or(Self::Unknown, Self::Known)
    }
}

impl<T: AddAssign> AddAssign for Partial<T> {
    fn add_assign(&mut self, more: Self) {
        match (self, more) {
            (Self::Known(sum), Self::Known(term)) => *sum += term,
            (Self::Known(_), _) | (_, Self::Nothing) => {}
            (sum, more) => *sum = more,
        }
    }
}
