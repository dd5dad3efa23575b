//! Logs from other people's pools, with the attempts that their folder lists for them.

use crate::{read, seconds};

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn every_log_gives_its_expected_attempts() {
    let folder = std::env::var("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA names the data folder");
    let file =
        |name: &str| std::fs::read_to_string(format!("{folder}/condor-logs/{name}")).unwrap();
    let date =
        |at: roost_model::Timestamp| jiff::Timestamp::from(at).strftime("%m/%d %T").to_string();
    let mut rows = Vec::new();
    for name in
        ["aborted_with_errors", "job_evicted", "just_submission", "normal_log", "running_process"]
    {
        let past = read(&[file(&format!("{name}.log"))]);
        assert_eq!(past.warnings, [], "{name}");
        rows.extend(past.attempts.iter().map(|attempt| {
            let (job, number, outcome) = (attempt.job.id, attempt.number, attempt.outcome);
            let (host, start) = (attempt.address.as_deref().unwrap(), date(attempt.start));
            let end = attempt.end.map(date).unwrap_or_default();
            let seconds = seconds(attempt).map(|seconds| seconds.to_string()).unwrap_or_default();
            format!("{name}.log,{job},{number},{host},{start},{end},{seconds},{outcome}")
        }));
    }
    let words = [
        ("exit_0", "completed"),
        ("exit_1", "completed"),
        ("shadow_exception", "lost"),
        ("open", "running"),
    ];
    let expected =
        words.iter().fold(file("expected.csv"), |text, (theirs, ours)| text.replace(theirs, ours));
    assert_eq!(rows, expected.lines().skip(1).collect::<Vec<_>>());
}
