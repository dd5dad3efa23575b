//! Files as people pass them round, files cut short, and files that are something else.

use std::io::{Read, Write};

use roost_condor::past::{MAX_RECORD_BYTES, MAX_WARNINGS_PER_FILE, Problem, Reader};

use crate::{log, options, read, recorded, summary, try_read, warnings};

const EVERY_SYNTAX: [&str; 6] = [
    "user.log",
    "global.json.gz",
    "other-pool.xml.gz",
    "epoch_history",
    "history.long.gz",
    "history.jsonl.gz",
];

fn text(name: &str) -> String {
    let (bytes, mut text) = (recorded(name), String::new());
    match name.ends_with(".gz") {
        true => flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap(),
        false => bytes.as_slice().read_to_string(&mut text).unwrap(),
    };
    text
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn problem(input: &[u8]) -> Problem {
    try_read(options("UTC0", None), &[input]).unwrap_err().problem
}

#[test]
fn a_file_saved_on_windows_reads_as_the_clean_one() {
    for name in EVERY_SYNTAX {
        let clean = read(&[recorded(name)]);
        let saved = format!("\u{feff}{}", text(name).replace('\n', "\r\n"));
        let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [saved.as_bytes(), &little, &big, &gzip(&little)] {
            assert_eq!(read(&[bytes]), clean, "{name}");
        }
    }
}

#[test]
fn records_that_straddle_the_buffer_are_whole_and_progress_reaches_the_end() {
    for name in EVERY_SYNTAX {
        let once = text(name);
        let repeated = once.repeat(600_000 / once.len() + 1);
        let (mut reader, mut progress) = (Reader::new(options("UTC0", None)), Vec::new());
        reader.read("input0", repeated.as_bytes(), |bytes| progress.push(bytes)).unwrap();
        assert_eq!(reader.finish().unwrap(), read(&[once]), "{name}");
        assert!(progress.len() > 2 && progress.last() == Some(&(repeated.len() as u64)));
    }
}

#[test]
fn a_copy_cut_off_anywhere_adds_nothing_to_the_whole_file() {
    for name in EVERY_SYNTAX {
        let whole = text(name);
        let expected = read(&[&whole]);
        for at in (whole.len() / 3..whole.len()).step_by(whole.len() / 23) {
            let past = read(&[&whole[..at], &whole]);
            assert_eq!(past.attempts, expected.attempts, "{name} cut at {at}");
            assert_eq!(past.untold, expected.untold, "{name} cut at {at}");
        }
    }
}

#[test]
fn an_event_cut_off_counts_if_its_date_is_whole() {
    let text = log(&[(1, "01/02 10:00:00"), (5, "01/02 10:00:59")]);
    let cut = |after: &str| read(&[&text[..text.find(after).unwrap() + after.len()]]);
    assert_eq!(summary(&cut(":59 Some")), ["1.0#1 completed 59"]);
    assert_eq!(summary(&cut("10:00:5")), ["1.0#1 running -"]);
    assert_eq!(
        warnings(&cut("10:00:5")),
        ["input0:3: this record is cut off or damaged, and is left out"]
    );
}

#[test]
fn a_record_cut_off_in_mid_file_does_not_spoil_the_next() {
    for (name, start) in
        [("history", "\n***"), ("history.json.gz", "\n{"), ("history.xml.gz", "\n<c>")]
    {
        let whole = text(name);
        let cut = whole.find("ProcId").unwrap().max(whole.find("ClusterId").unwrap());
        let cut = cut + whole[cut..].find('\n').unwrap();
        let next = cut + whole[cut..].find(start).unwrap();
        let next =
            if name == "history" { next + 1 + whole[next + 1..].find('\n').unwrap() } else { next };
        let past = read(&[format!("{}{}", &whole[..cut], &whole[next..])]);
        let mut expected = read(&[&whole]).attempts;
        expected.retain(|attempt| past.attempts.contains(attempt));
        assert_eq!(
            (past.attempts.len(), past.warnings.len()),
            (read(&[&whole]).attempts.len() - 1, 1),
            "{name}"
        );
        assert_eq!(past.attempts, expected, "{name}");
    }
}

#[test]
fn a_tools_output_loses_nothing_with_its_last_blank_line() {
    let whole = text("history.long.gz");
    assert_eq!(read(&[whole.trim_end()]).attempts, read(&[&whole]).attempts);
}

#[test]
fn gzipped_data_cut_off_gives_what_came_before() {
    let packed = recorded("global.json.gz");
    let past = read(&[&packed[..packed.len() * 3 / 4]]);
    assert_eq!(summary(&past)[0], "1.0#1 completed 4");
    assert!(warnings(&past)[0].contains("the gzipped data is cut off"));
}

#[test]
fn an_empty_file_has_no_attempts_and_another_kind_is_refused() {
    assert_eq!(read(&["", "[\n]\n", "<classads>\n</classads>\n"]), Default::default());
    for other in [
        "node,watts\nw1,100\n",
        "executable = a.sh\n\n",
        "{\"a\": 1}",
        "<html></html>",
        " ID OWNER\n 1.0 al\n",
    ] {
        assert!(matches!(problem(other.as_bytes()), Problem::UnknownKind), "{other}");
    }
    assert_eq!(
        problem(b"\xfd7zXZ\0").to_string(),
        "cannot read it: it is packed with xz: unpack it first"
    );
}

#[test]
fn an_ad_that_is_longer_than_the_buffer_is_whole() {
    let plain = text("history");
    for length in [40_000, 300_000, 1_200_000] {
        let long = format!("\nNote = \"{}\"\nProcId = ", "x".repeat(length));
        assert_eq!(read(&[plain.replacen("\nProcId = ", &long, 7)]), read(&[&plain]), "{length}");
    }
}

#[test]
fn endless_or_oversized_input_is_refused() {
    let endless = |byte| {
        let source = b"ClusterId = 1\nArgs = ".chain(std::io::repeat(byte));
        Reader::new(options("UTC0", None)).read("-", source, |_| {}).unwrap_err().problem
    };
    assert!(matches!(endless(b'x'), Problem::RecordTooLong { line: 1 }));
    let deep = format!("{{\"ToE\": {}1{}}}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(matches!(problem(deep.as_bytes()), Problem::UnknownKind));
    let padded = [log(&[(6, "01/02 10:00:00")]).into_bytes(), vec![0; 1 << 20]].concat();
    let bomb = gzip(&padded).repeat((5 * MAX_RECORD_BYTES) >> 20);
    assert!(matches!(problem(&bomb), Problem::UnpacksTooFar));
}

/// Repeats its bytes, and fails the test if it is read far beyond the limit.
struct Endless {
    bytes: Vec<u8>,
    given: usize,
}

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        assert!(self.given < 3 * MAX_RECORD_BYTES, "the stream is read without end");
        let read = (&self.bytes[self.given % self.bytes.len()..]).read(buffer)?;
        self.given += read;
        Ok(read)
    }
}

