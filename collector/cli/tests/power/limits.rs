//! `roost limit`, against a running collector and an agent whose meter follows its clock.

use std::time::{Duration, Instant};

use roost_link::{AgentMessage, CollectorMessage};
use roost_model::power::*;
use roost_model::{Entry, Inputs, QUARTER_HOUR, Record, Watts};
use roost_program::clock;
use roost_server::{Collector, Options};
use roost_store::Ledger;
use roost_test_support::fixture;

use crate::postgres::Server;
use crate::site::{Agent, DEADLINE, Site};

const BEAT: Duration = Duration::from_millis(200);

/// At 2 GHz the same work takes a sixth less energy, and a quarter more time.
fn curve() -> ClockCurve {
    let point = |(ghz, watts, work)| ClockPoint {
        clock: Frequency::from_ghz(ghz).unwrap(),
        watts: Watts::whole(watts),
        work,
    };
    ClockCurve::new([(3.0, 300, 100.0), (2.0, 200, 80.0), (1.0, 150, 25.0)].map(point).into())
        .unwrap()
}

/// A busy node that does as it is told.
struct Worker {
    agent: Agent,
    status: RestrictionStatus,
    /// The last that the collector sent.
    curve: Option<ClockCurve>,
    records: u64,
    /// Every clock that it was ordered to, without repeats.
    clocks: Vec<Option<f64>>,
}

impl Worker {
    async fn join(site: &Site, name: &str, clocks: Result<(), &str>) -> Self {
        let agent = site.agent(name, |status| status.hindrances = vec![Hindrance::Job]).await;
        let settings = curve().points().iter().map(|point| point.clock).collect();
        let clocks = clocks.map(|()| settings).map_err(str::to_owned);
        let offer = Offer { clocks, gpus: Vec::new(), can_close: true, can_pause: true };
        let status =
            RestrictionStatus { offer, in_force: Restriction::NONE, lasts: Duration::ZERO };
        let mut worker = Self { agent, status, curve: None, records: 0, clocks: Vec::new() };
        worker.tell().await;
        worker
    }

    async fn tell(&mut self) {
        self.agent.send(AgentMessage::Restriction(self.status.clone())).await;
    }

    async fn reconnect(&mut self, site: &Site) {
        self.agent.connect(site).await;
        self.tell().await;
    }

    /// Sends a sample, and obeys what comes before its receipt.
    async fn beat(&mut self) {
        tokio::time::sleep(BEAT).await;
        self.records += 1;
        let start = clock::now() - BEAT;
        let elapsed = BEAT.min((start.quarter_hour() + QUARTER_HOUR).since(start));
        let mut sample = fixture::sample(self.records, 0, 0, &[1]);
        let total = curve().at(self.status.in_force.clock).watts * elapsed;
        let idle = Watts::whole(64) * elapsed;
        (sample.shares[0].idle, sample.shares[0].active) = (idle, total.saturating_sub(idle));
        (sample.start, sample.elapsed, sample.total) = (start, elapsed, total);
        sample.inputs = Inputs { interval: elapsed, ..Inputs::default() };
        let record = Record { number: self.records, entry: Entry::Sample(sample) };
        self.agent.send(AgentMessage::Records(vec![record])).await;
        loop {
            match self.agent.receive().await {
                CollectorMessage::Stored(_) => return,
                CollectorMessage::ClockCurve(curve) => self.curve = curve,
                CollectorMessage::Restrict(RestrictionOrder { restriction, lasts }) => {
                    (self.status.in_force, self.status.lasts) =
                        (self.status.offer.grant(restriction), lasts);
                    self.clocks.push(restriction.clock.map(Frequency::ghz));
                    self.clocks.dedup();
                    self.tell().await;
                }
                _ => {}
            }
        }
    }

