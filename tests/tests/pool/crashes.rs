//! Whatever happens to Roost's daemons, no job notices and no attempt is lost or doubled.

use roost_tests::{Job, JobSpec, Pool, Site, assert_close};

/// Runs a short job from start to end.
fn run_job(site: &Site, worker: &str) -> Job {
    let job = site.pool.submit(&JobSpec::script("sleep 2").on(worker));
    job.wait_for_end(1);
    job
}

#[track_caller]
fn assert_undisturbed(jobs: &[&Job]) {
    for job in jobs {
        assert_eq!(job.attempts().len(), 1, "{}", job.read("events.log"));
        assert!(job.read("events.log").contains("Normal termination (return value 0)"));
    }
}

/// Every second of the workers is either at their declared 100 W or said to be unknown.
#[track_caller]
fn assert_no_second_is_doubled_or_free(site: &Site) {
    for node in site.roost.by("node") {
        let known = node.number("seconds") - node.number("unknown_seconds");
        assert_close(&format!("{node:?}"), node.number("it_joules"), 100.0 * known, 0.1);
    }
    for attempt in site.roost.by("attempt").iter().filter(|row| !row.is_unknown("it_joules")) {
        let (joules, most) = (attempt.number("it_joules"), 50.0 * attempt.number("seconds"));
        assert!(joules > 0.0 && joules <= most + 0.1, "{attempt:?}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_killed_collector_loses_nothing() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let through = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    let ending = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    for job in [&through, &ending] {
        job.wait_for_start(1);
        site.wait_for_charge(job, 1, 2.0);
    }
    site.collector.kill();
    ending.finish();
    let within = run_job(&site, "worker2");
    site.collector.restart();
    // Once more, now that the agents have a backlog to deliver.
    site.wait_for_charge(&through, 1, ending.attempts()[0].seconds() + 2.0);
    site.collector.kill();
    site.collector.restart();
    through.finish();

    let jobs = [&through, &ending, &within];
    site.audit(&jobs);
    assert_undisturbed(&jobs);
    assert_no_second_is_doubled_or_free(&site);
    for node in site.roost.by("node") {
        assert_eq!(node.number("unknown_seconds"), 0.0, "{node:?}");
    }
    for attempt in site.roost.by("attempt") {
        let joules = 50.0 * attempt.number("seconds");
        assert_close(&format!("{attempt:?}"), attempt.number("it_joules"), joules, 0.01);
    }
}

#[test]
#[ignore = "needs root"]
fn a_killed_agent_finds_what_ended_ran_and_began_while_it_was_down() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let through = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    let ending = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    for job in [&through, &ending] {
        job.wait_for_start(1);
        site.wait_for_charge(job, 1, 2.0);
    }
    site.agent("worker1").kill();
    ending.finish();
    let within = run_job(&site, "worker1");
    let beginning = site.pool.submit(&JobSpec::sleeping_after("sleep 3").on("worker1"));
    beginning.wait_for_start(1);
    site.agent("worker1").restart();
    site.wait_for_charge(&beginning, 1, 5.0);
    beginning.finish();
    through.finish();

    let jobs = [&through, &ending, &within, &beginning];
    site.audit(&jobs);
    assert_undisturbed(&jobs);
    assert_no_second_is_doubled_or_free(&site);
}

#[test]
#[ignore = "needs root"]
fn jobs_that_come_and_go_under_a_hail_of_kills_are_each_recorded_once() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let workers = ["worker1", "worker2"];
    let submit = |turn: usize| site.pool.submit(&JobSpec::script("sleep 2").on(workers[turn % 2]));
    let jobs: Vec<Job> = (0..8).map(submit).collect();
    let mut kills = 0..;
    roost_tests::wait_until("the jobs end", || {
        for kill in kills.by_ref().take(5) {
            std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(..300)));
            let daemon =
                if kill % 5 == 4 { &mut site.collector } else { site.agent(workers[kill % 2]) };
            daemon.kill();
            daemon.restart();
        }
        jobs.iter().all(|job| job.read("events.log").contains("Job terminated"))
    });

    let jobs: Vec<&Job> = jobs.iter().collect();
    site.audit(&jobs);
    assert_undisturbed(&jobs);
    assert_no_second_is_doubled_or_free(&site);
}

#[test]
#[ignore = "needs root"]
fn a_hung_agent_delays_no_job() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let ending = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    ending.wait_for_start(1);
    site.wait_for_charge(&ending, 1, 2.0);
    site.agent("worker1").signal("STOP");
    site.collector.signal("STOP");
    let within = run_job(&site, "worker1");
    ending.finish();
    let after = run_job(&site, "worker1");
    site.collector.signal("CONT");
    site.agent("worker1").signal("CONT");

    let jobs = [&ending, &within, &after];
    site.audit(&jobs);
    assert_undisturbed(&jobs);
    assert_no_second_is_doubled_or_free(&site);
}

#[test]
#[ignore = "needs root"]
fn restarting_both_daemons_keeps_a_running_attempt_whole() {
    let mut site = Site::new(Pool::boot(&Pool::usual_hosts()));
    let job = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    job.wait_for_start(1);
    site.wait_for_charge(&job, 1, 2.0);
    site.agent("worker1").stop();
    site.collector.stop();
    let before = site.roost.one_attempt(job.id());
    assert_eq!(before.text("outcome"), "running");

    site.collector.restart();
    site.agent("worker1").restart();
    site.wait_for_charge(&job, 1, before.number("seconds") + 3.0);
    job.finish();
    site.audit(&[&job]);
    assert_undisturbed(&[&job]);
    assert_no_second_is_doubled_or_free(&site);
    assert!(site.roost.one_attempt(job.id()).number("it_joules") > before.number("it_joules"));
}