fn problem_of_endless(head: &[u8], unit: &[u8]) -> Problem {
    let endless = Endless { bytes: unit.repeat(1 + 65_536 / unit.len()), given: 0 };
    let mut reader = Reader::new(options("UTC0", None));
    reader.read("-", head.chain(endless), |_| {}).unwrap_err().problem
}

#[test]
fn endless_blanks_are_refused_however_they_are_saved() {
    let (utf16, packed) =
        ("\u{3000}".encode_utf16().flat_map(u16::to_le_bytes), gzip(&[0; 65_536]));
    assert!(matches!(problem_of_endless(b"", b"\0"), Problem::NoRecord { line: 1 }));
    assert!(matches!(problem_of_endless(b"\xff\xfe", b" \0"), Problem::NoRecord { line: 1 }));
    assert!(matches!(problem_of_endless(b"", &packed), Problem::NoRecord { line: 1 }));
    let wide = problem_of_endless(b"\xff\xfe", &Vec::from_iter(utf16));
    assert!(matches!(wide, Problem::RecordTooLong { line: 1 }));
}

#[test]
fn endless_text_after_a_sound_event_is_refused() {
    let event = log(&[(1, "01/02 10:00:00")]);
    let filling = "x".repeat(4000);
    let (tag, object) = (format!("<{filling}>"), format!("{{\"{filling}\": 1}}, "));
    // The dots that close the event, on line 2, are the first of the blanks.
    for (unit, first) in [(" \n", 2), (tag.as_str(), 3), (object.as_str(), 3)] {
        let problem = problem_of_endless(event.as_bytes(), unit.as_bytes());
        assert!(matches!(problem, Problem::NoRecord { line } if line == first), "{problem}");
    }
}

#[test]
fn endless_gzipped_data_that_holds_no_text_is_refused() {
    let header = flate2::GzBuilder::new().extra(vec![0; 60_000]);
    let empty = header.write(Vec::new(), flate2::Compression::default()).finish().unwrap();
    let problem = problem_of_endless(b"", &empty).to_string();
    assert!(problem.ends_with("no text for more than the limit of 16777216 bytes"), "{problem}");
}

#[test]
fn warnings_are_bounded() {
    let past = read(&[
        (log(&[(6, "01/02 10:00:00")]) + "what is this?\n").repeat(MAX_WARNINGS_PER_FILE + 7)
    ]);
    assert_eq!(warnings(&past)[0], "input0:3: skipped text that is neither an event nor an ad");
    assert_eq!(warnings(&past)[MAX_WARNINGS_PER_FILE..], ["input0: 7 more warnings are not shown"]);
}
