//! A workflow's windows, and the warning that an agreement is at risk.

use roost_core::agreements::sla::{Margin, Progress, Risk, Step, risk, windows};
use roost_model::Period;

use crate::{after, long, now};

fn step(name: &str, length: &str, parents: &[usize]) -> Step {
    let (name, parents) = (name.to_owned(), parents.to_vec());
    Step { name, length: long(length), parents, progress: Progress::Waiting }
}

fn chain() -> Vec<Step> {
    vec![step("A", "1h", &[]), step("B", "2h", &[0]), step("C", "1h", &[1])]
}

fn periods(all: &[(&str, &str)]) -> Vec<Period> {
    all.iter().map(|(since, until)| Period::new(after(since), after(until))).collect()
}

#[test]
fn slack_is_shared_along_the_longest_path() {
    let mut steps = chain();
    steps.push(step("side", "10m", &[0]));
    steps[2].parents.push(3);
    let derived = windows(&steps, now(), after("8h")).unwrap();
    assert_eq!(derived.periods, periods(&[("0s", "2h"), ("2h", "6h"), ("6h", "8h"), ("2h", "6h")]));
    assert_eq!(derived.finish, after("4h"));
}

#[test]
fn a_node_that_ends_late_or_early_or_is_added_changes_the_rest() {
    let mut steps = chain();
    let first = windows(&steps, now(), after("8h")).unwrap();
    let mut change = |progress, time| {
        steps[0].progress = progress;
        first.outdated_by(&steps, after(time))
    };
    assert_eq!(change(Progress::Running { since: now() }, "65m"), None);
    assert_eq!(change(Progress::Done { at: after("65m") }, "65m"), None);
    assert_eq!(change(Progress::Waiting, "3h").unwrap(), "A has not started");
    assert_eq!(change(Progress::Running { since: now() }, "90m").unwrap(), "A is running 30m late");
    assert_eq!(change(Progress::Done { at: after("20m") }, "20m").unwrap(), "A finished 40m early");
    assert_eq!(
        change(Progress::Done { at: after("210m") }, "4h").unwrap(),
        "A finished 2h 30m late"
    );
    let second = windows(&steps, after("210m"), after("8h")).unwrap();
    assert_eq!(second.periods[1..], periods(&[("210m", "390m"), ("390m", "8h")]));
    assert_eq!(second.outdated_by(&steps, after("210m")), None);
    steps.push(step("D", "2h", &[2]));
    assert_eq!(second.outdated_by(&steps, after("210m")).unwrap(), "D was added");
    assert_eq!(windows(&steps, after("210m"), after("8h")).unwrap().finish, after("8h 30m"));
}

#[test]
fn a_cycle_is_refused_and_a_long_chain_is_not() {
    let mut steps = chain();
    steps[0].parents.push(2);
    let said = windows(&steps, now(), after("8h")).unwrap_err().to_string();
    assert_eq!(said, "the workflow's node `A` waits on a cycle");
    let link = |it: usize| Step {
        name: it.to_string(),
        parents: Vec::from_iter(it.checked_sub(1)),
        ..steps[0].clone()
    };
    let steps: Vec<Step> = (0..20_000).map(link).collect();
    assert_eq!(windows(&steps, now(), after("8h")).unwrap().finish, after("20000h"));
}

#[test]
fn a_risk_is_flagged_before_the_deadline_is_lost() {
    let at =
        |time, progress| risk(after(time), after("10h"), long("2h"), progress, &Margin::default());
    let running = |since| Progress::Running { since: after(since) };
    assert_eq!(
        [at("7h", Progress::Waiting), at("9h", running("8h")), at("3h", running("0s"))],
        [None; 3]
    );
    assert_eq!(at("7h 59m 45s", Progress::Waiting), Some(Risk::NotStarted));
    assert_eq!(at("8h 2m", running("8h 1m")), Some(Risk::StartedLate));
    assert_eq!(at("9h", running("5h")), Some(Risk::Overrunning));
    assert_eq!(at("11h", running("9h")), Some(Risk::Late));
    assert_eq!(at("11h", Progress::Done { at: after("10h") }), None);
}
