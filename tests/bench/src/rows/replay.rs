//! `roost simulate power` on a day of a large pool, beside a day of one with a tenth of the nodes.

use std::f64::consts::TAU;
use std::process::Command;

use fastrand::Rng;
use roost_tests::binary;
use serde_json::Value;

use crate::figure::{Figure, Target, median};
use crate::run::Run;
use crate::usage;

const DAY: f64 = 86_400.0;
const CORES: usize = 8;
const JOBS_PER_NODE: usize = 20;
/// Which keeps about two cores in five busy.
const MEAN_RUN: f64 = 4300.0;
const NODE: &str = "--cores-per-node 8 --idle-watts 60 --max-watts 160 --sleep-watts 3";

pub fn run(run: &Run) -> Vec<Figure> {
    let nodes = run.size(10_000, 50);
    let [large, small] = [nodes, nodes / 10].map(|nodes| {
        let trace = run.folder.join("day.swf");
        std::fs::write(&trace, day(nodes)).unwrap();
        median((0..run.size(3, 1)).map(|_| {
            let mut command = Command::new(binary("roost"));
            command.args(["simulate", "power", "--format=json"]).arg(&trace).args(NODE.split(' '));
            let done = usage::finish(command.arg(format!("--cpus={}", nodes * CORES)));
            let roost = &done.output.parse::<Value>().unwrap()[3];
            assert!(roost["share_of_floor_percent"].as_f64().unwrap() > 50.0, "{roost}");
            done.cpu.as_secs_f64()
        }))
    });
    vec![Figure {
        what: format!("a day of {nodes} nodes, CPU time"),
        unit: "s",
        roost: large,
        peer_name: "a tenth of the nodes and jobs",
        peer: small,
        target: Target::AtMost(13.0),
    }]
}

/// Ten times as many jobs come at noon as at midnight.
fn day(nodes: usize) -> String {
    let mut rng = Rng::with_seed(1);
    let jobs = std::iter::repeat_with(|| {
        let (at, run) = (rng.f64() * DAY, -MEAN_RUN * (1.0 - rng.f64()).ln());
        let job = (at as u64, 1 + run.min(DAY - at) as u64, [1, 1, 2, 4, CORES][rng.usize(..5)]);
        (rng.f64() < 0.55 - 0.45 * (at / DAY * TAU).cos()).then_some(job)
    });
    let mut jobs: Vec<_> = jobs.flatten().take(nodes * JOBS_PER_NODE).collect();
    jobs.sort_unstable();
    let record = |(number, (at, run, cpus)): (u64, _)| {
        format!("{number} {at} 0 {run} {cpus} -1 -1 {cpus} {run} -1 1 1 1 1 1 1 -1 -1\n")
    };
    (1..).zip(jobs).map(record).collect()
}
