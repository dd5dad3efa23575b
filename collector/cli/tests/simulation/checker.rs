//! Holds the ledger, as its reports read it, to what truly happened.

use std::ops::Range;
use std::time::Duration;

use roost_core::accounts::AttemptAccount;
use roost_model::{Exit, Period, QUARTER_HOUR};
use roost_store::Ledger;
use roost_store::accounts::Snapshot;

use crate::machine::{Run, START, overlap, true_time};
use crate::node::{Kind, Node};
use crate::{agent, collector};

/// A share, or a cut inside an interval, is rounded to the microjoule and the microsecond of CPU.
const ROUNDING_MICROJOULES: u64 = 20_000;

pub fn check(store: &mut Ledger, nodes: &[Node], end: u64) {
    let ledger = store.snapshot().unwrap();
    for check in ledger.verify().unwrap() {
        assert_eq!(check.faults, [""; 0], "`roost verify` fails");
    }
    let mut accounts = Vec::new();
    ledger.each_attempt(Period::ALL, |account| accounts.push(account)).unwrap();
    for (index, node) in nodes.iter().enumerate() {
        let name = collector::name(index);
        check_energy(&ledger, &name, node, end);
        check_dates(&ledger, &name, end);
        let own: Vec<_> = accounts.iter().filter(|account| account.node.as_str() == name).collect();
        let mut found = 0;
        for run in &node.machine.runs {
            let copies: Vec<_> = own.iter().filter(|it| it.attempt.id.0 == run.id).collect();
            assert!(copies.len() <= 1, "{name}: {run:?} is in the ledger twice");
            check_attempt(copies.first().map(|account| **account), run, node);
            found += copies.len();
        }
        assert_eq!(found, own.len(), "{name}: the ledger has attempts that never ran");
    }
}

/// The simulation's time, cut wherever an excuse begins or ends, and whether each part has one.
fn windows(node: &Node, end: u64) -> Vec<(Range<u64>, bool)> {
    let excused = &node.history.excused;
    let mut edges: Vec<u64> = excused.iter().flat_map(|range| [range.start, range.end]).collect();
    edges.extend([0, end]);
    edges.sort_unstable();
    edges.dedup();
    let window = |pair: &[u64]| (pair[0]..pair[1], excused.iter().any(|it| it.contains(&pair[0])));
    edges.windows(2).map(window).collect()
}

/// The parts of `window` that an agent knew of.
fn known<'a>(node: &'a Node, window: &'a Range<u64>) -> impl Iterator<Item = Range<u64>> + 'a {
    let part = |range: &Range<u64>| range.start.max(window.start)..range.end.min(window.end);
    node.history.known.iter().map(part).filter(|part| !part.is_empty())
}

fn check_energy(ledger: &Snapshot<'_>, name: &str, node: &Node, end: u64) {
    let is_whole = node.history.excused.is_empty();
    for (window, is_excused) in windows(node, end) {
        let period = Period::new(true_time(window.start), true_time(window.end));
        let period = if is_whole { Period::ALL } else { period };
        let audits = ledger.node_audits(period, true_time(end)).unwrap();
        let audit = audits.iter().find(|(found, _)| found.name.as_str() == name);
        let audit = audit.map(|(_, audit)| audit.audit).unwrap_or_default();
        let (time, energy) = (audit.metered.as_micros() as u64, audit.it.microjoules() as u64);
        if is_excused {
            let most = node.machine.energy(&window) + ROUNDING_MICROJOULES;
            let is_once = time <= window.end - window.start && energy <= most;
            assert!(is_once, "{name}: {window:?} is counted twice: {time} µs, {energy} µJ");
            continue;
        }
        let true_time: u64 = known(node, &window).map(|part| part.end - part.start).sum();
        let true_energy: u64 = known(node, &window).map(|part| node.machine.energy(&part)).sum();
        let what = if time > true_time { "counted twice" } else { "lost" };
        assert_eq!(time, true_time, "{name}: time in {window:?} is {what}: {:?}", node.history);
        let slack = if is_whole { 0 } else { ROUNDING_MICROJOULES };
        let is_true = energy.abs_diff(true_energy) <= slack;
        assert!(is_true, "{name}: {window:?} has {energy} µJ, and drew {true_energy}");
    }
}

/// Whatever its clock said, a node's energy is filed under the right dates.
fn check_dates(ledger: &Snapshot<'_>, name: &str, end: u64) {
    let node = ledger.nodes().iter().find(|node| node.name.as_str() == name).unwrap();
    let sampled = node.sampled.unwrap_or_else(|| panic!("{name} has no samples"));
    let is_near =
        sampled.since + QUARTER_HOUR > START && sampled.until - QUARTER_HOUR < true_time(end);
    assert!(is_near, "{name}: its samples are dated {} to {}", sampled.since, sampled.until);
}

fn check_attempt(account: Option<&AttemptAccount>, run: &Run, node: &Node) {
    let history = &node.history;
    let seen: u64 = known(node, &run.during).map(|part| part.end - part.start).sum();
    let windows = windows(node, u64::MAX);
    let owed = windows.iter().filter(|(_, is_excused)| !is_excused);
    let owed = owed.flat_map(|(window, _)| known(node, window));
    let owed: u64 = owed.map(|part| overlap(&part, &run.during)).sum();
    let Some(account) = account else { return assert_eq!(owed, 0, "{run:?} is missing") };

    let audit = account.audit(Period::ALL).unwrap();
    let (time, energy) = (audit.metered.as_micros() as u64, audit.it.microjoules() as u64);
    let length = run.during.end - run.during.start;
    let most = if history.excused.is_empty() { seen } else { length };
    assert!((owed..=most).contains(&time), "{run:?} is metered for {time} µs, not {owed}");
    let is_true = energy.abs_diff(time * run.watts()) <= ROUNDING_MICROJOULES;
    assert!(is_true, "{run:?} is charged {energy} µJ, and drew {}", time * run.watts());

    let attempt = &account.attempt;
    let end = attempt.end.as_ref().unwrap_or_else(|| panic!("{run:?} is still running"));
    let last_moment = run.during.end - 1;
    // An end is recorded after its interval's samples, so it can be lost where they are not.
    let is_unheard = !history.promises.ends.contains(&run.id);
    let is_excused = |range: &Range<u64>| {
        overlap(range, &run.during) > 0 || is_unheard && run.during.end <= range.end
    };
    if history.excused.iter().any(is_excused) {
        return assert!([run.exit, Some(Exit::Lost)].contains(&Some(end.exit)), "{run:?}: {end:?}");
    }
    assert_eq!(attempt.job, Some(agent::job(run.id, run.cores)), "{run:?} has the wrong job");
    if history.known.iter().any(|range| range.contains(&last_moment)) {
        let told = (Some(end.exit), end.duration);
        assert_eq!(told, (run.exit, Duration::from_micros(length)), "{run:?} has the wrong end");
    } else {
        assert_eq!(end.exit, Exit::Lost, "nobody saw {run:?} end");
    }
    let slack = if node.kind == Kind::BadClock { QUARTER_HOUR * 8 } else { Duration::ZERO };
    let error = attempt.start.distance(true_time(run.during.start));
    assert!(error <= slack, "{run:?} starts at {}", attempt.start);
}
