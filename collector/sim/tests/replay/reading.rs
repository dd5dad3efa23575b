//! Traces as they are really found.

use std::io::{Read, Write};
use std::time::Duration;

use flate2::write::GzEncoder;
use roost_sim::trace::{self, Job, Trace, swf};

use crate::{job, seconds};

const SWF: &str = "\
;   MaxProcs: 8 (two nodes)
; MaxJobs: 99
  1   50  -1  100.00  2  -1 -1  2  60  -1 1 7 1 -1 -1 -1 -1 -1
  2   10   5    0.5   1  -1 -1  1  -1  -1 0 -1 1 -1 -1 -1 -1 -1

  3   60   0      0   4  -1 -1  4  60  -1 5 7 1 -1 -1 -1 -1 -1
  4   70  -1     -1  -1  -1 -1  4  60  -1 5 7 1 -1 -1 -1 -1 -1
";

fn read(bytes: impl AsRef<[u8]>) -> Trace {
    trace::read("t", bytes.as_ref()).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn decimals_unknowns_and_jobs_that_never_ran_are_taken_in_their_stride() {
    let Trace { jobs, skipped, cpus, warnings, .. } = read(SWF);
    let early = Job { wait: seconds(5), run: Duration::from_millis(500), ..job(10, 0, 1) };
    assert_eq!(
        jobs,
        [early, Job { estimate: Some(seconds(60)), user: Some(7), ..job(50, 100, 2) }]
    );
    assert_eq!((skipped, cpus), (2, Some(8)));
    assert_eq!(warnings, ["records skipped as having no run time or no processors: 2"]);
}

#[test]
fn however_a_trace_was_saved_it_reads_the_same_and_its_lines_keep_their_numbers() {
    let text = format!("{SWF}oops\n");
    let marked = format!("\u{feff}{text}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let variants = [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.replace(' ', "\t").into_bytes(),
        format!("\u{feff}{}", text.trim_end()).into_bytes(),
        [&b"; caf\xe9"[..], &text.as_bytes()[text.find('\n').unwrap()..], b"; MaxProcs: 8"]
            .concat(),
        gzip(&utf16),
        utf16,
    ];
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(read(variant), read(&text), "variant {index}");
    }
}

#[test]
fn a_malformed_line_is_named_by_its_number_and_counted() {
    let tail = "-1 -1 1 -1 -1 1 1 1 -1 -1 -1 -1 -1";
    let lines = ["5 0 0", "5 0 0 ten 1 T", "5 0 0 NaN 1 T", "5 -1 0 9 1 T", "5 0 0 1e99 1 T"];
    let trace = read(format!("{SWF}{}", lines.join("\n").replace('T', tail)));
    assert_eq!((trace.jobs.len(), trace.skipped), (2, 7));
    let expected = [
        "t:8: malformed line: it has 3 fields, and a record has 18",
        "t:9: malformed line: field 4 is \"ten\", which is not a number",
        "t:10: malformed line: field 4 is \"NaN\", which is not a number",
        "t:11: malformed line: field 2, the time of submission, is negative",
        "t:12: malformed line: field 4 is over 10000000000 s",
        "records skipped as malformed: 5",
    ];
    assert_eq!(trace.warnings[..6], expected);
}

#[test]
fn what_is_no_trace_or_has_no_end_is_refused_and_what_is_cut_off_is_said_to_be() {
    let error = |source: &mut (dyn Read + Send)| trace::read("t", source).unwrap_err().to_string();
    assert!(error(&mut &b"node;watts\nw1;250\n"[..]).starts_with("t: neither"));
    let endless = &mut SWF.as_bytes().chain(std::io::repeat(b'7'));
    assert_eq!(error(endless), "t:8: this line is longer than the limit of 65536 bytes");
    for copies in [1, 1000] {
        let packed = gzip(SWF.repeat(copies).as_bytes());
        let trace = read(&packed[..packed.len() - 4]);
        assert_eq!(trace.jobs.len(), 2 * copies);
        assert!(trace.warnings[0].contains("cut off"), "{:?}", trace.warnings);
    }
}

#[test]
fn what_is_written_reads_back() {
    let jobs = [job(0, 5, 1), Job { estimate: Some(seconds(9)), user: Some(3), ..job(7, 8, 4) }];
    let mut text = Vec::new();
    swf::write(&jobs, 4, "two\nlines", &mut text).unwrap();
    assert_eq!(read(text), Trace { jobs: jobs.into(), cpus: Some(4), ..Trace::default() });
}

#[test]
fn each_attempt_in_an_event_log_is_a_job_that_waited_from_the_end_of_the_last() {
    let event = |code: u8, minute: u8, text: &str| {
        format!("{code:03} (001.000.000) 2026-01-05T10:{minute:02}:00Z {text}\n...\n")
    };
    let log = [
        event(0, 0, "Job submitted from host: <10.0.0.1:9618>"),
        event(1, 2, "Job executing on host: <10.0.0.2:9618>"),
        event(4, 5, "Job was evicted.\n\t(0) CPU times"),
        event(1, 9, "Job executing on host: <10.0.0.3:9618>"),
        event(5, 19, "Job terminated.\n\t(1) Normal termination (return value 0)"),
    ];
    let waited = |wait, job| Job { wait: seconds(wait), ..job };
    assert_eq!(
        read(log.concat()).jobs,
        [waited(120, job(0, 180, 1)), waited(240, job(300, 600, 1))]
    );
}
