//! What metered attempts held and used, and what each kind of waste cost.

use std::time::Duration;

use roost_model::power::Restriction;
use roost_model::{AttemptId, Details, Energy, Entry, Exit, Footprint, JobId, Restricted};
use roost_store::Ledger;
use serde_json::json;

use crate::Pool;
use crate::fixture::{attempt, node, numbered, sample, send};

/// Each user runs for a quarter of an hour at PUE 2 and 36 EUR for a kWh, on a node with 1 GiB for
/// each core. So a watt costs 0.018 EUR. Each has 10 W of idle draw and 15 W above it.
fn pool() -> Pool {
    let pool = Pool::empty();
    let mut ledger = Ledger::open(pool.0.path()).unwrap();
    // The user, cores, memory asked for and used, thousandths of a GPU used, and the exit.
    let jobs = [
        ("wide", 8, [1024, 512], None, Exit::Code(0)),
        ("gpu", 1, [1024, 512], Some(100), Exit::Code(0)),
        ("hog", 1, [8192, 2048], None, Exit::Code(0)),
        ("crash", 2, [1024, 512], None, Exit::Signal(11)),
        ("good", 1, [8192, 8192], None, Exit::Code(0)),
    ];
    for (cluster, (user, cores, [asked, used], gpus_used, exit)) in (1..).zip(jobs) {
        let (mut run, mut sample) = (attempt(1, user, 0, 900, exit), sample(1, 0, 900, &[1]));
        let job = run.job.as_mut().unwrap();
        (job.id, job.cores) = (JobId { cluster, proc: 0 }, cores);
        if gpus_used.is_some() {
            job.gpus.push("GPU-a".into());
            sample.shares[0].gpu = Energy::from_joules(100 * 900);
            sample.total += sample.shares[0].gpu;
        }
        assert_eq!(sample.shares[0].cpu, Duration::from_secs(900));
        let footprint = Footprint {
            memory_mib: Some(asked),
            memory_used_mib: Some(used),
            gpus_used,
            node_mib_per_core: Some(1024),
        };
        let project = Some(if cores > 1 { "big" } else { "small" }.to_owned());
        let details = Details { project, group_user: Some(format!("{user}2")), footprint };
        let entries =
            [Entry::Sample(sample), Entry::Attempt(run), Entry::Details(AttemptId(1), details)];
        let node = node(&mut ledger, user);
        send(&mut ledger, node, numbered(1, entries));
    }
    pool.ok("pue set 2");
    pool.ok("tariff set 36 --currency EUR");
    pool
}

#[test]
fn each_kind_of_waste_is_ranked_with_its_cost_and_no_joule_counts_twice() {
    let columns = "user main_waste all_waste_cost failed_cost unused_cores_cost idle_gpus_cost \
                   unused_memory_cost cost";
    assert_eq!(
        pool().columns("report --wasted --by user", columns),
        json!([
            // Nine tenths of the GPU's 100 W.
            ["gpu", "idle-gpus", 1.62, 0, 0, 1.62, 0, 0],
            // The unused 6 GiB are the memory of six cores, of 10 W each.
            ["hog", "unused-memory", 1.08, 0, 0, 0, 1.08, 0],
            ["crash", "failed", 0.45, 0.45, 0.09, 0, 0, 0],
            // Seven eighths of 10 W.
            ["wide", "unused-cores", 0.1575, 0, 0.1575, 0, 0, 0]
        ])
    );
}

#[test]
fn every_report_gives_what_was_held_and_used_and_leaves_the_unknown_empty() {
    let pool = pool();
    let columns = "core_hours cpu_hours gpu_hours gpu_used_hours memory_gib_hours \
                   memory_used_gib_hours failed_attempts failed_facility_joules hs23_hours";
    assert_eq!(
        pool.columns("report --by project", columns),
        json!([
            [2.5, 0.5, 0, 0, 0.5, 0.25, 1, 45_000, null],
            [0.75, 0.75, 0.25, 0.025, 4.25, 2.625, 0, 0, null]
        ])
    );
    let crash = json!([[0.5, 0.25, 0, 0, 0.25, 0.125, 1, 45_000, null]]);
    for line in ["--by attempt", "--by job", "--by node", "--by day,group-user"] {
        assert_eq!(pool.columns(&format!("report --node crash {line}"), columns), crash, "{line}");
    }
    assert_eq!(pool.columns("job 4.0", "group_user memory_mib"), json!([["crash2", 1024]]));
    pool.meter("old", "2024-01-01T00:00:00Z", 1, &[(9, "old", Exit::Code(0))]);
    assert_eq!(
        pool.columns("report --by project --user old", "project core_hours memory_gib_hours"),
        json!([[null, 1, null]])
    );
}

#[test]
fn time_that_a_limit_paused_a_job_is_not_its_waste() {
    let pool = Pool::empty();
    let mut ledger = Ledger::open(pool.0.path()).unwrap();
    let mut sample = sample(1, 0, 900, &[1]);
    sample.shares[0].cpu = Duration::from_secs(225);
    let paused = Restricted {
        start: sample.start,
        elapsed: Duration::from_secs(450),
        restriction: Restriction { is_paused: true, ..Restriction::NONE },
        speed: 0.0,
        energy: Energy::ZERO,
        idle: Energy::ZERO,
    };
    let run = Entry::Attempt(attempt(1, "ann", 0, 900, Exit::Code(0)));
    let node = node(&mut ledger, "w");
    send(&mut ledger, node, numbered(1, [Entry::Sample(sample), Entry::Restricted(paused), run]));
    // Its core of 10 W was left unused for 225 of the other 450 seconds.
    assert_eq!(pool.columns("report --wasted", "unused_cores_facility_joules"), json!([[2250]]));
}
