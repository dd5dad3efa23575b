//! The capacity profile, earliest fit, ordering and negotiation.

use std::time::Duration;

use roost_core::agreements::sla::{
    Booking, Negotiated, Profile, Protocol, Resource, Wording, best_weights, in_order, negotiate,
};
use roost_model::{Period, Timestamp};
use roost_terms::sla::{Expression, SlaError};

use crate::{after, long, now, terms};

#[test]
fn the_profile_finds_what_a_scan_of_every_second_finds() {
    let period = |since: usize, until: usize| {
        Period::new(Timestamp::from_seconds(since as i64), Timestamp::from_seconds(until as i64))
    };
    for seed in 0..50 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut profile, mut free, mut taken) = (Profile::constant(8), [8; 200], Vec::new());
        for _ in 0..100 {
            let (since, length, cpus) = (rng.usize(..100), rng.usize(1..20), rng.u64(1..=9));
            let until = since + rng.usize(..80);
            let fits = |&start: &usize| free[start..start + length].iter().all(|&it| it >= cpus);
            let scanned = (since..(until + 1).saturating_sub(length)).find(fits);
            let found = profile.earliest_fit(
                period(since, until),
                Duration::from_secs(length as u64),
                cpus,
            );
            assert_eq!(found.map(|it| it.seconds() as usize), scanned, "seed {seed}");
            if let Some(start) = scanned {
                profile.take(period(start, start + length), cpus);
                free[start..start + length].iter_mut().for_each(|it| *it -= cpus);
                taken.push((start, start + length, cpus));
            }
        }
        assert_eq!(
            profile.core_time(period(0, 200)),
            u128::from(free.iter().sum::<u64>()) * 1_000_000
        );
        taken
            .iter()
            .for_each(|&(since, until, cpus)| profile.give_back(period(since, until), cpus));
        assert_eq!(profile, Profile::constant(8));
    }
}

/// Eight processors, of which six are taken for four hours.
fn busy() -> Resource {
    let mut resource = Resource::new(8);
    resource.free.take(Period::new(now(), after("4h")), 6);
    resource
}

fn talk(resources: &mut [Resource], text: &str, wording: Wording, rounds: u32) -> Negotiated {
    let terms = terms(&format!("T_S = now; {text}"));
    negotiate(resources, &terms, Protocol { wording, rounds }, Booking::Maximum).unwrap()
}

/// The offers made, and the processors, start and deadline agreed.
fn gist(outcome: Negotiated) -> (u32, Option<(u32, Timestamp, Timestamp)>) {
    let deal = outcome
        .deal
        .map(|it| (it.allocation.conditions.cpus, it.allocation.period.since, it.deadline));
    (outcome.offers, deal)
}

#[test]
fn a_reservation_that_ends_exactly_at_its_deadline_fits_once() {
    let mut resources = [Resource::new(4)];
    let mut ask =
        || gist(talk(&mut resources, "T_F = +1h; t_D = 1h; N_CPU = 4", Wording::Expressive, 1));
    assert_eq!([ask(), ask()], [(1, Some((4, now(), after("1h")))), (1, None)]);
}

#[test]
fn expressive_terms_get_in_one_offer_what_traditional_ones_need_two_for() {
    let ask = |wording, rounds| {
        gist(talk(&mut [busy()], "T_F = +4h; t_UP = 8h; N_CPU = 2..8", wording, rounds))
    };
    let deal = Some((2, now(), after("4h")));
    assert_eq!(ask(Wording::Traditional, 1), (1, None));
    assert_eq!(ask(Wording::Traditional, 5), (2, deal));
    assert_eq!(ask(Wording::Expressive, 1), (1, deal));
}

#[test]
fn a_later_deadline_is_taken_only_within_the_users_patience() {
    let ask = |deadline| {
        gist(talk(
            &mut [busy()],
            &format!("T_F = {deadline}; t_D = 1h; N_CPU = 8"),
            Wording::Traditional,
            3,
        ))
    };
    assert_eq!(ask("+4h"), (2, Some((8, after("4h"), after("5h")))));
    assert_eq!(ask("+3h"), (1, None));
}

#[test]
fn of_several_resources_the_one_that_ends_first_is_booked() {
    let mut resources = [Resource::new(2), busy(), Resource::new(4)];
    let mut ask =
        || talk(&mut resources, "T_F = +9h; t_D = 5h; N_CPU = 4", Wording::Expressive, 1).deal;
    assert_eq!([(); 4].map(|()| ask().map(|it| it.resource)), [Some(2), Some(1), Some(1), None]);
}

#[test]
fn a_job_waits_for_the_bandwidth_or_the_value_that_its_terms_need() {
    let slow = Resource { bandwidth: "if(R_ld > 0.5, 1, 10)".parse().ok(), ..busy() };
    let text = "T_F = +6h; t_UP = 4h; N_CPU = 2; B_job = 10; V_tot = t_D / 1h * (1 + R_ld)";
    let allocation = talk(&mut [slow], text, Wording::Expressive, 1).deal.unwrap().allocation;
    assert_eq!(allocation.period, Period::new(after("4h"), after("6h")));
    assert_eq!(allocation.value.unwrap().to_string(), "2");
}

#[test]
fn soft_terms_choose_the_most_satisfying_fit_and_refuse_a_worthless_one() {
    let ask = |cpus: &str| {
        let text = format!(
            "T_F = +2d; t_UP = 8h; N_CPU = {cpus}; satisfaction = ramp(t_end, T_S, T_S + 8h)"
        );
        let deal = talk(&mut [busy()], &text, Wording::Expressive, 1).deal;
        deal.map(|it| (it.allocation.period.length(), it.allocation.satisfaction.to_f64()))
    };
    assert_eq!(
        [ask("1..8"), ask("8"), ask("1")],
        [Some((long("4h"), 0.5)), Some((long("1h"), 0.375)), None]
    );
}

#[test]
fn the_lowest_value_goes_first_and_ties_keep_their_order() {
    let all = ["T_F=+9h; t_D=1h; cpus=8", "T_F=+5h; t_D=2h", "T_F=+9h; t_D=3h"].map(terms);
    let order = |by: &str| in_order(&all, &by.parse().unwrap(), &Resource::new(8)).unwrap();
    assert_eq!([order("T_F"), order("-A"), order("T_F + A")], [[1, 0, 2], [0, 2, 1], [1, 2, 0]]);
}

#[test]
fn the_search_finds_weights_of_either_sign_and_any_size() {
    let plain = terms("T_F = +1h; t_D = 1h");
    let best = best_weights("w1 * (N_CPU == 1) + w2 * (N_CPU == 2)", |order: &Expression| {
        let weight = |cpus| plain.under(plain.at_rest(cpus)).evaluate(order).unwrap().to_f64();
        Ok::<_, SlaError>((-1e6 * ((weight(1) - 0.05).abs() + (weight(2) + 200.0).abs())) as i128)
    });
    assert_eq!(best.unwrap().to_string(), "0.045 * (N_CPU == 1) - 200 * (N_CPU == 2)");
    assert!(best_weights("T_F", |_| Ok::<_, SlaError>(0)).is_err());
}
