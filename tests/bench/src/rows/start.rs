//! The time from a claim's activation to its job's start, on a worker with Roost and one without.

use jiff::Timestamp;
use jiff::civil::Time;
use roost_tests::{Host, HostSpec, Pool, Site, User, eventually};

use crate::figure::{Figure, Target, median};
use crate::run::Run;

const WORKERS: [&str; 2] = ["metered", "plain"];
const START_LOG: &str = "/var/log/condor/StartLog";

pub fn run(run: &Run) -> Vec<Figure> {
    let (rounds, jobs) = run.size((8, 25), (1, 2));
    let logs = "STARTD_DEBUG = D_SUB_SECOND\nMAX_STARTD_LOG = 0";
    let [metered, plain] = WORKERS.map(|name| HostSpec::worker(name).cores(1).config(logs));
    let mut site = Site::without_agents(Pool::boot(&[HostSpec::manager(), metered, plain]));
    let plain = site.pool.host(WORKERS[1]);
    plain.configure_condor("60-roost.conf", "");
    site.pool.start_or_reconfigure_condor();
    site.start_agent(WORKERS[0], &["--watts", "100", "--interval", "10s"]);

    let mut starts = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        // In turns, and each first as often, so that whatever else the machine does hits both.
        for side in [round % 2, 1 - round % 2] {
            starts[side].extend(run_jobs(site.pool.manager(), WORKERS[side], jobs));
        }
    }
    eventually("the ledger has every attempt", || match site.roost.by("attempt").len() {
        count if count == rounds * jobs => Ok(()),
        count => Err(format!("it has {count}")),
    });
    let [roost, peer] = [0, 1].map(|side| {
        let activations = activations(site.pool.host(WORKERS[side]));
        assert_eq!(activations.len(), starts[side].len());
        let delays = activations.iter().zip(&starts[side]).map(|(&activated, start)| {
            let started = start.to_zoned(jiff::tz::TimeZone::UTC).time();
            activated.duration_until(started).as_millis_f64().rem_euclid(86_400_000.0)
        });
        median(delays)
    });
    let (what, target) = ("activation to exec, median".to_owned(), Target::AtMost(1.1));
    vec![Figure { what, unit: "ms", roost, peer_name: "no Roost", peer, target }]
}

/// Runs jobs one after another, each of which prints the time. Gives those times in order.
fn run_jobs(schedd: &Host, worker: &str, jobs: usize) -> Vec<Timestamp> {
    let description = format!(
        "executable = /bin/date\ntransfer_executable = false\narguments = -u +%FT%T.%NZ\n\
         initialdir = /pool\nlog = date.log\noutput = date.$(Process)\nrequest_memory = 64\n\
         request_disk = 1024\nrequirements = Machine == \"{worker}.pool.test\"\nqueue {jobs}\n"
    );
    schedd.write("/pool/date.sub", &description, User::Condor, 0o644);
    schedd.run(&["condor_submit", "/pool/date.sub"]);
    let log = || schedd.read("/pool/date.log");
    eventually("the jobs end", || {
        let count = |event| log().matches(event).count();
        (count("Job terminated.") == count("Job submitted")).then_some(()).ok_or_else(log)
    });
    let start = |job| schedd.read(&format!("/pool/date.{job}")).trim().parse().unwrap();
    let mut starts: Vec<Timestamp> = (0..jobs).map(start).collect();
    starts.sort();
    starts
}

fn activations(worker: &Host) -> Vec<Time> {
    let log = worker.read(START_LOG);
    let lines = log.lines().filter(|line| line.contains("Got activate_claim request"));
    lines.map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect()
}
