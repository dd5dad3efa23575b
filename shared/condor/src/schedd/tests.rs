//! On ads recorded by `tests/pool/record.sh` from HTCondor 23.9, and ads written as 24 and 25 would.

use std::time::Duration;

use roost_model::Outcome::{Completed, Evicted, Held, Lost, Removed};
use roost_model::{AttemptEnd, Exit};

use super::*;
use crate::starter_exit;

mod on_25;

/// What the script did to each attempt that its worker saw end, by cluster.
const STORIES: [(u32, &[Outcome]); 18] = [
    (1, &[Completed]),
    (2, &[Evicted, Completed]),
    (3, &[Evicted, Completed]),
    (4, &[Held, Completed]),
    (5, &[Removed]),
    (6, &[Held]),
    (7, &[Evicted]),
    (8, &[Lost, Completed]),
    (9, &[Evicted, Held, Evicted, Held, Completed]),
    (10, &[Evicted, Held, Completed]),
    (11, &[Completed, Evicted, Completed]),
    (12, &[Evicted]),
    (14, &[Held]),
    (15, &[Evicted, Completed]),
    (16, &[Held]),
    (17, &[Evicted, Completed]),
    (18, &[Held, Held, Removed]),
    (19, &[Held]),
];

/// Newest first, as the tools print them.
fn ads(file: &str) -> Vec<Ad> {
    Ad::parse_all(&file.replace("\n***", "\n\n***")).into_iter().rev().collect()
}

#[derive(Default)]
struct Schedd {
    queue: Vec<Ad>,
    history: Vec<Ad>,
    epochs: Vec<Ad>,
}

impl Schedd {
    fn recorded() -> Self {
        Self {
            queue: ads(include_str!("../../tests/recorded/queue")),
            history: ads(include_str!("../../tests/recorded/history")),
            epochs: ads(include_str!("../../tests/recorded/epoch_history")),
        }
    }

    fn ask(&self, attempts: &[Subject]) -> (Vec<Answer>, Vec<Query>) {
        let (replies, queries) = self.replies(attempts);
        (replies.into_iter().map(|reply| reply.answer).collect(), queries)
    }

    fn replies(&self, attempts: &[Subject]) -> (Vec<Reply>, Vec<Query>) {
        let mut queries = Vec::new();
        let answers = ask_through(attempts, |query, jobs| {
            queries.push(query);
            let ads = match query {
                Query::Queue => &self.queue,
                Query::History => &self.history,
                Query::Epochs { .. } => &self.epochs,
            };
            let is_wanted = |ad: &&Ad| ad.job_id().is_some_and(|job| jobs.contains(&job));
            Ok(ads.iter().filter(is_wanted).cloned().collect())
        });
        (answers, queries)
    }
}

fn attempts(cluster: u32) -> Vec<Subject> {
    attempts_in(include_str!("../../tests/recorded/startd_history"), cluster)
}

fn attempts_in(startd_history: &str, cluster: u32) -> Vec<Subject> {
    let ads = ads(startd_history);
    let ads = ads.iter().filter(|ad| ad.count("ClusterId") == Some(cluster));
    let mut attempts: Vec<Subject> = ads
        .map(|ad| {
            let host = ad.string("RemoteHost").unwrap();
            let (slot, machine) = host.split_once('@').unwrap();
            let end = ad.date("CompletionDate").unwrap();
            let duration = Duration::from_secs_f64(ad.real("RemoteWallClockTime").unwrap());
            Subject {
                job: ad.job_id().unwrap(),
                user: ad.string("User").unwrap(),
                machine: Some(machine.to_owned()),
                slot: slot.to_owned(),
                start: end - duration,
                end: Some(AttemptEnd { at: end, duration, exit: starter_exit(ad) }),
                next_start: None,
            }
        })
        .collect();
    attempts.sort_by_key(|attempt| attempt.start);
    for index in 1..attempts.len() {
        attempts[index - 1].next_start = Some(attempts[index].start);
    }
    attempts
}

/// The answers for a job's attempts, in which one that completed before the last was retried.
fn settled(outcomes: &[Outcome]) -> Vec<Answer> {
    let answer = |(index, &outcome): (usize, &Outcome)| match outcome {
        Completed if index + 1 < outcomes.len() => Answer::Requeued(Sequel::Retry),
        _ => Answer::Settled(outcome),
    };
    outcomes.iter().enumerate().map(answer).collect()
}

