//! Long lists, shortened for a message.

use std::fmt::Display;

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
