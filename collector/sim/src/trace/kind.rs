//! Tells a trace's format from its first lines.

use std::io::{self, Cursor, ErrorKind, Read};

/// Enough to see past a damaged beginning.
const SAMPLE_BYTES: u64 = 16 << 10;
const SAMPLE_LINES: usize = 50;
/// Fewer numbers in a row could be a column of anything.
const FEWEST_NUMBERS: usize = 4;

/// A trace's format: the Standard Workload Format, HTCondor's or neither.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Swf,
    /// A history or an event log.
    Condor,
    Other,
}

/// The kind of `source`, and all of its text, unpacked and as UTF-8.
pub fn sniff<'a>(source: impl Read + Send + 'a) -> io::Result<(Kind, Box<dyn Read + Send + 'a>)> {
    let (mut text, mut sample) = (roost_condor::past::unpack(source)?, Vec::new());
    match text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => text = Box::new(CutOff),
        read => drop(read?),
    }
    let head = String::from_utf8_lossy(&sample);
    let lines = head.split(['\n', '\r']).map(str::trim);
    let kind = lines.filter(|line| !line.is_empty()).take(SAMPLE_LINES).find_map(kind_of);
    Ok((kind.unwrap_or(Kind::Other), Box::new(Cursor::new(sample).chain(text))))
}

/// Stands for the missing end of gzipped data, for the format's reader to come to in its turn.
struct CutOff;

impl Read for CutOff {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::UnexpectedEof.into())
    }
}

fn kind_of(line: &str) -> Option<Kind> {
    let is_number = |word: &str| word.parse::<f64>().is_ok();
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let numbers = line.split_whitespace().take_while(|word| is_number(word)).count();
    // A spreadsheet saves an empty row as semicolons alone.
    let is_comment = line.starts_with(';') && line.matches(';').count() == 1;
    let is_ad = line.split_once(" = ").is_some_and(|(name, _)| is_name(name));
    let is_event = line.split_once(" (").is_some_and(|(code, _)| is_number(code));
    if is_comment || numbers >= FEWEST_NUMBERS {
        Some(Kind::Swf)
    } else {
        (is_ad || is_event || line.starts_with(['{', '[', '<'])).then_some(Kind::Condor)
    }
}
