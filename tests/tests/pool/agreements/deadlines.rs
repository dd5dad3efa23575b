//! Deadlines on the live pool: waiting for a cheap window, counter-offers, DAGs and settlement.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsFd;

use jiff::{SignedDuration, Timestamp};
use roost_test_support::service::{StandIn, answer};
use roost_tests::{HostSpec, Pool, Site, Submitter, assert_close, eventually};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::json;

use super::{UNTIL_FINISH, agreement_with, worker_of};

/// One worker of `cores` cores, at 50 W each. Margins are of a test's size.
fn start(cores: u32) -> (Site, Submitter) {
    let manager = HostSpec::manager().config("PERIODIC_EXPR_INTERVAL = 1\nROOST_LINGER = 100");
    let worker = HostSpec::worker("worker1").config("START = TARGET.Stuck =!= true || MY.Mended");
    let pool = Pool::boot(&[manager, worker.cores(cores)]);
    let mut site = Site::with_settings(pool, "[agreements]\nmargin = \"2s\"\nmargin_percent = 0");
    site.start_agent("worker1", &["--watts", &(50 * cores).to_string()]);
    let user = Submitter::start(&site);
    user.describe("short", "true", "");
    eventually("the pool's size is known", || {
        user.try_run(&format!(
            "roost quote short.sub -a request_cpus={cores} --deadline +1h --estimate 1m"
        ))
    });
    (site, user)
}

/// Plays Energy-Charts on the manager's loopback. Only the hour from `cheap` is cheap.
fn exchange(site: &Site, cheap: Timestamp) -> StandIn {
    let network = File::open(format!("/proc/{}/ns/net", site.pool.manager().init_pid())).unwrap();
    let listen = move || {
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        TcpListener::bind("127.0.0.1:0").unwrap()
    };
    let hours = [-1, 0, 1].map(|hour| cheap.as_second() + 3600 * hour);
    let prices = json!({"unix_seconds": hours, "price": [900, 100, 900], "unit": "EUR / MWh"});
    StandIn::on(std::thread::spawn(listen).join().unwrap(), move |_| answer(200, &prices))
}

fn date(user: &Submitter, cluster: &str, attribute: &str) -> Timestamp {
    Timestamp::from_second(user.values(cluster, attribute).parse().unwrap()).unwrap()
}

