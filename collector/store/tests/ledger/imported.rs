//! Imported attempts give the same totals from their roll-ups, under filters, and one by one.

use std::time::Duration;

use roost_core::accounts::past::{Draw, FileId, Recorded, Removal, Site, Source, by_machine};
use roost_core::accounts::{Filter, Grouping, Key, Scope, Total, Totals};
use roost_model::{Entry, Exit, JobId, Outcome, Period, Pue, Watts};
use roost_store::Ledger;
use roost_store::accounts::past::ImportedFiles;
use roost_terms::Calendar;

use crate::fixture::{at, attempt, node, numbered, sample, send};
use crate::{admin, failed_checks, new_ledger, raw};

const DAY: i64 = 86_400;

fn files() -> ImportedFiles {
    ImportedFiles { all: Vec::new(), description: "history".into() }
}

/// A completed attempt of `ann`'s, on a machine of 100 W that those side by side divide.
fn recorded(cluster: u32, node: &str, start: i64, seconds: i64) -> Recorded {
    let draw = Some(Draw::new(Watts::whole(100)));
    Recorded {
        schedd: Some("submit".into()),
        submitted: Some(at(-60)),
        user: Some("ann".into()),
        node: Some(node.into()),
        number: 1,
        end: Some(at(start + seconds)),
        outcome: Outcome::Completed,
        draw,
        is_imported: true,
        sources: vec![Source { file: FileId::of("history"), draw, pue: None }],
        ..Recorded::new(JobId { cluster, proc: 0 }, at(start))
    }
}

fn random_attempt(cluster: u32, random: &mut fastrand::Rng) -> Recorded {
    let node = random.choice(["a", "a.example.org", "b", "c"]).unwrap();
    let start = [random.i64(25 * DAY..36 * DAY), 30 * DAY][random.usize(..2)];
    let seconds = [0, DAY, random.i64(1..3 * DAY)][random.usize(..3)];
    Recorded {
        user: Some(random.choice(["ann", "ann@a", "bob"]).unwrap().into()),
        cores: Some(random.u32(1..8)),
        cpu: Some(Duration::from_secs(random.u64(..9999))),
        outcome: random.choice([Outcome::Completed, Outcome::Evicted]).unwrap(),
        exit: Some(Exit::Code(random.i32(0..2))),
        checkpoint: random.bool().then(|| at(start + seconds / 3)),
        ..recorded(cluster, node, start, seconds)
    }
}

fn totals(ledger: &mut Ledger, by: Grouping, period: Period, filter: &Filter) -> Vec<(Key, Total)> {
    let snapshot = ledger.snapshot().unwrap();
    let mut totals = Totals::new(by, period, snapshot.time_zone().clone());
    snapshot.add_up_imported(&mut totals, filter).unwrap();
    totals.into_rows().collect()
}

/// The same from all the records in memory at once, as `roost audit` works it out.
fn expected(
    ledger: &Ledger,
    all: &[Recorded],
    (by, period, filter): (Grouping, Period, &Filter),
) -> Vec<(Key, Total)> {
    let (book, pricing) =
        (ledger.pue_book().unwrap(), std::sync::Arc::new(ledger.pricing().unwrap()));
    let mut totals = Totals::new(by, period, pricing.zone.clone());
    for own in by_machine(all) {
        for one in &own {
            let site = Site::new(
                one.node_name(),
                book.of(&one.node_name()),
                pricing.clone(),
                own.iter().copied(),
            );
            Some(one.account(&site)).filter(|it| filter.admits(it)).inspect(|it| totals.add(it));
        }
    }
    totals.into_rows().collect()
}

fn roll_up(ledger: &mut Ledger) {
    while ledger.roll_up_imported(at(90 * DAY)).unwrap() {}
}

