//! The audit of attempts, against sums worked out by hand.

use std::time::Duration;

use roost_core::Groups;
use roost_core::accounts::{
    AttemptAccount, AttemptUsage, Audit, Evidence, Grouping, Key, Piece, PueBook, PueSetting,
    Scope, Totals,
};
use roost_model::{
    Attempt, AttemptEnd, AttemptId, Exit, NodeName, Outcome, Period, Pue, Quality, Split,
    Timestamp, Watts,
};
use roost_terms::Calendar;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(seconds)
}

fn period(since: i64, until: i64) -> Period {
    Period::new(at(since), at(until))
}

/// A share of 25 W of a 100 W node that has other attempts.
fn piece(since: i64, until: i64, quality: Quality) -> Piece<AttemptUsage> {
    let metered = period(since, until).length();
    let (idle, node_shared) = (Watts::whole(25) * metered, Watts::whole(100) * metered);
    let usage = AttemptUsage { metered, idle, node_shared, ..AttemptUsage::default() };
    Piece { extent: period(since, until), quality, usage }
}

fn account(labels: (i64, i64), seconds: u64, pieces: &[(i64, i64)]) -> AttemptAccount {
    let duration = Duration::from_secs(seconds);
    let end = Some(AttemptEnd { at: at(labels.1), duration, exit: Exit::Interrupted });
    let node: NodeName = "n".parse().unwrap();
    let setting =
        |from, pue| PueSetting { scope: Scope::Pool, from: at(from), pue: Pue::new(pue).unwrap() };
    AttemptAccount {
        pue: PueBook::new([setting(0, 1.5), setting(86_400, 2.0)], Groups::default()).of(&node),
        node,
        attempt: Attempt {
            id: AttemptId(1),
            slot: "s".into(),
            start: at(labels.0),
            job: None,
            end,
        },
        details: Default::default(),
        hs23: None,
        place: None,
        verdict: None,
        checkpoint: None,
        paused: Duration::ZERO,
        is_retried: false,
        is_extra_rank: false,
        evidence: Evidence::Metered(
            pieces.iter().map(|&(a, b)| piece(a, b, Quality::Measured)).collect(),
        ),
        pricing: Default::default(),
        split: Split::Share,
    }
}

/// Seconds, unknown seconds and facility joules.
fn figures(audit: Audit) -> (u64, u64, f64) {
    (audit.seconds.as_secs(), audit.unknown.as_secs(), audit.facility.joules())
}

#[test]
fn each_term_takes_the_pue_of_its_own_time() {
    let mut account = account((86_390, 86_430), 40, &[]);
    account.evidence = Evidence::Metered(vec![
        piece(86_390, 86_400, Quality::Measured),
        piece(86_400, 86_430, Quality::Modelled),
    ]);
    let terms: Vec<_> = account.terms().into_iter().map(|(.., term)| figures(term)).collect();
    assert_eq!(terms, [(10, 0, 375.0), (30, 0, 1500.0)]);
    let whole = account.audit(Period::ALL).unwrap();
    assert_eq!((whole.pue(), whole.quality), (Some(1.875), Some(Quality::Modelled)));
    assert_eq!(Quality::ALL.map(|quality| whole.it_of(quality).joules()), [250.0, 0.0, 750.0, 0.0]);
}

#[test]
fn whole_node_charges_the_full_draw_and_says_what_is_charged_twice() {
    let account = AttemptAccount { split: Split::WholeNode, ..account((0, 10), 10, &[(0, 10)]) };
    let audit = account.audit(Period::ALL).unwrap();
    assert_eq!((audit.facility.joules(), audit.double_charged.joules()), (1500.0, 1000.0));
}

#[test]
fn a_gap_is_unknown_time_and_does_not_lower_the_watts() {
    let account = account((0, 100), 100, &[(0, 20), (80, 100)]);
    let whole = account.audit(Period::ALL).unwrap();
    assert_eq!((figures(whole), whole.watts()), ((100, 60, 1500.0), Some(Watts::whole(25))));
    let gap = account.audit(period(30, 50)).unwrap();
    assert_eq!((figures(gap), gap.quality, gap.watts()), ((20, 20, 0.0), None, None));
}

#[test]
fn a_clock_step_changes_neither_seconds_nor_energy() {
    let forward = account((1000, 4620), 20, &[(1000, 1010), (4610, 4620)]);
    let backward = account((4610, 1010), 20, &[(1000, 1010), (4610, 4620)]);
    for account in [forward, backward] {
        assert_eq!(figures(account.audit(Period::ALL).unwrap()), (20, 0, 750.0));
        for half in [period(0, 2000), period(2000, 9000)] {
            assert_eq!(figures(account.audit(half).unwrap()), (10, 0, 375.0));
        }
    }
}

#[test]
fn an_attempt_that_ends_on_an_edge_is_not_in_the_next_period() {
    assert_eq!(account((0, 10), 10, &[(0, 10)]).audit(period(10, 20)), None);
    let instant = account((10, 10), 0, &[]);
    assert_eq!(instant.audit(period(0, 10)), None);
    assert_eq!(instant.audit(period(10, 20)), Some(Audit::default()));
}

#[test]
fn days_divide_an_attempt_at_midnight_and_waste_follows_the_verdict() {
    let evicted = account((86_390, 86_430), 40, &[(86_390, 86_400), (86_400, 86_430)]);
    let completed = AttemptAccount { verdict: Some(Outcome::Completed), ..evicted.clone() };
    let mut totals =
        Totals::new(Grouping::Calendar(Calendar::Day), Period::ALL, jiff::tz::TimeZone::UTC);
    totals.add(&evicted);
    totals.add(&completed);
    let rows = totals
        .into_rows()
        .map(|(key, t)| (key, t.attempts, figures(t.audit), t.wasted.facility.joules()));
    let day = |day| Key::Date(jiff::civil::date(1970, 1, day));
    let expected = [(day(1), 2, (20, 0, 750.0), 375.0), (day(2), 2, (60, 0, 3000.0), 1500.0)];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}
