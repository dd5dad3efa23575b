//! Clipping, numbering and unknown time, from stored records.

use std::time::Duration;

use roost_core::accounts::{Audit, Scope};
use roost_model::{Energy, Entry, Exit, Period, Pue, QUARTER_HOUR, Quality, Sample};
use roost_store::Ledger;

use crate::fixture::*;
use crate::{accounts, admin, failed_checks, new_ledger, node_audits, raw};

fn period(since: i64, until: i64) -> Period {
    Period::new(at(since), at(until))
}

fn attempts_sum(ledger: &mut Ledger, period: Period) -> Audit {
    accounts(ledger, period).iter().filter_map(|account| account.audit(period)).sum()
}

fn drop_raw_samples(dir: &tempfile::TempDir) {
    raw(dir).execute_batch("DELETE FROM samples; UPDATE streams SET open_quarter = NULL").unwrap();
}

/// An attempt that takes 25 W for 10 s, then 125 W for 10 s.
fn send_rising_draw(ledger: &mut Ledger) {
    let w1 = node(ledger, "w1");
    let mut second = sample(1, 0, 20, &[1]);
    second.shares[0].active += Energy::from_joules(1000);
    second.total += Energy::from_joules(1000);
    send(ledger, w1, numbered(1, [sample(1, 0, 10, &[1]), second].map(Entry::Sample)));
}

#[test]
fn an_edge_inside_a_quarter_hour_is_cut_by_the_raw_samples_or_else_prorated() {
    let (dir, mut ledger) = new_ledger();
    send_rising_draw(&mut ledger);
    assert_eq!(attempts_sum(&mut ledger, period(4, 12)).it.joules(), 6.0 * 25.0 + 2.0 * 125.0);
    assert_eq!(node_audits(&mut ledger, period(4, 12))[0].audit.it.joules(), 1000.0);
    drop_raw_samples(&dir);
    assert_eq!(attempts_sum(&mut ledger, period(4, 12)).it.joules(), 8.0 * 75.0);
    assert_eq!(node_audits(&mut ledger, period(4, 12))[0].audit.it.joules(), 1200.0);
}

#[test]
fn a_pue_set_afterwards_reprices_from_its_very_moment() {
    let (_dir, mut ledger) = new_ledger();
    send_rising_draw(&mut ledger);
    ledger.set_pue(&Scope::Pool, Pue::new(2.0).unwrap(), Some(at(15)), &admin(99)).unwrap();
    let facility = 250.0 + 5.0 * 125.0 + 2.0 * 5.0 * 125.0;
    assert_eq!(attempts_sum(&mut ledger, Period::ALL).facility.joules(), facility);
    assert_eq!(node_audits(&mut ledger, Period::ALL)[0].audit.facility.joules(), 4000.0);
}

#[test]
fn attempts_keep_their_numbers_in_any_period_and_never_join_another_users_job() {
    let (_dir, mut ledger) = new_ledger();
    let (w1, w2) = (node(&mut ledger, "w1"), node(&mut ledger, "w2"));
    let mut undated = attempt(2, "ann", 2000, 10, Exit::Code(0));
    undated.job.as_mut().unwrap().submitted = None;
    let impostor = attempt(3, "bob", 1500, 10, Exit::Code(0));
    send(&mut ledger, w1, numbered(1, [undated, impostor].map(Entry::Attempt)));
    send(&mut ledger, w2, numbered(1, [Entry::Attempt(attempt(1, "ann", 0, 10, Exit::Lost))]));
    let late = accounts(&mut ledger, period(1000, 3000));
    let places = late.iter().map(|account| {
        let job = account.job().unwrap();
        (job.user, job.submitted, account.place.unwrap().number)
    });
    let expected = [("ann".into(), Some(at(-60)), 2), ("bob".into(), Some(at(-60)), 1)];
    assert_eq!(places.collect::<Vec<_>>(), expected);
    assert_eq!(ledger.next_cluster("submit").unwrap(), 8);
    assert_eq!(ledger.next_cluster("local").unwrap(), 1);
}

