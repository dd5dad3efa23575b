//! The files that `tests/pool/25/record.sh` had HTCondor 25 write.

use roost_condor::past::{Past, PastAttempt};

use crate::{read, recorded, warnings};

const ALL: [&str; 4] = ["user.log", "epoch_history", "history", "startd_history"];

fn files(names: &[&str]) -> Past {
    read(&names.iter().map(|name| recorded(&format!("25/{name}.gz"))).collect::<Vec<_>>())
}

/// Each job's attempts as their numbers and outcomes, with `!` for one that was retried.
fn stories(past: &Past) -> String {
    let told = |one: &PastAttempt| {
        format!(
            "{}{}{}",
            one.number,
            &one.outcome.name()[..1],
            if one.is_retried { "!" } else { "" }
        )
    };
    let jobs = past.attempts.chunk_by(|one, other| one.job.id == other.job.id);
    let jobs = jobs.map(|job| {
        format!("{}:{}", job[0].job.id.cluster, job.iter().map(told).collect::<String>())
    });
    jobs.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_schedds_files_tell_every_story_and_a_startds_word_changes_none() {
    let expected = "1:1c1c1c 2:1h1h2r2r 3:1c 4:1h 5:1c!2c 6:1c 8:1r";
    let sets = [&ALL[..1], &ALL[1..2], &ALL[1..3], &ALL[1..], &[ALL[0], ALL[3]], &ALL];
    for names in sets {
        let past = files(names);
        assert_eq!(stories(&past), expected, "{names:?}");
        assert!(
            warnings(&past).iter().all(|one| one.contains("submit host")),
            "{:?}",
            past.warnings
        );
        assert_eq!(past.untold, [], "{names:?}");
    }
}

#[test]
fn each_kind_of_file_puts_each_node_of_a_parallel_job_in_its_own_slot() {
    let places = |name| {
        let all = files(&[name]).attempts.into_iter().filter(|one| one.job.id.cluster == 1);
        let mut all: Vec<_> = all.map(|one| (one.rank, one.node, one.slot, one.outcome)).collect();
        all.sort();
        all
    };
    let logged = places("user.log");
    assert_eq!(logged.iter().map(|one| one.0).collect::<Vec<_>>(), [Some(0), Some(1), Some(2)]);
    assert!(logged.iter().any(|one| one.1 != logged[0].1));
    ALL.iter().for_each(|name| assert_eq!(places(name), logged, "{name}"));
}

#[test]
fn a_history_sums_a_parallel_jobs_earlier_runs_for_each_node() {
    let untold = files(&["history"]).untold.into_iter().filter(|runs| runs.job.id.cluster == 2);
    let untold: Vec<_> = untold.map(|runs| (runs.rank, runs.attempts)).collect();
    assert_eq!(untold, [(Some(0), 1), (Some(1), 1)]);
}

#[test]
fn a_data_slot_is_no_attempt_and_every_file_gives_the_cores_and_gpus() {
    for name in ALL {
        let past = files(&[name]);
        let job = |cluster| past.attempts.iter().filter(move |one| one.job.id.cluster == cluster);
        assert_eq!(job(3).count(), 1, "{name}");
        let held = job(6).map(|one| (one.requested_cores.or(one.provisioned_cores), one.gpus));
        assert_eq!(held.collect::<Vec<_>>(), [(Some(2), Some(2))], "{name}");
    }
}

#[test]
fn a_wide_parallel_job_in_a_log_rotated_after_it_began_has_every_node_once() {
    let node = |rank| {
        format!(
            "014 (001.000.{rank:03}) 01/02 10:00:00 Node {rank} executing on host: <10.0.1.{rank}:9618>\n...\n"
        )
    };
    let first: String = (0..200).map(node).collect();
    let second = "001 (001.000.000) 01/02 10:00:00 Job executing on host: MPI_job\n...\n\
                  005 (001.000.000) 01/02 10:01:00 Job terminated.\n...\n";
    let past = read(&[&first, second, &first]);
    assert_eq!(crate::summary(&past), vec!["1.0#1 completed 60"; 200]);
}