fn exit(attempt: &Subject) -> Exit {
    attempt.end.as_ref().unwrap().exit
}

#[test]
fn a_worker_tells_own_exits_from_interruptions_and_losses() {
    for (cluster, outcomes) in STORIES {
        let seen: Vec<Outcome> = attempts(cluster).iter().map(|a| exit(a).into()).collect();
        let blind = |&outcome| match outcome {
            // By `on_exit_hold`.
            Held if cluster == 16 => Completed,
            Held | Removed => Evicted,
            outcome => outcome,
        };
        assert_eq!(seen, outcomes.iter().map(blind).collect::<Vec<_>>(), "job {cluster}");
    }
    assert_eq!(exit(&attempts(1)[0]), Exit::Code(3));
}

#[test]
fn with_an_epoch_history_every_story_is_told_right() {
    let schedd = Schedd::recorded();
    for (cluster, outcomes) in STORIES {
        let mut attempts = attempts(cluster);
        assert_eq!(schedd.ask(&attempts).0, settled(outcomes), "job {cluster}");
        attempts
            .iter_mut()
            .for_each(|attempt| (attempt.machine, attempt.next_start) = (None, None));
        assert_eq!(schedd.ask(&attempts).0, settled(outcomes), "job {cluster}, knowing less");
    }
}

#[test]
fn without_one_only_past_holds_among_past_evictions_are_missed() {
    let schedd = Schedd { epochs: Vec::new(), ..Schedd::recorded() };
    for (cluster, outcomes) in STORIES {
        let outcomes = match cluster {
            9 => &[Evicted, Evicted, Evicted, Evicted, Completed],
            10 => &[Evicted, Evicted, Completed][..],
            _ => outcomes,
        };
        assert_eq!(schedd.ask(&attempts(cluster)).0, settled(outcomes), "job {cluster}");
    }
}

#[test]
fn a_worker_whose_clock_is_a_minute_off_is_still_matched() {
    let mut attempts = attempts(9);
    for attempt in &mut attempts {
        attempt.start = attempt.start + Duration::from_secs(60);
        attempt.end.iter_mut().for_each(|end| end.at = end.at + Duration::from_secs(60));
    }
    assert_eq!(Schedd::recorded().ask(&attempts).0, settled(STORIES[8].1));
}

#[test]
fn a_schedd_is_asked_no_more_than_is_needed() {
    let schedd = Schedd::recorded();
    assert_eq!(schedd.ask(&attempts(1)).1, [Query::Queue, Query::History]);
    assert_eq!(schedd.ask(&attempts(14)).1, [Query::Queue]);
    assert_eq!(schedd.ask(&attempts(5)).1, [Query::Queue, Query::History]);
    assert_eq!(schedd.ask(&(1..20).flat_map(attempts).collect::<Vec<_>>()).1.len(), 3);
}

#[test]
fn another_users_job_with_the_same_number_is_no_evidence() {
    let attempt = Subject { user: "bob@pool.test".into(), ..attempts(5).remove(0) };
    assert_eq!(Schedd::recorded().ask(&[attempt]).0, settled(&[Evicted]));
}

#[test]
fn a_name_that_is_an_option_or_an_address_reaches_no_tool() {
    for name in ["-help", "<127.0.0.1:9618>", ""] {
        let answers: Vec<_> = ask(name, &attempts(2)).into_iter().map(|r| r.answer).collect();
        let why = format!("{name:?} is not a schedd's name");
        assert_eq!(answers, vec![Answer::Unreachable(why); 2]);
    }
}

