//! Guesses how a line of an ad begins, by the line before.
//!
//! HTCondor writes nearly the same names in the same order in every ad. Checking a guess costs a
//! third of what it takes to find a name's end and look the name up.

use crate::past::record::{Key, hash};

/// Enough that few of an ad's names share a place.
const PLACES: usize = 4096;
const LABEL_BYTES: usize = 32;

/// What a reader needs to know of an attribute's name.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Name {
    pub key: Option<Key>,
    /// A running job can set it, with `condor_chirp`.
    pub is_jobs_own: bool,
    /// Where the guess at the next line is kept.
    place: u16,
}

impl Name {
    pub fn new(text: &[u8], key: Option<Key>) -> Self {
        let is_jobs_own = text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"chirp"));
        Self { key, is_jobs_own, place: (hash(text, 1) >> (64 - PLACES.ilog2())) as u16 }
    }
}

/// A line's text up to its value.
#[derive(Clone, Copy, Default)]
struct Label {
    /// Zeros follow it.
    text: [u8; LABEL_BYTES],
    length: u8,
    name: Name,
}

/// The label that last followed each name.
pub(in crate::past) struct Order(Box<[Label; PLACES]>);

impl Default for Order {
    fn default() -> Self {
        let labels = vec![Label::default(); PLACES].try_into();
        Self(labels.unwrap_or_else(|_| unreachable!("the lengths are equal")))
    }
}

impl Order {
    /// The name that `bytes` begin with and its label's length, if that followed `before` last time.
    #[inline]
    pub(super) fn guess(&self, before: Name, bytes: &[u8]) -> Option<(Name, usize)> {
        const MASKS: &[u8] = [[u8::MAX; LABEL_BYTES], [0; LABEL_BYTES]].as_flattened();
        let Label { text, length, name } = &self.0[usize::from(before.place) % PLACES];
        let length = usize::from(*length);
        let mask = MASKS.get(LABEL_BYTES - length..)?.first_chunk::<LABEL_BYTES>()?;
        let [found, mask, text] =
            [bytes.first_chunk()?, mask, text].map(|it| it.as_chunks::<8>().0);
        let word = |words: &[[u8; 8]], at: usize| u64::from_le_bytes(words[at]);
        let differences = (0..LABEL_BYTES / 8)
            .fold(0, |sum, at| sum | ((word(found, at) & word(mask, at)) ^ word(text, at)));
        (differences == 0 && length > 0).then_some((*name, length))
    }

    pub(super) fn learn(&mut self, before: Name, label: &[u8], name: Name) {
        let mut text = [0; LABEL_BYTES];
        if let Some(start) = text.get_mut(..label.len()) {
            start.copy_from_slice(label);
            self.0[usize::from(before.place)] = Label { text, length: label.len() as u8, name };
        }
    }
}
