//! Roll-ups and retention change no total, whatever comes late or is corrected afterwards.

use std::time::Duration;

use roost_core::accounts::past::Recorded;
use roost_core::accounts::{Audit, Filter, Grouping, Key, Plan, Scope, Total, Totals};
use roost_model::{
    Attempt, AttemptEnd, Energy, Entry, Exit, Job, JobId, Outcome, Period, Pue, Quality, Record,
    Sample, Split, Timestamp,
};
use roost_store::Ledger;
use roost_store::accounts::{Answer, NewRate};
use roost_terms::{Calendar, Rate, Week};
use tempfile::TempDir;

use crate::fixture::*;
use crate::{admin, failed_checks, new_ledger, node_audits, raw};

const DAY: i64 = 86_400;
const GROUPINGS: [Grouping; 8] = [
    Grouping::Job,
    Grouping::User,
    Grouping::Group,
    Grouping::Outcome,
    Grouping::Node,
    Grouping::Calendar(Calendar::Day),
    Grouping::Calendar(Calendar::Month),
    Grouping::Calendar(Calendar::Year),
];

fn count(dir: &TempDir, rows: &str) -> i64 {
    raw(dir).query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
}

fn roll_up(ledger: &mut Ledger) {
    while ledger.roll_up(at(90 * DAY)).unwrap() || ledger.mend_rollups().unwrap() {}
    while ledger.mend_pool_days(at(90 * DAY)).unwrap() {}
}

/// The pool's figures by date must add up to its nodes', whichever days have been summed.
#[track_caller]
fn check_pool(ledger: &mut Ledger, period: Period) {
    let nodes: Audit = node_audits(ledger, period).iter().map(|node| node.audit).sum();
    let (snapshot, now) = (ledger.snapshot().unwrap(), at(90 * DAY));
    let [summed, read] =
        [snapshot.audits_of(&Filter::default(), period, now), snapshot.node_audits(period, now)]
            .map(|all| Vec::from_iter(all.unwrap().into_iter().map(|(_, audit)| audit)));
    assert_eq!(summed, read);
    for calendar in [Calendar::Day, Calendar::Year] {
        let dates = snapshot.pool_by_date(calendar, period, at(10_000)).unwrap().unwrap();
        let mut expected = nodes;
        snapshot
            .each_imported(period, |one| expected += one.audit(period).unwrap_or_default())
            .unwrap();
        let sum: Audit = dates.into_values().sum();
        let figures = |sum: Audit| (sum.it, sum.facility, sum.cost, sum.carbon, sum.metered);
        assert_eq!(figures(sum), figures(expected));
    }
}

fn age(ledger: &mut Ledger) {
    while ledger.age_samples(at(90 * DAY)).unwrap() {}
}

/// The totals of `period`, which must be the same by the roll-ups as attempt by attempt.
#[track_caller]
fn totals(ledger: &mut Ledger, by: Grouping, period: Period, filter: &Filter) -> Vec<(Key, Total)> {
    let snapshot = ledger.snapshot().unwrap();
    let mut fast = Totals::new(by, period, snapshot.time_zone().clone());
    let mut slow = fast.clone();
    snapshot.add_up(&mut fast, filter).unwrap();
    let each = |account| {
        if filter.admits(&account) {
            slow.add(&account);
        }
    };
    snapshot.each_attempt(period, each).unwrap();
    let [fast, slow] = [fast, slow].map(|totals| totals.into_rows().collect::<Vec<_>>());
    assert_eq!(fast, slow, "{by:?} over {period:?}");
    fast
}

fn by_user(ledger: &mut Ledger) -> Total {
    totals(ledger, Grouping::User, Period::ALL, &Filter::default())[0].1
}

/// Ann's attempt takes 25 W for 10 s, then 125 W for 10 s, and exits. Its node then goes on.
fn rising_draw() -> Vec<Record> {
    let mut second = sample(1, 0, 20, &[1]);
    second.shares[0].active += Energy::from_joules(1000);
    second.total += Energy::from_joules(1000);
    let samples = [sample(1, 0, 10, &[1]), second, sample(2, 900, 10, &[])].map(Entry::Sample);
    numbered(
        1,
        samples.into_iter().chain([Entry::Attempt(attempt(1, "ann", 0, 20, Exit::Code(0)))]),
    )
}

