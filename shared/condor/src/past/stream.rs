//! Reads one input record by record, in memory that follows the longest record and not the input.
//!
//! A chunk passes three stages: it is read, scanned for records, and those are judged. Each stage
//! has a lock, which a thread takes before it gives up the one before, so chunks keep their order.

use std::io::{ErrorKind, Read};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::input::{self, MAX_RECORD_BYTES};
use super::judge::{Judge, Piece};
use super::record::Record;
use super::syntax::{Found, Order};
use super::threads::{concurrently, lock};
use super::warning::Warnings;
use super::{Problem, syntax};

/// How many times its size gzipped input may unpack to. A history packs by less than 100.
pub const MAX_UNPACK_RATIO: u64 = 500;
/// How much text may come before the first record.
pub const MAX_PREAMBLE_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// Kept free before a chunk, for the record that the last one ended in.
const ROOM_BYTES: usize = 32 << 10;
/// Bounds a batch of short pieces, as the chunk does one of long ones.
const MAX_BATCH: usize = 2048;

/// Hands each record to `take`, as [`Judge::next`] does. Gives the number of damaged records.
pub(super) fn read(
    source: impl Read + Send,
    blank: Record,
    progress: &mut (dyn FnMut(u64) + Send),
    warnings: &mut Warnings,
    mut take: impl FnMut(&Record, u64, bool, &mut Warnings) -> bool + Send,
) -> Result<u64, Problem> {
    let count = AtomicU64::new(0);
    let text = input::open(source, &count)?;
    let source = Mutex::new(Source { text, count: &count, progress, unpacked: 0, end: None });
    let scanner = Mutex::new(Scanner { line: 1, ..Scanner::default() });
    let (mut judge, mut fault) = (Judge::default(), None);
    // Says whether more is wanted.
    let last_stage = Mutex::new(|pieces: &[Piece], scanned: Result<(), Problem>| {
        if fault.is_none() {
            let judged = pieces.iter().try_for_each(|one| judge.next(one, warnings, &mut take));
            fault = judged.and(scanned).err();
        }
        fault.is_none()
    });
    let pass = |(buffer, batch): &mut (Vec<u8>, Batch)| {
        let mut source = lock(&source);
        if source.end.is_some() {
            return false;
        }
        let read = source.fill(&mut buffer[ROOM_BYTES..]);
        let (at_end, mut scanner) = (source.end.is_some(), lock(&scanner));
        drop(source);
        let scanned = read.and_then(|read| {
            let early = |pieces: &[Piece]| _ = lock(&last_stage)(pieces, Ok(()));
            scanner.add(&mut buffer[..ROOM_BYTES + read], at_end, batch, early)
        });
        let mut last_stage = lock(&last_stage);
        drop(scanner);
        last_stage(batch.take(), scanned) && !at_end
    };
    let tools = || (vec![0; ROOM_BYTES + CHUNK_BYTES], Batch::new(blank.clone()));
    let pass_all = |mut tools| while pass(&mut tools) {};
    let mut first = tools();
    if pass(&mut first) {
        concurrently(|| pass_all(tools()), || pass_all(first))?;
    }
    fault.map_or(Ok(()), Err)?;
    if lock(&source).end == Some(End::CutOff) {
        warnings.add(None, "the gzipped data is cut off; what came before is counted");
    }
    if judge.is_foreign() { Err(Problem::UnknownKind) } else { Ok(judge.damaged) }
}

#[derive(PartialEq)]
enum End {
    Whole,
    CutOff,
}

struct Source<'a> {
    text: Box<dyn Read + Send + 'a>,
    /// Of the bytes that `text` was made from.
    count: &'a AtomicU64,
    progress: &'a mut (dyn FnMut(u64) + Send),
    unpacked: u64,
    end: Option<End>,
}

