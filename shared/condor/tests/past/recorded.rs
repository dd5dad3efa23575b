//! One day on a real pool, as each kind of file tells it.

use std::time::Duration;

use roost_condor::past::{Past, PastAttempt};

use crate::{read, recorded, summary};

/// What the script did to each job: completed, evicted, held, removed, lost or still going.
const STORIES: &str = "1:c 2:ec 3:ec 4:hc 5:r 6:h 7:e 8:lc 9:ehehc 10:ehc 11:cec 12:e 13:r 14:h \
                       15:ec 16:h 17:ec 18:hhr 19:h 20:g 21:h";

/// In the form of [`STORIES`], with a capital for an outcome that is not certain.
fn stories(past: &Past) -> String {
    let letter = |attempt: &PastAttempt| {
        let letter = attempt.outcome.name().replace("running", "g")[..1].to_owned();
        if attempt.outcome_is_certain { letter } else { letter.to_uppercase() }
    };
    let jobs = past.attempts.chunk_by(|one, other| one.job.id == other.job.id);
    let jobs = jobs.map(|job| {
        format!("{}:{}", job[0].job.id.cluster, job.iter().map(letter).collect::<String>())
    });
    jobs.collect::<Vec<_>>().join(" ")
}

fn files(names: &[&str]) -> Past {
    let past = read(&names.iter().map(|name| recorded(name)).collect::<Vec<_>>());
    assert_eq!(past.warnings, [], "{names:?}");
    past
}

fn job(past: &Past, cluster: u32) -> Vec<&PastAttempt> {
    past.attempts.iter().filter(|attempt| attempt.job.id.cluster == cluster).collect()
}

#[test]
fn every_form_of_event_log_tells_every_story() {
    for name in ["user.log", "global.json.gz", "other-pool.xml.gz"] {
        let past = files(&[name]);
        assert_eq!(stories(&past), STORIES, "{name}");
        let first = &past.attempts[0];
        assert_eq!(first.job.schedd.as_deref(), Some("manager.pool.test"));
        assert_eq!(first.node.as_deref(), Some("worker1.pool.test"));
        assert_eq!(
            (first.address.as_deref(), first.slot.as_deref()),
            (Some("127.0.0.1:9701"), Some("slot1_1"))
        );
        assert_eq!((first.requested_cores, first.provisioned_cores), (Some(1), Some(1)));
        assert_eq!((&first.job.user, first.cpu), (&None, Some(Duration::ZERO)));
    }
    assert_eq!(summary(&files(&["user.log"])), summary(&files(&["global.json.gz"])));
    assert_eq!(
        files(&["user.log"]).attempts[0].end.unwrap().to_string(),
        "2026-12-25T05:55:09.126Z"
    );
}

#[test]
fn an_epoch_history_explains_all_but_a_last_hold_or_removal() {
    let alone = "1:c 2:ec 3:ec 4:hc 5:E 6:E 7:e 8:lc 9:ehehc 10:ehc 11:cec 12:e 14:E 15:ec 16:h \
                 17:ec 18:hhE 19:E 21:h";
    assert_eq!(stories(&files(&["epoch_history"])), alone);
    let with_ads = STORIES.replace(" 6:h", " 6:H").replace("19:h", "19:H").replace(" 13:r", "");
    assert_eq!(stories(&files(&["epoch_history", "history", "queue"])), with_ads);
}

#[test]
fn a_startd_knows_only_that_it_was_interrupted() {
    let expected = "1:c 2:Ec 3:Ec 4:Ec 5:E 6:E 7:E 8:lc 9:EEEEc 10:EEc 11:cEc 12:E 14:E 15:Ec 16:c \
                    17:Ec 18:EEE 19:E";
    assert_eq!(stories(&files(&["startd_history"])), expected);
}

#[test]
fn a_history_gives_the_last_run_and_only_counts_the_others() {
    let past = files(&["history"]);
    assert!(summary(&past).contains(&"9.0#5 completed 4".to_owned()));
    let untold = past
        .untold
        .iter()
        .map(|untold| (untold.job.id.cluster, untold.attempts, untold.total.as_secs()));
    assert_eq!(
        untold.filter(|untold| [1, 9, 13].contains(&untold.0)).collect::<Vec<_>>(),
        [(9, 4, 16), (13, 1, 4)]
    );
    let first = &past.attempts[0].job;
    assert_eq!(first.schedd.as_deref(), Some("alice@manager.pool.test"));
    assert_eq!(
        (first.user.as_deref(), first.group.as_deref()),
        (Some("alice@pool.test"), Some("physics"))
    );
}

#[test]
fn the_tools_output_is_the_same_in_every_format() {
    let long = files(&["history.long.gz"]);
    assert_eq!(summary(&long), summary(&files(&["history"])));
    assert_eq!(long.attempts[0].address.as_deref(), Some("127.0.0.1:9701"));
    for name in ["history.json.gz", "history.jsonl.gz", "history.xml.gz"] {
        assert_eq!(files(&[name]), long, "{name}");
    }
}

#[test]
fn each_kind_of_file_agrees_with_the_event_log_on_where_and_when() {
    let log = files(&["user.log"]);
    for name in ["epoch_history", "startd_history", "history"] {
        for attempt in files(&[name]).attempts {
            let logged = job(&log, attempt.job.id.cluster)[attempt.number as usize - 1];
            assert_eq!((&attempt.node, &attempt.slot), (&logged.node, &logged.slot));
            assert!(attempt.start.seconds().abs_diff(logged.start.seconds()) <= 2, "{attempt:?}");
            assert!(attempt.end.unwrap().seconds().abs_diff(logged.end.unwrap().seconds()) <= 2);
        }
    }
}

#[test]
fn all_files_together_count_each_attempt_once_in_any_order() {
    let mut names = [
        "user.log",
        "history",
        "startd_history",
        "global.json.gz",
        "epoch_history",
        "queue",
        "history.xml.gz",
    ];
    let all = files(&names);
    assert_eq!((stories(&all).as_str(), all.untold.len()), (STORIES, 0));
    assert_eq!(summary(&all), summary(&files(&["user.log"])));
    assert!(
        all.attempts.iter().all(|attempt| attempt.job.user.as_deref() == Some("alice@pool.test"))
    );
    for _ in 0..names.len() {
        names.rotate_left(1);
        assert_eq!(files(&names), all);
        names.reverse();
        assert_eq!(files(&names), all);
        names.reverse();
    }
}

#[test]
fn a_checkpoint_belongs_to_the_attempt_that_took_it() {
    for name in ["user.log", "epoch_history", "startd_history"] {
        let past = files(&[name]);
        let saved: Vec<_> =
            past.attempts.iter().filter(|attempt| attempt.checkpoint.is_some()).collect();
        assert_eq!(saved, job(&past, 15)[..1], "{name}");
        assert_eq!(saved[0].checkpoint.unwrap().seconds(), 1_798_178_116, "{name}");
    }
}
