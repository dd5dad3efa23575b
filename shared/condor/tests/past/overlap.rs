//! Rotated, repeated and unrelated files.

use crate::{log, read, recorded, summary, warnings};

#[test]
fn a_log_rotated_after_any_event_reads_as_the_whole() {
    let text = String::from_utf8(recorded("user.log")).unwrap();
    // These jobs' attempts are apart from the rest only by number, and keep the test short.
    let kept = |event: &&str| ["(008", "(009", "(011", "(018"].contains(&&event[4..8]);
    let events: Vec<&str> = text.split_inclusive("...\n").filter(kept).collect();
    let whole = read(&[events.concat()]);
    assert_eq!(whole.attempts.len(), 13);
    for at in 1..events.len() {
        assert_eq!(read(&[events[at..].concat(), events[..at].concat()]), whole, "cut at {at}");
    }
}

#[test]
fn files_joined_into_one_stream_read_as_they_do_apart() {
    let files = ["history", "user.log", "user.log", "epoch_history"].map(recorded);
    let joined = [&files[0][..], files[1].trim_ascii_end(), &files[2], &files[3]].concat();
    assert_eq!(read(&[joined]), read(&files));
}

#[test]
fn an_old_copy_of_a_log_is_completed_by_a_newer() {
    let events = [(0, "01/02 10:00:00"), (1, "01/02 10:00:05"), (5, "01/02 10:01:05")];
    let (old, new) = (log(&events[..2]), log(&events));
    assert_eq!(summary(&read(&[&old])), ["1.0#1 running -"]);
    assert_eq!(summary(&read(&[&old, &new])), ["1.0#1 completed 60"]);
    assert_eq!(read(&[&old, &new]), read(&[&new, &old]));
}

#[test]
fn two_schedds_jobs_with_one_number_stay_apart() {
    let one = log(&[(0, "01/02 10:00:00"), (1, "01/02 10:00:05"), (5, "01/02 10:01:05")]);
    let past = read(&[&one, &one.replace("10.0.0.1", "10.0.0.9")]);
    assert_eq!(summary(&past), ["1.0#1 completed 60", "1.0#1 completed 60"]);

    let history = String::from_utf8(recorded("history")).unwrap();
    let both = read(&[&history, &history.replace("alice@manager", "bob@manager")]);
    assert_eq!(both.attempts.len(), 2 * read(&[&history]).attempts.len());
}

#[test]
fn a_number_used_again_after_the_queue_was_wiped_is_another_job() {
    let job = |day: &str| {
        log(&[(0, "D 10:00:00"), (1, "D 10:00:05"), (4, "D 10:01:05")]).replace('D', day)
    };
    assert_eq!(
        summary(&read(&[job("01/02") + &job("01/09")])),
        ["1.0#1 evicted 60", "1.0#1 evicted 60"]
    );
}

#[test]
fn an_attempt_with_no_logged_end_is_lost_once_the_job_runs_again() {
    let past = read(&[log(&[(1, "01/02 10:00:00"), (1, "01/02 11:00:00"), (5, "01/02 11:00:09")])]);
    assert_eq!(summary(&past), ["1.0#1 lost -", "1.0#2 completed 9"]);
    assert!(!past.attempts[0].outcome_is_certain);
}

#[test]
fn an_end_without_its_start_is_reported_and_not_counted() {
    let past = read(&[log(&[(6, "01/02 10:00:00"), (5, "01/02 11:00:00")])]);
    let expected =
        "input0:3: job 1.0: an attempt ends here whose start is in no file, and it is left out";
    assert_eq!((past.attempts.len(), warnings(&past)), (0, vec![expected.to_owned()]));
}

#[test]
fn only_runs_on_workers_count() {
    let ad = "ClusterId = 1\nProcId = 0\nJobCurrentStartDate = 1000\nRemoteHost = \"slot1@w\"\nEpochWriteDate = 1060\n";
    let epochs = format!("{ad}*** SPAWN ClusterId=1\n{ad}*** INPUT ClusterId=1\n");
    assert_eq!(read(&[&epochs]).attempts, []);
    assert_eq!(summary(&read(&[epochs + ad + "*** EPOCH ClusterId=1\n"])), ["1.0#1 completed 60"]);

    let dagman = log(&[(1, "01/02 10:00:00"), (5, "01/02 11:00:00")])
        .replace(":9618", ":9618?sock=schedd_7_ab");
    let past = read(&[dagman, format!("{ad}JobUniverse = 7\n\n")]);
    assert_eq!((past.attempts.len(), past.warnings.len()), (0, 2));
}

#[test]
fn the_events_of_25_give_their_reason_and_an_information_event_its_owner() {
    let text = log(&[(1, "01/02 10:00:00")])
        + "028 (001.000.000) 01/02 10:00:00 Job ad information event triggered.\nOwner = \"zoë\"\n...\n\
           004 (001.000.000) 01/02 10:00:30 Job was evicted. Code 1023 Subcode 0\n\
           \t\tUsr 1 00:03:11, Sys 0 00:00:37  -  Run Remote Usage\n...\n";
    let past = read(&[text]);
    assert_eq!(summary(&past), ["1.0#1 removed 30"]);
    assert_eq!(past.attempts[0].job.user.as_deref(), Some("zoë"));
    assert_eq!(past.attempts[0].cpu.unwrap().as_secs(), 86_400 + 191 + 37);
}
