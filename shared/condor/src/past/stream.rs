//! Reads one input record by record, in memory that follows the longest record and not the input.

use std::cell::Cell;
use std::io::{ErrorKind, Read};
use std::sync::mpsc::{self, SyncSender};

use super::input::{self, MAX_RECORD_BYTES};
use super::record::Record;
use super::syntax::Found;
use super::threads::concurrently;
use super::warning::Warnings;
use super::{Problem, event, job_ad, syntax};
use crate::attributes::Attributes;

/// How many times its size gzipped input may unpack to. A history packs by less than 100.
pub const MAX_UNPACK_RATIO: u64 = 500;
/// How much text may come before the first record.
pub const MAX_PREAMBLE_BYTES: usize = 1 << 20;
const FIRST_BUFFER_BYTES: usize = 256 << 10;
/// Bounds a batch of short pieces, as the buffer does one of long ones.
const MAX_BATCH: usize = 256;
/// Enough that neither thread waits for the other to wake.
const BATCHES_IN_FLIGHT: usize = 2;

/// A stretch of the input, with its wanted attributes.
struct Piece {
    found: Found,
    record: Record,
    line: u64,
    bytes: usize,
    /// The bytes between it and the piece before.
    filler: usize,
}

/// Hands each record to `take` with its line, and whether it is whole. `take` says whether the
/// record was a job's ad or an event. Gives the number of damaged records.
///
/// `take` runs on a second thread, while this one scans what follows.
pub(super) fn read(
    source: impl Read,
    blank: Record,
    progress: &mut dyn FnMut(u64),
    warnings: &mut Warnings,
    take: impl FnMut(&Record, u64, bool, &mut Warnings) -> bool + Send,
) -> Result<u64, Problem> {
    let (sender, batches) = mpsc::sync_channel(BATCHES_IN_FLIGHT);
    let (scanned, judged) = concurrently(
        || judge(batches.into_iter().flatten(), warnings, take),
        || scan(source, blank, progress, sender),
    )?;
    let (damaged, is_foreign) = judged?;
    if scanned? == End::CutOff {
        warnings.add(None, "the gzipped data is cut off; what came before is counted");
    }
    if is_foreign { Err(Problem::UnknownKind) } else { Ok(damaged) }
}

#[derive(PartialEq)]
enum End {
    Whole,
    CutOff,
}

/// Stops early if nobody takes the pieces.
fn scan(
    source: impl Read,
    mut record: Record,
    progress: &mut dyn FnMut(u64),
    batches: SyncSender<Vec<Piece>>,
) -> Result<End, Problem> {
    let count = Cell::new(0);
    let mut source = input::open(source, &count)?;
    let (mut buffer, mut batch) = (Vec::new(), Vec::new());
    let (mut line, mut unpacked) = (1, 0);
    let (mut filler, mut filler_line) = (0, line);
    loop {
        let kept = buffer.len();
        let wanted = FIRST_BUFFER_BYTES.max(kept);
        buffer.reserve_exact(wanted);
        let end = match source.by_ref().take(wanted as u64).read_to_end(&mut buffer) {
            Ok(read) => (read < wanted).then_some(End::Whole),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Some(End::CutOff),
            Err(error) => return Err(error.into()),
        };
        unpacked += (buffer.len() - kept) as u64;
        if unpacked > MAX_RECORD_BYTES as u64 + count.get().saturating_mul(MAX_UNPACK_RATIO) {
            return Err(Problem::UnpacksTooFar);
        }
        let mut rest = buffer.as_slice();
        while let Some((found, bytes)) = syntax::next(rest, end.is_some(), &mut record) {
            if bytes > MAX_RECORD_BYTES {
                return Err(Problem::RecordTooLong { line });
            }
            if found == Found::Filler {
                filler_line = if filler == 0 { line } else { filler_line };
                filler += bytes;
            } else {
                batch.push(Piece { found, record: record.clone(), line, bytes, filler });
                filler = 0;
            }
            if filler > MAX_RECORD_BYTES {
                return Err(Problem::NoRecord { line: filler_line });
            }
            if batch.len() == MAX_BATCH && batches.send(std::mem::take(&mut batch)).is_err() {
                return Ok(End::Whole);
            }
            line += memchr::memchr_iter(b'\n', &rest[..bytes]).count() as u64;
            rest = &rest[bytes..];
        }
        let next = Vec::with_capacity(batch.len() + 1);
        let is_unwanted = batches.send(std::mem::replace(&mut batch, next)).is_err();
        if rest.len() > MAX_RECORD_BYTES {
            return Err(Problem::RecordTooLong { line });
        }
        buffer.drain(..buffer.len() - rest.len());
        progress(count.get());
        if end.is_some() || is_unwanted {
            return Ok(end.unwrap_or(End::Whole));
        }
    }
}

/// Gives the number of damaged records, and whether there was text but no ad or event.
fn judge(
    pieces: impl Iterator<Item = Piece>,
    warnings: &mut Warnings,
    mut take: impl FnMut(&Record, u64, bool, &mut Warnings) -> bool,
) -> Result<(u64, bool), Problem> {
    let (mut recognised, mut in_damage, mut habits) = (false, false, Habits::default());
    let (mut foreign_bytes, mut damaged) = (0, 0);
    let (mut torn, mut is_startds) = (None, false);
    // The latest piece's line, and how much of it has passed since an ad or an event.
    let (mut last_line, mut unused) = (0, 0);
    for Piece { found, ref record, line, bytes, filler } in pieces {
        is_startds = is_startds || job_ad::is_startds(record);
        if let Found::Torn { is_jobs_own } = found {
            torn.get_or_insert(line);
            is_startds |= is_jobs_own;
        }
        if let Some(line) = torn.filter(|_| is_startds) {
            return Err(Problem::Forged { line });
        }
        let is_taken = match found {
            // A file of PER_JOB_HISTORY_DIR is one ad, with no banner.
            Found::Unclosed if !recognised && damaged == 0 => take(record, line, true, warnings),
            Found::Record | Found::Bannered => {
                habits.note(found, record);
                take(record, line, true, warnings)
            }
            Found::Unfinished | Found::Unclosed if habits.allow_unfinished(record) => {
                let doubt = "this record may be cut off, and is used as far as it goes";
                warnings.add(Some(line), doubt);
                take(record, line, false, warnings)
            }
            Found::Unfinished | Found::Unclosed | Found::Torn { .. } | Found::Broken => {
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
        recognised |= is_taken;
        unused = match (is_taken, std::mem::replace(&mut last_line, line) == line) {
            (true, _) => 0,
            (false, true) => unused + filler + bytes,
            (false, false) => bytes,
        };
        if unused > MAX_RECORD_BYTES {
            return Err(Problem::NoRecord { line });
        }
        in_damage = matches!(found, Found::Stray | Found::Torn { .. } | Found::Broken);
        foreign_bytes += if recognised { 0 } else { bytes };
        if foreign_bytes > MAX_PREAMBLE_BYTES {
            return Err(Problem::UnknownKind);
        }
    }
    Ok((damaged, foreign_bytes > 0 && !recognised))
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
