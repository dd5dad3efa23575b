//! `roost simulate schedule` beside AccaSim, on one trace.
//!
//! The trace is `traces/kth5k.swf` in `ROOST_FIELD_DATA` if that is set, and else a generated one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use roost_tests::binary;
use serde_json::Value;

use crate::figure::{Figure, Target, median};
use crate::run::Run;
use crate::usage;

const ACCASIM: &str = "accasim==1.1.3";
const SCRIPT: &str = include_str!("../../accasim_run.py");
const CPUS: &str = "100";

pub fn run(run: &Run) -> Vec<Figure> {
    let python = install(run.folder);
    let (trace, script) = (run.folder.join("trace.swf"), run.folder.join("accasim_run.py"));
    let (name, records) = records(run.size(5000, 200));
    fs::write(&trace, records).unwrap();
    fs::write(&script, SCRIPT).unwrap();
    let figure = |policy: &str| {
        let rounds = (0..run.size(3, 1)).map(|_| {
            let ours = usage::finish(
                (Command::new(binary("roost")).args(["simulate", "schedule"]).arg(&trace))
                    .args(["--cpus", CPUS, "--policy", policy, "--format", "json"]),
            );
            let theirs = usage::finish(
                Command::new(&python).arg(&script).arg(&trace).args([CPUS, policy]).arg(run.folder),
            );
            let row = &ours.output.parse::<Value>().unwrap()[0];
            let peer = theirs.output.parse::<Value>().unwrap();
            let number = |row: &Value, key: &str| row[key].as_f64().unwrap();
            assert_eq!(row["jobs"], peer["jobs"]);
            // AccaSim backfills by rules of its own.
            let apart = (number(row, "mean_wait_s") - number(&peer, "mean_wait_s")).abs();
            assert!(policy == "easy" || apart < 1e-3, "{row} against {peer}");
            let jobs = number(row, "jobs");
            (jobs / ours.wall.as_secs_f64(), jobs / number(&peer, "seconds"))
        });
        let (ours, theirs): (Vec<f64>, Vec<f64>) = rounds.unzip();
        Figure {
            what: format!("{policy} on {name}"),
            unit: "jobs/s",
            roost: median(ours),
            peer_name: "AccaSim",
            peer: median(theirs),
            target: Target::AtLeast(100.0),
        }
    };
    vec![figure("fcfs"), figure("easy")]
}

/// Without the libraries that it needs only for plots and for fitting workloads.
fn install(folder: &Path) -> PathBuf {
    let venv = folder.join("venv");
    usage::finish(Command::new("python3").args(["-m", "venv"]).arg(&venv));
    usage::finish(
        (Command::new(venv.join("bin/pip")).args(["install", "--quiet", "--no-deps"])).args([
            "--disable-pip-version-check",
            ACCASIM,
            "psutil",
            "sortedcontainers",
        ]),
    );
    venv.join("bin/python")
}

/// The trace's name, and its first `count` jobs with the memory that AccaSim insists on.
fn records(count: usize) -> (&'static str, String) {
    let record = |(number, [submit, run, cpus, estimate]): (usize, [u64; 4])| {
        format!("{number} {submit} 0 {run} {cpus} -1 1 {cpus} {estimate} 1 1 1 1 1 1 1 -1 -1\n")
    };
    let Some(data) = std::env::var_os("ROOST_FIELD_DATA") else {
        let (mut rng, mut now) = (fastrand::Rng::with_seed(1), 0);
        let job = |_| {
            now += rng.u64(1..2000);
            let run = rng.u64(1..12_000);
            [now, run, 1 << rng.u32(..6), run * rng.u64(1..4)]
        };
        return ("a generated trace", (1..).zip((0..count).map(job)).map(record).collect());
    };
    let text = fs::read_to_string(Path::new(&data).join("traces/kth5k.swf")).unwrap();
    let jobs = text.lines().filter(|line| !line.starts_with(';')).take(count).map(|line| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        [1, 3, 4, 8].map(|at| fields[at].parse().unwrap())
    });
    ("kth5k.swf", (1..).zip(jobs).map(record).collect())
}
