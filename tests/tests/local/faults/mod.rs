//! Each fault on the real daemons. Every node declares 100 W, so its true energy is known.

mod backup;
mod crashes;
mod disks;
mod machines;
mod network;

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use roost_tests::{Daemon, Local, LocalCollector, Row, assert_close, eventually};

const WATTS: f64 = 100.0;
/// Ten samples.
const A_WHILE: Duration = Duration::from_secs(1);

/// Enrols `name` by way of `address`, and returns when its first sample has arrived.
fn enrol_via(local: &Local, name: &str, collector: &LocalCollector, address: &str) -> Daemon {
    let flags = ["--join", &collector.token(), "--interval", "100ms"];
    let mut agent = local.agent_of(name, address, &flags);
    agent.serves("the agent reports", || collector.roost.has_sampled(name));
    agent
}

fn enrol(local: &Local, name: &str, collector: &LocalCollector) -> Daemon {
    enrol_via(local, name, collector, &collector.address.to_string())
}

/// Now, in the ledger's unit.
fn now() -> Timestamp {
    Timestamp::from_microsecond(Timestamp::now().as_microsecond()).unwrap()
}

fn let_samples_gather() {
    thread::sleep(A_WHILE);
}

fn report(collector: &LocalCollector, node: &str, period: &[&str]) -> Result<Row, String> {
    let rows = collector.roost.rows(&[&["report", "--by", "node"], period].concat());
    let row = rows.iter().find(|row| row.text("node") == node && !row.is_unknown("it_joules"));
    row.cloned().ok_or_else(|| format!("{rows:?}"))
}

/// Waits until the ledger has all that `node` drew until now, and gives that moment.
#[track_caller]
fn catch_up(collector: &LocalCollector, node: &str) -> Timestamp {
    let until = now();
    eventually("the node catches up", || report(collector, node, &["--since", &until.to_string()]));
    until
}

/// Catches up, and gives `node`'s seconds of energy in the time `since`, and that time's length.
#[track_caller]
fn metered(collector: &LocalCollector, node: &str, since: Timestamp) -> (f64, f64) {
    // So that the time holds a few samples, even if it has only just begun.
    thread::sleep(A_WHILE / 4);
    let until = catch_up(collector, node);
    let (from, to) = (since.to_string(), until.to_string());
    let row = report(collector, node, &["--since", &from, "--until", &to]).unwrap();
    let (seconds, length) = (row.number("it_joules") / WATTS, until.duration_since(since));
    let accounted = seconds + row.number("unknown_seconds");
    assert_close(&format!("{row:?}"), accounted, length.as_secs_f64(), 1e-6);
    (seconds, length.as_secs_f64())
}

/// Checks that no microsecond of `node`'s time `since` is lost or counted twice.
#[track_caller]
fn assert_exact(collector: &LocalCollector, node: &str, since: Timestamp) {
    let (seconds, length) = metered(collector, node, since);
    assert_close(&format!("{node}'s metered time"), seconds, length, 1e-6);
    let verdict = collector.roost.try_run(&["verify"]);
    assert!(verdict.is_ok() && !collector.daemon.log().contains("passed over"), "{verdict:?}");
}
