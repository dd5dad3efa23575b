//! Takes most lines of an ad by a guess at how each begins.
//!
//! HTCondor writes nearly the same names in the same order in every ad, and checking a guess costs
//! much less than finding a name's end and looking the name up.

use super::scan::find_near;
use crate::past::record::{Key, Record, hash};

/// Enough that few of an ad's names share a place.
const PLACES: usize = 4096;
/// Every label is shorter.
const WINDOW: usize = 32;

/// Where the guess at the line after some name is kept.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place(u16);

impl Place {
    pub fn after(name: &[u8]) -> Self {
        Self((hash(name, 1) >> (64 - PLACES.ilog2())) as u16)
    }
}

/// A line's text up to its value.
#[derive(Clone, Copy)]
struct Label {
    /// Zeros follow it.
    text: [u8; WINDOW],
    length: u8,
    key: Option<Key>,
    next: Place,
}

impl Label {
    /// No line begins with it.
    const NONE: Self = Self { text: [1; WINDOW], length: 0, key: None, next: Place(0) };

    #[inline]
    fn begins(&self, line: &[u8; WINDOW]) -> bool {
        const MASKS: &[u8] = [[u8::MAX; WINDOW], [0; WINDOW]].as_flattened();
        let mask = &MASKS[WINDOW - usize::from(self.length) % WINDOW..][..WINDOW];
        let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        let difference = |at| (word(line, at) & word(mask, at)) ^ word(&self.text, at);
        (0..WINDOW / 8).fold(0, |sum, at| sum | difference(at)) == 0
    }
}

/// The label that last followed each name.
pub(in crate::past) struct Order(Box<[Label; PLACES]>);

impl Default for Order {
    fn default() -> Self {
        let labels = vec![Label::NONE; PLACES].try_into();
        Self(labels.unwrap_or_else(|_| unreachable!("the lengths are equal")))
    }
}

impl Order {
    /// Notes the label that was found at `place`.
    pub(super) fn learn(&mut self, place: Place, label: &[u8], key: Option<Key>, next: Place) {
        if label.len() < WINDOW {
            let mut text = [0; WINDOW];
            text[..label.len()].copy_from_slice(label);
            self.0[usize::from(place.0)] = Label { text, length: label.len() as u8, key, next };
        }
    }

    /// Takes lines from `at` on, and gives where it stopped. That is at the first which is not as
    /// guessed, repeats an attribute, has blanks around its value or may end inside a string.
    #[inline(never)]
    pub(super) fn follow(
        &self,
        bytes: &[u8],
        (mut at, mut place): (usize, Place),
        record: &mut Record,
    ) -> (usize, Place) {
        loop {
            let label = &self.0[usize::from(place.0) % PLACES];
            let Some(line) = bytes[at..].first_chunk() else { break };
            if !label.begins(line) {
                break;
            }
            let start = at + usize::from(label.length) % WINDOW;
            let Some(length) = find_near(b'\n', &bytes[start..]) else { break };
            let value = &bytes[start..][..length];
            let value = value.strip_suffix(b"\r").unwrap_or(value);
            let (Some(&first), Some(&last)) = (value.first(), value.last()) else { break };
            if first.min(last) <= b' ' || (first == b'"' && (last != b'"' || value.len() == 1)) {
                break;
            }
            if let Some(key) = label.key {
                if record.has(key) {
                    break;
                }
                record.point(key, start..start + value.len());
            }
            (at, place) = (start + length + 1, label.next);
        }
        (at, place)
    }
}
