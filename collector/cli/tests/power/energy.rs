//! Energy asleep, before and after the agent reports it.

use std::time::Duration;

use roost_core::power::{Effects, Sleep};
use roost_link::{AgentMessage, CollectorMessage};
use roost_model::{Energy, Entry, QUARTER_HOUR, Quality, Record, Sample, Timestamp, Watts};
use roost_program::clock;

use crate::site::{Agent, Site};

/// Reports 64 W awake or 5 W asleep, in spans that cross no quarter-hour.
async fn report(
    agent: &mut Agent,
    number: &mut u64,
    mut start: Timestamp,
    end: Timestamp,
    is_asleep: bool,
) {
    while start < end {
        let elapsed = end.min(start.quarter_hour() + QUARTER_HOUR).since(start);
        let total = Watts::whole(if is_asleep { 5 } else { 64 }) * elapsed;
        let (idle, sleep) = if is_asleep { (Energy::ZERO, total) } else { (total, Energy::ZERO) };
        let (other, shares, inputs) = Default::default();
        *number += 1;
        let (span, quality) = (*number, Quality::Declared);
        let sample =
            Sample { span, start, elapsed, quality, total, idle, other, sleep, shares, inputs };
        let record = Record { number: *number, entry: Entry::Sample(sample) };
        agent.send(AgentMessage::Records(vec![record])).await;
        assert_eq!(agent.receive().await, CollectorMessage::Stored(*number));
        start = start + elapsed;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_estimate_asleep_is_replaced_by_the_agents_own_record_and_never_doubled() {
    let site = Site::new(|_, _| {});
    let mut agent = site.agent("w1", |_| {}).await;
    let (mut number, slept) = (0, clock::now());
    report(&mut agent, &mut number, slept - Duration::from_secs(10), slept, false).await;
    assert_eq!(agent.sleep(&site, &["--wait", "w1"]).await.status, 0);

    let until = (slept + Duration::from_secs(2)).to_string();
    let figures = |args: &[&str]| {
        let row = site.roost(&[&["report", "--by", "node"], args].concat()).rows[0].take();
        ["seconds", "unknown_seconds", "sleep_joules", "it_joules"]
            .map(|c| row[c].as_f64().unwrap())
    };
    assert_eq!(figures(&["--until", &until]), [12.0, 0.0, 8.0, 648.0]);
    assert!(figures(&[])[2] >= 12.0, "{:?}", figures(&[]));

    agent.connect(&site).await;
    site.until(&["nodes"], "state", "awake");
    let asleep = Duration::from_secs(clock::now().since(slept).as_secs() + 2);
    report(&mut agent, &mut number, slept, slept + asleep, true).await;
    assert_eq!(figures(&["--until", &until]), [12.0, 0.0, 10.0, 650.0]);
    assert_eq!(figures(&[])[2], 5.0 * asleep.as_secs_f64());

    let savings = site.roost(&["savings"]);
    let figure = |column: &str| savings.rows[1][column].as_f64().unwrap();
    assert_eq!(savings.column("node"), ["w1", "total"]);
    assert!((3.0..asleep.as_secs_f64()).contains(&figure("asleep_seconds")));
    assert!((figure("saved_facility_joules") - figure("asleep_seconds") * 60.0 * 1.5).abs() < 1e-6);
    assert!(savings.error.contains("(idle watts − asleep watts) × PUE"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_saving_has_the_price_and_the_carbon_of_the_hours_in_which_it_was_made() {
    let mut site = Site::new(|_, _| {});
    drop(site.agent("w1", |_| {}).await);
    site.stop().await;
    // From 05:00 to 09:00 on Monday, 2 March 2020.
    let at = |hour: i64| Timestamp::from_seconds(1_583_107_200 + hour * 3600);
    let (since, until) = (at(5), Some(at(9)));
    let (asleep_watts, idle_watts) = (Watts::whole(4), Watts::whole(104));
    let mut record = roost_core::power::Record::default();
    record.sleep = Some(Sleep { since, until, asleep_watts, idle_watts });
    let plan = Effects { records: vec![("w1".parse().unwrap(), record)], ..Effects::default() };
    roost_store::Ledger::open(site.dir.path()).unwrap().save_plan(&plan, &[]).unwrap();
    assert!(site.roost(&["savings"]).rows[0]["cost"].is_null());

    let set = |args: &[&str]| assert!(site.spawn(args).wait().unwrap().success());
    set(&["tariff", "set", "0.1", "--currency", "GBP", "--band", "mon-fri 08:00-19:00=0.3"]);
    set(&["carbon", "set", "200", "--source", "the supplier", "--from", &at(7).to_string()]);
    let savings = site.roost(&["savings"]);
    assert_eq!(savings.column("currency"), ["GBP", "GBP"]);
    for row in savings.rows.as_array().unwrap() {
        // 0.15 kWh an hour: three hours at 0.1 and one at 0.3, and the last two at 200 g.
        let columns = ["saved_facility_kwh", "cost", "co2e_kg", "no_price_kwh", "no_carbon_kwh"];
        assert_eq!(columns.map(|c| row[c].as_f64().unwrap()), [0.6, 0.09, 0.06, 0.0, 0.3]);
    }
    assert!(savings.error.contains("no carbon intensity covers 0.3"), "{}", savings.error);
}
