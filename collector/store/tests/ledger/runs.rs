//! Attempts that were retried, and the ranks of a parallel job.

use roost_core::accounts::{Filter, Grouping, Totals};
use roost_model::{Attempt, Entry, Exit, Outcome, Period, Sequel};
use roost_store::Ledger;
use roost_store::accounts::Answer;

use crate::fixture::*;
use crate::{accounts, ledger};

/// Reports an attempt of 25 W from a node of its own, which then goes on into another day.
fn run(store: &mut Ledger, id: u64, start: i64, seconds: u32, exit: Exit) {
    let node = node(store, &format!("w{id}"));
    let entries = [
        Entry::Sample(sample(1, start, seconds.into(), &[id])),
        Entry::Attempt(attempt(id, "ann", start, seconds, exit)),
        Entry::Sample(sample(2, 90_000, 10, &[])),
    ];
    send(store, node, numbered(1, entries));
}

/// Answers the open questions, and names their parallel run if they have one.
fn tell(store: &mut Ledger, run: Option<i64>, answer: Answer) {
    let asked = store.questions("submit", at(0), 100).unwrap();
    let ranks: Vec<_> = asked.iter().filter_map(|one| Some((one.id, at(run?)))).collect();
    store.join_ranks(&ranks).unwrap();
    store.answer(&asked.iter().map(|one| (one.id, answer)).collect::<Vec<_>>()).unwrap();
}

/// The attempts, the wasteful ones and the wasted joules, which the roll-ups must agree on.
fn waste(store: &mut Ledger) -> (u64, u64, f64) {
    let read = |store: &mut Ledger| {
        let mut totals = Totals::new(Grouping::User, Period::ALL, jiff::tz::TimeZone::UTC);
        store.snapshot().unwrap().add_up(&mut totals, &Filter::default()).unwrap();
        let (_, total) = totals.into_rows().next().unwrap();
        (total.attempts, total.wasteful, total.wasted.it.joules())
    };
    let before = read(store);
    store.roll_up(at(200_000)).unwrap();
    while store.mend_rollups().unwrap() {}
    assert_eq!(read(store), before);
    before
}

fn numbers(store: &mut Ledger) -> Vec<u64> {
    let mut numbers: Vec<_> =
        accounts(store, Period::ALL).iter().flat_map(|a| a.number()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn an_exit_is_waste_once_its_job_runs_again() {
    let (_dir, mut store) = ledger();
    run(&mut store, 1, 0, 10, Exit::Code(1));
    tell(&mut store, None, Answer::Verdict(Outcome::Completed));
    assert_eq!(waste(&mut store), (1, 0, 0.0));
    run(&mut store, 2, 100, 30, Exit::Code(0));
    assert_eq!(waste(&mut store), (2, 1, 250.0));
}

#[test]
fn a_retry_that_only_the_schedd_knows_of_is_waste() {
    let (_dir, mut store) = ledger();
    run(&mut store, 1, 0, 10, Exit::Code(1));
    tell(&mut store, None, Answer::Requeued(Sequel::Retry));
    assert_eq!(waste(&mut store), (1, 1, 250.0));
}

#[test]
fn a_restart_from_a_checkpoint_is_no_waste() {
    let (_dir, mut store) = ledger();
    run(&mut store, 1, 0, 10, Exit::Interrupted);
    assert_eq!(waste(&mut store), (1, 1, 250.0));
    tell(&mut store, None, Answer::Requeued(Sequel::Resume));
    run(&mut store, 2, 100, 30, Exit::Code(0));
    assert_eq!(waste(&mut store), (2, 0, 0.0));
}

#[test]
fn the_ranks_of_a_run_count_once_and_all_of_them_can_be_waste() {
    let (_dir, mut store) = ledger();
    run(&mut store, 1, 0, 2, Exit::Code(0));
    run(&mut store, 2, 3, 7, Exit::Interrupted);
    run(&mut store, 3, 0, 10, Exit::Interrupted);
    tell(&mut store, Some(0), Answer::Verdict(Outcome::Evicted));
    assert_eq!(waste(&mut store), (1, 1, 475.0));
    run(&mut store, 4, 100, 2, Exit::Code(0));
    run(&mut store, 5, 100, 30, Exit::Code(0));
    run(&mut store, 6, 103, 27, Exit::Interrupted);
    tell(&mut store, Some(100), Answer::Verdict(Outcome::Completed));
    assert_eq!(waste(&mut store), (2, 1, 475.0));
    assert_eq!(numbers(&mut store), [1, 1, 1, 2, 2, 2]);
}

#[test]
fn attempts_that_run_side_by_side_are_asked_about_before_they_end() {
    let (_dir, mut store) = ledger();
    for id in 1..=2 {
        assert_eq!(store.schedds_to_ask(at(0)).unwrap(), [""; 0]);
        let node = node(&mut store, &format!("w{id}"));
        let running = Attempt { end: None, ..attempt(id, "ann", 0, 0, Exit::Lost) };
        send(&mut store, node, numbered(1, [Entry::Attempt(running)]));
    }
    tell(&mut store, Some(0), Answer::Close);
    assert_eq!(numbers(&mut store), [1, 1]);
}
