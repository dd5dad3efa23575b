//! Settlement, the incentive to be honest, and confidence.

use std::time::Duration;

use fastrand::Rng;
use roost_terms::Cost;
use roost_terms::sla::{Confidence, Lengths, PriceList, Run, Timeliness};

use crate::{after, long};

fn prices() -> PriceList {
    PriceList::new("0.05".parse().unwrap())
}

/// On four CPUs, allowed 12 hours, and due in a day.
fn run(estimate: Option<&str>, ran: &str, ended: &str) -> Run {
    let (estimate, ran, ended) = (estimate.map(long), long(ran), after(ended));
    Run { cpus: 4, estimate, allowed: long("12h"), deadline: after("24h"), ran, ended }
}

#[test]
fn each_outcome_is_settled_at_the_amount_worked_out_by_hand() {
    for (run, verdict, parts) in [
        (run(None, "10h", "24h"), Timeliness::Met, ["2", "0", "0", "0", "0", "2"]),
        (run(Some("10h"), "10h", "20h"), Timeliness::Met, ["2", "0.3", "0.2", "0", "0", "1.5"]),
        (run(Some("9h"), "10h", "20h"), Timeliness::Met, ["2", "0.3", "0.1", "0", "0", "1.6"]),
        (run(Some("2h"), "10h", "20h"), Timeliness::Met, ["2", "0.3", "0", "0.6", "0", "2.3"]),
        (
            run(Some("10h"), "15h", "27h"),
            Timeliness::Overran,
            ["3", "0.45", "0", "0.2", "0", "2.75"],
        ),
        (run(Some("10h"), "15h", "27h 1s"), Timeliness::Missed, ["0", "0", "0", "0", "1", "-1"]),
        (run(None, "1h", "25h"), Timeliness::Missed, ["0", "0", "0", "0", "1.2", "-1.2"]),
    ] {
        let it = prices().settle(&run);
        let got = [it.flat, it.discount, it.bonus, it.charge, it.penalty, it.total()];
        assert_eq!((it.verdict, got.map(|it| it.to_string())), (verdict, parts.map(String::from)));
    }
    let (price, penalty) = prices().offer(4, Lengths::new(Some(long("10h")), None).unwrap());
    assert_eq!([price.to_string(), penalty.to_string()], ["1.5", "1"]);
}

#[test]
fn a_second_at_a_time_adds_up_to_the_hour() {
    let mut sum = Cost::default();
    (0..3600).for_each(|_| sum += prices().settle(&run(None, "1s", "1h")).total());
    assert_eq!(sum, prices().settle(&run(None, "1h", "1h")).total());
}

#[test]
fn an_honest_informed_estimate_is_cheaper_on_average_than_none_or_a_false_one() {
    // What users may know of their run time, in hours: from nearly all to very little.
    let beliefs: [fn(&mut Rng) -> f64; 5] = [
        |rng| 4.9 + 0.2 * rng.f64(),
        |rng| 10.0 * (rng.f64() + rng.f64()) / 2.0,
        |rng| 1.0 + 9.0 * rng.f64(),
        |rng| 2.0 * (rng.f64() + rng.f64() + rng.f64() - 1.5).exp(),
        |rng| if rng.f64() < 0.2 { 0.01 } else { 5.0 + rng.f64() },
    ];
    for (index, belief) in beliefs.into_iter().enumerate() {
        let mut rng = Rng::with_seed(index as u64);
        let mut draw =
            || (0..2000).map(|_| Duration::from_secs_f64(3600.0 * belief(&mut rng))).collect();
        let (mut past, future): (Vec<_>, Vec<_>) = (draw(), draw());
        past.sort();
        let bill = |estimate| -> i128 {
            let runs = future.iter().map(|&ran| Run { estimate, ran, ..run(None, "1h", "1h") });
            runs.map(|run| prices().settle(&run).total().rounded(9)).sum()
        };
        let median = past[past.len() / 2];
        let honest = bill(Some(median));
        assert!(honest < bill(None), "belief {index}");
        for lie in [0.01, 0.5, 0.85, 1.15, 2.0, 10.0] {
            assert!(honest < bill(Some(median.mul_f64(lie))), "belief {index}, times {lie}");
        }
        assert!(bill(Some(median * 3)) > bill(None), "a wild guess costs more than none");
    }
}

#[test]
fn a_price_list_that_would_reward_any_guess_is_refused() {
    assert_eq!(prices().check(), Ok(()));
    assert!(PriceList { charge: 0, ..prices() }.check().is_err());
    assert!(PriceList { discount: 90, ..prices() }.check().is_err());
    assert!(PriceList::new("-1".parse().unwrap()).check().is_err());
}

#[test]
fn confidence_follows_the_recent_record() {
    let record = |jobs: &[(usize, &str)]| {
        let each = jobs.iter().flat_map(|&(count, ran)| vec![(long("1h"), long(ran)); count]);
        Confidence::learn(each)
    };
    assert_eq!(record(&[]), Confidence::default());
    assert_eq!(record(&[(1, "9h")]).get(), 0.8);
    assert_eq!(record(&[(30, "50m"), (10, "9h")]).get(), 1.0);
    assert_eq!(record(&[(29, "50m"), (11, "2h")]).get(), 0.5);
    assert_eq!(record(&[(500, "2h"), (40, "1h")]).get(), 1.0);
    let allow = |maximum: Option<&str>| {
        record(&[(9, "4h")]).allow(Lengths::new(Some(long("1h")), maximum.map(long)).unwrap())
    };
    assert_eq!([allow(None), allow(Some("3h"))], ["4h", "3h"].map(long));
}
