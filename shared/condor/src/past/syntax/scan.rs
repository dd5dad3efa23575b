//! What the readers of all four syntaxes share.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::past) enum Found {
    /// A whole ad or event.
    Record,
    /// A whole ad, closed by a history file's banner.
    Bannered,
    /// An ad that runs to the end of the input, with whole lines and nothing to close it.
    Unclosed,
    /// An ad with a string that has no clear end, after which any line may be a job's own text.
    Torn { is_jobs_own: bool },
    /// A record that lacks its ending, and is sound as far as it goes.
    Unfinished,
    /// A record that cannot be used.
    Broken,
    /// What stands between records.
    Filler,
    /// A line that belongs to no record.
    Stray,
}

/// The line at `at` without its ending, and where the next begins. `None` asks for more bytes.
#[inline]
pub(super) fn line(bytes: &[u8], at: usize, at_end: bool) -> Option<(&[u8], usize)> {
    match find_near(b'\n', &bytes[at..]) {
        Some(length) => Some((bytes[at..at + length].trim_ascii_end(), at + length + 1)),
        None => at_end.then(|| (bytes[at..].trim_ascii_end(), bytes.len())),
    }
}

/// For a byte that is a few words away, where a call to `memchr` costs more than the search.
#[inline]
pub(super) fn find_near(wanted: u8, bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(wanted));
        // The lowest bit that this sets is in the first byte that is zero.
        let zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if zeros != 0 {
            return Some(8 * index + zeros.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|&byte| byte == wanted).map(|at| 8 * words.len() + at)
}

/// Writes a nested ad's attributes as long form does.
pub(super) fn nested(members: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let members = members.into_iter().map(|(name, value)| format!("{} = {value}", name.as_ref()));
    format!("[ {} ]", members.collect::<Vec<_>>().join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_where_a_plain_search_finds_it_whatever_lies_around_it() {
        for (length, other) in (0..26).flat_map(|length| (0..=255).map(move |byte| (length, byte)))
        {
            for at in 0..=length {
                let mut bytes = vec![other; length];
                bytes.iter_mut().skip(at).step_by(3).for_each(|byte| *byte = b'=');
                assert_eq!(find_near(b'=', &bytes), bytes.iter().position(|&byte| byte == b'='));
            }
        }
    }
}