#[test]
fn seeded_imports_give_the_same_totals_with_and_without_roll_ups_and_under_filters() {
    let seeds = std::env::var("ROOST_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (random, (_dir, mut ledger)) = (&mut fastrand::Rng::with_seed(seed), new_ledger());
        let mut all = Vec::new();
        for round in 0..4 {
            let new: Vec<_> = (0..8).map(|n| random_attempt(round * 8 + n, random)).collect();
            ledger.import(&new, &files(), &admin(0), drop).unwrap();
            all.extend(new);
            if random.bool() {
                let gone = [all.remove(random.usize(..all.len()))];
                ledger.withdraw(&gone, (&files(), &Removal::All), &admin(0), drop).unwrap();
            }
            if random.u8(..3) == 0 {
                let (pue, from) = (Pue::new(1.5).unwrap(), at(random.i64(25 * DAY..36 * DAY)));
                ledger.set_pue(&Scope::Pool, pue, Some(from), &admin(0)).unwrap();
            }
            for _ in 0..2 {
                for by in [Grouping::User, Grouping::Node, Grouping::Calendar(Calendar::Day)] {
                    let part = Period::new(
                        at(random.i64(24 * DAY..30 * DAY)),
                        at(random.i64(30 * DAY..40 * DAY)),
                    );
                    let period = random.choice([part, Period::ALL]).unwrap();
                    let filter = match random.u8(..5) {
                        0 => Filter { users: vec!["ann@b".into()], ..Filter::default() },
                        1 => Filter { nodes: vec!["a".parse().unwrap()], ..Filter::default() },
                        2 => Filter { jobs: vec![all[3].job], ..Filter::default() },
                        _ => Filter::default(),
                    };
                    let asked = (by, period, &filter);
                    let expected = expected(&ledger, &all, asked);
                    assert_eq!(
                        totals(&mut ledger, by, period, &filter),
                        expected,
                        "{seed} {asked:?}"
                    );
                }
                roll_up(&mut ledger);
            }
        }
        assert_eq!(failed_checks(&mut ledger), [""; 0]);
    }
}

#[test]
fn a_roll_up_is_read_in_place_of_the_attempts_until_an_agent_tells_of_them() {
    let (dir, mut ledger) = new_ledger();
    let imported = [recorded(7, "w.example.org", 0, 100), recorded(8, "w.example.org", 1000, 100)];
    ledger.import(&imported, &files(), &admin(0), drop).unwrap();
    let sums = |ledger: &mut Ledger| {
        let total = totals(ledger, Grouping::User, Period::ALL, &Filter::default())[0].1;
        (total.attempts, total.audit.it.joules())
    };
    let worker = node(&mut ledger, "w");
    send(&mut ledger, worker, numbered(1, [Entry::Sample(sample(1, 500, 10, &[]))]));
    roll_up(&mut ledger);
    raw(&dir).execute("UPDATE recorded_attempts SET watts = 200", []).unwrap();
    assert_eq!((sums(&mut ledger), failed_checks(&mut ledger)), ((2, 20_000.0), vec!["roll-ups"]));
    raw(&dir).execute("UPDATE recorded_attempts SET watts = 100", []).unwrap();

    // Another user's job of the same number costs no roll-up.
    send(
        &mut ledger,
        worker,
        numbered(2, [Entry::Attempt(attempt(2, "bob", 5000, 9, Exit::Lost))]),
    );
    assert!(!ledger.roll_up_imported(at(90 * DAY)).unwrap());
    send(
        &mut ledger,
        worker,
        numbered(3, [Entry::Attempt(attempt(1, "ann", 0, 100, Exit::Code(0)))]),
    );
    assert_eq!(sums(&mut ledger), (1, 10_000.0));
    roll_up(&mut ledger);
    send(&mut ledger, worker, numbered(4, [Entry::Sample(sample(2, 1000, 10, &[]))]));
    assert_eq!(sums(&mut ledger), (1, 0.0));
}

#[test]
fn an_import_finds_what_is_known_of_its_first_its_last_and_any_other_job() {
    let all = [7, 8, 9].map(|job| recorded(job, "w.example.org", 1000 * i64::from(job - 7), 100));
    for known in &all {
        let (_dir, mut ledger) = new_ledger();
        ledger.import(std::slice::from_ref(known), &files(), &admin(0), drop).unwrap();
        let (expected, mut shown) = (ledger.try_import(&all).unwrap().0, 0);
        let made = ledger.import(&all, &files(), &admin(0), |done| shown += done).unwrap();
        assert_eq!((made.added, made.unchanged, shown, made), (2, 1, 3, expected));
        assert_eq!(
            totals(&mut ledger, Grouping::User, Period::ALL, &Filter::default())[0].1.attempts,
            3
        );
    }
    for jobs in [[6, 7], [7, 8]] {
        let (_dir, mut ledger) = new_ledger();
        let worker = node(&mut ledger, "w");
        let metered = Entry::Attempt(attempt(1, "ann", 0, 100, Exit::Code(0)));
        send(&mut ledger, worker, numbered(1, [metered]));
        let new = jobs.map(|job| recorded(job, "w.example.org", 0, 100));
        let made = ledger.import(&new, &files(), &admin(0), drop).unwrap();
        assert_eq!((made.added, made.metered), (1, 1), "{jobs:?}");
    }
}
