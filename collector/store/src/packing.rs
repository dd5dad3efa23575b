//! Integers in as few bytes as they need. Callers store each as its difference from a guess.

use crate::LedgerError;
use crate::columns::Integer;
use crate::error::Result;

/// Seven bits to a byte, the lowest first, with the sign in the lowest bit.
#[inline]
pub(crate) fn put(bytes: &mut Vec<u8>, number: i64) {
    let mut rest = ((number << 1) ^ (number >> 63)).cast_unsigned();
    if rest < 1 << 56 {
        // With no branch on the length, which a meter's noise makes hard to foresee.
        let length = (rest | 1).ilog2() as usize / 7 + 1;
        let spread =
            (0..8).fold(0, |word, place| word | (rest >> (7 * place) & 0x7f) << (8 * place));
        let follows = 0x8080_8080_8080_8080 & ((1 << (8 * (length - 1))) - 1);
        bytes.extend_from_slice(&u64::to_le_bytes(spread | follows));
        return bytes.truncate(bytes.len() - 8 + length);
    }
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

/// For numbers that are mostly zero: a bit for each says whether it follows.
pub(crate) fn put_sparse<const N: usize>(bytes: &mut Vec<u8>, numbers: [i64; N]) {
    put(bytes, (0..N).map(|index| i64::from(numbers[index] != 0) << index).sum());
    numbers.into_iter().filter(|&number| number != 0).for_each(|number| put(bytes, number));
}

/// The bytes that are still to be read.
pub(crate) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    pub(crate) fn number(&mut self) -> Result<i64> {
        let mut bits = 0;
        for (index, &byte) in self.0.iter().enumerate().take(u64::BITS.div_ceil(7) as usize) {
            bits |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed());
            }
        }
        Err(damaged())
    }

    pub(crate) fn sparse<const N: usize>(&mut self) -> Result<[i64; N]> {
        let (present, mut numbers) = (self.number()?, [0; N]);
        for index in (0..N).filter(|index| present >> index & 1 == 1) {
            numbers[index] = self.number()?;
        }
        Ok(numbers)
    }

    /// How many things follow, each of at least a byte.
    pub(crate) fn count(&mut self) -> Result<usize> {
        let count = usize::try_from(self.number()?).ok();
        count.filter(|&count| count <= self.0.len()).ok_or_else(damaged)
    }

    pub(crate) fn text(&mut self) -> Result<&'a str> {
        let length = self.count()?;
        let text;
        (text, self.0) = self.0.split_at(length);
        std::str::from_utf8(text).map_err(|_| damaged())
    }
}

pub(crate) fn value<T: Integer>(number: i64) -> Result<T> {
    T::from_integer(number).ok_or_else(damaged)
}

fn damaged() -> LedgerError {
    LedgerError::Damaged("its packed figures cannot be read".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_pinned_and_the_extremes_return() {
        let mut bytes = Vec::new();
        put_sparse(&mut bytes, [0, -1, 300]);
        assert_eq!(bytes, [12, 1, 0xd8, 4]);
        put_sparse(&mut bytes, [i64::MIN, i64::MAX]);
        let mut input = Unpacker(&bytes);
        assert_eq!(input.sparse().unwrap(), [0, -1, 300]);
        assert_eq!(input.sparse().unwrap(), [i64::MIN, i64::MAX]);
        assert!(input.number().is_err() && Unpacker(&[0xff; 11]).number().is_err());
    }

    #[test]
    fn a_number_of_any_length_returns_and_takes_no_spare_byte() {
        for bits in 1..63_usize {
            for number in [(1 << bits) - 1, 1 << (bits - 1), -(1 << bits)] {
                let mut bytes = Vec::new();
                put(&mut bytes, number);
                assert_eq!(bytes.len(), (bits + 1).div_ceil(7));
                assert_eq!(Unpacker(&bytes).number().unwrap(), number);
            }
        }
    }
}
