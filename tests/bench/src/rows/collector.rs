//! One collector under a live fleet: beside Prometheus, and beside itself at ten times the nodes.

use std::thread::sleep;
use std::time::Duration;

use roost_program::clock;

use crate::daemon::{Collector, Storage, assert_same};
use crate::figure::{Figure, Target};
use crate::fleet::Fleet;
use crate::machine::Machine;
use crate::prometheus::{self, Prometheus};
use crate::run::Run;
use crate::usage;

const ATTEMPTS: usize = 8;

/// The time between samples, and the time to settle and then to measure for.
fn times(run: &Run) -> [Duration; 3] {
    let window = if run.is_long { 900_000 } else { 120_000 };
    run.size([10_000, 30_000, window], [500, 500, 1000]).map(Duration::from_millis)
}

fn site(run: &Run, nodes: u32) -> (Storage, Collector, Fleet) {
    let ledger = Storage::new(run.folder, &format!("ledger-{nodes}"));
    let (collector, now) = (ledger.collector(), clock::now());
    let machines = (0..nodes).map(|index| Machine::new(index, ATTEMPTS, now)).collect();
    let fleet = Fleet::enrol(&ledger, &collector, machines, times(run)[0]);
    (ledger, collector, fleet)
}

/// Each process's per cent of a core over one stretch of time, and its megabytes at the end.
fn watch(run: &Run, pids: [u32; 2]) -> [[f64; 2]; 2] {
    let [_, settling, window] = times(run);
    sleep(settling);
    let before = pids.map(usage::cpu);
    sleep(window);
    let cpu = |side: usize| usage::cpu(pids[side]).saturating_sub(before[side]);
    let memory = pids.map(|pid| usage::megabytes(pid, "VmRSS").unwrap());
    [[0, 1].map(|side| cpu(side).div_duration_f64(window) * 100.0), memory]
}

pub fn beside_prometheus(run: &Run) -> Vec<Figure> {
    let nodes = run.size(1000, 10);
    let (ledger, collector, fleet) = site(run, nodes);
    let prometheus = Prometheus::scraping(run.folder, &prometheus::export(&fleet), times(run)[0]);
    let live = fleet.go_live(&collector);
    prometheus.wait_for("sum(up)", |up| up == f64::from(nodes));
    let [cpu, memory] = watch(run, [collector.daemon.pid(), prometheus.daemon.pid()]);
    live.stop();
    let joules = fleet.joules();
    assert_same("the ledger", ledger.joules(), joules);
    prometheus.wait_for("sum(node_joules_total)", |found| (found / joules - 1.0).abs() < 1e-11);
    let figure = |what, unit, [roost, peer]: [f64; 2]| {
        let (what, target) = (format!("{what} for {nodes} nodes"), Target::AtMost(0.25));
        Figure { what, unit, roost, peer_name: "Prometheus", peer, target }
    };
    vec![figure("CPU", "% of a core", cpu), figure("memory", "MB", memory)]
}

pub fn ten_times(run: &Run) -> Vec<Figure> {
    let nodes = run.size(10_000, 50);
    let sites = [nodes, nodes / 10].map(|nodes| site(run, nodes));
    let live = sites.each_ref().map(|(_, collector, fleet)| fleet.go_live(collector));
    let [cpu, memory] =
        watch(run, sites.each_ref().map(|(_, collector, _)| collector.daemon.pid()));
    let waits = live.each_ref().map(|live| live.longest_wait());
    let reports = sites.each_ref().map(|(ledger, ..)| {
        let (users, finished) = ledger.report(&["--by", "user"]);
        assert!(users.len() > 1, "{users:?}");
        finished.wall.as_secs_f64()
    });
    live.into_iter().for_each(|live| live.stop());
    for (ledger, _, fleet) in &sites {
        assert_same("the ledger", ledger.joules(), fleet.joules());
    }
    let figure = |what, unit, [roost, peer]: [f64; 2], target| {
        let what = format!("{what} for {nodes} nodes");
        Figure { what, unit, roost, peer_name: "a tenth of the nodes", peer, target }
    };
    vec![
        figure("CPU", "% of a core", cpu, Target::AtMost(12.0)),
        figure("memory", "MB", memory, Target::None),
        figure("longest wait for a commit", "s", waits, Target::None),
        figure("a report by user meanwhile", "s", reports, Target::None),
    ]
}
