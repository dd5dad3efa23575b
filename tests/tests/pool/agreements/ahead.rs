//! A sleeper is counted in a quote, left asleep while the job waits, and woken before its start.

use jiff::Timestamp;
use roost_tests::{HostSpec, PowerSite, Submitter};

use super::{agreement_with, worker_of};

const SETTINGS: &str = r#"
    mode = "auto"
    idle_for = "1h"
    min_awake = "1s"
    poll = "1s"
    [agreements]
    wake_ahead = "15s""#;

#[test]
#[ignore = "needs root"]
fn a_sleeper_is_woken_ahead_of_a_deferred_start() {
    let nic = env!("CARGO_BIN_EXE_roost-test-nic").as_ref();
    let workers = [(HostSpec::worker("worker1"), 100)];
    let mut power = PowerSite::boot(nic, HostSpec::manager(), &workers, SETTINGS);
    power.start_agents();
    let user = Submitter::start(&power.site);
    user.describe("short", "true", "");
    // A sleeper that has never been timed is taken to need a minute.
    power.put_to_sleep("worker1");
    power.order(&["wake"], "worker1").unwrap();
    power.wait_for_state("worker1", "awake");
    power.put_to_sleep("worker1");

    let roost = &power.site.roost;
    let lead = roost.rows(&["why", "worker1.pool.test"])[0].number("wake_seconds") as i64 + 22;
    let cheap = Timestamp::from_second(Timestamp::now().as_second() + lead).unwrap();
    roost.run(&["tariff", "set", "0.9", "--currency", "EUR"]);
    roost.run(&["tariff", "set", "0.1", "--from", &cheap.to_string()]);
    let job = user.submit("roost submit short.sub --deadline +1h --estimate 10m");
    let start = agreement_with(&user, &job, "state", "active").time("start");
    assert!(start >= cheap, "{start}");
    assert_eq!(worker_of(&user, &job), "worker1");

    let history = roost.rows(&["history", "worker1.pool.test"]);
    let waking = history.iter().rfind(|row| row.text("state") == "waking").unwrap();
    let ahead = start.duration_since(waking.time("time")).as_secs_f64();
    assert!(ahead > 0.0 && ahead <= 15.0, "{ahead} s ahead: {history:#?}");
    assert_eq!(power.wakes("worker1"), 2);
}
