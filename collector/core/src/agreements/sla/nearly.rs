//! Narrows a choice by one measure, and leaves near ties for the next to decide.

/// In per cent. A smaller gain is not worth waiting for, or running slower for.
const WORTHWHILE: i128 = 1;

/// Those that have no measure go, unless none has one.
pub(super) fn keep_least<T>(all: &mut Vec<T>, measure: impl Fn(&T) -> Option<i128>) {
    if let Some(least) = all.iter().filter_map(&measure).min() {
        let near = least.saturating_add(least.saturating_abs() / 100 * WORTHWHILE);
        all.retain(|one| measure(one).is_some_and(|it| it <= near));
    }
}