impl Source<'_> {
    /// Gives how much it read, which is all of `chunk` unless the input has ended.
    fn fill(&mut self, chunk: &mut [u8]) -> Result<usize, Problem> {
        let mut filled = 0;
        while filled < chunk.len() && self.end.is_none() {
            match self.text.read(&mut chunk[filled..]) {
                Ok(0) => self.end = Some(End::Whole),
                Ok(read) => filled += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.end = Some(End::CutOff);
                    if error.kind() != ErrorKind::UnexpectedEof {
                        return Err(error.into());
                    }
                }
            }
        }
        self.unpacked += filled as u64;
        let count = self.count.load(Ordering::Relaxed);
        if self.unpacked > MAX_RECORD_BYTES as u64 + count.saturating_mul(MAX_UNPACK_RATIO) {
            return Err(Problem::UnpacksTooFar);
        }
        (self.progress)(count);
        Ok(filled)
    }
}

/// The pieces that one thread has found, in records that it uses again.
struct Batch {
    pieces: Vec<Piece>,
    found: usize,
    blank: Record,
    order: Order,
}

impl Batch {
    fn new(blank: Record) -> Self {
        Self { pieces: Vec::new(), found: 0, blank, order: Order::default() }
    }

    /// Scans into the first piece that is not in use.
    fn scan(&mut self, bytes: &[u8], at_end: bool) -> Option<&mut Piece> {
        if self.found == self.pieces.len() {
            let record = self.blank.clone();
            self.pieces.push(Piece { found: Found::Filler, record, line: 0, bytes: 0, filler: 0 });
        }
        let piece = &mut self.pieces[self.found];
        (piece.found, piece.bytes) =
            syntax::next(bytes, at_end, &mut piece.record, &mut self.order)?;
        Some(piece)
    }

    fn take(&mut self) -> &[Piece] {
        &self.pieces[..std::mem::take(&mut self.found)]
    }
}

#[derive(Default)]
struct Scanner {
    /// The text of a record whose end has not been found.
    rest: Vec<u8>,
    /// How much of that was there when it was last scanned.
    scanned: usize,
    line: u64,
    /// The bytes since the last piece, and the line at which they began.
    filler: usize,
    filler_line: u64,
}

impl Scanner {
    /// `buffer` is a chunk with the room before it. `early` takes the batch whenever that is full.
    fn add(
        &mut self,
        buffer: &mut [u8],
        at_end: bool,
        batch: &mut Batch,
        early: impl FnMut(&[Piece]),
    ) -> Result<(), Problem> {
        let mut rest = std::mem::take(&mut self.rest);
        let text = match ROOM_BYTES.checked_sub(rest.len()) {
            Some(start) => {
                buffer[start..ROOM_BYTES].copy_from_slice(&rest);
                &buffer[start..]
            }
            None => {
                rest.extend_from_slice(&buffer[ROOM_BYTES..]);
                // A long record is scanned again only when it has doubled.
                if !at_end && rest.len() < 2 * self.scanned && rest.len() <= MAX_RECORD_BYTES {
                    self.rest = rest;
                    return Ok(());
                }
                &rest
            }
        };
        self.rest = self.scan(text, at_end, batch, early)?.to_vec();
        self.scanned = self.rest.len();
        Ok(())
    }

    /// Gives what is left of `text`.
    fn scan<'a>(
        &mut self,
        mut text: &'a [u8],
        at_end: bool,
        batch: &mut Batch,
        mut early: impl FnMut(&[Piece]),
    ) -> Result<&'a [u8], Problem> {
        while let Some(piece) = batch.scan(text, at_end) {
            let (line, bytes) = (self.line, piece.bytes);
            if bytes > MAX_RECORD_BYTES {
                return Err(Problem::RecordTooLong { line });
            }
            if piece.found == Found::Filler {
                self.filler_line = if self.filler == 0 { line } else { self.filler_line };
                self.filler += bytes;
            } else {
                (piece.line, piece.filler) = (line, std::mem::take(&mut self.filler));
                batch.found += 1;
            }
            if self.filler > MAX_RECORD_BYTES {
                return Err(Problem::NoRecord { line: self.filler_line });
            }
            if batch.found == MAX_BATCH {
                early(batch.take());
            }
            self.line += memchr::memchr_iter(b'\n', &text[..bytes]).count() as u64;
            text = &text[bytes..];
        }
        match text.len() > MAX_RECORD_BYTES {
            true => Err(Problem::RecordTooLong { line: self.line }),
            false => Ok(text),
        }
    }
}
