//! Attempts that were retried, and the ranks of a parallel job.

use roost_core::accounts::{Filter, Grouping, Totals};
use roost_model::{Attempt, Entry, Exit, Outcome, Period, Sequel};
use roost_store::Ledger;
use roost_store::accounts::Answer;

use crate::fixture::*;
use crate::{accounts, new_ledger};

/// Reports an attempt of 25 W from a node of its own, which then goes on into another day.
fn run(ledger: &mut Ledger, id: u64, start: i64, seconds: u32, exit: Exit) {
    let node = node(ledger, &format!("w{id}"));
    let entries = [
        Entry::Sample(sample(1, start, seconds.into(), &[id])),
        Entry::Attempt(attempt(id, "ann", start, seconds, exit)),
        Entry::Sample(sample(2, 90_000, 10, &[])),
    ];
    send(ledger, node, numbered(1, entries));
}

/// Answers the open questions, and names their parallel run if they have one.
fn tell(ledger: &mut Ledger, run: Option<i64>, answer: Answer) {
    let asked = ledger.questions("submit", at(0), 100).unwrap();
    let ranks: Vec<_> = asked.iter().filter_map(|one| Some((one.id, at(run?)))).collect();
    ledger.join_ranks(&ranks).unwrap();
    ledger.answer(&asked.iter().map(|one| (one.id, answer)).collect::<Vec<_>>()).unwrap();
}

/// The attempts, the wasteful ones and the wasted joules, which the roll-ups must agree on.
fn waste(ledger: &mut Ledger) -> (u64, u64, f64) {
    let read = |ledger: &mut Ledger| {
        let mut totals = Totals::new(Grouping::User, Period::ALL, jiff::tz::TimeZone::UTC);
        ledger.snapshot().unwrap().add_up(&mut totals, &Filter::default()).unwrap();
        let (_, total) = totals.into_rows().next().unwrap();
        (total.attempts, total.wasteful, total.wasted.it.joules())
    };
    let before = read(ledger);
    ledger.roll_up(at(200_000)).unwrap();
    while ledger.mend_rollups().unwrap() {}
    assert_eq!(read(ledger), before);
    before
}

fn numbers(ledger: &mut Ledger) -> Vec<u64> {
    let mut numbers: Vec<_> =
        accounts(ledger, Period::ALL).iter().flat_map(|a| a.number()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn an_exit_is_waste_once_its_job_runs_again() {
    let (_dir, mut ledger) = new_ledger();
    run(&mut ledger, 1, 0, 10, Exit::Code(1));
    tell(&mut ledger, None, Answer::Outcome(Outcome::Completed));
    assert_eq!(waste(&mut ledger), (1, 0, 0.0));
    run(&mut ledger, 2, 100, 30, Exit::Code(0));
    assert_eq!(waste(&mut ledger), (2, 1, 250.0));
}

#[test]
fn a_retry_that_only_the_schedd_knows_of_is_waste() {
    let (_dir, mut ledger) = new_ledger();
    run(&mut ledger, 1, 0, 10, Exit::Code(1));
    tell(&mut ledger, None, Answer::Requeued(Sequel::Retry));
    assert_eq!(waste(&mut ledger), (1, 1, 250.0));
}

#[test]
fn a_restart_from_a_checkpoint_is_no_waste() {
    let (_dir, mut ledger) = new_ledger();
    run(&mut ledger, 1, 0, 10, Exit::Interrupted);
    assert_eq!(waste(&mut ledger), (1, 1, 250.0));
    tell(&mut ledger, None, Answer::Requeued(Sequel::Resume));
    run(&mut ledger, 2, 100, 30, Exit::Code(0));
    assert_eq!(waste(&mut ledger), (2, 0, 0.0));
}

#[test]
fn the_ranks_of_a_run_count_once_and_all_of_them_can_be_waste() {
    let (_dir, mut ledger) = new_ledger();
    run(&mut ledger, 1, 0, 2, Exit::Code(0));
    run(&mut ledger, 2, 3, 7, Exit::Interrupted);
    run(&mut ledger, 3, 0, 10, Exit::Interrupted);
    tell(&mut ledger, Some(0), Answer::Outcome(Outcome::Evicted));
    assert_eq!(waste(&mut ledger), (1, 1, 475.0));
    run(&mut ledger, 4, 100, 2, Exit::Code(0));
    run(&mut ledger, 5, 100, 30, Exit::Code(0));
    run(&mut ledger, 6, 103, 27, Exit::Interrupted);
    tell(&mut ledger, Some(100), Answer::Outcome(Outcome::Completed));
    assert_eq!(waste(&mut ledger), (2, 1, 475.0));
    assert_eq!(numbers(&mut ledger), [1, 1, 1, 2, 2, 2]);
}

#[test]
fn attempts_that_run_side_by_side_are_asked_about_before_they_end() {
    let (_dir, mut ledger) = new_ledger();
    for id in 1..=2 {
        assert_eq!(ledger.schedds_to_ask(at(0)).unwrap(), [""; 0]);
        let node = node(&mut ledger, &format!("w{id}"));
        let running = Attempt { end: None, ..attempt(id, "ann", 0, 0, Exit::Lost) };
        send(&mut ledger, node, numbered(1, [Entry::Attempt(running)]));
    }
    tell(&mut ledger, Some(0), Answer::Close);
    assert_eq!(numbers(&mut ledger), [1, 1]);
}
