//! Finds the next record in a buffer. Each record's syntax is told from its own first bytes, so
//! files of any kinds can be joined end to end.

mod json;
mod long_form;
mod order;
mod scan;
mod text_event;
mod xml;

use super::record::Record;
pub(super) use order::Order;
pub(super) use scan::Found;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// What `bytes` begin with, and its length. `None` asks for more bytes, and is not given once
/// `at_end` says that there are none.
pub(super) fn next(
    bytes: &[u8],
    at_end: bool,
    record: &mut Record,
    order: &mut Order,
) -> Option<(Found, usize)> {
    record.clear();
    // NUL bytes are what a crash leaves in a file that was being written.
    let is_filler =
        |byte: &&u8| matches!(**byte, b'\0' | b'[' | b']' | b',') || byte.is_ascii_whitespace();
    match bytes.iter().take_while(is_filler).count() {
        // The decoder drops only the first, and files joined end to end have one each.
        0 if bytes.starts_with(BYTE_ORDER_MARK) => Some((Found::Filler, BYTE_ORDER_MARK.len())),
        0 => match bytes.first()? {
            b'{' => json::read(bytes, at_end, record),
            b'<' => xml::read(bytes, at_end, record),
            b'0'..=b'9' => text_event::read(bytes, at_end, record),
            _ => long_form::read(bytes, at_end, record, order),
        },
        length => Some((Found::Filler, length)),
    }
}
