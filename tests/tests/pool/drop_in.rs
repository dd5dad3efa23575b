//! What the worker's drop-in adds to HTCondor, and what it must leave alone.

use roost_tests::{Host, HostSpec, JobSpec, Pool, Site, User, assert_close, eventually};

const SITE_CONFIG: &str = "
USER_JOB_WRAPPER = /etc/condor/site-wrapper
STARTER_JOB_HOOK_KEYWORD = SITE
SITE_HOOK_PREPARE_JOB = /etc/condor/site-prepare
SITE_HOOK_JOB_EXIT = /etc/condor/site-exit
STARTD_CRON_JOBLIST = SITE
STARTD_CRON_SITE_EXECUTABLE = /etc/condor/site-cron
STARTD_CRON_SITE_PERIOD = 60s
SiteRack = 7
STARTD_ATTRS = SiteRack
STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) SiteProject
";

/// Waits until the pool's ad for the worker's first slot has a number in each of `attributes`.
fn machine_ad<const N: usize>(manager: &Host, worker: &str, attributes: [&str; N]) -> [f64; N] {
    let slot = format!("slot1@{worker}.pool.test");
    eventually(&format!("{slot} advertises {attributes:?}"), || {
        let printed = manager.run(&[&["condor_status", &slot, "-af"], &attributes[..]].concat());
        let numbers: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
        numbers.try_into().map_err(|_| printed)
    })
}

#[test]
#[ignore = "needs root"]
fn a_sites_own_wrapper_hooks_and_cron_still_work() {
    let pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1").config(SITE_CONFIG)]);
    for (name, script) in [
        ("wrapper", r#"WRAPPED=yes exec "$@""#),
        ("prepare", "cat >/dev/null; echo prepare >>/pool/hooks"),
        ("exit", r#"cat >/dev/null; echo "$1" >>/pool/hooks"#),
        ("cron", "echo SiteHealth = 42"),
    ] {
        let (path, text) = (format!("/etc/condor/site-{name}"), format!("#!/bin/sh\n{script}\n"));
        pool.host("worker1").write(&path, &text, User::Root, 0o755);
    }
    let mut site = Site::new(pool);
    let job = JobSpec::sleeping_after("echo $WRAPPED").with("+SiteProject = 9");
    let job = site.pool.submit(&job);
    job.wait_for_start(1);

    let manager = site.pool.manager();
    let ad = machine_ad(manager, "worker1", ["SiteHealth", "SiteRack", "RoostWatts"]);
    assert_eq!(ad, [42.0, 7.0, 100.0]);
    eventually("the slot shows the job's project", || {
        let projects = manager.run(&["condor_status", "-af", "SiteProject"]);
        projects.lines().any(|project| project == "9").then_some(()).ok_or(projects)
    });
    job.finish();
    site.audit(&[&job]);
    assert_eq!(job.read("stdout"), "yes\n");
    assert_eq!(site.pool.manager().read("/pool/hooks"), "prepare\nexit\n");
}

#[test]
#[ignore = "needs root"]
fn a_busy_worker_joins_with_a_reconfig_and_no_restart() {
    let mut pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]);
    pool.start_condor();
    let earlier = pool.submit(&JobSpec::sleeping());
    earlier.wait_for_start(1);

    let mut site = Site::new(pool);
    assert_eq!(machine_ad(site.pool.manager(), "worker1", ["RoostWatts"]), [100.0]);
    let later = site.pool.submit(&JobSpec::sleeping());
    for job in [&earlier, &later] {
        site.wait_for_charge(job, 1, 3.0);
        job.finish();
    }
    site.audit(&[&earlier, &later]);
    assert_eq!(earlier.history(), ["completed on worker1"]);
}

#[test]
#[ignore = "needs root"]
fn the_machine_ad_ranks_by_kflops_per_facility_watt() {
    let mut site = Site::without_agents(Pool::boot(&Pool::usual_hosts()));
    site.roost.run(&["pue", "set", "1.25"]);
    site.start_agent("worker1", &["--watts", "80"]);
    site.start_agent("worker2", &["--watts", "200"]);
    // A change of PUE must reach an agent that is already connected.
    site.roost.run(&["pue", "set", "2", "--node", "worker2.pool.test"]);

    for (worker, watts, pue) in [("worker1", 80.0, 1.25), ("worker2", 200.0, 2.0)] {
        let attributes = ["RoostWatts", "RoostPue", "RoostKflopsPerWatt"];
        let ad = eventually("the ad has the node's PUE", || {
            let ad = machine_ad(site.pool.manager(), worker, attributes);
            (ad[1] == pue).then_some(ad).ok_or(format!("{ad:?}"))
        });
        assert_eq!(ad[0], watts);
        let kflops = eventually("the collector has the node's kflops", || {
            let nodes = site.roost.rows(&["nodes"]);
            let mut own = nodes.iter().filter(|row| row.text("node").starts_with(worker));
            let known = own.find(|row| !row.is_unknown("kflops"));
            known.map(|row| row.number("kflops")).ok_or(format!("{nodes:?}"))
        });
        assert!(kflops > 0.0);
        // HTCondor's kflops are those of one core, and these workers have two.
        let expected = 2.0 * kflops / (pue * watts);
        assert_close("RoostKflopsPerWatt", ad[2], expected, expected / 1000.0);
    }
}

