//! Text that people type into flags, and lists shortened for messages.

use std::fmt::Display;

use roost_model::InvalidValue;

/// One line that fits in a log and on a statement.
pub(crate) fn one_line(text: &str) -> Result<String, InvalidValue> {
    let text = text.trim();
    if (1..=500).contains(&text.chars().count()) && !text.contains(char::is_control) {
        return Ok(text.to_owned());
    }
    Err(InvalidValue::new("a line of text", text, "give 1 to 500 characters on one line"))
}

/// The first `most` names, such as `a, b, c and 7 more`, or `None` if there are none.
pub(crate) fn shortlist(
    names: impl IntoIterator<Item = impl Display>,
    most: usize,
) -> Option<String> {
    let mut names = names.into_iter();
    let first: Vec<String> = names.by_ref().take(most).map(|name| name.to_string()).collect();
    match names.count() {
        _ if first.is_empty() => None,
        0 => Some(first.join(", ")),
        more => Some(format!("{} and {more} more", first.join(", "))),
    }
}

/// Enough names for a row of `roost doctor`, or `None` if there are none.
pub(crate) fn a_few(names: impl IntoIterator<Item = impl Display>) -> Option<String> {
    shortlist(names, 3)
}
