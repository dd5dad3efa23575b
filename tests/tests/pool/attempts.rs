//! Every run of every job is one attempt, charged for its own share of its own node.

use roost_tests::{HostSpec, JobSpec, Pool, Row, Site, assert_close};

/// Checks a row against the audit's formula. The slack is for the rounding of integer counters.
#[track_caller]
fn assert_charged(attempt: &Row, watts: f64, pue: f64) -> f64 {
    let what = format!("{attempt:?}");
    let joules = watts * attempt.number("seconds");
    let slack = 0.01;
    assert_close(&what, attempt.number("it_joules"), joules, slack);
    assert_close(&what, attempt.number("facility_joules"), pue * joules, slack);
    assert_close(&what, attempt.number("facility_kwh") * 3.6e6, pue * joules, slack);
    assert_eq!(attempt.text("quality"), "declared");
    pue * joules
}

#[test]
#[ignore = "needs root"]
fn plain_and_sub_second_jobs_are_charged_for_their_own_seconds() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let plain = JobSpec::script("sleep 4; exit 3").with("should_transfer_files = YES");
    let plain = site.pool.submit(&plain.on("worker1").with("accounting_group = physics"));
    let brief = site.pool.submit(&JobSpec::script("exit 0").on("worker2"));
    let crashing = site.pool.submit(&JobSpec::script("sleep 0.3; kill -USR1 $$").on("worker2"));
    let jobs = [&plain, &brief, &crashing];
    jobs.iter().for_each(|job| job.wait_for_end(1));
    site.audit(&jobs);

    for job in jobs {
        let attempt = site.roost.one_attempt(job.id());
        assert_eq!(attempt.text("outcome"), "completed");
        assert!(attempt.number("it_joules") > 0.0, "{attempt:?}");
        // One core of two, on a machine of 100 W.
        assert_charged(&attempt, 50.0, 1.0);
        assert_eq!(site.roost.one("job", job.id()).number("wasted_facility_joules"), 0.0);
    }
    let charged = site.roost.one_attempt(plain.id()).number("it_joules");
    assert_eq!(site.roost.one("group", "physics").number("it_joules"), charged);
}

#[test]
#[ignore = "needs root"]
fn two_jobs_in_a_partitionable_slot_pay_by_their_cores() {
    let hosts =
        [HostSpec::manager(), HostSpec::worker("worker1").cores(4), HostSpec::worker("worker2")];
    let mut site = Site::new(Pool::boot(&hosts));
    let small = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    let large = site.pool.submit(&JobSpec::sleeping().on("worker1").with("request_cpus = 2"));
    for job in [&small, &large] {
        job.wait_for_start(1);
    }
    site.wait_for_charge(&small, 1, 3.0);
    site.wait_for_charge(&large, 1, 3.0);
    small.finish();
    large.finish();
    site.audit(&[&small, &large]);

    assert_charged(&site.roost.one_attempt(small.id()), 25.0, 1.0);
    assert_charged(&site.roost.one_attempt(large.id()), 50.0, 1.0);
    assert_eq!(site.roost.one("node", "worker2.pool.test").number("job_joules"), 0.0);
}

#[test]
#[ignore = "needs root"]
fn jobs_that_reuse_static_slots_stay_apart() {
    let worker = HostSpec::worker("worker1").static_slots();
    let mut site = Site::new(Pool::boot(&[HostSpec::manager(), worker]));
    let scripts = ["sleep 3", "sleep 1", "exit 0", "exit 0", "exit 1", "sleep 1"];
    let jobs = scripts.map(|script| site.pool.submit(&JobSpec::script(script)));
    jobs.iter().for_each(|job| job.wait_for_end(1));
    site.audit(&jobs.each_ref());

    for job in &jobs {
        assert!(["slot1", "slot2"].contains(&job.attempts()[0].slot.as_str()));
        assert_charged(&site.roost.one_attempt(job.id()), 50.0, 1.0);
    }
}