#[test]
fn gaps_and_silence_are_unknown_but_a_sample_that_is_merely_due_is_not() {
    let (_dir, mut ledger) = new_ledger();
    let spans: [&[(i64, u64)]; 3] = [&[(0, 500)], &[(0, 100), (200, 292)], &[(0, 100)]];
    for (name, spans) in ["w1", "w2", "w3"].into_iter().zip(spans) {
        let id = node(&mut ledger, name);
        let samples = spans.iter().zip(1..).map(|(&(at, long), span)| sample(span, at, long, &[]));
        send(&mut ledger, id, numbered(1, samples.map(Entry::Sample)));
    }
    let mut times = |period, now| -> Vec<(u64, u64)> {
        let snapshot = ledger.snapshot().unwrap();
        let audits = snapshot.node_audits(period, at(now)).unwrap();
        audits.iter().map(|(_, n)| (n.audit.seconds.as_secs(), n.audit.unknown.as_secs())).collect()
    };
    assert_eq!(times(Period::ALL, 9000), [(500, 0), (492, 100), (500, 400)]);
    assert_eq!(times(period(0, 600), 505), [(500, 0), (492, 100), (505, 405)]);
    assert_eq!(times(period(550, 600), 9000), [(50, 50); 3]);
    assert_eq!(times(period(-100, 0), 9000), []);
}

/// Two quarter-hours of ragged spans, with gaps, and the true total.
fn random_samples(random: &mut fastrand::Rng) -> (Vec<Entry>, Energy) {
    let (mut entries, mut truth, mut start) = (Vec::new(), Energy::ZERO, at(0));
    for span in 1.. {
        let attempts: Vec<u64> = (1..=3).filter(|_| random.bool()).collect();
        let quality = Quality::ALL[random.usize(..4)];
        let mut sample = Sample { start, quality, ..sample(span, 0, 0, &attempts) };
        let room = (start.quarter_hour() + QUARTER_HOUR).since(start);
        for _ in 0..random.u32(1..5) {
            let step = Duration::from_micros(random.u64(1..90_000_000));
            sample.elapsed = room.min(sample.elapsed + step);
            let parts =
                sample.shares.iter_mut().flat_map(|s| [&mut s.idle, &mut s.active, &mut s.gpu]);
            for part in parts.chain([&mut sample.idle, &mut sample.other, &mut sample.sleep]) {
                let more = Energy::from_microjoules(random.u128(..999_999_999));
                *part += more;
                sample.total += more;
            }
            entries.push(Entry::Sample(sample.clone()));
        }
        truth += sample.total;
        start = sample.end() + Duration::from_secs(random.u64(..2) * 7);
        if start >= at(1800) {
            break;
        }
    }
    (entries, truth)
}

#[test]
fn adjacent_periods_add_up_and_conserve_to_the_microjoule() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (dir, mut ledger) = new_ledger();
        let w1 = node(&mut ledger, "w1");
        let (entries, truth) = random_samples(&mut random);
        send(&mut ledger, w1, numbered(1, entries));
        assert_eq!(failed_checks(&mut ledger), [""; 0], "seed {seed}");
        if seed % 2 == 1 {
            drop_raw_samples(&dir);
        }
        let mut cuts: Vec<_> =
            (0..6).map(|_| at(0) + Duration::from_micros(random.u64(..1_800_000_000))).collect();
        ledger.set_pue(&Scope::Pool, Pue::new(1.37).unwrap(), cuts.pop(), &admin(0)).unwrap();
        cuts.sort();
        let (mut nodes, mut attempts) = (Audit::default(), Audit::default());
        for part in Period::ALL.cut_at(cuts) {
            let (node, charged) =
                (node_audits(&mut ledger, part)[0], attempts_sum(&mut ledger, part));
            assert_eq!(node.parts.total(), node.audit.it, "seed {seed}");
            assert_eq!(charged.it, node.parts.jobs, "seed {seed}");
            nodes += node.audit;
            attempts += charged;
        }
        assert_eq!(nodes.it, truth, "seed {seed}");
        assert_eq!(nodes, node_audits(&mut ledger, Period::ALL)[0].audit, "seed {seed}");
        assert_eq!(attempts, attempts_sum(&mut ledger, Period::ALL), "seed {seed}");
    }
}
