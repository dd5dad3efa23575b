//! Why terms cannot be read or worked out.

use roost_model::InvalidValue;

/// Every case is a fault in what the user gave.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SlaError {
    #[error(transparent)]
    Invalid(#[from] InvalidValue),
    #[error("cannot read the expression `{text}`: {cause}")]
    Syntax { text: String, cause: String },
    #[error("`{text}` {cause}")]
    Arithmetic { text: String, cause: &'static str },
    #[error("{0} has no value here")]
    Unset(&'static str),
    #[error("{0} is defined by way of itself")]
    Circular(&'static str),
    /// The terms can be read, but cannot all hold.
    #[error("{0}")]
    Terms(String),
    #[error("line {number}: {cause}")]
    Line { number: usize, cause: Box<Self> },
    #[error("not a WS-Agreement offer or template that Roost can use: {0}")]
    Document(String),
    #[error("there are more than {most} {what}, which is the limit")]
    TooMany { what: &'static str, most: usize },
}

impl SlaError {
    pub(super) fn at_line(self, number: usize) -> Self {
        Self::Line { number, cause: Box::new(self) }
    }

    /// Refuses a `count` above `most`, with `what` naming the things counted.
    pub fn unless_within(count: usize, most: usize, what: &'static str) -> Result<(), Self> {
        if count <= most { Ok(()) } else { Err(Self::TooMany { what, most }) }
    }
}

/// The start of a user's text, safe to put in a message.
pub fn excerpt(text: &str) -> String {
    const MOST: usize = 80;
    let start: String = text.chars().take(MOST).collect();
    format!("{}{}", start.escape_debug(), if start.len() < text.len() { "…" } else { "" })
}
