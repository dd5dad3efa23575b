//! A node closes before it sleeps, so no job is harmed, and it never stays closed.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use roost_tests::{HostSpec, Job, JobSpec, PowerSite, eventually};

use super::{BY_HAND, start};

const RACERS: [&str; 4] = ["worker1", "worker2", "worker3", "worker4"];
const ROUNDS: u64 = 13;

#[test]
#[ignore = "needs root"]
fn no_job_is_lost_or_evicted_in_fifty_two_races_against_an_order_to_sleep() {
    // The pool's ads say "open" throughout, so jobs are matched to nodes that are closing.
    let workers = RACERS.map(|name| (HostSpec::worker(name).default_update_interval(), 100));
    let mut power = start(&workers, "wake_timeout = \"60s\"\nwakes_per_second = 100");
    let races: Vec<(Job, bool)> = thread::scope(|scope| {
        let power = &power;
        let run = |(worker, lane)| {
            scope.spawn(move || Vec::from_iter((0..ROUNDS).map(|n| race(power, worker, n, lane))))
        };
        let lanes: Vec<_> = RACERS.into_iter().zip(0..).map(run).collect();
        lanes.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });

    let sleeps = races.iter().filter(|(_, slept)| *slept).count();
    println!("the order won {sleeps} of {} races", races.len());
    assert!((RACERS.len()..=races.len() - RACERS.len()).contains(&sleeps), "{sleeps} sleeps");
    assert_eq!(RACERS.map(|worker| power.wakes(worker)).iter().sum::<usize>(), sleeps);
    power.audit(&races.iter().map(|(job, _)| job).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs root"]
fn a_worker_that_is_also_a_submit_host_stays_awake_for_its_queue() {
    let both = HostSpec::worker("worker1").config("DAEMON_LIST = MASTER STARTD SCHEDD");
    let power = start(&[(both, 100)], BY_HAND);
    let job = Job::submit(power.site.pool.host("worker1"), &JobSpec::sleeping().on("elsewhere"));
    let refusal = power.order(&["sleep", "--force", "--wait"], "worker1").unwrap_err();
    assert!(refusal.contains("a submit host with jobs in its queue"), "{refusal}");

    job.order("condor_rm");
    power.put_to_sleep("worker1");
}

/// Gives the finished job, and whether the node slept. The first round is the order's and the last
/// the job's. In between, the order's delay sweeps the time that a job takes to start.
fn race(power: &PowerSite, worker: &str, round: u64, lane: u64) -> (Job, bool) {
    let order = || power.order(&["sleep", "--force"], worker);
    let submit = || power.site.pool.submit(&JobSpec::sleeping().on(worker));
    let (verdict, job) = if round == 0 {
        (Ok(eventually("the order is taken", order)), submit())
    } else {
        let job = submit();
        match round + 1 == ROUNDS {
            true => job.wait_for_event("Job executing"),
            false => thread::sleep(Duration::from_millis((round - 1) * 200 + lane * 50)),
        }
        (order(), job)
    };
    // A cleared node looks once more, so only the card knows whether it slept.
    let slept = eventually("the race is decided", || match power.is_down(worker) {
        false if job.attempts().is_empty() => Err(format!("{verdict:?}")),
        is_down => Ok(is_down),
    });
    if slept {
        power.order(&["wake", "--wait"], worker).unwrap();
    }
    job.wait_for_start(1);
    job.finish();
    assert_eq!(job.history(), [format!("completed on {worker}")], "{}", job.read("events.log"));
    // Or the next job would take over this one's claim, and run no race.
    eventually("the claim is released", || {
        let states = ask_startd(power, worker, "State");
        (states == "Unclaimed\n").then_some(()).ok_or(states)
    });
    (job, slept)
}

/// A line for each slot. The worker must be awake.
fn ask_startd(power: &PowerSite, worker: &str, expression: &str) -> String {
    let host = power.site.pool.host(worker);
    let addresses = host.read("/var/log/condor/.startd_address");
    let address = addresses.lines().next().unwrap();
    host.run(&["condor_status", "-direct", address, "-af", expression])
}

/// Starts a job on one of the worker's two cores, has the node drain, and submits another.
fn drain(power: &PowerSite) -> [Job; 2] {
    let running = power.site.pool.submit(&JobSpec::sleeping());
    running.wait_for_start(1);
    let refusal = power.order(&["sleep", "--force"], "worker1").unwrap_err();
    assert!(refusal.contains("a job is running"), "{refusal}");
    power.order(&["sleep", "--drain"], "worker1").unwrap();
    power.wait_for_slots("worker1", "RoostClosedUntil > time()", "true\n");
    let waiting = power.site.pool.submit(&JobSpec::script("true"));
    eventually("the negotiator finds no place for it", || {
        let ask = ["condor_q", waiting.id(), "-af", "LastRejMatchReason"];
        let reason = power.site.pool.manager().run(&ask);
        reason.contains("no match found").then_some(()).ok_or(reason)
    });
    [running, waiting]
}

#[test]
#[ignore = "needs root"]
fn a_draining_node_finishes_its_job_takes_no_other_and_sleeps() {
    let mut power = start(&[(HostSpec::worker("worker1"), 100)], BY_HAND);
    let [running, waiting] = drain(&power);
    power.wait_for_state("worker1", "draining");

    running.finish();
    power.wait_until_asleep("worker1");
    assert_eq!(running.history(), ["completed on worker1"]);
    assert_eq!(waiting.history(), [""; 0]);

    power.order(&["wake", "--wait"], "worker1").unwrap();
    waiting.wait_for_end(1);
    power.audit(&[&running, &waiting]);
}

#[test]
#[ignore = "needs root"]
fn a_closed_node_reopens_by_itself_when_its_agent_is_killed() {
    let mut power = start(&[(HostSpec::worker("worker1"), 100)], BY_HAND);
    let [running, waiting] = drain(&power);
    power.site.agent("worker1").kill();

    let lease = ask_startd(&power, "worker1", "int(RoostClosedUntil)");
    let lease = Timestamp::from_second(lease.lines().next().unwrap().parse().unwrap()).unwrap();
    let left = lease.duration_since(Timestamp::now());
    assert!(left.as_secs() <= 121, "{left:?}");
    thread::sleep(left.try_into().unwrap_or_default());
    waiting.wait_for_end(1);
    assert!(waiting.attempts()[0].start >= lease);

    running.finish();
    assert_eq!([running.history(), waiting.history()], [["completed on worker1"]; 2]);
    assert_eq!(power.wakes("worker1"), 0);
}

const OWN_POLICY: &str = "
SLOT_TYPE_1 = cpus=1
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1_PARTITIONABLE = True
SLOT_TYPE_1_START = TARGET.RequestCpus == 1
SLOT_TYPE_1_CLAIM_WORKLIFE = 3600";

/// Checkpoints once a second, and counts its starts.
const CHECKPOINTING: &str = r#"
    echo >>"$JOB_DIR/starts"; : >"$JOB_DIR/running"; : >state; sleep 1
    [ -e "$JOB_DIR/finish" ] || exit 85"#;

#[test]
#[ignore = "needs root"]
fn a_drain_of_a_slot_type_requeues_no_checkpointing_job_and_ends_at_its_until() {
    let power = start(&[(HostSpec::worker("worker1").config(OWN_POLICY), 100)], BY_HAND);
    let running = JobSpec::script(CHECKPOINTING)
        .with("checkpoint_exit_code = 85\nshould_transfer_files = yes")
        .with("transfer_checkpoint_files = state\ntransfer_output_files = state");
    let running = power.site.pool.submit(&running);
    running.wait_for_start(1);
    let waiting = power.site.pool.submit(&JobSpec::script("true"));

    eventually("it drains", || power.order(&["sleep", "--drain", "--until", "8s"], "worker1"));
    let why = || power.site.roost.rows(&["why"]).remove(0);
    assert!(why().text("hold").starts_with("draining or asleep until "), "{:?}", why());
    power.wait_for_state("worker1", "awake");
    assert_eq!(why().text("trigger"), "its --until came before it had drained");
    power.wait_for_slots("worker1", "RoostClosedUntil", "0\n");

    power.order(&["sleep", "--drain"], "worker1").unwrap();
    power.wait_for_slots("worker1", "RoostClosedUntil > time()", "true\n");
    let before = running.read("starts").len();
    eventually("it has checkpointed on the closed node", || {
        (running.read("starts").len() >= before + 2).then_some(()).ok_or(running.read("events.log"))
    });
    running.finish();
    power.wait_until_asleep("worker1");
    assert_eq!(running.history(), ["completed on worker1"]);
    assert_eq!((waiting.history(), power.wakes("worker1")), (vec![], 0));
}
