//! Jobs whose runs are not one starter each, and jobs that go back to the queue after an exit.

use roost_tests::{HostSpec, Job, JobSpec, Pool, Site, assert_close, eventually};

/// Waits until the job's rows are these, each as its number and its outcome, with `!` for waste.
#[track_caller]
fn wait_for_rows(site: &Site, job: &Job, expected: &[&str]) {
    eventually(&format!("job {} has the rows {expected:?}", job.id()), || {
        let rows = site.roost.attempts(job.id());
        let brief = rows.iter().map(|row| {
            let waste = "wasted_facility_joules";
            let mark = if !row.is_unknown(waste) && row.number(waste) > 0.0 { "!" } else { "" };
            format!("{} {}{mark}", row.number("attempt"), row.text("outcome"))
        });
        (brief.collect::<Vec<_>>() == expected).then_some(()).ok_or(format!("{rows:#?}"))
    });
}

#[test]
#[ignore = "needs root"]
fn a_parallel_jobs_ranks_are_one_run_with_the_jobs_outcome() {
    let dedicated = |name| {
        HostSpec::worker(name)
            .config(r#"DedicatedScheduler = "DedicatedScheduler@htcondor@manager.pool.test""#)
            .config("STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler")
    };
    let hosts = [HostSpec::manager(), dedicated("worker1"), dedicated("worker2")];
    let site = Site::new(Pool::boot(&hosts));
    let spec = JobSpec::sleeping_after(r#"[ "$_CONDOR_PROCNO" = 0 ] || exec sleep 600"#);
    let job = site.pool.submit(&spec.with("universe = parallel").with("machine_count = 3"));
    wait_for_rows(&site, &job, &["1 running"; 3]);
    job.order("condor_hold");
    wait_for_rows(&site, &job, &["1 held!"; 3]);
    job.order("condor_release");
    wait_for_rows(&site, &job, &[["1 held!"; 3], ["2 running"; 3]].concat());
    job.tell_to_finish();
    wait_for_rows(&site, &job, &[["1 held!"; 3], ["2 completed"; 3]].concat());

    let (rows, total) = (site.roost.attempts(job.id()), site.roost.one("job", job.id()));
    let held: f64 = rows[..3].iter().map(|row| row.number("facility_joules")).sum();
    assert_eq!(total.number("attempts"), 2.0);
    assert_close("its waste", total.number("wasted_facility_joules"), held, 0.01);
}

#[test]
#[ignore = "needs root"]
fn an_exit_that_is_retried_is_waste() {
    let site = Site::new(Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]));
    let job = site.pool.submit(&JobSpec::script("sleep 1; exit 3").with("max_retries = 1"));
    wait_for_rows(&site, &job, &["1 completed!", "2 completed"]);
}

#[test]
#[ignore = "needs root"]
fn on_25_neither_a_data_slot_nor_a_restart_from_a_checkpoint_is_waste() {
    let worker = HostSpec::worker("worker1").config("CLAIM_WORKLIFE = 2");
    let site = Site::new(Pool::boot(&[
        HostSpec::manager(),
        worker.config("CHECK_REACTIVATE_AFTER_CHECKPOINT = True"),
    ]));
    let transferring = |script| JobSpec::script(script).with("should_transfer_files = YES");
    let common = transferring("sleep 2").with(r#"MY.CommonInputFiles = "job.sub""#);
    let common = site.pool.submit(&common);
    let saving = transferring("sleep 4; [ -e saved ] && exit 0; : >saved; exit 85")
        .with("checkpoint_exit_code = 85")
        .with("transfer_checkpoint_files = saved");
    let saving = site.pool.submit(&saving);

    saving.wait_for_event("Code 1025");
    wait_for_rows(&site, &saving, &["1 completed", "2 completed"]);
    common.wait_for_event("Common files event");
    wait_for_rows(&site, &common, &["1 completed"]);
}
