//! The one place where the bytes that people saved become text.
//!
//! A byte order mark names UTF-8 or UTF-16, and is dropped. Without one, valid UTF-8 is UTF-8.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// For settings, secrets and what programs print, where little but a comment strays from ASCII.
/// What is not Unicode is taken as Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    decode_or(bytes, || WINDOWS_1252)
}

/// For tables and the like, which name people and places. What is not Unicode is read in the code
/// page that fits it best.
#[cfg(feature = "any-text")]
pub fn decode_any(bytes: &[u8]) -> String {
    use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
    decode_or(bytes, || {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, Utf8Detection::Deny)
    })
}

/// For logs, which may not fit in memory. Bytes with no mark pass as they are, so the reader of
/// the result must put up with invalid UTF-8.
#[cfg(feature = "any-text")]
pub fn decode_stream(source: impl std::io::Read) -> impl std::io::Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

fn decode_or(bytes: &[u8], legacy: impl FnOnce() -> &'static Encoding) -> String {
    let encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { legacy() };
    encoding.decode(bytes).0.into_owned()
}

#[cfg(all(test, feature = "any-text"))]
mod tests {
    use super::*;

    #[test]
    fn a_mark_names_the_encoding_and_is_dropped() {
        let units = || "\u{feff}Génie €".encode_utf16();
        let saved: [Vec<u8>; 4] = [
            "Génie €".into(),
            "\u{feff}Génie €".into(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in saved {
            let streamed = std::io::read_to_string(decode_stream(&bytes[..])).unwrap();
            assert_eq!([decode(&bytes), decode_any(&bytes), streamed], ["Génie €"; 3]);
        }
    }

    #[test]
    fn a_table_is_read_in_its_own_code_page() {
        let saved = [
            (WINDOWS_1252, "user,cost centre\nann,Génie électrique\n"),
            (WINDOWS_1252, "user,cost centre\nann,Bibliothèque\nbo,Økonomi\ncy,Diseño\n"),
            (WINDOWS_1252, "Datum;Preis [€/MWh] Originalauflösungen\n"),
            (encoding_rs::WINDOWS_1250, "user;cost centre\nann;Wydział Inżynierii Środowiska\n"),
            (encoding_rs::WINDOWS_1251, "user;cost centre\nann;Физический факультет\n"),
            (encoding_rs::SHIFT_JIS, "user,cost centre\nann,物理学科の研究室\n"),
        ];
        for (encoding, text) in saved {
            assert_eq!(decode_any(&encoding.encode(text).0), text);
        }
        assert_eq!(decode(b"\x80 \x96 \x9f \xa0\xe9"), "€ – Ÿ \u{a0}é");
    }
}
