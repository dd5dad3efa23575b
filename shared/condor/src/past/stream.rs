//! Reads one input record by record, in a buffer no larger than twice the longest.

use std::cell::Cell;
use std::io::{ErrorKind, Read};

use super::record::Record;
use super::syntax::{self, Found};
use super::warning::Warnings;
use super::{Problem, event, input};
use crate::attributes::Attributes;

/// The longest ad or event, and so the longest line. A job's ad is some kilobytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// How many times its size gzipped input may unpack to. A history packs by less than 100.
pub const MAX_UNPACK_RATIO: u64 = 500;
/// How much text may come before the first record.
pub const MAX_PREAMBLE_BYTES: usize = 1 << 20;
const FIRST_BUFFER_BYTES: usize = 256 << 10;

/// Hands each record to `take` with its line, and whether it is whole. `take` says whether the
/// record was a job's ad or an event. Gives the number of damaged records.
pub(super) fn read(
    source: impl Read,
    progress: &mut dyn FnMut(u64),
    warnings: &mut Warnings,
    mut take: impl FnMut(&Record, u64, bool, &mut Warnings) -> bool,
) -> Result<u64, Problem> {
    let count = Cell::new(0);
    let mut source = input::open(source, &count)?;
    let (mut buffer, mut record) = (Vec::new(), Record::new());
    let (mut line, mut unpacked, mut foreign_bytes) = (1, 0, 0);
    let (mut recognised, mut in_damage, mut habits) = (false, false, Habits::default());
    let (mut at_end, mut damaged) = (false, 0);
    while !at_end {
        let kept = buffer.len();
        let wanted = FIRST_BUFFER_BYTES.max(kept);
        buffer.reserve_exact(wanted);
        match source.by_ref().take(wanted as u64).read_to_end(&mut buffer) {
            Ok(read) => at_end = read < wanted,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                warnings.add(None, "the gzipped data is cut off; what came before is counted");
                at_end = true;
            }
            Err(error) => return Err(error.into()),
        }
        unpacked += (buffer.len() - kept) as u64;
        if unpacked > MAX_RECORD_BYTES as u64 + count.get().saturating_mul(MAX_UNPACK_RATIO) {
            return Err(Problem::UnpacksTooFar);
        }
        let mut rest = buffer.as_slice();
        while let Some((found, length)) = syntax::next(rest, at_end, &mut record) {
            if length > MAX_RECORD_BYTES {
                return Err(Problem::RecordTooLong { line });
            }
            let used = match found {
                Found::Record | Found::Bannered => {
                    habits.note(found, &record);
                    take(&record, line, true, warnings)
                }
                Found::Unfinished if habits.allow_unfinished(&record) => {
                    warnings.add(
                        Some(line),
                        "this record may be cut off, and is used as far as it goes",
                    );
                    take(&record, line, false, warnings)
                }
                Found::Unfinished | Found::Broken => {
                    damaged += 1;
                    warnings.add(Some(line), "this record is cut off or damaged, and is left out");
                    false
                }
                Found::Stray if !in_damage => {
                    warnings.add(Some(line), "skipped text that is neither an event nor an ad");
                    false
                }
                Found::Stray | Found::Filler => false,
            };
            if found != Found::Filler {
                in_damage = matches!(found, Found::Stray | Found::Broken);
                recognised |= used;
                foreign_bytes += if recognised { 0 } else { length };
            }
            if foreign_bytes > MAX_PREAMBLE_BYTES {
                return Err(Problem::UnknownKind);
            }
            line += memchr::memchr_iter(b'\n', &rest[..length]).count() as u64;
            rest = &rest[length..];
        }
        if rest.len() > MAX_RECORD_BYTES {
            return Err(Problem::RecordTooLong { line });
        }
        buffer.drain(..buffer.len() - rest.len());
        progress(count.get());
    }
    if foreign_bytes > 0 && !recognised { Err(Problem::UnknownKind) } else { Ok(damaged) }
}

/// How this input's whole ads end.
#[derive(Default)]
struct Habits {
    banners: bool,
    users: bool,
}

impl Habits {
    fn note(&mut self, found: Found, record: &Record) {
        self.banners = found == Found::Bannered;
        self.users = record.expression("User").is_some();
    }

    /// An event's first line says enough. A history's ad needs its banner. A tool's last ad may
    /// have lost only its blank line, and is sorted, so that `User` comes after what matters.
    fn allow_unfinished(&self, record: &Record) -> bool {
        event::is_event(record)
            || (!self.banners && (!self.users || record.expression("User").is_some()))
    }
}