    async fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let started = Instant::now();
        while !holds(self) {
            assert!(started.elapsed() < DEADLINE, "never {what}: {:?}", self.status);
            self.beat().await;
        }
    }

    async fn until_shown(&mut self, site: &Site, args: &[&str], column: &str, value: f64) {
        let what = format!("{args:?} has {column} as {value}");
        self.until(&what, |_| site.roost(args).rows[0][column].as_f64() == Some(value)).await;
    }

    fn ghz(&self) -> Option<f64> {
        self.status.in_force.clock.map(Frequency::ghz)
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_slows_a_node_by_its_measured_curve_through_a_restart_until_it_is_removed() {
    let mut site = Site::new(|_, _| {});
    let mut w1 = Worker::join(&site, "w1", Ok(())).await;
    w1.agent.send(AgentMessage::ClockCurve(curve())).await;
    w1.until("had its model's curve", |it| it.curve == Some(curve())).await;
    assert_eq!(site.roost(&["curve", "list"]).column("measured_on"), ["w1"; 3]);
    assert_eq!(w1.clocks, []);

    assert_eq!(site.roost(&["limit", "set", "0.21kW", "--reason", "chiller"]).rows[0]["id"], 1);
    w1.until_shown(&site, &["limit", "list"], "draw_watts", 200.0).await;
    assert_eq!(site.roost(&["limit", "list"]).column("state"), ["in-force"]);
    assert_eq!(site.roost(&["nodes"]).rows[0]["clock_ghz"], 2);
    assert_eq!(site.roost(&["why"]).column("restriction"), ["2 GHz"]);

    site.stop().await;
    assert_eq!(site.roost(&["limit", "list"]).column("state"), ["pending"]);
    site.start();
    w1.reconnect(&site).await;
    w1.agent.send(AgentMessage::ClockCurve(curve())).await;
    let restarted = clock::now();
    let report = || Ledger::open(site.dir.path()).unwrap().limit_report().unwrap().unwrap();
    let is_steering = || report().at > restarted && report().standings[0].unmetered == 0;
    w1.until("steered again", |_| is_steering()).await;
    assert_eq!(w1.clocks, [Some(2.0)]);

    assert_eq!(site.roost(&["limit", "remove", "1"]).status, 0);
    w1.until("was released", |it| it.status.in_force.is_none()).await;
    let changes = site.roost(&["changes"]);
    let logged = [
        "measured the clock curve of box",
        "set limit 1: 210 W for the pool",
        "removed limit 1: 210 W for the pool",
    ];
    assert_eq!(changes.column("change")[1..], logged);
    assert_eq!(changes.rows[2]["reason"], "chiller");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_that_cannot_be_met_says_so_in_the_list_the_doctor_and_the_metrics() {
    let mut site = Site::new(|_, _| {});
    site.stop().await;
    let (http, power) = ("127.0.0.1:0".parse().ok(), Some(site.options.clone()));
    let collector = Collector::start(Options { http, power, ..Options::local(site.dir.path()) });
    let address = site.collector.insert(collector.unwrap()).http_address().unwrap();
    let mut w1 = Worker::join(&site, "w1", Err("it has no cpufreq")).await;
    assert_eq!(site.roost(&["limit", "set", "250"]).status, 0);
    w1.until_shown(&site, &["limit", "list"], "shortfall_watts", 50.0).await;
    let list = site.roost(&["limit", "list"]);
    assert_eq!(list.column("state"), ["not-met"]);
    assert!(
        list.error.contains("limit 1 of 250 W cannot be met: a shortfall of 50 W"),
        "{}",
        list.error
    );
    let doctor = site.roost(&["doctor"]);
    let finding = |check| {
        let row = doctor.rows.as_array().unwrap().iter().find(|row| row["check"] == check).unwrap();
        format!("{} {}", row["status"].as_str().unwrap(), row["finding"].as_str().unwrap())
    };
    assert!(finding("limits").starts_with("fault limit 1 of 250 W cannot be met"));
    assert_eq!(finding("slowing"), "warning cannot be slowed: w1 (it has no cpufreq)");
    let series = r#"roost_limit_shortfall_watts{group="",limit="1",mode="act"} 50"#;
    let scraped =
        ureq::get(format!("http://{address}/metrics")).config().proxy(None).build().call();
    let metrics = scraped.unwrap().body_mut().read_to_string().unwrap();
    assert!(metrics.contains(series), "{metrics}");
    assert!(!w1.status.in_force.is_paused, "the admin has not allowed a pause");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_groups_max_slowdown_outranks_the_pools() {
    let site = Site::new(|options, _| {
        options.max_slowdown = "10".parse().ok();
        options.clocks = vec![("patient".parse().unwrap(), "30".parse().unwrap())];
    });
    let mut w1 = Worker::join(&site, "w1", Ok(())).await;
    w1.agent.send(AgentMessage::ClockCurve(curve())).await;
    w1.until("had its curve", |it| it.curve.is_some()).await;
    assert_eq!(site.roost(&["group", "add", "patient", "w1"]).status, 0);
    w1.until("ran at its efficient clock", |it| it.ghz() == Some(2.0)).await;
    assert_eq!(site.roost(&["group", "remove", "patient", "w1"]).status, 0);
    w1.until("was released", |it| it.ghz().is_none()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_limit_is_refused_with_its_cause() {
    let site = Site::new(|_, _| {});
    let _agents = [site.agent("w1", |_| {}).await, site.agent("w2", |_| {}).await];
    assert_eq!(site.roost(&["group", "add", "lab", "w1"]).status, 0);
    let slips: [(&[&str], &str); 10] = [
        (&["set", "7"], "7 W is below the 8 W that the pool draws with every node asleep"),
        (&["set", "3", "--group", "lab"], "below the 4 W that group lab draws"),
        (&["set", "90kW", "--group", "attic"], "there is no group attic"),
        (&["set", "90kWh"], "90kWh"),
        (&["set", "90kW", "--until", "2020-01-01"], "not in the future"),
        (&["set", "90kW", "--from", "2h", "--until", "1h"], "give a later end"),
        (&["set", "90kW", "--hours", "13-18 o'clock"], "--hours"),
        (
            &["set", "90kW", "--from", "2090-01-03", "--until", "2090-01-05", "--hours", "sat,sun"],
            "it would never hold",
        ),
        (&["remove", "1"], "there is no limit 1"),
        (&["remove"], "required"),
    ];
    for (args, cause) in slips {
        let ran = site.roost(&[&["limit"], args].concat());
        assert!(ran.status == 2 && ran.error.contains(cause), "{args:?}: {}", ran.error);
    }
    assert!(site.roost(&["limit", "list"]).column("state").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_site_file_declares_limits_by_the_fewest_changes() {
    let site = Site::new(|_, _| {});
    let file = site.dir.path().join("site.toml");
    let apply = |text: &str| {
        std::fs::write(&file, text).unwrap();
        site.roost(&["apply", file.to_str().unwrap()])
    };
    let weekly = "[groups]\nlab = ['w*']\n\
        [[limit]]\nwatts = '90kW'\ngroup = 'lab'\nhours = 'mon-fri 13:00-18:00'\nabove_price = 0.30\n\
        [[limit]]\nwatts = 500\nuntil = 2020-01-01\n";
    let set = "set limit 1: 90 kW for group lab, mon-fri 13:00-18:00, while a kWh costs over 0.3";
    assert_eq!(apply(weekly).column("change")[1..], [set]);
    assert!(apply(weekly).column("change").is_empty());
    assert!(apply("timezone = 'UTC'").column("change").iter().all(|it| !it.contains("limit")));
    let refused = apply("[[limit]]\nwatts = 1000\ngroup = 'attic'");
    assert!(refused.status == 2 && refused.error.contains("no group attic"), "{}", refused.error);
    assert_eq!(site.roost(&["limit", "list"]).column("hours"), ["mon-fri 13:00-18:00"]);
    assert_eq!(apply("limit = []").column("change"), [set.replace("set", "removed")]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn on_postgres_a_limit_holds_a_node_of_another_collector_and_outlasts_the_leader() {
    let server = Server::start();
    let collector = || Site::new(|_, dir| drop(Ledger::open_in(dir, &server.database()).unwrap()));
    let mut first = collector();
    first.until(&["collectors"], "plans", "yes");
    let second = collector();
    let mut w1 = Worker::join(&second, "w1", Ok(())).await;
    w1.agent.send(AgentMessage::ClockCurve(curve())).await;
    w1.until("had its curve", |it| it.curve.is_some()).await;
    assert_eq!(second.roost(&["limit", "set", "210"]).status, 0);
    w1.until_shown(&second, &["limit", "list"], "draw_watts", 200.0).await;

    first.stop().await;
    assert_eq!(second.roost(&["limit", "set", "160"]).status, 0);
    w1.until("met the lower limit", |it| it.ghz() == Some(1.0)).await;
    assert_eq!(w1.clocks, [Some(2.0), Some(1.0)]);
    assert_eq!(second.roost(&["limit", "remove", "--all"]).status, 0);
    w1.until("was released", |it| it.status.in_force.is_none()).await;
}