/// The answer for an attempt from 1000 to 1100, given `;`-separated attributes of the job's ad and
/// of its epoch records, oldest first.
fn answer(exit: Exit, next_start: Option<i64>, job: &str, epochs: &[&str]) -> Answer {
    let ad = |kind: &str, attributes: &str| {
        let common =
            "ClusterId=1; ProcId=0; User=\"u@d\"; JobStartDate=1000; JobCurrentStartDate=1000";
        Ad::parse(&format!("{common}; {kind}; {attributes}").replace(';', "\n"))
    };
    let closed = "LastRemoteHost=\"slot1@w\"; LastRemoteWallClockTime=100.0";
    let recorded = "RemoteHost=\"slot1@w\"; JobStatus=2; EpochWriteDate=1100";
    let schedd = Schedd {
        queue: vec![ad(closed, job)],
        epochs: epochs.iter().rev().map(|epoch| ad(recorded, epoch)).collect(),
        ..Schedd::default()
    };
    let attempt = Subject {
        job: JobId { cluster: 1, proc: 0 },
        user: "u@d".into(),
        machine: Some("W".into()),
        slot: "slot1".into(),
        start: Timestamp::from_seconds(1000),
        end: Some(AttemptEnd {
            at: Timestamp::from_seconds(1100),
            duration: Duration::from_secs(100),
            exit,
        }),
        next_start: next_start.map(Timestamp::from_seconds),
    };
    schedd.ask(&[attempt]).0.remove(0)
}

#[test]
fn the_codes_of_24_and_25_are_understood() {
    let rerun = "JobStatus=4; JobLastStartDate=1000; JobCurrentStartDate=1200; NumJobCompletions=1";
    let cases = [
        // Up to 25.3, all that the schedd orders is 1009.
        ("JobStatus=3; LastJobStatus=2", "VacateReasonCode=1009", Removed),
        ("JobStatus=3; LastJobStatus=1", "VacateReasonCode=1009", Evicted),
        ("JobStatus=3; LastJobStatus=5; NumHolds=1", "VacateReasonCode=1009", Held),
        ("JobStatus=5; LastJobStatus=1; NumHolds=1", "VacateReasonCode=1009", Evicted),
        ("JobStatus=3; LastJobStatus=1; NumHolds=1", "VacateReasonCode=1009; NumHolds=1", Evicted),
        (&format!("{rerun}; NumHolds=1"), "VacateReasonCode=1009", Held),
        (&format!("{rerun}; NumHolds=1"), "VacateReasonCode=1011", Evicted),
        (&format!("{rerun}; NumHolds=1"), "VacateReasonCode=1022", Evicted),
        (rerun, "VacateReasonCode=1009", Evicted),
        (rerun, "VacateReasonCode=1", Held),
        (rerun, "VacateReasonCode=1008", Lost),
        (rerun, "VacateReasonCode=13; VacateReasonSubCode=-999", Held),
        (rerun, "VacateReasonCode=13; VacateReasonSubCode=-1000", Evicted),
        // `retry_request_memory` requeues the job in place of a hold, until it runs out of values.
        (rerun, "VacateReasonCode=34; TransformOnEvict=\"M\"", Evicted),
        (&format!("{rerun}; NumHolds=1"), "VacateReasonCode=34; TransformOnEvict=\"M\"", Held),
        // 23.0 has no code at all.
        (&format!("{rerun}; NumHolds=1"), "NumJobCompletions=0", Held),
    ];
    for (job, epoch, outcome) in cases {
        let code = epoch.split(';').next().filter(|_| !job.starts_with(rerun)).unwrap_or("");
        let answer = answer(Exit::Interrupted, None, &format!("{job}; {code}"), &[epoch]);
        assert_eq!(answer, Answer::Settled(outcome), "{job} with {epoch}");
    }
}

#[test]
fn a_caught_vacate_that_looked_like_an_exit_is_corrected_once_the_job_reruns() {
    let rerun = "JobStatus=2; JobLastStartDate=1000; JobCurrentStartDate=1200; NumJobCompletions=0";
    for epochs in [&[][..], &["VacateReasonCode=1010"]] {
        assert_eq!(answer(Exit::Code(0), Some(1200), rerun, epochs), Answer::Settled(Evicted));
    }
}

#[test]
fn an_end_that_the_schedd_has_not_seen_is_asked_about_again() {
    let running = "JobStatus=2; LastJobStatus=1; RemoteHost=\"slot1@w\"";
    assert_eq!(answer(Exit::Interrupted, None, running, &[]), Answer::Later);
}

#[test]
fn a_removal_long_after_the_machine_died_did_not_end_the_attempt() {
    let removed = "JobStatus=3; LastJobStatus=2; VacateReasonCode=1023";
    assert_eq!(answer(Exit::Lost, None, removed, &[]), Answer::Settled(Removed));
    let later = format!("{removed}; LastRemoteWallClockTime=700.0");
    assert_eq!(answer(Exit::Lost, None, &later, &[]), Answer::Settled(Lost));
}
