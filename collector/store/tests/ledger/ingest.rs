//! Each record counts exactly once, whatever is repeated, skipped or wrong.

use roost_core::accounts::Contradiction;
use roost_model::{
    Attempt, Energy, Entry, Exit, Period, QUARTER_HOUR, Sample, StreamId, UnsoundRecord, Watts,
};
use roost_store::Ledger;
use roost_store::accounts::{Delivery, Receipt};

use crate::fixture::*;
use crate::{accounts, failed_checks, new_ledger, node_audits, raw};

fn joules(ledger: &mut Ledger) -> Vec<f64> {
    node_audits(ledger, Period::ALL).iter().map(|node| node.audit.it.joules()).collect()
}

fn span(seconds: &[u64]) -> Vec<Entry> {
    seconds.iter().map(|&seconds| Entry::Sample(sample(1, 0, seconds, &[1]))).collect()
}

#[test]
fn replays_skips_and_restarts_neither_lose_nor_double_energy() {
    let (dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    assert_eq!(send(&mut ledger, w1, numbered(1, span(&[10, 20]))).stored, 2);
    drop(ledger);
    let mut ledger = Ledger::open(dir.path()).unwrap();
    let replay = send(&mut ledger, w1, numbered(1, span(&[10, 20, 30])));
    assert_eq!(
        replay,
        Receipt { stored: 3, sampled_until: Some(at(30)), rejected: vec![], is_elsewhere: false }
    );
    assert_eq!(send(&mut ledger, w1, numbered(9, span(&[90]))).stored, 9);
    assert_eq!(send(&mut ledger, w1, numbered(4, span(&[40]))).stored, 9);
    assert_eq!(joules(&mut ledger), [9000.0]);
    assert_eq!(failed_checks(&mut ledger), [""; 0]);
}

#[test]
fn a_ledger_that_lost_acknowledged_records_takes_no_later_ones_until_they_are_resent() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    send(&mut ledger, w1, numbered(1, span(&[10, 20])));
    let next = Delivery { acknowledged: 3, ..delivery(w1, numbered(4, span(&[40]))) };
    assert!(ledger.ingest(std::slice::from_ref(&next)).unwrap()[0].is_err());
    assert_eq!(send(&mut ledger, w1, numbered(3, span(&[30]))).stored, 3);
    assert_eq!(ledger.ingest(&[next]).unwrap().remove(0).unwrap().stored, 4);
}

#[test]
fn a_new_stream_starts_its_numbers_and_spans_afresh() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    send(&mut ledger, w1, numbered(1, span(&[10, 20])));
    let records = numbered(1, [Entry::Sample(sample(1, 20, 5, &[1]))]);
    ledger.ingest(&[Delivery { stream: StreamId(u64::MAX), ..delivery(w1, records) }]).unwrap();
    assert_eq!(joules(&mut ledger), [2500.0]);
    assert_eq!(accounts(&mut ledger, Period::ALL).len(), 1);
}

#[test]
fn unsound_records_are_passed_over_and_the_stream_goes_on() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let entries = [
        sample(1, 0, 20, &[1]),
        sample(1, 0, 10, &[1]),
        Sample { total: Energy::ZERO, ..sample(1, 0, 30, &[1]) },
        sample(1, 0, 40, &[2]),
        sample(1, 0, 50, &[1]),
        sample(0, 60, 10, &[1]),
    ];
    let rejected = vec![
        (2, Contradiction::Backwards.into()),
        (3, UnsoundRecord::NotConserved.into()),
        (4, Contradiction::SpanChanged.into()),
        (6, Contradiction::SpanClosed.into()),
    ];
    let receipt = send(&mut ledger, w1, numbered(1, entries.map(Entry::Sample)));
    assert_eq!(
        receipt,
        Receipt { stored: 6, sampled_until: Some(at(70)), rejected, is_elsewhere: false }
    );
    assert_eq!(joules(&mut ledger), [5000.0]);
    assert_eq!(ledger.snapshot().unwrap().rejected().unwrap().len(), 4);
    assert_eq!(failed_checks(&mut ledger), [""; 0]);
}

#[test]
fn overlapping_spans_cannot_overflow_a_quarter_hour() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let most = Watts::MAX * QUARTER_HOUR;
    let huge =
        |span| Entry::Sample(Sample { total: most, idle: most, ..sample(span, 0, 900, &[]) });
    let receipt = send(&mut ledger, w1, numbered(1, (1..=11).map(huge)));
    assert_eq!(receipt.rejected, [(11, UnsoundRecord::Impossible.into())]);
}

#[test]
fn a_fault_in_one_delivery_undoes_it_alone() {
    let (dir, mut ledger) = new_ledger();
    let (w1, w2) = (node(&mut ledger, "w1"), node(&mut ledger, "w2"));
    send(&mut ledger, w1, numbered(1, span(&[10])));
    raw(&dir).execute("UPDATE energy SET pieces = ?", [[0xff_u8]]).unwrap();
    let entries = [sample(2, 900, 10, &[]), sample(3, 20, 20, &[1])].map(Entry::Sample);
    let batch = [delivery(w1, numbered(2, entries)), delivery(w2, numbered(1, span(&[30])))];
    let results = ledger.ingest(&batch).unwrap();
    assert!(results[0].is_err() && results[1].is_ok());
    raw(&dir).execute("DELETE FROM energy WHERE pieces = ?", [[0xff_u8]]).unwrap();
    assert_eq!(joules(&mut ledger), [0.0, 3000.0]);
    assert_eq!(send(&mut ledger, w1, vec![]).stored, 1);
}

#[test]
fn an_attempt_told_again_keeps_its_job_and_its_end() {
    let (_dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let whole = attempt(u64::MAX, "ann", 0, 10, Exit::Signal(9));
    let bare = Attempt { job: None, end: None, ..whole.clone() };
    send(&mut ledger, w1, numbered(1, [bare.clone(), whole.clone(), bare].map(Entry::Attempt)));
    assert_eq!(accounts(&mut ledger, Period::ALL)[0].attempt, whole);
}

#[test]
fn verify_finds_each_kind_of_damage() {
    let orphan = match crate::postgres::is_switched_on() {
        true => "ALTER TABLE streams DROP CONSTRAINT streams_pkey CASCADE; DELETE FROM streams",
        false => "PRAGMA foreign_keys = 0; DELETE FROM streams",
    };
    let cases: [(&str, &[&str]); 6] = [
        ("UPDATE energy SET total = total + 1", &["conservation", "raw-samples"]),
        ("UPDATE energy SET pieces = substr(pieces, 1, 9)", &["conservation", "raw-samples"]),
        ("UPDATE samples SET packed = substr(packed, 1, 20)", &["raw-samples"]),
        ("DELETE FROM samples", &["raw-samples"]),
        ("DELETE FROM energy", &["raw-samples"]),
        (orphan, &["file", "raw-samples"]),
    ];
    for (damage, expected) in &cases {
        let (dir, mut ledger) = new_ledger();
        let w1 = node(&mut ledger, "w1");
        send(&mut ledger, w1, numbered(1, span(&[10, 20])));
        send(&mut ledger, w1, numbered(3, [Entry::Sample(sample(2, 20, 10, &[]))]));
        raw(&dir).execute_batch(damage).unwrap();
        assert_eq!(failed_checks(&mut ledger), *expected, "{damage}");
    }
}
