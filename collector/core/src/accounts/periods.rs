//! Makes neighbouring periods one.

use roost_model::Period;

/// `periods` in order, with those that meet or overlap made one.
pub fn merged(mut periods: Vec<Period>) -> Vec<Period> {
    periods.sort_unstable_by_key(|period| period.since);
    periods.dedup_by(|next, run| {
        let is_joined = next.since <= run.until;
        if is_joined {
            *run = run.hull(*next);
        }
        is_joined
    });
    periods
}

/// `parts`, which are in order, with those that meet and have one value made one.
pub(super) fn joined<T: PartialEq>(
    parts: impl IntoIterator<Item = (Period, T)>,
) -> Vec<(Period, T)> {
    let mut all: Vec<(Period, T)> = Vec::new();
    for (part, value) in parts {
        match all.last_mut() {
            Some((last, same)) if last.until == part.since && *same == value => {
                last.until = part.until
            }
            _ => all.push((part, value)),
        }
    }
    all
}
