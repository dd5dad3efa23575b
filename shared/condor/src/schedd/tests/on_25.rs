//! On ads recorded from HTCondor 25.14, cut down to the attributes that are read.

use super::*;

const PARALLEL: u32 = 1;
const OUTPUT_MISSING: u32 = 3;
const RETRIED_TWICE: u32 = 4;
const SELF_CHECKPOINTING: u32 = 5;
const HELD_BY_ON_EXIT_HOLD: u32 = 6;

fn schedd() -> Schedd {
    Schedd {
        queue: ads(include_str!("../../../tests/recorded/25/queue")),
        history: ads(include_str!("../../../tests/recorded/25/history")),
        epochs: ads(include_str!("../../../tests/recorded/25/epoch_history")),
    }
}

fn attempts(cluster: u32) -> Vec<Subject> {
    attempts_in(include_str!("../../../tests/recorded/25/startd_history"), cluster)
}

#[test]
fn a_job_whose_output_cannot_be_sent_is_held_though_it_exited() {
    let attempts = attempts(OUTPUT_MISSING);
    assert_eq!(exit(&attempts[0]), Exit::Code(0));
    assert_eq!(schedd().ask(&attempts).0, settled(&[Held]));
    let only_epochs = Schedd { epochs: schedd().epochs, ..Schedd::default() };
    assert_eq!(only_epochs.ask(&attempts).0, settled(&[Held]));
}

#[test]
fn a_job_that_its_own_policy_holds_after_its_exit_is_held() {
    assert_eq!(schedd().ask(&attempts(HELD_BY_ON_EXIT_HOLD)).0, settled(&[Held]));
    let only_epochs = Schedd { epochs: schedd().epochs, ..Schedd::default() };
    assert_eq!(only_epochs.ask(&attempts(HELD_BY_ON_EXIT_HOLD)).0, settled(&[Held]));
}

#[test]
fn exits_before_the_last_are_retries() {
    assert_eq!(schedd().ask(&attempts(RETRIED_TWICE)).0, settled(&[Completed; 3]));
    let waiting = "JobStatus=1; LastJobStatus=2; NumJobCompletions=1; NumShadowExceptions=1";
    assert_eq!(answer(Exit::Code(1), None, waiting, &[]), Answer::Requeued(Sequel::Retry));
}

#[test]
fn a_job_that_is_removed_once_its_output_was_fetched_has_completed() {
    let fetched = "JobStatus=3; LastJobStatus=4; NumHolds=1; NumShadowExceptions=1";
    assert_eq!(answer(Exit::Code(0), None, fetched, &[]), Answer::Settled(Completed));
}

#[test]
fn a_restart_from_a_checkpoint_is_no_eviction() {
    let resumed = Answer::Requeued(Sequel::Resume);
    let answers = schedd().ask(&attempts(SELF_CHECKPOINTING)).0;
    assert_eq!(answers, [resumed.clone(), resumed.clone(), Answer::Settled(Completed)]);
    let waiting = "JobStatus=1; LastJobStatus=2; VacateReasonCode=1025";
    assert_eq!(answer(Exit::Interrupted, None, waiting, &[]), resumed);
}

/// Each on a machine other than the first rank's, which is the one that the schedd's ads name.
fn ranks(proc: u32) -> Vec<Subject> {
    let job = JobId { cluster: PARALLEL, proc };
    let rank = |rank: Subject| Subject { job, machine: Some("elsewhere".into()), ..rank };
    attempts(PARALLEL).into_iter().map(rank).collect()
}

fn of_the_run(answer: Answer) -> Vec<Reply> {
    vec![Reply { answer, parallel_run: Some(Timestamp::from_seconds(1_798_763_278)) }; 5]
}

#[test]
fn the_ranks_of_a_parallel_job_share_its_run_and_its_outcome() {
    assert_eq!(ranks(0).iter().filter(|rank| exit(rank) == Exit::Interrupted).count(), 3);
    assert_eq!(schedd().replies(&ranks(0)).0, of_the_run(Answer::Settled(Completed)));
}

#[test]
fn ranks_wait_for_their_run_to_end() {
    let queue = ads(include_str!("../../../tests/recorded/25/queue_while_parallel"));
    let mut ranks = ranks(0);
    ranks[0].end = None;
    assert_eq!(Schedd { queue, ..Schedd::default() }.replies(&ranks).0, of_the_run(Answer::Later));
}

#[test]
fn the_later_jobs_of_a_parallel_cluster_have_the_outcome_of_its_first() {
    let mut schedd = schedd();
    assert_eq!(schedd.replies(&ranks(1)).0, of_the_run(Answer::Settled(Completed)));
    schedd.queue.push(Ad::parse("ClusterId = 1\nProcId = 1\nJobUniverse = 11\nJobStatus = 4"));
    assert_eq!(schedd.replies(&ranks(1)).0, of_the_run(Answer::Settled(Completed)));
}
