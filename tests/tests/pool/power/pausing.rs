//! What the worker's drop-in does with a restriction, when no agent is left to end it.

use jiff::Timestamp;
use roost_tests::{HostSpec, JobSpec, Pool, Site, User, eventually};

/// A desktop's policy at its worst: it would never continue a job, and would evict a suspended one.
const SITE_CONFIG: &str = "
CONTINUE = false
PREEMPT = Activity == \"Suspended\"
STARTER_UPDATE_INTERVAL = 2
";

#[test]
#[ignore = "needs root"]
fn a_pause_ends_by_itself_and_evicts_nothing_and_a_job_learns_what_time_it_lost() {
    let manager = HostSpec::manager().config("SHADOW_QUEUE_UPDATE_INTERVAL = 2");
    let mut site =
        Site::new(Pool::boot(&[manager, HostSpec::worker("worker1").config(SITE_CONFIG)]));
    let job = site.pool.submit(&JobSpec::sleeping());
    job.wait_for_start(1);
    site.agent("worker1").stop();
    let (manager, worker) = (site.pool.manager(), site.pool.host("worker1"));
    let doctor = worker.login(User::Agent).output(&["roost-agent", "doctor", "--format", "csv"]);
    let doctor = String::from_utf8_lossy(&doctor.stdout);
    assert!(doctor.contains("pause,ok,"), "{doctor}");

    let now = Timestamp::now().as_second();
    let (slowed, end) = (now + 4, now + 15);
    let lost = format!(r#"[{{"start":{now},"end":{slowed},"rate":0.5,"total":2}}]"#);
    let ad = format!(
        "RoostClosedUntil = {end}\nRoostPausedSince = {now}\nRoostPausedUntil = {end}\n\
         RoostRestraint = {{\"closed_until\":{end},\"lost\":{lost}}}\n"
    );
    worker.write("/var/lib/roost-agent/draft", &ad, User::Agent, 0o644);
    std::fs::rename(
        worker.path("/var/lib/roost-agent/draft"),
        worker.path("/var/lib/roost-agent/machine.ad"),
    )
    .unwrap();
    job.wait_for_event("Job was suspended");
    job.wait_for_event("Job was unsuspended");
    assert!(Timestamp::now().as_second() >= end);
    eventually("the job's ad has the seconds that it lost", || {
        let lost = manager.run(&["condor_q", "-allusers", "-af", "RoostLostUsage"]);
        (lost.trim().parse() == Ok(2.0)).then_some(()).ok_or(lost)
    });
    job.finish();
    assert_eq!(job.history(), ["completed on worker1"]);
    assert_eq!(job.read("events.log").matches("Job was suspended").count(), 1);
}