#[test]
#[ignore = "needs root"]
fn a_job_waits_for_the_cheap_hour_of_a_feed_and_the_last_capacity_goes_to_one() {
    let (mut site, mut user) = start(2);
    let (status, why) =
        user.refusal("roost submit short.sub --deadline '2020-01-01 17:00' --estimate 1m");
    assert!(status == 2 && why.contains("Wednesday 2020-01-01 17:00:00 UTC"), "{status}: {why}");
    let (status, why) =
        user.refusal("roost submit short.sub --deadline +9h --estimate 2h --max-time 1h");
    assert!(status == 2 && why.contains("above the maximum"), "{status}: {why}");

    let impossible = "short.sub --deadline +10m --estimate 1h --max-time 1h";
    let (before, offer) = (Timestamp::now(), user.rows(&format!("quote {impossible}")).remove(0));
    let offered = offer.time("deadline").duration_since(before).as_secs();
    assert!(!offer.flag("accepted") && (3600..4500).contains(&offered), "{offer:?}");
    assert_close("an hour of one core", offer.number("facility_kwh"), 0.05, 1e-6);
    let (status, why) = user.refusal(&format!("roost submit {impossible}"));
    assert!(status == 1 && why.contains("counter-offer"), "{status}: {why}");

    user.describe("whole", "true", "request_cpus = 2\nhold = true");
    let racer = "roost submit whole.sub --deadline +90m --max-time 1h -terse";
    let race = format!("for n in 1 2 3 4; do {{ {racer} 2>&1 || true; }} & done; wait");
    let said = user.run(&race);
    assert_eq!(
        (said.matches("is to finish by").count(), said.matches("counter-offer").count()),
        (1, 3),
        "{said}"
    );
    let winner = user.run("condor_q -af ClusterId");
    agreement_with(&user, &winner, "outcome", "at-risk");
    user.wait_for(&winner, "RoostAtRisk", &format!("job {winner}.0 is on hold"));
    assert!(user.run("cat letters").starts_with("at-risk htcondor@pool.test"));
    user.run("condor_rm -all");
    agreement_with(&user, &winner, "state", "ended");

    let cheap = Timestamp::from_second(Timestamp::now().as_second() + 30).unwrap();
    let url = exchange(&site, cheap).url;
    site.roost.run(&["tariff", "follow", "energy-charts", "--area", "FR", "--service-url", &url]);
    eventually("the collector has fetched the prices", || {
        let feeds = site.roost.rows(&["tariff", "feeds"]);
        (feeds[0].text("state") == "current").then_some(()).ok_or(format!("{feeds:?}"))
    });
    let slack = user.submit("roost submit short.sub --deadline +10m --estimate 2s --max-time 5m");
    let agreed = agreement_with(&user, &slack, "origin", "submitted");
    assert_eq!(agreed.time("start"), cheap);
    let analysis = user.run(&format!("condor_q -better-analyze {slack}"));
    assert!(analysis.contains(&format!("waits for its agreed start at {cheap}")), "{analysis}");
    assert!(!analysis.contains("WARNING") && !analysis.contains("never"), "{analysis}");
    user.broker.kill();
    site.collector.kill();
    assert_eq!(worker_of(&user, &slack), "worker1");
    assert!(date(&user, &slack, "JobStartDate") >= cheap);
    assert!(date(&user, &slack, "CompletionDate") <= agreed.time("deadline"));

    site.collector.restart();
    user.broker.restart();
    user.wait_until_connected();
    let met = agreement_with(&user, &slack, "outcome", "met");
    assert!(met.is_unknown("settled"), "no prices are set: {met:?}");
    user.wait_for(&slack, "RoostEnergyIsFinal", "true");
    let joules = user.rows(&format!("agreement jobs {slack}"))[0].number("facility_joules");
    let in_history = eventually("the job has left the queue", || {
        let value = user.try_run(&format!("condor_history {slack} -af RoostFacilityJoules"))?;
        value.trim().parse::<f64>().map_err(|_| value)
    });
    assert_close("the energy in HTCondor's history", in_history, joules, 0.051);
}

#[test]
#[ignore = "needs root"]
fn a_quote_counts_only_on_the_workers_that_its_jobs_would_take() {
    let licensed =
        "Licensed = MY.Seats > 0\nSeats = 1\nSTARTD_ATTRS = $(STARTD_ATTRS) Licensed Seats";
    let small = HostSpec::worker("worker1").cores(1).config(licensed);
    let pool = Pool::boot(&[HostSpec::manager(), small, HostSpec::worker("worker2").cores(4)]);
    let mut site = Site::with_settings(pool, "");
    ["worker1", "worker2"].iter().for_each(|name| site.start_agent(name, &["--watts", "100"]));
    let user = Submitter::start(&site);
    user.describe("job", "true", "hold = true");
    user.write("two.sub", "executable = /bin/true\nrequirements = Licensed\nqueue 2");
    user.write(
        "mixed.sub",
        "executable = /bin/true\nrequirements = $(r)\nqueue r in Licensed true",
    );
    let terms = "--deadline +100m --estimate 1h --max-time 1h";
    let is_accepted = |what: &str| user.rows(&format!("quote {what} {terms}"))[0].flag("accepted");
    eventually("both workers are known", || {
        let quote = user.try_run(&format!("roost quote job.sub -a request_cpus=4 {terms}"))?;
        user.try_run(&format!("roost quote job.sub -a requirements=Licensed {terms}"))
            .and(Ok(quote))
    });

    assert!(is_accepted("job.sub -a requirements=Licensed") && is_accepted("mixed.sub"));
    assert!(!is_accepted("two.sub"));
    let (status, why) =
        user.refusal(&format!("roost submit job.sub -a requirements=Absent {terms}"));
    assert!(status == 1 && why.contains("meets the jobs' Requirements"), "{status}: {why}");

    user.submit(&format!("roost submit job.sub -a requirements=Licensed {terms}"));
    assert!(!is_accepted("job.sub -a requirements=Licensed"));
    assert!(is_accepted("job.sub -a request_cpus=4"));
}

