//! Power limits, on workers with a scratch sysfs and a meter that follows the clock.

use std::thread::sleep;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use roost_tests::{
    Host, HostSpec, Job, JobSpec, Pool, Site, Submitter, User, assert_close, eventually, wait_until,
};

const POLICY: &str = "/run/sysfs/devices/system/cpu/cpufreq/policy0";
const AGENT_FILE: &str = "/etc/roost-agent.toml";
const HIGHEST_GHZ: f64 = 3.0;
/// The meters read this much above the curve, so only steering by them meets a limit.
const METER_GAIN: f64 = 1.08;
/// For a daemon to act on a time, on a busy machine.
const SLACK: SignedDuration = SignedDuration::from_secs(4);

fn curve_watts(ghz: f64) -> f64 {
    60.0 + 80.0 * ghz
}

fn start(workers: &[HostSpec], settings: &str) -> Site {
    let manager = HostSpec::manager().config("PERIODIC_EXPR_INTERVAL = 1");
    let mut site = Site::with_settings(Pool::boot(&[&[manager], workers].concat()), settings);
    let names: Vec<String> = site.pool.workers().map(|host| host.name().to_owned()).collect();
    for name in &names {
        let host = site.pool.host(name);
        host.login(User::Root).run(&["mkdir", "-p", POLICY]);
        for (file, khz) in [
            ("cpuinfo_min_freq", "500000\n"),
            ("cpuinfo_max_freq", "3000000\n"),
            ("scaling_max_freq", "3000000\n"),
        ] {
            host.write(&format!("{POLICY}/{file}"), khz, User::Agent, 0o644);
        }
        // Paused jobs draw nothing, which is as if the clock stood still.
        let meter = format!(
            "until [ \"$khz\" ]; do read khz < {POLICY}/scaling_max_freq; done; \
             grep -qs \"(sleep) T\" /proc/[0-9]*/stat && khz=0; \
             awk \"BEGIN {{ print {METER_GAIN} * (60 + 80 * $khz / 1e6) }}\""
        );
        host.write(AGENT_FILE, &format!("[meters]\ncommand = '{meter}'\n"), User::Root, 0o644);
        site.start_agent(name, &["--config", AGENT_FILE, "--sysfs", "/run/sysfs"]);
    }
    // Work is concave in the watts, so that slowing all keeps more of it than emptying some.
    let rows = (10..=60).map(|step| f64::from(step) / 20.0).map(|ghz| {
        format!("{},{ghz},{},{}\n", names[0], curve_watts(ghz), 9.0 - (3.2 - ghz).powi(2))
    });
    let table = format!("machine,ghz,watts,hs23\n{}", rows.collect::<String>());
    site.pool.manager().write("/etc/curves.csv", &table, User::Root, 0o644);
    site.roost.run(&["curve", "load", "/etc/curves.csv"]);
    site
}

fn ghz(host: &Host) -> f64 {
    eventually("the clock is readable", || {
        let text = host.read(&format!("{POLICY}/scaling_max_freq"));
        text.trim().parse::<f64>().map(|khz| khz / 1e6).map_err(|_| text)
    })
}

/// What the workers truly draw.
fn draw(site: &Site) -> f64 {
    site.pool.workers().map(|host| METER_GAIN * curve_watts(ghz(host))).sum()
}

/// As the worker's own startd has it.
fn is_closed(host: &Host) -> bool {
    let (name, closed) = (host.full_name(), "time() < (RoostClosedUntil ?: 0)");
    host.run(&["condor_status", "-direct", &name, "-af", closed]).contains("true")
}

fn fill(site: &Site) -> Vec<Job> {
    let spec = |host: &Host| JobSpec::sleeping().on(host.name()).with("request_cpus = 2");
    let jobs: Vec<Job> = site.pool.workers().map(|host| site.pool.submit(&spec(host))).collect();
    jobs.iter().for_each(|job| job.wait_for_start(1));
    jobs
}

fn sleep_until(time: Timestamp) {
    sleep(Timestamp::now().duration_until(time).try_into().unwrap_or_default());
}

fn limit_for(site: &Site, watts: &str, seconds: i64) -> Timestamp {
    let end = Timestamp::now() + SignedDuration::from_secs(seconds);
    site.roost.run(&["limit", "set", watts, "--until", &end.to_string()]);
    end
}