#[test]
#[ignore = "needs root"]
fn a_job_that_moves_pays_each_workers_watts_and_pue() {
    let mut site = Site::without_agents(Pool::boot(&Pool::usual_hosts()));
    site.start_agent("worker1", &["--watts", "100"]);
    site.start_agent("worker2", &["--watts", "240"]);
    site.roost.run(&["pue", "set", "1.2", "--node", "worker1.pool.test"]);
    site.roost.run(&["group", "add", "annexe", "worker2.pool.test"]);
    site.roost.run(&["pue", "set", "1.8", "--group", "annexe"]);

    let job = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    job.wait_for_start(1);
    site.wait_for_charge(&job, 1, 3.0);
    job.send_to("worker2");
    job.order("condor_vacate_job");
    job.wait_for_start(2);
    site.wait_for_charge(&job, 2, 3.0);
    job.finish();
    site.audit(&[&job]);

    assert_eq!(job.history(), ["evicted on worker1", "completed on worker2"]);
    let attempts = site.roost.attempts(job.id());
    let first = assert_charged(&attempts[0], 50.0, 1.2);
    let second = assert_charged(&attempts[1], 120.0, 1.8);
    let total = site.roost.one("job", job.id());
    assert_eq!(total.number("attempts"), 2.0);
    assert_close("the job's total", total.number("facility_joules"), first + second, 0.02);
    assert_close("its waste", total.number("wasted_facility_joules"), first, 0.01);

    let story = site.roost.run(&["job", job.id()]);
    for word in ["worker1.pool.test", "worker2.pool.test", "evicted", "completed", "1.2", "1.8"] {
        assert!(story.contains(word), "no {word} in\n{story}");
    }
}

#[test]
#[ignore = "needs root"]
fn an_owner_cannot_merge_two_runs_by_editing_the_job() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let job = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    job.wait_for_start(1);
    site.wait_for_charge(&job, 1, 2.0);
    job.order("condor_hold");
    job.wait_for_end(1);
    job.edit("NumShadowStarts", "0");
    job.order("condor_release");
    job.wait_for_start(2);
    site.wait_for_charge(&job, 2, 2.0);
    job.finish();
    site.audit(&[&job]);

    let history =
        ["condor_history", "-file", "/var/log/condor/startd_history", "-af", "NumShadowStarts"];
    assert_eq!(
        site.pool.host("worker1").run(&history),
        "1\n1\n",
        "both runs claim to be the first"
    );
    assert_eq!(job.history(), ["held on worker1", "completed on worker1"]);
    for attempt in site.roost.attempts(job.id()) {
        assert_charged(&attempt, 50.0, 1.0);
    }
}

#[test]
#[ignore = "needs root"]
fn a_suspended_job_is_one_attempt_and_still_pays_for_its_core() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let job = site.pool.submit(&JobSpec::sleeping());
    job.wait_for_start(1);
    job.order("condor_suspend");
    job.wait_for_event("Job was suspended");
    site.wait_for_charge(&job, 1, 4.0);
    job.order("condor_continue");
    job.wait_for_event("Job was unsuspended");
    job.finish();
    site.audit(&[&job]);

    assert_charged(&site.roost.one_attempt(job.id()), 50.0, 1.0);
}

#[test]
#[ignore = "needs root"]
fn a_failed_job_is_reported_with_its_project_its_group_user_and_its_memory() {
    let mut site = Site::new(Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]));
    let spec = JobSpec::sleeping_after("trap 'exit 3' EXIT").with("request_memory = 100");
    let spec = spec.with("+ProjectName = \"higgs\"").with("accounting_group = portal");
    let job = site.pool.submit(&spec.with("accounting_group_user = zoe"));
    job.wait_for_start(1);
    site.wait_for_charge(&job, 1, 6.0);
    assert_eq!(site.roost.one_attempt(job.id()).text("project"), "higgs");
    job.finish();
    site.audit(&[&job]);

    let attempt = site.roost.one_attempt(job.id());
    assert_eq!((attempt.text("project"), attempt.text("group_user")), ("higgs", "zoe"));
    assert_eq!(attempt.number("memory_mib"), 100.0);
    assert!((1.0..100.0).contains(&attempt.number("memory_used_mib")), "{attempt:?}");
    assert_eq!(attempt.number("failed_facility_joules"), attempt.number("facility_joules"));
    let waste = site.roost.rows(&["report", "--wasted", "--by", "group-user"]);
    assert_eq!(waste[0].text("main_waste"), "failed");
    assert_eq!(waste[0].number("unused_memory_facility_joules"), 0.0);
}
