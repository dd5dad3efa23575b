//! Event logs and history files in every syntax, packed or not, and the merging of their records.
#![no_main]

use roost_condor::past::{Options, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let zone = jiff::tz::TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap();
    let mut reader = Reader::new(Options { zone, year: Some(2026) });
    let _ = reader.read("file", bytes, |_| {});
    assert!(reader.finish().unwrap().attempts.iter().all(|attempt| attempt.number > 0));
});
