//! Small workloads worked out by hand, and large ones under a checker.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::agreements::sla::{Protocol, Wording};
use roost_model::Period;
use roost_sim::sla::{Order, Outcome, Setup, Style, Trust, Workload};
use roost_terms::sla::{Number, Timeliness};

use crate::read;

fn setup(cpus: u32, order: &str) -> Setup {
    Setup::new(cpus, order.parse().unwrap())
}

fn starts(outcome: &Outcome) -> Vec<Option<i64>> {
    outcome.fates.iter().map(|fate| Some(fate.ran?.since.seconds())).collect()
}

#[test]
fn the_order_decides_who_is_accepted() {
    let workload = read("T_S,T_F,N_CPU,t_D,V_pr\n0,100,4,90,9\n0,20,2,20,0.1\n0,30,2,10,0.2\n");
    let first = setup(4, "T_F").simulate(&workload).unwrap();
    assert_eq!(starts(&first), [None, Some(0), Some(0)]);
    assert_eq!((first.income().to_string(), first.cpu_percent().round()), ("0.3".to_owned(), 14.0));
    let largest = setup(4, "-A").simulate(&workload).unwrap();
    assert_eq!(
        (starts(&largest), largest.income().to_string()),
        (vec![Some(0), None, None], "9".to_owned())
    );
}

#[test]
fn an_overrun_fails_the_job_behind_it_and_a_maximum_never_does() {
    let rows = "0,18000,1h,3h,2h\n0,18000,1h,1h,1h\n3600,7200,1h,1h,1h";
    let workload = read(&format!("T_S,T_F,t_D,t_max,run\n{rows}"));
    let bold = Setup { trust: Trust::Estimate, ..setup(1, "T_F") }.simulate(&workload).unwrap();
    assert_eq!(starts(&bold), [Some(0), Some(7200), None]);
    let timeliness: Vec<_> = bold.fates.iter().map(|fate| fate.timeliness.unwrap()).collect();
    assert_eq!(timeliness, [Timeliness::Met, Timeliness::Met, Timeliness::Missed]);
    // 0.75 × 2 + 0.5 × 1 for the wrong estimate, 0.75 for the right one, and the penalty of 0.5.
    assert_eq!(
        (bold.income().to_string(), bold.failed_percent().round()),
        ("2.25".to_owned(), 33.0)
    );
    let safe = Setup { trust: Trust::Maximum, ..setup(1, "-t_max") }.simulate(&workload).unwrap();
    // The second job was booked after the first one's maximum, and moves up when that ends early.
    assert_eq!((starts(&safe), safe.failed_percent()), (vec![Some(0), Some(7200), None], 0.0));
}

#[test]
fn a_resource_runs_nothing_outside_its_hours() {
    let workload = read("T_S,T_F,t_D\n25200,,2h\n25200,,1h\n0,,15h\n");
    let night = Setup { sites: vec!["1@18:00-08:00".parse().unwrap()], ..setup(1, "T_S") };
    assert_eq!(
        starts(&night.simulate(&workload).unwrap()),
        [Some(18 * 3600), Some(7 * 3600), None]
    );
}

#[test]
fn a_user_who_always_overruns_is_soon_booked_for_the_true_time() {
    let rows = (0..6).map(|day| format!("{},,ann,1h,9h,3h\n{0},,bob,1h,9h,1h\n", day * 86_400));
    let workload = read(&format!("T_S,T_F,user,t_D,t_max,run\n{}", rows.collect::<String>()));
    let daily = Setup { batch: Some(Duration::from_secs(86_400)), ..setup(2, "T_S") };
    let fates = daily.simulate(&workload).unwrap().fates;
    let booked = |index: usize| fates[index].deal.unwrap().allocation.period.length().as_secs();
    assert_eq!([0, 1, 10, 11].map(booked), [4500, 4500, 10_811, 3600]);
}

/// The most processors in use at once.
fn peak(all: impl Iterator<Item = (Period, u32)>) -> i64 {
    let mut changes = BTreeMap::<_, i64>::new();
    for (period, cpus) in all {
        *changes.entry(period.since).or_default() += i64::from(cpus);
        *changes.entry(period.until).or_default() -= i64::from(cpus);
    }
    changes.values().fold((0, 0), |(now, most), change| (now + change, most.max(now + change))).1
}

#[test]
fn no_allocation_exceeds_capacity_or_its_window() {
    let expressive = Style::Expressive { traffic: Some(Number::ONE) };
    for seed in 0..36 {
        let style = [Style::Traditional, expressive, Style::Uncertain { error: 0.3 }][seed % 3];
        let workload = Workload { style, load: 3.0, ..Workload::new(300, 16) };
        let workload = workload.generate(seed as u64).unwrap();
        let (wording, rounds) =
            ([Wording::Expressive, Wording::Traditional][seed / 3 % 2], [1, 4][seed / 6 % 2]);
        let setup = Setup {
            sites: ["16", "8@18:00-08:00"].map(|site| site.parse().unwrap()).to_vec(),
            bandwidth: "8 - 4 * R_ld".parse().ok(),
            protocol: Protocol { wording, rounds },
            trust: [Trust::Maximum, Trust::Estimate, Trust::Learnt][seed / 12],
            batch: (seed % 2 == 0).then_some(Duration::from_secs(3600)),
            ..Setup::new(0, if seed % 5 == 0 { Order::Random } else { "T_F - A".parse().unwrap() })
        };
        let outcome = setup.simulate(&workload).unwrap();
        assert!((20.0..99.0).contains(&outcome.accepted_percent()), "seed {seed}");
        let is_sure = setup.trust == Trust::Maximum || !workload[0].is_uncertain();
        assert!(!is_sure || outcome.failed_percent() == 0.0, "seed {seed}");
        for (agreement, fate) in workload.iter().zip(&outcome.fates) {
            let (Some(deal), earliest) = (fate.deal, agreement.earliest()) else { continue };
            let (booked, asked) = (deal.allocation.period, agreement.terms.deadline);
            let patience = asked.since(earliest) / 4 * u32::from(rounds > 1);
            assert!(earliest <= booked.since && booked.until <= deal.deadline, "seed {seed}");
            assert!(deal.deadline <= asked + patience, "seed {seed}");
            assert!(agreement.terms.cpu_choices().contains(&deal.allocation.conditions.cpus));
            assert!(fate.timeliness.is_some() && fate.ran.is_none_or(|ran| earliest <= ran.since));
            assert_eq!(fate.is_met(), fate.ran.is_some_and(|ran| ran.until <= deal.deadline));
            let from_dusk = (booked.since.seconds() + 6 * 3600) % 86_400;
            assert!(
                deal.resource == 0 || from_dusk + booked.length().as_secs() as i64 <= 14 * 3600
            );
        }
        for (resource, cpus) in [(0, 16), (1, 8)] {
            let there = || {
                outcome
                    .fates
                    .iter()
                    .filter_map(|it| Some((it, it.deal.filter(|it| it.resource == resource)?)))
            };
            let ran = peak(
                there().filter_map(|(fate, it)| Some((fate.ran?, it.allocation.conditions.cpus))),
            );
            assert_eq!(ran, cpus, "seed {seed}: it is filled, and no more");
            // In batches, time that a job left unused is rightly booked a second time.
            let booked =
                peak(there().map(|(_, it)| (it.allocation.period, it.allocation.conditions.cpus)));
            assert!(booked <= cpus || setup.batch.is_some(), "seed {seed}");
        }
    }
}
