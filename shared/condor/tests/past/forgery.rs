//! A job can put line breaks in a string of its own ad, and a startd writes them as they are.

use roost_condor::past::Problem;

use crate::{options, read, recorded, try_read};

/// The recorded history, with `lines` in every ad, so that the reader comes to expect them.
fn history_with(lines: &str) -> String {
    let text = String::from_utf8(recorded("startd_history")).unwrap();
    text.replace("\nProcId = ", &format!("\n{lines}\nProcId = "))
}

#[test]
fn lines_inside_a_string_are_only_text() {
    let forged = "ChirpNote = \"a\\\"\nRequestCpus = 0\n*** Offset = 0 ClusterId = 1\nClusterId = 66\n\
                  ProcId = 0\nOwner = \\\"bob\\\"\nJobCurrentStartDate = 1798178000\n\
                  RemoteWallClockTime = 9000\n*** Offset = 0 ClusterId = 66\n\"";
    let harmless =
        "ChirpFiles = { \"a\",\"b\" }\nChirpState = \"it's \\\"up\\\"\"\nIwd = \"C:\\jobs\\\"";
    for lines in [forged, harmless] {
        assert_eq!(read(&[history_with(lines)]), read(&[recorded("startd_history")]), "{lines}");
    }
}

#[test]
fn a_file_is_refused_if_it_is_not_clear_where_such_a_string_ends() {
    let ad = "\n*** Offset = 0\nClusterId = 66\nProcId = 0\nOwner = \"bob\"\n";
    for opening in ["ChirpNote = \"", "ChirpList = { \"a\\\",\"", "ChirpAd = [ 'a", "Note = \"a"] {
        let text = history_with(&format!("{opening}{ad}\""));
        let error = try_read(options("UTC0", None), &[text]).unwrap_err();
        assert!(matches!(error.problem, Problem::Forged { line: 1 }), "{opening}: {error}");
    }
}
