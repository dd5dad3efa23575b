//! The load model's watts go to those who used the CPU.
//!
//! The model sees the whole of the machine that runs the tests, so these compare shares.

use roost_tests::{HostSpec, JobSpec, Pool, Row, Site, User, assert_close};

fn modelled_site() -> Site {
    let mut site =
        Site::without_agents(Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]));
    site.start_agent("worker1", &[]);
    site
}

fn idle_watts(attempt: &Row) -> f64 {
    attempt.number("idle_joules") / attempt.number("seconds")
}

#[test]
#[ignore = "needs root"]
fn a_busy_job_pays_for_the_load_and_a_sleeping_one_only_for_its_core() {
    let mut site = modelled_site();
    let sleeping = site.pool.submit(&JobSpec::sleeping());
    let busy = site.pool.submit(&JobSpec::busy());
    for job in [&sleeping, &busy] {
        job.wait_for_start(1);
    }
    site.wait_for_charge(&busy, 1, 10.0);
    busy.finish();
    sleeping.finish();
    site.audit(&[&sleeping, &busy]);

    let [sleeping, busy] = [sleeping, busy].map(|job| site.roost.one_attempt(job.id()));
    let both = format!("{sleeping:?} and {busy:?}");
    assert_eq!(busy.text("quality"), "modelled");
    assert!(idle_watts(&busy) > 0.0, "{both}");
    assert_close(&both, idle_watts(&sleeping), idle_watts(&busy), idle_watts(&busy) / 100.0);
    let [asleep, working] = [&sleeping, &busy].map(|row| row.number("active_joules"));
    assert!(working > 0.0 && working >= 0.9 * (working + asleep), "{both}");
}

#[test]
#[ignore = "needs root"]
fn a_busy_process_outside_htcondor_is_charged_to_no_job() {
    let mut site = modelled_site();
    let sleeping = site.pool.submit(&JobSpec::sleeping());
    // Its work is done by children that exit between two samples.
    let forking = JobSpec::sleeping_after(
        "for _ in $(seq 20); do timeout 0.25 sh -c 'while :; do :; done'; done; times",
    );
    let forking = site.pool.submit(&forking);
    sleeping.wait_for_start(1);
    // The jobs' own user: only the process tree tells it from them.
    let outsider = "TIMEFORMAT='%U %S'; time timeout 5 sh -c 'while :; do :; done'; true";
    let outsider = site.pool.host("worker1").login(User::Condor).output(&["bash", "-c", outsider]);
    forking.wait_for_start(1);
    forking.finish();
    sleeping.finish();
    site.audit(&[&sleeping, &forking]);

    let (outside_cpu, job_cpu) = (
        cpu_seconds(&String::from_utf8_lossy(&outsider.stderr)),
        cpu_seconds(&forking.read("stdout")),
    );
    let [sleeping, forking] = [sleeping, forking].map(|job| site.roost.one_attempt(job.id()));
    // The slack is for the starter, whose own work counts as its attempt's.
    assert_close("the forking job's CPU", forking.number("cpu_seconds"), job_cpu, 0.5);
    assert_close("the sleeping job's CPU", sleeping.number("cpu_seconds"), 0.0, 0.5);
    let [asleep, working] = [sleeping, forking].map(|row| row.number("active_joules"));
    let other = site.roost.one("node", "worker1.pool.test").number("other_joules");
    let figures = format!(
        "{asleep} J asleep, {working} J for {job_cpu} s, {other} J other with {outside_cpu} s"
    );
    assert!(working > 0.0 && working >= 0.9 * (working + asleep), "{figures}");
    // Half, because the price of a CPU second moves along the load curve.
    assert!(other >= 0.5 * outside_cpu * working / job_cpu, "{figures}");
}

/// The sum of what bash's `time` or `times` printed, for a process that ran for under a minute.
fn cpu_seconds(printed: &str) -> f64 {
    let numbers =
        printed.split_whitespace().map(|word| word.trim_start_matches("0m").trim_end_matches('s'));
    numbers.map(|number| number.parse::<f64>().expect(printed)).sum()
}