fn checkpointed(attempt: &Attempt, checkpoint: Timestamp) -> Recorded {
    let told = Recorded::of_agent(attempt, Some("w.example.org"), 0).unwrap();
    Recorded { checkpoint: Some(checkpoint), is_from_schedd: true, ..told }
}

fn judge(ledger: &mut Ledger, mut verdict: impl FnMut() -> Outcome) {
    let questions = ledger.questions("submit", at(90 * DAY), 1000).unwrap();
    let answers: Vec<_> =
        questions.iter().map(|one| (one.id, Answer::Outcome(verdict()))).collect();
    ledger.answer(&answers).unwrap();
}

#[test]
fn a_roll_up_that_the_sqlite_command_deleted_is_made_again_with_its_items_once() {
    let (dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    send(&mut ledger, w1, rising_draw());
    roll_up(&mut ledger);
    raw(&dir).execute_batch("PRAGMA foreign_keys = OFF; DELETE FROM rollups").unwrap();
    assert_eq!(count(&dir, "rollup_items"), 1);
    for _ in 0..2 {
        let jobs = totals(&mut ledger, Grouping::Job, Period::ALL, &Filter::default());
        assert_eq!(jobs[0].1.attempts, 1);
        roll_up(&mut ledger);
    }
    assert_eq!(failed_checks(&mut ledger), [""; 0]);
}

#[test]
fn a_report_reads_the_roll_ups_and_verify_finds_one_that_is_wrong() {
    let (dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    send(&mut ledger, w1, rising_draw());
    roll_up(&mut ledger);
    assert_eq!((count(&dir, "rollups"), failed_checks(&mut ledger)), (2, vec![]));
    raw(&dir).execute("UPDATE attempts SET user_name = 'bob'", []).unwrap();
    let mut totals = Totals::new(Grouping::User, Period::ALL, jiff::tz::TimeZone::UTC);
    ledger.snapshot().unwrap().add_up(&mut totals, &Filter::default()).unwrap();
    assert_eq!(totals.into_rows().next().unwrap().0, Key::Name("ann".into()));
    assert_eq!(failed_checks(&mut ledger), ["roll-ups"]);
}

#[test]
fn a_late_verdict_checkpoint_or_pue_counts_at_once_and_outlives_the_raw_samples() {
    let (dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    send(&mut ledger, w1, rising_draw());
    roll_up(&mut ledger);
    assert_eq!(
        (by_user(&mut ledger).audit.it.joules(), by_user(&mut ledger).wasteful),
        (1500.0, 0)
    );
    judge(&mut ledger, || Outcome::Evicted);
    assert_eq!(by_user(&mut ledger).wasted.it.joules(), 1500.0);
    roll_up(&mut ledger);
    ledger.hear(&[checkpointed(&attempt(1, "ann", 0, 20, Exit::Interrupted), at(8))]).unwrap();
    assert_eq!(by_user(&mut ledger).wasted.it.joules(), 1300.0);
    roll_up(&mut ledger);
    ledger.set_pue(&Scope::Pool, Pue::new(2.0).unwrap(), Some(at(15)), &admin(99)).unwrap();
    let total = by_user(&mut ledger);
    assert_eq!((total.audit.facility.joules(), total.wasted.facility.joules()), (2125.0, 1925.0));
    roll_up(&mut ledger);
    age(&mut ledger);
    assert_eq!((count(&dir, "samples"), count(&dir, "kept_samples")), (0, 1));
    assert_eq!((by_user(&mut ledger), failed_checks(&mut ledger)), (total, vec![]));
}

#[test]
fn samples_age_only_when_due_and_a_node_that_returns_afterwards_goes_on_with_its_span() {
    let (dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let samples = [(1, 0, 900), (2, 900, 10), (3, 910, 10), (3, 910, 30), (4, 1800, 10)];
    let samples = samples.map(|(span, start, long)| Entry::Sample(sample(span, start, long, &[1])));
    let records = numbered(1, samples);
    send(&mut ledger, w1, records[..3].to_vec());
    assert!(!ledger.age_samples(at(899)).unwrap());
    assert_eq!(count(&dir, "samples"), 2);
    age(&mut ledger);
    assert_eq!((count(&dir, "samples"), count(&dir, "kept_samples")), (0, 1));
    assert_eq!(send(&mut ledger, w1, records).rejected, []);
    age(&mut ledger);
    assert_eq!((count(&dir, "samples"), count(&dir, "kept_samples")), (0, 0));
    assert_eq!(node_audits(&mut ledger, Period::ALL)[0].audit.it.joules(), 95_000.0);
    assert_eq!(failed_checks(&mut ledger), [""; 0]);
}

/// A node's records from the 29th of October on: ragged spans, gaps of up to days, a clock that
/// steps back, and attempts that run across all of these.
fn history(random: &mut fastrand::Rng, cluster: u32) -> Vec<Record> {
    let (mut entries, mut running, mut time) = (Vec::new(), Vec::<Attempt>::new(), -3 * DAY);
    for span in 1..60 {
        for mut ended in running.extract_if(.., |_| random.u8(..6) == 0).collect::<Vec<_>>() {
            let by_labels = at(time).since(ended.start);
            let duration = by_labels.mul_f64(*random.choice(&[1.0, 1.0, 0.01, 1.5]).unwrap());
            let exit = random.choice([Exit::Code(0), Exit::Interrupted]).unwrap();
            ended.end = Some(AttemptEnd { at: at(time), duration, exit });
            entries.push(Entry::Attempt(ended));
        }
        if running.len() < 3 {
            let user = random.choice(["ann", "bob"]).unwrap();
            let mut new = Attempt { end: None, ..attempt(span, user, time, 0, Exit::Lost) };
            new.job = new.job.filter(|_| random.u8(..10) > 0).map(|job| Job {
                // Some share a number, and say little or nothing true of when it was submitted.
                id: JobId { cluster, proc: span as u32 / 3 },
                group: random.bool().then(|| "physics".into()),
                submitted: random.choice([Some(at(-4 * DAY)), Some(at(time)), None]).unwrap(),
                ..job
            });
            entries.push(Entry::Attempt(new.clone()));
            running.push(new);
        }
        let attempts: Vec<u64> = running.iter().map(|one| one.id.0).collect();
        let quality = Quality::ALL[random.usize(..2)];
        let mut sample = Sample { quality, ..sample(span, time, 0, &attempts) };
        for _ in 0..random.u8(1..4) {
            let seconds = sample.elapsed.as_secs() + random.u64(1..400);
            sample.elapsed = Duration::from_secs(seconds.min(900 - time.rem_euclid(900) as u64));
            for part in sample.shares.iter_mut().map(|s| &mut s.active).chain([&mut sample.idle]) {
                let more = Energy::from_microjoules(random.u128(..999_999_999));
                (*part, sample.total) = (*part + more, sample.total + more);
            }
            entries.push(Entry::Sample(sample.clone()));
        }
        time += sample.elapsed.as_secs() as i64;
        time += random.choice([0, 0, 0, 0, 0, 7, 3000, 20_000, DAY, -5000]).unwrap();
    }
    numbered(1, entries)
}

/// Any moment, but often a midnight in UTC.
fn moment(random: &mut fastrand::Rng) -> Timestamp {
    at(random.i64(-4..8) * DAY + if random.bool() { 0 } else { random.i64(0..DAY) })
}

/// Corrects the past, often from inside one of `records`' samples.
fn correct(ledger: &mut Ledger, random: &mut fastrand::Rng, records: &[Record]) {
    let (inside, attempt) = match &random.choice(records).unwrap().entry {
        Entry::Sample(sample) => (sample.start + sample.elapsed / 3, None),
        Entry::Details(..) => (Timestamp::MIN, None),
        Entry::Restricted(stretch) => (stretch.start, None),
        Entry::Attempt(one) => (one.start + Duration::from_secs(random.u64(..900)), Some(one)),
    };
    let (by, pue) = (admin(0), Pue::new(1.0 + f64::from(random.u8(..3)) / 7.0).unwrap());
    match (attempt.filter(|one| one.job.is_some()), random.u8(..7)) {
        (Some(attempt), _) => ledger.hear(&[checkpointed(attempt, inside)]).unwrap(),
        (_, 0) => ledger.set_pue(&Scope::Pool, pue, Some(inside), &by).map(drop).unwrap(),
        (_, 1) => {
            let w1 = Scope::Node("w1".parse().unwrap());
            ledger.set_pue(&w1, pue, Some(inside), &by).map(drop).unwrap();
        }
        (_, 2) => {
            let zones = ["UTC", "Asia/Kathmandu", "America/New_York"];
            ledger.set_time_zone(random.choice(zones).unwrap(), &by).map(drop).unwrap();
        }
        (_, 3) => {
            let plan = Plan::Weekly(Week::flat(Rate::from_billionths(random.i64(1..3)).unwrap()));
            let new = NewRate { plan, from: Some(inside), source: None };
            ledger.set_tariff(new, "EUR".parse().ok(), &by).map(drop).unwrap();
        }
        (_, 5) => {
            let hour = Period::new(inside, inside + Duration::from_secs(3600));
            let plan = Plan::Series(
                [(hour, Rate::from_billionths(random.i64(1..9)).unwrap())].into_iter().collect(),
            );
            ledger
                .set_intensity(NewRate { plan, from: None, source: None }, &by)
                .map(drop)
                .unwrap();
        }
        (_, 4) => {
            let split = random.choice([Split::Share, Split::WholeNode]).unwrap();
            ledger.set_split(split, &by).map(drop).unwrap();
        }
        _ => judge(ledger, || random.choice([Outcome::Completed, Outcome::Held]).unwrap()),
    }
}

#[test]
fn seeded_histories_give_the_same_totals_with_and_without_roll_ups_and_raw_samples() {
    let seeds = std::env::var("ROOST_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let random = &mut fastrand::Rng::with_seed(seed);
        let (dir, mut ledger) = new_ledger();
        let mut nodes = [("w1", 1), ("w2", 2)]
            .map(|(name, n)| (node(&mut ledger, name), history(random, n), 0));
        while nodes.iter().any(|(_, records, sent)| *sent < records.len()) {
            let (node, records, sent) = &mut nodes[random.usize(..2)];
            let again = sent.saturating_sub(random.usize(..5));
            *sent = records.len().min(*sent + random.usize(1..50));
            assert_eq!(send(&mut ledger, *node, records[again..*sent].to_vec()).rejected, []);
            (0..random.u8(..3)).for_each(|_| correct(&mut ledger, random, &records[..*sent]));
            let whole = |ledger: &mut Ledger| {
                let days = Grouping::Calendar(Calendar::Day);
                (
                    totals(ledger, days, Period::ALL, &Filter::default()),
                    node_audits(ledger, Period::ALL),
                )
            };
            let before = whole(&mut ledger);
            check_pool(&mut ledger, Period::ALL);
            match random.u8(..4) {
                0 => drop(ledger.roll_up(moment(random)).unwrap()),
                1 => drop(ledger.mend_rollups().unwrap()),
                2 => roll_up(&mut ledger),
                _ => drop((roll_up(&mut ledger), age(&mut ledger))),
            }
            assert_eq!(whole(&mut ledger), before);
            for by in GROUPINGS {
                let (a, b) = (moment(random), moment(random));
                let since = random.choice([a.min(b), a.min(b), Timestamp::MIN]).unwrap();
                let period = Period::new(since, random.choice([a.max(b), Timestamp::MAX]).unwrap());
                let users = random.bool().then(|| "ann".to_owned()).into_iter().collect();
                totals(&mut ledger, by, period, &Filter { users, ..Filter::default() });
                if by == Grouping::Node {
                    check_pool(&mut ledger, period);
                }
            }
        }
        roll_up(&mut ledger);
        assert!(count(&dir, "attempts WHERE rolled = 1") > 20 && count(&dir, "rollups") > 5);
        assert!(count(&dir, "pool_days WHERE packed IS NOT NULL") > 1);
        assert_eq!(failed_checks(&mut ledger), [""; 0]);
    }
}
