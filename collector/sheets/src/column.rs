//! What a caller asks of a table.

use crate::Measure;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Number(Measure),
    Date,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    EveryCell,
    Heading,
    Nothing,
}

/// A column to look for. Unless told otherwise, it must be there and have a value in every row.
#[derive(Debug, Clone, Copy)]
pub struct Column {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) kind: Kind,
    pub(crate) need: Need,
    pub(crate) is_free_form: bool,
}

impl Column {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, aliases: &[], kind, need: Need::EveryCell, is_free_form: false }
    }

    /// A column whose cells are taken as text. By default every row must fill it.
    pub const fn text(name: &'static str) -> Self {
        Self::new(name, Kind::Text)
    }

    /// Numbers, converted to the measure's unit from any that the heading or a cell names.
    pub const fn number(name: &'static str, measure: Measure) -> Self {
        Self::new(name, Kind::Number(measure))
    }

    /// A column whose cells are calendar dates. By default every row must fill it.
    pub const fn date(name: &'static str) -> Self {
        Self::new(name, Kind::Date)
    }

    /// Its text may be anything, so a row that opens with `#` in it need not be a comment.
    pub const fn free_form(self) -> Self {
        Self { is_free_form: true, ..self }
    }

    /// Other headings, without their units; letter case, spaces and punctuation do not count.
    /// Where a table has several, the name wins, then the earliest alias.
    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// The column must be there, but its cells may be empty.
    pub const fn with_blanks(self) -> Self {
        Self { need: Need::Heading, ..self }
    }

    /// The column may be missing, and its cells empty.
    pub const fn optional(self) -> Self {
        Self { need: Need::Nothing, ..self }
    }
}
