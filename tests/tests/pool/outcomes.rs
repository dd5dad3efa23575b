//! An attempt that did not run to its own exit says why.

use roost_tests::{HostSpec, Job, JobSpec, Pool, Site, eventually};

#[test]
#[ignore = "needs root"]
fn holds_and_removals_are_told_from_evictions() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let held = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    let removed = site.pool.submit(&JobSpec::sleeping().on("worker2"));
    held.wait_for_start(1);
    removed.wait_for_start(1);
    removed.order("condor_rm");
    held.order("condor_hold");
    held.wait_for_end(1);
    // Released at once, so that the queue no longer shows the hold by the time anyone asks.
    held.order("condor_release");
    held.wait_for_start(2);
    held.finish();
    removed.wait_for_event("Job was aborted");
    site.audit(&[&held, &removed]);

    assert_eq!(held.history(), ["held on worker1", "completed on worker1"]);
    assert_eq!(removed.history(), ["removed on worker2"]);
    let total = site.roost.one("job", removed.id());
    assert!(total.number("facility_joules") > 0.0);
    assert_eq!(total.number("wasted_facility_joules"), total.number("facility_joules"));
}

#[test]
#[ignore = "needs root"]
fn a_vacated_job_that_catches_the_signal_and_exits_0_has_not_completed() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let polite = JobSpec::sleeping_after(r#"trap 'echo caught >"$JOB_DIR/caught"; exit 0' TERM"#);
    let job = site.pool.submit(&polite.on("worker1"));
    job.wait_for_start(1);
    job.order("condor_vacate_job");
    job.wait_for_start(2);
    job.finish();
    site.audit(&[&job]);

    assert_eq!(job.read("caught"), "caught\n");
    assert_eq!(job.history(), ["evicted on worker1", "completed on worker1"]);
}

#[test]
#[ignore = "needs root"]
fn an_attempt_whose_starter_dies_is_lost() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let job = JobSpec::sleeping_after(r#"echo $PPID >"$JOB_DIR/starter""#);
    let job = site.pool.submit(&job.on("worker1"));
    job.wait_for_start(1);
    site.wait_for_charge(&job, 1, 2.0);
    site.pool.host("worker1").run(&["kill", "-KILL", job.read("starter").trim()]);
    job.wait_for_start(2);
    job.finish();
    site.audit(&[&job]);

    assert_eq!(job.history(), ["lost on worker1", "completed on worker1"]);
}

#[test]
#[ignore = "needs root"]
fn a_schedd_on_another_host_explains_a_hold() {
    let hosts = [HostSpec::manager(), HostSpec::submit_host("submit"), HostSpec::worker("worker1")];
    let mut site = Site::new(Pool::boot(&hosts));
    let remote = Job::submit(site.pool.host("submit"), &JobSpec::sleeping());
    let namesake = site.pool.submit(&JobSpec::script("sleep 1"));
    remote.wait_for_start(1);
    remote.order("condor_hold");
    remote.wait_for_event("Job was held");
    namesake.wait_for_end(1);
    site.audit(&[&remote, &namesake]);

    assert_eq!(remote.history(), ["held on worker1"]);
    assert_eq!(remote.id(), namesake.id());
    assert_eq!(site.roost.by("job").len(), 2, "one number at two schedds is two jobs");
}

#[test]
#[ignore = "needs root"]
fn a_job_held_for_a_missing_output_file_stops_being_charged() {
    let site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let spec = JobSpec::script("sleep 3").with("should_transfer_files = YES");
    let job = site.pool.submit(&spec.with("transfer_output_files = missing"));
    job.wait_for_event("Job was held");
    // HTCondor's starter stays for minutes, waiting for a shadow that has gone.
    eventually("the attempt ends as held", || match &site.roost.attempts(job.id())[..] {
        [row] if row.text("outcome") == "held" => Ok(()),
        rows => Err(format!("{rows:#?}")),
    });
    let attempt = site.roost.one_attempt(job.id());
    assert!(attempt.number("seconds") < 30.0, "{attempt:?}");
}
