//! Quotes on a live pool.

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::accounts::{Plan, Pricing, RateSetting};
use roost_core::agreements::sla::{
    Answer, Hold, Margin, Node, Pool, Quote, Request, Reservation, Size, Slowing, Task,
};
use roost_model::{Period, Pue, Timestamp, Watts};
use roost_terms::agreement::Limits;
use roost_terms::sla::{Confidence, PriceList};
use roost_terms::{Money, Unit};

use crate::{after, long, now, terms};

mod limits;

/// Nodes of 4 cores and 8000 MB, whose cores draw 100 W at a PUE of 1.25.
struct Site {
    nodes: Vec<Node>,
    booked: Vec<Reservation>,
    pricing: Pricing,
    prices: Option<PriceList>,
    confidence: Confidence,
    only_on: Vec<String>,
    limits: Limits,
    holds: Vec<Hold>,
    slowing: Slowing,
}

/// One rate for each hour from now.
fn hourly<U: Unit>(rates: &str) -> Vec<RateSetting<U>> {
    let hour = |count: u32| now() + long("1h") * count;
    let rows = (0..).zip(rates.split_whitespace());
    let rows = rows.map(|(it, rate)| (Period::new(hour(it), hour(it + 1)), rate.parse().unwrap()));
    vec![RateSetting { from: now(), plan: Plan::Series(rows.collect()), source: None }]
}

impl Site {
    fn new(nodes: usize, tariff: &str, carbon: &str) -> Self {
        let node = |index| Node {
            name: format!("n{index}"),
            size: Size { cpus: 4, memory_mb: 8000, gpus: 0 },
            ready_in: Duration::ZERO,
            watts_per_core: Some(Watts::whole(100)),
            pue: Pue::new(1.25).unwrap(),
        };
        Self {
            nodes: (0..nodes).map(node).collect(),
            booked: Vec::new(),
            pricing: Pricing::new(
                TimeZone::UTC,
                "EUR".parse().ok(),
                hourly(tariff),
                hourly(carbon),
            ),
            prices: None,
            confidence: Confidence::FULL,
            only_on: Vec::new(),
            limits: Limits::default(),
            holds: Vec::new(),
            slowing: Slowing::default(),
        }
    }

    fn ask(&self, text: &str, tasks: &[Task]) -> Answer {
        let Self { nodes, booked, pricing, prices, confidence, only_on, limits, holds, slowing } =
            self;
        let (prices, margin) = (prices.as_ref(), Margin::default());
        let pool = Pool {
            now: now(),
            nodes,
            reservations: booked,
            holds,
            slowing,
            pricing,
            prices,
            margin,
        };
        pool.quote(&Request {
            terms: &terms(text),
            tasks,
            only_on,
            limits,
            confidence: *confidence,
        })
        .unwrap()
    }