#[test]
#[ignore = "needs root"]
fn a_limit_is_met_within_a_minute_held_and_lifted_on_time_and_evicts_no_job() {
    let mut site = start(&["worker1", "worker2"].map(HostSpec::worker), "");
    let jobs = fill(&site);
    assert_close("the full draw", draw(&site), 648.0, 0.01);

    let set = Timestamp::now();
    site.roost.run(&["limit", "set", "500"]);
    eventually("the limit is met", || match draw(&site) {
        490.0..=510.0 => Ok(()),
        watts => {
            Err(format!("{watts} W: {}", site.roost.run(&["limit", "list", "--format", "csv"])))
        }
    });
    let met_after = Timestamp::now().duration_since(set);
    assert!(met_after < SignedDuration::from_secs(60), "it took {met_after}");

    // The same limit again, with an end.
    let end = limit_for(&site, "500", 25);
    site.roost.run(&["limit", "remove", "1"]);
    let mut held = Vec::new();
    while Timestamp::now() < end - SLACK {
        held.push(draw(&site));
        sleep(Duration::from_millis(250));
    }
    held.dedup();
    println!("met after {met_after:#}, and held at {held:?} W");
    held.iter().for_each(|&watts| assert_close("the draw under the limit", watts, 500.0, 10.0));
    sleep_until(end + SLACK);
    assert!(site.pool.workers().all(|host| ghz(host) == HIGHEST_GHZ && !is_closed(host)));

    jobs.iter().for_each(Job::finish);
    let histories: Vec<_> = jobs.iter().map(Job::history).collect();
    assert_eq!(histories, [["completed on worker1"], ["completed on worker2"]]);
    site.audit(&Vec::from_iter(&jobs));
    let savings = site.roost.rows(&["savings"]);
    assert!(savings.last().unwrap().number("slowed_seconds") > 20.0, "{savings:?}");
}

#[test]
#[ignore = "needs root"]
fn no_node_stays_slowed_or_closed_past_a_limit_whose_collector_or_agent_was_killed() {
    let mut site = start(&["worker1", "worker2"].map(HostSpec::worker), "");
    let jobs = fill(&site);
    let end = limit_for(&site, "50", 30);
    for host in site.pool.workers() {
        wait_until("it is slowed and closed", || ghz(host) < 1.0 && is_closed(host));
    }
    assert_eq!(site.roost.rows(&["limit", "list"])[0].text("state"), "not-met");
    site.collector.kill();
    site.agent("worker1").kill();
    wait_until("the dead agent's clock is released", || {
        ghz(site.pool.host("worker1")) == HIGHEST_GHZ
    });
    let worker2 = site.pool.host("worker2");
    assert!(ghz(worker2) < 1.0 && is_closed(worker2), "a limit outlasts its collector");

    sleep_until(end + SLACK);
    assert!(site.pool.workers().all(|host| ghz(host) == HIGHEST_GHZ && !is_closed(host)));
    jobs.iter().for_each(Job::finish);
    let histories: Vec<_> = jobs.iter().map(Job::history).collect();
    assert_eq!(histories, [["completed on worker1"], ["completed on worker2"]]);
    fill(&site).iter().for_each(Job::finish);
}

#[test]
#[ignore = "needs root"]
fn max_time_leaves_out_the_time_lost_to_clocks_and_pauses() {
    let worker = HostSpec::worker("worker1").config(
        "STARTER_INITIAL_UPDATE_INTERVAL = 1\nSTARTER_UPDATE_INTERVAL = 1\nUPDATE_INTERVAL = 2",
    );
    let site = start(&[worker], "[power]\npause_jobs = true");
    let user = Submitter::start(&site);
    user.describe("endless", "exec sleep 1000", "request_cpus = 2");
    let job = user.submit("roost submit endless.sub --max-time 20s");
    user.wait_for(&job, "JobStatus", "2");
    let started = Timestamp::now();
    // Only the lowest clocks meet it, at about a fifth of full speed.
    site.roost.run(&["limit", "set", "115"]);
    sleep_until(started + SignedDuration::from_secs(26));
    assert_eq!(user.values(&job, "JobStatus"), "2");

    site.roost.run(&["limit", "set", "90"]);
    user.wait_for(&job, "JobStatus", "7");
    sleep(Duration::from_secs(15));
    assert_eq!(user.values(&job, "JobStatus"), "7");
    site.roost.run(&["limit", "remove", "--all"]);
    user.wait_for(&job, "JobStatus", "5");
    let at_full_speed = eventually("the attempt has ended", || {
        let terms = site.roost.rows(&["job", &format!("{job}.0")]);
        let ran = terms.iter().map(|term| term.number("seconds") - term.number("lost_seconds"));
        (terms[0].text("outcome") != "running")
            .then(|| ran.sum::<f64>())
            .ok_or(format!("{terms:?}"))
    });
    assert!((18.0..35.0).contains(&at_full_speed), "it was held after {at_full_speed} s of work");
}
