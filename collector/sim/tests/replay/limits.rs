//! Mixed pools, prices, slowdowns and limits, on traces small enough to work out.

use std::sync::Arc;

use jiff::tz::TimeZone;
use roost_core::accounts::{Plan, Pricing, RateSetting};
use roost_core::power::{Ceiling, Limit, LimitId, Policy, Slowdown};
use roost_model::power::{ClockCurve, ClockPoint, Frequency};
use roost_model::{Pue, Timestamp, Watts};
use roost_sim::trace::power::{Kind, Outcome, Replay, Scenario};
use roost_terms::Week;

use crate::power::{arrivals, kind, replay_on};
use crate::{job, seconds};

/// Nodes of 100 W idle and 400 W full, which do 80% of the work on 250 W and half on 190 W.
fn curved(nodes: u32) -> Kind {
    let point = |(khz, watts, work)| ClockPoint {
        clock: Frequency::from_khz(khz),
        watts: Watts::whole(watts),
        work,
    };
    let points = [(3_000_000, 400, 10.0), (2_000_000, 250, 8.0), (1_000_000, 190, 5.0)];
    let mut kind = kind(nodes, [100, 400, 3]);
    kind.shape(&ClockCurve::new(points.map(point).into()).unwrap(), Some(kind.idle));
    kind
}

fn under(watts: f64, hours: Option<&str>) -> Scenario {
    let limit = Limit::new(LimitId(1), Ceiling::new(watts).unwrap());
    let limit = Some(Limit { hours: hours.map(|hours| hours.parse().unwrap()), ..limit });
    Scenario { limit, ..Scenario::default() }
}

fn limited(replay: &Replay) -> Option<Outcome> {
    replay.limited(Policy::default(), seconds(10), seconds(0))
}

#[test]
fn each_kind_of_node_is_charged_its_own_watts_and_the_most_efficient_is_woken_first() {
    let kinds = [kind(1, [100, 500, 5]), kind(1, [50, 150, 5])];
    let replay = replay_on(&[job(0, 100, 8), job(1000, 1000, 4)], &kinds, Scenario::default());
    assert_eq!(replay.always_on().energy.joules(), 650.0 * 100.0 + 150.0 * 900.0 + 550_000.0);
    assert_eq!(replay.floor().energy.joules(), 650.0 * 100.0 + 10.0 * 900.0 + 155_000.0);
    // Both are down at 140. The second is woken at 1000, and its job runs from 1060.
    let (awake, asleep) = (650.0 * 100.0 + 150.0 * 40.0 + 50.0 * 60.0, 5.0 * (860.0 + 1920.0));
    let roost = replay.roost(Policy::default(), seconds(10));
    assert_eq!(roost.energy.joules(), awake + asleep + 150_000.0);
}

#[test]
fn energy_is_priced_at_the_rate_of_its_time_after_pue() {
    let week = Week::new("0.1".parse().unwrap(), vec!["01:00-03:00=0.5".parse().unwrap()]).unwrap();
    let tariff = vec![RateSetting { from: Timestamp::MIN, plan: Plan::Weekly(week), source: None }];
    let pricing = Arc::new(Pricing::new(TimeZone::UTC, None, tariff, Vec::new()));
    let scenario = Scenario { pricing, pue: Pue::new(1.5).ok(), ..Scenario::default() };
    let replay = replay_on(&[job(0, 7200, 4)], &[kind(2, [100, 1000, 0])], scenario);
    let cost = |outcome: Outcome| outcome.audit.cost.amount.unwrap().to_places(4);
    assert_eq!([cost(replay.always_on()), cost(replay.floor())], ["0.9900", "0.9000"]);
    // The empty node is up for 40 minutes at 0.1, and then for none at 0.5.
    assert_eq!(cost(replay.timeout(seconds(2390))), "0.9100");
}

#[test]
fn the_efficient_clock_saves_energy_and_stretches_the_jobs() {
    let with = |percent| {
        let scenario =
            Scenario { max_slowdown: Slowdown::new(percent).ok(), ..Scenario::default() };
        let row = limited(&replay_on(&[job(0, 8000, 4)], &[curved(1)], scenario)).unwrap();
        [row.energy.joules(), row.work_lost_percent, row.slowdown_percent].map(f64::round)
    };
    assert_eq!(with(10.0), [400.0 * 8000.0, 0.0, 0.0]);
    assert_eq!(with(50.0), [250.0 * 10_000.0, 20.0, 25.0]);
}

#[test]
fn a_limit_in_some_hours_is_held_and_costs_only_those_hours_work() {
    let replay = replay_on(&[job(0, 36_000, 16)], &[curved(4)], under(1020.0, Some("01:00-02:00")));
    let row = limited(&replay).unwrap();
    assert_eq!((replay.always_on().over_limit, row.over_limit), (seconds(3600), seconds(0)));
    assert_eq!([row.work_lost_percent, row.slowdown_percent].map(f64::round), [2.0, 2.0]);
    assert!((row.energy.joules() - (1600.0 * 33_120.0 + 1000.0 * 3600.0)).abs() < 1.0, "{row:?}");
}

#[test]
fn a_limit_is_held_through_hours_of_jobs_that_come_and_go() {
    let kinds = [curved(4), kind(4, [120, 300, 3])];
    let replay = replay_on(&arrivals(1, 400.0, 3600)[..50], &kinds, under(1500.0, None));
    let (row, free) = (limited(&replay).unwrap(), replay.roost(Policy::default(), seconds(10)));
    assert!(free.over_limit > seconds(5000) && row.over_limit < seconds(300), "{row:?}");
    assert!((row.audit.it.joules() / row.energy.joules() - 1.0).abs() < 1e-6);
}

#[test]
fn a_limit_that_never_leaves_room_for_a_job_ends_the_replay() {
    let jobs = [job(0, 10, 1), job(1000, 10, 16)];
    assert!(limited(&replay_on(&jobs, &[curved(4)], under(500.0, None))).is_none());
    assert!(limited(&replay_on(&jobs, &[curved(4)], under(500.0, Some("00:00-09:00")))).is_some());
}