#[test]
#[ignore = "needs root"]
fn jobs_can_read_none_of_the_agents_secrets() {
    let site = Site::new(Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]));
    let worker = site.pool.host("worker1");
    machine_ad(site.pool.manager(), "worker1", ["RoostWatts"]);

    let list =
        r#"cd /var/lib/roost-agent; for file in *; do [ ! -r "$file" ] || echo "$file"; done"#;
    let readable = worker.run(&["sh", "-c", list]);
    let is_public = |file: &str| ["machine.ad", "kflops"].contains(&file.trim_end_matches(".new"));
    assert!(readable.lines().all(is_public), "{readable}");
    assert!(readable.contains("machine.ad"));
    assert!(worker.path("/var/lib/roost-agent/node.key").exists());
}

#[test]
#[ignore = "needs root"]
fn the_doctors_fix_mends_each_fault_of_the_drop_in() {
    const DROP_IN: &str = "/etc/condor/config.d/60-roost-agent.conf";
    let mut pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]);
    pool.install_roost();
    pool.start_condor();
    let worker = pool.host("worker1");
    worker.make_dir("/srv/ann's roost", User::Agent, 0o755);
    let examine = || {
        let words = ["roost-agent", "--data-dir", "/srv/ann's roost", "doctor", "--format=json"];
        let output = worker.login(User::Agent).output(&words);
        let rows: Vec<serde_json::Value> =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        rows.into_iter().find(|row| row["check"] == "drop-in").unwrap()
    };
    let fix_for = |finding: &str| {
        let row = examine();
        assert!(row["finding"].as_str().unwrap().contains(finding), "{row}");
        row["fix"].as_str().unwrap().to_owned()
    };

    worker.login(User::Root).run(&["sh", "-c", &fix_for("it is missing")]);
    let installed = worker.read(DROP_IN);
    worker.configure_condor("60-site.conf", "STARTD_CRON_ROOST_EXECUTABLE = /opt/gone\n");
    for finding in ["/opt/gone, which is not there", "it is for another agent"] {
        let fix = fix_for(finding);
        let file = fix.split(' ').find(|word| word.starts_with("/etc/")).unwrap();
        let (_, line) = fix.split_once(": ").unwrap();
        worker.write(file, &format!("{}{line}\n", worker.read(file)), User::Root, 0o644);
    }
    assert_eq!(examine()["status"], "ok");
    assert_eq!(worker.read(DROP_IN), installed, "a package's file must stay as it came");

    worker.configure_condor("70-site.conf", "STARTD_CRON_JOBLIST = SITE\n");
    assert!(fix_for("a later file replaces").contains("keep $(STARTD_CRON_JOBLIST)"));
    worker.configure_condor("70-site.conf", "STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) SITE\n");
    assert_eq!(examine()["status"], "ok");
}

#[test]
#[ignore = "needs root"]
fn no_daemon_is_taken_for_hung_after_a_year_asleep_but_a_starter_still_is() {
    let config = "MASTER_DEBUG = D_DAEMONCORE\nNOT_RESPONDING_TIMEOUT = 7200";
    let hosts = [HostSpec::manager(), HostSpec::worker("worker1").config(config)];
    let site = Site::new(Pool::boot(&hosts));
    let worker = site.pool.host("worker1");
    // Each daemon tells the master how long to wait for its next sign of life.
    let allowed: Vec<u64> =
        eventually("the startd and the shared port daemon have reported", || {
            let log = worker.read("/var/log/condor/MasterLog");
            let reports = log.lines().filter(|line| line.contains("received childalive"));
            let seconds = reports.filter_map(|line| line.split_once("secs=")?.1.split_once(','));
            let seconds: Vec<u64> = seconds.map(|(number, _)| number.parse().unwrap()).collect();
            (seconds.len() >= 2).then_some(seconds).ok_or(log)
        });
    assert!(allowed.iter().all(|&seconds| seconds > 366 * 86_400), "{allowed:?}");

    let ask = ["condor_config_val", "-subsystem", "STARTER", "NOT_RESPONDING_TIMEOUT"];
    let starters = worker.run(&["classad_eval", "-quiet", "", worker.run(&ask).trim()]);
    assert_eq!(starters.lines().last(), Some("7200"));
}