    #[track_caller]
    fn quote(&self, text: &str, tasks: &[Task]) -> Quote {
        match self.ask(text, tasks) {
            Answer::Accepted(quote) => quote,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn book(&mut self, text: &str, tasks: &[Task]) -> Quote {
        let quote = self.quote(text, tasks);
        self.booked.extend(quote.reservations.clone());
        self.holds.extend(quote.holds.clone());
        quote
    }
}

fn jobs(count: u32, cpus: u32) -> [Task; 1] {
    [Task::jobs(count, Size::cpus(cpus))]
}

const TARIFF: &str = "0.3 0.3 0.3 0.2 0.1 0.1 0.3 0.3 0.05 0.05 0.3 0.3";

#[test]
fn a_job_with_slack_waits_for_the_cheapest_hours_that_keep_the_margin() {
    let site = Site::new(1, TARIFF, &"400 ".repeat(12));
    let quote = site.quote("T_F = +10h; t_D = 2h", &jobs(1, 4));
    assert_eq!((quote.start, quote.finish), (after("4h"), after("6h")));
    let expected = quote.expected.unwrap();
    assert_eq!(expected.energy().kwh(), 1.0);
    let costs = [expected.cost(), quote.cost_saved()].map(|it| it.unwrap().to_string());
    let carbon = [expected.carbon(), quote.carbon_saved()].map(|it| it.unwrap().to_string());
    assert_eq!([costs, carbon], [["0.1", "0.2"], ["0.4", "0"]]);
    assert_eq!(site.quote("T_F = +12h; t_D = 2h", &jobs(1, 4)).start, after("8h"));
    assert_eq!(site.quote("T_F = +10h; t_D = 3h", &jobs(1, 4)).start, after("3h"));
    // The margin is a minute and a tenth of five hours, so only part of the job is cheap.
    assert_eq!(site.quote("T_F = +5h; t_D = 1h", &jobs(1, 4)).start, after("3h 29m"));
}

#[test]
fn a_quote_allows_for_the_clocks_and_for_the_limits_ahead() {
    let mut site = Site::new(1, "", "");
    let limit = (Period::new(after("1h"), after("5h")), 0.5);
    site.slowing = Slowing::new([limit]);
    let finish = |site: &Site, text| site.quote(text, &jobs(1, 4)).finish;
    assert_eq!(finish(&site, "T_F = +99h; t_D = 1h"), after("1h"));
    assert_eq!(finish(&site, "T_F = +99h; t_D = 2h"), after("3h"));
    assert_eq!(finish(&site, "T_F = +99h; t_D = 4h"), after("6h"));
    assert!(matches!(site.ask("T_F = +150m; t_D = 2h", &jobs(1, 4)), Answer::CounterOffer(_)));
    // The second job waits for the first, and so runs wholly under the limit.
    site.book("T_F = +99h; t_D = 1h", &jobs(1, 4));
    assert_eq!(finish(&site, "T_F = +99h; t_D = 1h"), after("3h"));

    let mut site = Site::new(1, "", "");
    site.slowing = Slowing::new([limit, (Period::ALL, 0.5)]);
    assert_eq!(finish(&site, "T_F = +99h; t_D = 2h"), after("6h"));
}

#[test]
fn it_starts_at_once_when_waiting_gains_nothing_that_is_known() {
    for tariff in ["", "0.3 0.3 0.3 0.3 0.3 0.3", "0.3", "0.3 0.3 0.299 0.299 0.299"] {
        let quote = Site::new(1, tariff, "").quote("T_F = +10h; t_D = 2h", &jobs(1, 1));
        assert_eq!(quote.start, now(), "{tariff}");
    }
    let quote = Site::new(1, "", "").quote("T_F = +10h; t_D = 2h", &jobs(1, 1));
    assert_eq!(
        (quote.expected.unwrap().cost(), quote.cost_saved(), quote.price),
        (None, None, None)
    );
}

#[test]
fn the_preference_picks_the_rate_and_the_other_breaks_ties() {
    let carbon = "400 100 400 400 400 300 400 400";
    let start = |tariff, prefer| {
        let text = format!("T_F = +8h; t_D = 1h; prefer = {prefer}");
        Site::new(1, tariff, carbon).quote(&text, &jobs(1, 1)).start
    };
    assert_eq!(start(TARIFF, "cheapest"), after("5h"));
    assert_eq!([start(TARIFF, "cleanest"), start("", "cheapest")], [after("1h"); 2]);
    assert_eq!(start(TARIFF, "soonest"), now());
    assert_eq!(start("0.1 0 0 -0.01 0.1", "cheapest"), after("3h"));
}

#[test]
fn the_last_capacity_goes_once_and_the_counter_offer_is_then_accepted() {
    let mut site = Site::new(1, "", "");
    site.book("T_F = +90m; t_D = 1h", &jobs(1, 4));
    let Answer::CounterOffer(offer) = site.ask("T_F = +90m; t_D = 1h", &jobs(1, 1)) else {
        panic!()
    };
    assert_eq!((offer.expected_start(), offer.deadline), (after("1h"), after("2h 4m")));
    // It can queue behind the running job, so nothing holds it back.
    assert_eq!(
        site.quote(&format!("T_F = {}; t_D = 1h", offer.deadline), &jobs(1, 1)).start,
        now()
    );
}

#[test]
fn a_job_that_would_take_a_promised_place_is_held_back() {
    let mut site = Site::new(1, "", "");
    assert_eq!(site.book("T_S = +1h; T_F = +3h; t_D = 1h", &jobs(1, 4)).start, after("1h"));
    assert_eq!(site.quote("T_F = +9h; t_D = 1h", &jobs(1, 1)).start, now());
    assert_eq!(site.quote("T_F = +9h; t_D = 61m", &jobs(1, 1)).start, after("2h"));
}

#[test]
fn a_job_needs_its_cores_and_memory_on_one_node() {
    let mut site = Site::new(2, "", "");
    let refusal = Answer::Refused("no one node has 5 CPUs, 0 MB and 0 GPUs".to_owned());
    assert_eq!(site.ask("T_F = +9h; t_D = 1h", &jobs(1, 5)), refusal);
    let hungry = [Task::jobs(4, Size { cpus: 1, memory_mb: 5000, gpus: 0 })];
    assert_eq!(site.quote("T_F = +9h; t_D = 1h", &hungry).finish, after("2h"));
    site.book("T_F = +9h; t_D = 1h", &jobs(2, 3));
    let start = |cpus| site.quote("T_F = +9h; t_D = 1h", &jobs(1, cpus)).expected_start();
    assert_eq!([start(1), start(2)], [now(), after("1h")]);
}

#[test]
fn jobs_of_mixed_sizes_share_a_node_until_its_memory_runs_out() {
    let finish = |first, second| {
        let tasks =
            [first, second].map(|memory_mb| Task::jobs(1, Size { cpus: 1, memory_mb, gpus: 0 }));
        Site::new(1, "", "").quote("T_F = +9h; t_D = 1h", &tasks).finish
    };
    assert_eq!(
        [finish(2000, 100), finish(5000, 100), finish(5000, 4000)],
        ["1h", "1h", "2h"].map(after)
    );
}

#[test]
fn sleepers_count_once_awake_and_only_matching_nodes_count() {
    let mut site = Site::new(3, "", "");
    site.nodes[2].ready_in = long("5m");
    site.only_on = vec!["n2".to_owned()];
    let quote = site.book("T_F = +9h; t_D = 1h", &jobs(1, 4));
    assert_eq!((quote.start, quote.finish), (now(), after("65m")));
    assert_eq!(site.quote("T_F = +9h; t_D = 1h", &jobs(1, 4)).finish, after("125m"));
    site.only_on.clear();
    assert_eq!(site.quote("T_F = +9h; t_D = 1h", &jobs(2, 4)).finish, after("1h"));
}

#[test]
fn a_pool_too_varied_to_pack_at_every_change_still_promises_no_more_than_it_has() {
    let mut site = Site::new(1000, "", "");
    (0..).zip(&mut site.nodes).for_each(|(more, node)| node.size.memory_mb += more);
    let minute = |count: u32| now() + long("1m") * count;
    let booked = (0..301).map(|it| Reservation {
        period: Period::new(minute(it), minute(it + 1)),
        size: Size::cpus(4),
        count: 999 + it % 2,
        only_on: [].into(),
    });
    site.booked = booked.collect();
    let start = site.quote("T_F = +9h; t_D = 2m", &jobs(1, 4)).expected_start();
    assert!((minute(300)..=minute(301)).contains(&start), "{start}");
}

#[test]
fn a_million_jobs_run_in_rounds() {
    let quote = Site::new(2, "", "").quote("T_F = +30d; t_D = 10s", &jobs(1_000_001, 1));
    assert_eq!((quote.finish, quote.reservations.len()), (after("1250010s"), 2));
}

#[test]
fn a_range_of_processors_gives_the_thriftiest_that_meets_the_deadline() {
    let site = Site::new(1, "", "");
    let cpus = |text: &str| site.quote(&format!("N_CPU = 1..16; {text}"), &jobs(1, 1)).cpus;
    assert_eq!(cpus("T_F = +2d; t_UP = 12h"), Some(4));
    assert_eq!(cpus("T_F = +2d; t_D = 1h + 12h / N_CPU"), Some(1));
    assert_eq!(cpus("T_F = +6h; t_D = 1h + 12h / N_CPU"), Some(3));
    let quote = site.quote("T_F = +2d; N_CPU = 2, 3; t_UP = 12h; t_max = 2 * t_D", &jobs(1, 1));
    assert_eq!((quote.estimate, quote.maximum), (Some(long("4h")), Some(long("8h"))));
}

#[test]
fn a_poor_record_books_more_time_but_refuses_nothing_that_the_estimate_allows() {
    let confidence = Confidence::learn([(long("1h"), long("2h")); 9]);
    let site = Site { confidence, ..Site::new(1, TARIFF, "") };
    let quote = |deadline| site.quote(&format!("T_F = {deadline}; t_D = 1h"), &jobs(1, 1));
    assert_eq!((quote("+9h").allowed, quote("+9h").start), (long("2h"), after("4h")));
    assert_eq!((quote("+90m").allowed, quote("+90m").start), (long("1h"), now()));
}

#[test]
fn a_soft_deadline_outweighs_a_saving() {
    let text = "T_F = +12h; t_D = 1h; satisfaction = ramp(t_end, T_S + 6h, T_F)";
    let quote = Site::new(1, TARIFF, "").quote(text, &jobs(1, 1));
    assert_eq!((quote.start, quote.satisfaction), (after("4h"), 1.0));
}

#[test]
fn the_users_own_price_is_a_ceiling_and_their_penalty_a_floor() {
    let site =
        Site { prices: Some(PriceList::new("0.05".parse().unwrap())), ..Site::new(1, "", "") };
    let quote = site.quote("T_F = +2d; t_D = 10h; V_pr = 3; V_pn = 2", &jobs(2, 4));
    assert_eq!((quote.price, quote.penalty), (Some(Money(300)), Some(Money(200))));
    let refusal = Answer::Refused("the price is 3.00 EUR, and the terms offer 2.99 EUR".to_owned());
    assert_eq!(site.ask("T_F = +2d; t_D = 10h; V_tot = 2.99", &jobs(2, 4)), refusal);
    let free = Site::new(1, "", "").ask("T_F = +2d; t_D = 1h; V_pn = 1", &jobs(1, 1));
    assert!(matches!(free, Answer::Refused(reason) if reason.contains("the pool pays none")));
}

#[test]
fn a_workflows_nodes_follow_their_parents_and_shift_together() {
    let node = |cpus, estimate, parents: &[usize]| Task {
        estimate: Some(long(estimate)),
        parents: parents.to_vec(),
        ..Task::jobs(1, Size::cpus(cpus))
    };
    let tasks =
        [node(4, "30m", &[2, 3]), node(1, "30m", &[]), node(2, "1h", &[1]), node(2, "10m", &[1])];
    let quote = Site::new(1, TARIFF, "").quote("T_F = +9h; t_max = 2h", &tasks);
    let starts: Vec<_> = quote.tasks.iter().map(|task| task.period.since).collect();
    assert_eq!(starts, ["5h 30m", "4h", "4h 30m", "4h 30m"].map(after));
}

/// By trying every way, unlike the code under test.
fn packs(free: &mut [u32], jobs: &[u32]) -> bool {
    let Some((&job, rest)) = jobs.split_first() else { return true };
    (0..free.len()).any(|node| {
        let Some(left) = free[node].checked_sub(job) else { return false };
        free[node] = left;
        let fits = packs(free, rest);
        free[node] += job;
        fits
    })
}

#[test]
fn no_run_of_quotes_overbooks_a_node_or_leaves_its_window() {
    let mut accepted = 0;
    for seed in 0..40 {
        let (mut rng, mut site) = (fastrand::Rng::with_seed(seed), Site::new(3, TARIFF, ""));
        for _ in 0..25 {
            let (earliest, deadline) = (rng.u32(..200), rng.u32(300..700));
            let text = format!("T_S = +{earliest}m; T_F = +{deadline}m; t_D = {}m", rng.u32(1..90));
            let task = |_| Task::jobs(rng.u32(1..4), Size::cpus(rng.u32(1..=4)));
            let tasks: Vec<_> = (0..1 + seed % 3).map(task).collect();
            let Answer::Accepted(quote) = site.ask(&text, &tasks) else { continue };
            let [earliest, deadline] = [earliest, deadline - 1].map(|it| after(&format!("{it}m")));
            let is_inside =
                |it: &Reservation| earliest <= it.period.since && it.period.until <= deadline;
            assert!(quote.reservations.iter().all(is_inside), "seed {seed}");
            site.booked.extend(quote.reservations);
            accepted += 1;
        }
        for time in site.booked.iter().map(|it| it.period.since).collect::<Vec<Timestamp>>() {
            let running = site.booked.iter().filter(|it| it.period.contains(time));
            let mut jobs: Vec<u32> =
                running.flat_map(|it| vec![it.size.cpus; it.count as usize]).collect();
            jobs.sort_by(|a, b| b.cmp(a));
            assert!(packs(&mut [4; 3], &jobs), "seed {seed}: {jobs:?} at {time}");
        }
    }
    assert!(
        (300..900).contains(&accepted),
        "{accepted} of 1000, so capacity both served and ran out"
    );
}
