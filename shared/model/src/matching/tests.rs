use super::*;

const AGENT: Dating = Dating::Worker { ahead_micros: 0 };

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(1_800_000_000 + seconds)
}

fn origin(schedd: &str, submitted: i64) -> Option<Origin<'_>> {
    Some(Origin { schedd: Some(schedd), submitted: Some(at(submitted)) })
}

/// A run of Ann's job, as an ad tells it.
fn run(slot: &str, start: i64, end: i64, dating: Dating) -> Run<'_> {
    let job = JobIdentity { user: Some("ann@a"), in_ads: origin("ap.a", -60), in_log: None };
    Run { job, place: Place::of_slot(slot), ..Run::new(at(start), Some(at(end)), dating) }
}

fn logged(submitted: i64, start: i64, end: i64) -> Run<'static> {
    let job = JobIdentity { in_log: origin("ap", submitted), ..JobIdentity::default() };
    Run { job, ..run("slot1@w1", start, end, Dating::Schedd) }
}

fn paired(these: &[Run<'_>], others: &[Run<'_>]) -> Vec<Option<usize>> {
    pair(these, others).into_iter().map(|pair| Some(pair?.other)).collect()
}

#[test]
fn only_a_workers_clock_may_be_two_minutes_out() {
    let own = run("slot1@w1.a", 0, 10, Dating::Schedd);
    let is_one = |start, dating| mismatch(&own, &run("slot1@W1", start, start + 10, dating));
    assert!(is_one(120, AGENT).is_some() && is_one(-120, AGENT).is_some());
    assert!(is_one(121, AGENT).is_none() && is_one(20, Dating::Schedd).is_none());
    assert!(is_one(1000, Dating::Worker { ahead_micros: 1_000_000_000 }).is_some());
}

#[test]
fn quick_retries_pair_off_with_the_closest() {
    let schedds = [0, 1, 2].map(|start| run("w1", start, start + 1, Dating::Schedd));
    assert_eq!(paired(&schedds, &[run("w1", 1, 2, AGENT)]), [None, Some(0), None]);
}

#[test]
fn another_user_or_schedd_makes_another_job() {
    let own = run("w1", 0, 10, Dating::Schedd);
    let bob = JobIdentity { user: Some("bob@a"), ..own.job };
    let far = JobIdentity { in_ads: origin("ce.a", -60), ..own.job };
    let owner = JobIdentity { user: Some("ann"), ..own.job };
    let is_one = |job| mismatch(&own, &Run { job, ..own }).is_some();
    assert_eq!([bob, far, owner].map(is_one), [false, false, true]);
}

#[test]
fn a_job_that_materialized_hours_after_its_cluster_is_one_attempt_in_its_log_and_its_ad() {
    let ad = run("slot1@w1", 40_000, 41_000, Dating::Schedd);
    assert_eq!(mismatch(&ad, &logged(39_000, 40_000, 41_000)), Some(Mismatch::default()));
}

#[test]
fn a_log_read_in_another_zone_is_the_same_attempt_misdated() {
    let (ad, shift) = (run("slot1@w1", 0, 100, Dating::Schedd), 19_800);
    let found = mismatch(&logged(shift - 60, shift, shift + 100), &ad);
    assert!(found.is_some_and(|found| found.is_misdated));
}

#[test]
fn bounds_hold_an_attempt_in_their_own_slot_and_a_recorded_run_beats_a_vague_one() {
    let attempt = run("slot1@w1", 500, 510, AGENT);
    let own = run("slot1@w1", 0, 600, Dating::Bounds);
    let vague = Run { place: Place::default(), start: at(500), ..own };
    assert!(mismatch(&own, &attempt).unwrap() < mismatch(&vague, &attempt).unwrap());
    assert!(mismatch(&Run { end: None, ..own }, &attempt).is_some());
    assert_eq!(mismatch(&run("slot2@w1", 0, 600, Dating::Bounds), &attempt), None);
    assert_eq!(mismatch(&run("slot1@w1", 0, 300, Dating::Bounds), &attempt), None);
}

#[test]
fn each_node_of_a_wide_parallel_job_finds_its_own_machines_attempt() {
    let names: Vec<String> = (0..500).map(|rank| format!("w{rank}.a")).collect();
    let rank =
        |rank: usize| Run { rank: Some(rank as u32), ..run(&names[rank], 0, 3600, Dating::Schedd) };
    let ranks: Vec<Run<'_>> = (0..500).map(rank).collect();
    let agents: Vec<Run<'_>> = (1..500).rev().map(|at| run(&names[at], 0, 3600, AGENT)).collect();
    let expected: Vec<_> = [None].into_iter().chain((0..499).rev().map(Some)).collect();
    assert_eq!(paired(&ranks, &agents), expected);
    assert_eq!(paired(&ranks[..1], &ranks[1..]), [None]);
}
