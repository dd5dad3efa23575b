//! Attempts whose end no agent reports.

use roost_model::{Attempt, Entry, Exit, Outcome, Period, StreamId};
use roost_store::Ledger;
use roost_store::accounts::{Delivery, News};

use crate::fixture::*;
use crate::{accounts, new_ledger};

fn running(id: u64, user: &str, start: i64) -> Entry {
    Entry::Attempt(Attempt { end: None, ..attempt(id, user, start, 0, Exit::Lost) })
}

fn outcomes(ledger: &mut Ledger) -> Vec<(Outcome, Option<u64>)> {
    let accounts = accounts(ledger, Period::ALL);
    let seconds = |attempt: &Attempt| attempt.end.as_ref().map(|end| end.duration.as_secs());
    accounts.iter().map(|account| (account.outcome(), seconds(&account.attempt))).collect()
}

#[test]
fn a_node_that_returns_with_a_new_spool_closes_what_it_no_longer_runs() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let before =
        [running(1, "ann", 0), running(2, "bob", 0), Entry::Sample(sample(1, 0, 10, &[1, 2]))];
    send(&mut ledger, w1, numbered(1, before));
    let after = numbered(1, [running(2, "bob", 0), Entry::Sample(sample(1, 100, 10, &[2]))]);
    ledger.ingest(&[Delivery { stream: StreamId(2), ..delivery(w1, after) }]).unwrap();
    assert_eq!(outcomes(&mut ledger), [(Outcome::Lost, Some(10)), (Outcome::Running, None)]);
}

#[test]
fn a_job_that_starts_elsewhere_closes_its_attempt_on_a_silent_node_until_that_node_says_more() {
    let (_dir, mut ledger) = new_ledger();
    let (w1, w2) = (node(&mut ledger, "w1"), node(&mut ledger, "w2"));
    send(
        &mut ledger,
        w1,
        numbered(1, [running(1, "ann", 0), Entry::Sample(sample(1, 0, 10, &[1]))]),
    );
    ledger.ingest(&[Delivery { news: News::Disconnected, ..delivery(w1, vec![]) }]).unwrap();
    send(&mut ledger, w2, numbered(1, [running(2, "ann", 100)]));
    assert_eq!(outcomes(&mut ledger), [(Outcome::Lost, Some(10)), (Outcome::Running, None)]);
    send(
        &mut ledger,
        w1,
        numbered(3, [Entry::Attempt(attempt(1, "ann", 0, 50, Exit::Interrupted))]),
    );
    assert_eq!(outcomes(&mut ledger), [(Outcome::Evicted, Some(50)), (Outcome::Running, None)]);
}

#[test]
fn a_hole_in_a_nodes_time_closes_what_ended_in_it() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let before =
        [running(1, "ann", 0), running(2, "bob", 0), Entry::Sample(sample(1, 0, 10, &[1, 2]))];
    send(&mut ledger, w1, numbered(1, before));
    send(&mut ledger, w1, numbered(900, [Entry::Sample(sample(70, 9000, 10, &[2]))]));
    assert_eq!(outcomes(&mut ledger), [(Outcome::Lost, Some(10)), (Outcome::Running, None)]);
}

#[test]
fn an_attempt_on_a_node_that_never_returns_is_lost_after_a_week() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let records = [running(1, "ann", 0), Entry::Sample(sample(1, 0, 10, &[1]))];
    send(&mut ledger, w1, numbered(1, records));
    let closed = [6, 8, 9].map(|days| ledger.close_abandoned(at(days * 86_400)).unwrap());
    assert_eq!((closed, outcomes(&mut ledger)), ([0, 1, 0], vec![(Outcome::Lost, Some(10))]));
}

#[test]
fn an_end_that_was_seen_is_not_replaced_by_a_guess_that_it_was_lost() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let ends = [attempt(1, "ann", 0, 50, Exit::Code(0)), attempt(1, "ann", 0, 20, Exit::Lost)];
    send(&mut ledger, w1, numbered(1, ends.map(Entry::Attempt)));
    assert_eq!(outcomes(&mut ledger), [(Outcome::Completed, Some(50))]);
}
