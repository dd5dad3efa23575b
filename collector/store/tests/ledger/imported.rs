//! Imported attempts give the same totals from their roll-ups, under filters, and one by one.

use std::sync::Arc;
use std::time::Duration;

use roost_core::accounts::past::{Draw, FileId, Recorded, Removal, Site, Source, by_machine};
use roost_core::accounts::statement::Movement;
use roost_core::accounts::{Filter, Grouping, Key, Scope, Total, Totals};
use roost_model::{Entry, Exit, JobId, Outcome, Period, Pue, Watts};
use roost_store::Ledger;
use roost_store::accounts::past::ImportedFiles;
use roost_store::accounts::{Edits, Impact};
use roost_terms::{Calendar, Month};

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
    let (book, pricing) = (ledger.pue_book().unwrap(), Arc::new(ledger.pricing().unwrap()));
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
                ledger
                    .withdraw(
                        (&gone, &Edits::default()),
                        (&files(), &Removal::All),
                        &admin(0),
                        drop,
                    )
                    .unwrap();
            }
            if random.u8(..3) == 0 {
                let (pue, from) = (Pue::new(1.5).unwrap(), at(random.i64(25 * DAY..36 * DAY)));
                ledger.set_pue(&Scope::Pool, pue, Some(from), &admin(0)).unwrap();
            }
            for _ in 0..2 {
                let days = Grouping::Calendar(Calendar::Day);
                for by in [Grouping::User, Grouping::Node, Grouping::Job, days] {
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

/// Imports or removes `attempts` as the command does, and lets `meanwhile` come after the weighing.
fn weighed(
    ledger: &mut Ledger,
    (attempts, is_removal): (&[Recorded], bool),
    meanwhile: impl FnOnce(&mut Ledger),
) -> Impact {
    let (now, files) = (at(90 * DAY), files());
    let mut edits = ledger.begin_edits(now).unwrap();
    match is_removal {
        true => _ = ledger.try_withdraw(attempts, &Removal::All, &mut edits).unwrap(),
        false => _ = ledger.try_import(attempts, &mut edits).unwrap(),
    }
    let edits = Arc::new(edits);
    let proposal = ledger.propose_edits(edits.clone()).unwrap();
    let impact = ledger.impact(&proposal, now).unwrap();
    meanwhile(ledger);
    let (tried, by) = ((attempts, &*edits), admin(0));
    match is_removal {
        true => _ = ledger.withdraw(tried, (&files, &Removal::All), &by, drop).unwrap(),
        false => _ = ledger.import_as_tried(tried, &files, &by, drop).unwrap(),
    }
    ledger.end_edits(&edits).unwrap();
    impact
}

#[test]
fn seeded_imports_move_the_statements_as_was_foretold_and_leave_true_roll_ups() {
    let seeds = std::env::var("ROOST_SEEDS").map_or(2, |count| count.parse().unwrap());
    let statements = |ledger: &mut Ledger| {
        let snapshot = ledger.snapshot().unwrap();
        let month = |day| Month::of(at(day * DAY), snapshot.time_zone());
        [1, 35].map(|day| snapshot.statement(month(day), at(90 * DAY)).unwrap())
    };
    for seed in 0..seeds {
        let (random, (_dir, mut ledger)) = (&mut fastrand::Rng::with_seed(seed), new_ledger());
        ledger.set_billing_policy(None, Some(seed % 2 == 0), &admin(0)).unwrap();
        let mut all = Vec::new();
        for round in 0..6 {
            let (is_removal, count) = (round % 3 == 2, [8, 1][random.usize(..2)]);
            let mut attempts: Vec<_> =
                (0..count).map(|n| random_attempt(round * 8 + n, random)).collect();
            match is_removal {
                true => attempts = vec![all.remove(random.usize(..all.len()))],
                false => all.extend(attempts.clone()),
            }
            let before = statements(&mut ledger);
            let impact = weighed(&mut ledger, (&attempts, is_removal), |_| {});
            let moved = before.iter().zip(statements(&mut ledger));
            let moved =
                moved.filter_map(|(before, after)| Movement::between(before, &after, false));
            assert_eq!(
                Vec::from_iter(impact.months.into_iter().map(|one| (one.month, one.dues))),
                Vec::from_iter(moved.map(|one| (one.month, one.dues))),
                "{seed} {round}"
            );
            assert_eq!(failed_checks(&mut ledger), [""; 0], "{seed} {round}");
        }
    }
}

#[test]
fn an_import_keeps_the_roll_ups_of_its_weighing_unless_an_agent_came_between() {
    let imported = [recorded(7, "w.example.org", 0, 100), recorded(8, "w.example.org", 1000, 100)];
    let attempt = Entry::Attempt(attempt(1, "ann", 0, 100, Exit::Code(0)));
    let sample = Entry::Sample(sample(1, 1000, 10, &[]));
    for (news, joules) in [(None, 20_000.0), (Some(attempt), 10_000.0), (Some(sample), 10_000.0)] {
        let (_dir, mut ledger) = new_ledger();
        let worker = node(&mut ledger, "w");
        weighed(&mut ledger, (&imported, false), |ledger| {
            if let Some(news) = news.clone() {
                send(ledger, worker, numbered(1, [news]));
            }
        });
        let missing = ledger.snapshot().unwrap().months_without_imported_rollup().unwrap();
        let total = totals(&mut ledger, Grouping::User, Period::ALL, &Filter::default())[0].1;
        assert_eq!((missing.is_empty(), total.audit.it.joules()), (news.is_none(), joules));
    }
}

#[test]
fn one_more_day_leaves_the_roll_ups_of_the_days_that_it_does_not_reach() {
    let (dir, mut ledger) = new_ledger();
    weighed(&mut ledger, (&[recorded(7, "w", DAY, 100)], false), |_| {});
    // This would show if its day were counted again.
    raw(&dir).execute("UPDATE recorded_attempts SET watts = 200", []).unwrap();
    let impact = weighed(&mut ledger, (&[recorded(8, "w", 3 * DAY, 100)], false), |_| {});
    let dues = impact.months[0].moved().map(|(_, dues)| dues.map(|due| due.picojoules));
    assert_eq!(Vec::from_iter(dues), [[1, 2].map(|attempts| attempts * 10_i128.pow(16))]);
    assert!(!ledger.roll_up_imported(at(90 * DAY)).unwrap());
    let total = totals(&mut ledger, Grouping::User, Period::ALL, &Filter::default())[0].1;
    assert_eq!((total.attempts, total.audit.it.joules()), (2, 20_000.0));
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
        let (expected, mut shown) = (ledger.try_import(&all, &mut Edits::default()).unwrap(), 0);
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

#[test]
fn every_attempt_is_stored_as_it_was_given_however_many_share_a_statement() {
    let (random, (_dir, mut ledger)) = (&mut fastrand::Rng::with_seed(1), new_ledger());
    let mut all = Vec::new();
    for count in [19, 20, 41] {
        let new =
            Vec::from_iter((all.len() as u32..).take(count).map(|n| random_attempt(n, random)));
        ledger.import(&new, &files(), &admin(0), drop).unwrap();
        all.extend(new);
    }
    let mut edits = Edits::default();
    assert_eq!(
        (ledger.try_import(&all, &mut edits).unwrap().unchanged, edits.is_empty()),
        (80, true)
    );
    let asked = (Grouping::Job, Period::ALL, &Filter::default());
    assert_eq!(totals(&mut ledger, asked.0, asked.1, asked.2), expected(&ledger, &all, asked));
}
