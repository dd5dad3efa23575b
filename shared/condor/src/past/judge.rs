//! Decides which stretches of one input are records that can be used, and warns of the others.

use super::input::MAX_RECORD_BYTES;
use super::record::Record;
use super::stream::MAX_PREAMBLE_BYTES;
use super::syntax::Found;
use super::warning::Warnings;
use super::{Problem, event, job_ad};
use crate::attributes::Attributes;

/// A stretch of the input, with its wanted attributes.
pub(super) struct Piece {
    pub found: Found,
    pub record: Record,
    pub line: u64,
    pub bytes: usize,
    /// The bytes between it and the piece before.
    pub filler: usize,
}

/// What an input has shown so far.
#[derive(Default)]
pub(super) struct Judge {
    pub damaged: u64,
    recognised: bool,
    in_damage: bool,
    habits: Habits,
    foreign_bytes: usize,
    /// The line of the first ad with a string that has no clear end.
    torn: Option<u64>,
    is_startds: bool,
    /// The latest piece's line, and how much of it has passed since an ad or an event.
    last_line: u64,
    unused: usize,
}

impl Judge {
    /// Hands a record to `take` with its line, and whether it is whole. `take` says whether the
    /// record was a job's ad or an event.
    pub fn next(
        &mut self,
        &Piece { found, ref record, line, bytes, filler }: &Piece,
        warnings: &mut Warnings,
        mut take: impl FnMut(&Record, u64, bool, &mut Warnings) -> bool,
    ) -> Result<(), Problem> {
        self.is_startds = self.is_startds || job_ad::is_startds(record);
        if let Found::Torn { is_jobs_own } = found {
            self.torn.get_or_insert(line);
            self.is_startds |= is_jobs_own;
        }
        if let Some(line) = self.torn.filter(|_| self.is_startds) {
            return Err(Problem::Forged { line });
        }
        let is_taken = match found {
            // A file of PER_JOB_HISTORY_DIR is one ad, with no banner.
            Found::Unclosed if !self.recognised && self.damaged == 0 => {
                take(record, line, true, warnings)
            }
            Found::Record | Found::Bannered => {
                self.habits.note(found, record);
                take(record, line, true, warnings)
            }
            Found::Unfinished | Found::Unclosed if self.habits.allow_unfinished(record) => {
                let doubt = "this record may be cut off, and is used as far as it goes";
                warnings.add(Some(line), doubt);
                take(record, line, false, warnings)
            }
            Found::Unfinished | Found::Unclosed | Found::Torn { .. } | Found::Broken => {
                self.damaged += 1;
                warnings.add(Some(line), "this record is cut off or damaged, and is left out");
                false
            }
            Found::Stray if !self.in_damage => {
                warnings.add(Some(line), "skipped text that is neither an event nor an ad");
                false
            }
            Found::Stray | Found::Filler => false,
        };
        self.recognised |= is_taken;
        self.unused = match (is_taken, std::mem::replace(&mut self.last_line, line) == line) {
            (true, _) => 0,
            (false, true) => self.unused + filler + bytes,
            (false, false) => bytes,
        };
        if self.unused > MAX_RECORD_BYTES {
            return Err(Problem::NoRecord { line });
        }
        self.in_damage = matches!(found, Found::Stray | Found::Torn { .. } | Found::Broken);
        self.foreign_bytes += if self.recognised { 0 } else { bytes };
        if self.foreign_bytes > MAX_PREAMBLE_BYTES {
            return Err(Problem::UnknownKind);
        }
        Ok(())
    }

    /// Whether there was text, but no ad or event.
    pub fn is_foreign(&self) -> bool {
        self.foreign_bytes > 0 && !self.recognised
    }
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
