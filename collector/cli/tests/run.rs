//! `roost run`, as its user sees it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

const ROOST: &str = env!("CARGO_BIN_EXE_roost");

fn run(flags: &str, script: &str) -> Output {
    let mut command = Command::new(ROOST);
    command.args(["run", "--format", "json"]).args(flags.split_whitespace());
    command.args(["--", "sh", "-c", script]).output().unwrap()
}

fn audit(output: &Output) -> Value {
    let rows: Vec<Value> =
        serde_json::from_slice(&output.stderr).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(rows.len(), 1);
    rows[0].clone()
}

#[test]
fn the_audit_is_pue_times_watts_times_seconds() {
    let row = audit(&run("--watts 100 --pue 1.5 --split whole-node", "sleep 2"));
    let seconds = row["seconds"].as_f64().unwrap();
    assert!(seconds >= 2.0, "{row}");
    assert!((row["facility_joules"].as_f64().unwrap() - 150.0 * seconds).abs() < 1e-9, "{row}");
    assert_eq!((&row["quality"], &row["outcome"]), (&"declared".into(), &"completed".into()));
}

#[test]
fn the_commands_output_and_status_pass_through() {
    let output = run("--watts 100", "echo out; exit 7");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"out\n"[..]));
    assert_eq!(audit(&output)["outcome"], "completed");
    assert_eq!(run("--watts 100", "kill -9 $$").status.code(), Some(137));
    let missing = Command::new(ROOST).args(["run", "--", "/no/such/program"]).output().unwrap();
    assert_eq!(missing.status.code(), Some(127));
}

#[test]
fn impossible_figures_are_refused_before_the_command_runs() {
    for flags in ["--watts -1", "--watts nan", "--watts inf", "--pue 0.9", "--split half"] {
        let output = run(flags, "echo ran");
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]), "{flags}");
    }
}

#[test]
fn a_data_directory_keeps_each_run_as_its_own_job() {
    let dir = tempfile::tempdir().unwrap();
    let flags = format!("--watts 100 --data-dir {}", dir.path().display());
    assert_eq!(audit(&run(&flags, "true"))["job"], "1.0");
    assert_eq!(audit(&run(&flags, "true"))["job"], "2.0");
    let verified =
        Command::new(ROOST).arg("verify").arg("--data-dir").arg(dir.path()).output().unwrap();
    assert!(verified.status.success(), "{verified:?}");
}

#[test]
fn sigterm_reaches_the_command_and_an_ignored_sighup_stays_ignored() {
    let roost =
        format!("trap '' HUP; exec {ROOST} run --format json -- sh -c 'echo up; exec sleep 600'");
    let mut command = Command::new("sh");
    let mut child =
        command.args(["-c", &roost]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    for signal in [Signal::HUP, Signal::TERM] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(128 + 15));
    assert_eq!(audit(&output)["job"], "1.0");
}

#[test]
fn a_ledger_with_other_nodes_is_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let flags = format!("--watts 100 --data-dir {}", dir.path().display());
    audit(&run(&flags, "true"));
    std::fs::remove_dir_all(dir.path().join("agent")).unwrap();
    let output = run(&format!("{flags} --pue 3"), "echo ran");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]));
}