#[test]
#[ignore = "needs root"]
fn a_late_dag_is_renegotiated_and_each_ending_is_settled() {
    let (site, user) = start(8);
    site.roost.run(&["tariff", "set", "0.2", "--currency", "EUR"]);
    // One euro for a core-second.
    site.roost.run(&["deadlines", "set-prices", "3600"]);

    user.describe("late", UNTIL_FINISH, "+RoostEstimate = \"1s\"");
    // DAGMan's exit removes this node, after it has completed.
    user.describe("left", "true", "leave_in_queue = JobStatus == 4");
    user.write("w.dag", "JOB A late.sub\nJOB B short.sub\nJOB C left.sub\nPARENT A CHILD B C\n");
    let dag = user.submit("roost submit w.dag --deadline +10m --estimate 2s");
    user.describe("three", "sleep 3", "");
    let wrong = user.submit("roost submit --deadline +10m --estimate 100s < three.sub");
    // A dry run is of cluster 1. Once queued, it has nowhere to run until its deadline has passed.
    user.describe("stuck", "sleep 1", "+Stuck = ClusterId > 1");
    let missed = user.submit("roost submit stuck.sub --deadline +15s --estimate 4s --max-time 4s");
    user.describe("endless", "exec sleep 1000", "");
    let endless = user.submit("roost submit endless.sub --deadline +10m --max-time 2s");
    user.write(
        "wide.sla",
        "deadline = +10m\ncpus = 2..3\nestimate = 60s / N_CPU\nsatisfaction = N_CPU / 3\n",
    );
    let wide = user.submit("roost submit short.sub --terms wide.sla");
    assert_eq!(user.values(&wide, "RequestCpus"), "3");

    let ran = |cluster: &str| site.roost.one_attempt(&format!("{cluster}.0")).number("seconds");
    let met = agreement_with(&user, &wrong, "outcome", "met");
    user.wait_for_event(&wrong, &["energy", "on worker1"]);
    let settled = agreement_with(&user, met.text("agreement"), "outcome", "met").number("settled");
    // Three quarters of the time run, and half of the time by which the estimate was wrong.
    assert_close(
        "a wrong estimate",
        settled,
        0.75 * ran(&wrong) + 0.5 * (100.0 - ran(&wrong)),
        0.05,
    );
    assert!(agreement_with(&user, &endless, "outcome", "overran").number("settled") >= 2.0);
    assert_eq!(user.values(&endless, "JobStatus"), "5");

    let deadline = agreement_with(&user, &missed, "outcome", "at-risk").time("deadline");
    let after = deadline + SignedDuration::from_secs(1);
    eventually("the deadline has passed", || {
        (Timestamp::now() > after).then_some(()).ok_or(String::new())
    });
    let worker = site.pool.host("worker1");
    worker.configure_condor("70.conf", "Mended = true\nSTARTD_ATTRS = $(STARTD_ATTRS) Mended");
    worker.run(&["condor_reconfig"]);

    user.wait_for_event(&dag, &["changed", "deadline", "B from", "A is running", "late"]);
    user.run("touch finish");
    // It pays nothing, and is credited half of the core-seconds that it ran.
    user.wait_for_event(&missed, &["energy", "on worker1"]);
    let settled = agreement_with(&user, &missed, "outcome", "missed").number("settled");
    assert_close("a missed deadline", settled, -0.5 * ran(&missed).min(4.0), 0.05);
    assert_eq!(agreement_with(&user, &dag, "outcome", "met").number("jobs"), 4.0);
    let jobs = user.rows(&format!("agreement jobs {dag}"));
    let node = |name| {
        jobs.iter().find(|it| !it.is_unknown("dag_node") && it.text("dag_node") == name).unwrap()
    };
    assert!(
        node("B").time("window_start") > node("A").time("start") + SignedDuration::from_secs(2),
        "{jobs:#?}"
    );

    let report = site.roost.rows(&["deadlines", "report"]).remove(0);
    assert_eq!(["met", "missed", "overran"].map(|column| report.number(column)), [3.0, 1.0, 1.0]);
}
