//! Turns a file's bytes into UTF-8, however it was packed or saved.

use std::io::{self, Cursor, Read, Take};
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;
use roost_program::text::decode_stream;

/// The longest ad or event, and the longest blank or unbroken text between two. A job's ad is some
/// kilobytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
const GZIP: [u8; 2] = [0x1f, 0x8b];
/// The first bytes of packed formats that are not read, and their programs.
const OTHER_PACKERS: [(&[u8], &str); 4] =
    [(b"\xfd7zX", "xz"), (b"\x28\xb5\x2f\xfd", "zstd"), (b"BZh9", "bzip2"), (b"PK\x03\x04", "zip")];

/// `count` follows the bytes taken from `source`.
pub(super) fn open<'a>(
    source: impl Read + Send + 'a,
    count: &'a AtomicU64,
) -> io::Result<Box<dyn Read + Send + 'a>> {
    unpack(Counted { source, count })
}

/// The text in `source`, whether that is gzipped or not, and in UTF-8 or UTF-16.
pub fn unpack<'a>(source: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let (mut head, mut source) = peek(source)?;
    if head.starts_with(&GZIP) {
        (head, source) = peek(Gunzip(MultiGzDecoder::new(source.take(MAX_RECORD_BYTES as u64))))?;
    }
    if let Some((_, packer)) = OTHER_PACKERS.iter().find(|(magic, _)| head == *magic) {
        return Err(io::Error::other(format!("it is packed with {packer}: unpack it first")));
    }
    Ok(Box::new(decode_stream(source)))
}

/// The first four bytes, and a reader that still has them.
fn peek<'a>(mut source: impl Read + Send + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + Send + 'a>)> {
    let mut head = Vec::new();
    source.by_ref().take(4).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

/// Gzipped data can go on for ever and unpack to nothing, so each read may take only so much of it.
struct Gunzip<R>(MultiGzDecoder<Take<R>>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        let read = self.0.read(buffer);
        if self.0.get_ref().limit() == 0 {
            return Err(io::Error::other(format!(
                "its gzipped data holds no text for more than the limit of {MAX_RECORD_BYTES} bytes"
            )));
        }
        read
    }
}

struct Counted<'a, R> {
    source: R,
    count: &'a AtomicU64,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        self.count.fetch_add(read as u64, Ordering::Relaxed);
        Ok(read)
    }
}
