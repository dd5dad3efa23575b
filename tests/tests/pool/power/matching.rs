//! What HTCondor makes of sleepers: its offline ads, the negotiator's ranking, and rooster.

use roost_tests::{Host, HostSpec, JobSpec, User, eventually};

use super::{AUTO, BY_HAND, boot, start};

/// The negotiator notes each slot's matches in the first slot's ad.
const ANY_SLOT_MATCHED: &str =
    "SlotID > 1 || (slot1_MachineLastMatchTime ?: slot2_MachineLastMatchTime) > 0";

#[test]
#[ignore = "needs root"]
fn the_negotiator_ranks_by_hs23_only_while_every_worker_has_it() {
    let specs =
        "ApelSpecs = [HEPSPEC = 9; HEPscore23 = 80]\nSTARTD_ATTRS = $(STARTD_ATTRS) ApelSpecs";
    let workers = [(HostSpec::worker("modern").config(specs), 400), (HostSpec::worker("old"), 100)];
    let power = start(&workers, BY_HAND);
    let run = |ratios: [&str; 2], expected: &str| {
        for (worker, ratio) in ["modern", "old"].into_iter().zip(ratios) {
            power.wait_for_slots(worker, "RoostHepScorePerWatt", ratio);
            power.wait_for_slots(worker, "Cpus == 2 && RoostKflopsPerWatt > 0", "true\n");
        }
        let job = power.site.pool.submit(&JobSpec::sleeping());
        job.wait_for_start(1);
        assert_eq!(job.history(), [format!("running on {expected}")]);
        job.finish();
    };
    let nodes = power.site.roost.rows(&["nodes"]);
    let hardware = nodes[1].text("hardware");
    let threads: u32 = hardware.rsplit(' ').nth(1).unwrap().parse().unwrap();
    let table = format!("model,hs23\n\"{hardware}\",{}\n", 10 * (threads / 2).max(2));
    power.site.pool.manager().write("/etc/scores.csv", &table, roost_tests::User::Root, 0o644);

    power.site.roost.run(&["hs23", "load", "/etc/scores.csv"]);
    run(["0.4\n", "0.2\n"], "modern");
    power.site.roost.run(&["hs23", "remove"]);
    run(["undefined\n"; 2], "old");
}

#[test]
#[ignore = "needs root"]
fn a_job_goes_to_an_awake_worker_then_by_its_rank_then_packed_then_by_efficiency() {
    let worker = |name, watts| (HostSpec::worker(name).cores(3), watts);
    let workers = [worker("hungry", 400), worker("sleeper", 50), worker("thrifty", 100)];
    let mut power = start(&workers, BY_HAND);
    power.put_to_sleep("sleeper");
    power.wait_for_slots("hungry", "RoostKflopsPerWatt", "7500.0\n");
    power.wait_for_slots("thrifty", "RoostKflopsPerWatt", "30000.0\n");
    let run = |rank: &str, expected: &str, then_free: &str| {
        let rank = format!("rank = TARGET.Machine == \"{rank}.pool.test\"");
        let job = power.site.pool.submit(&JobSpec::sleeping().with(&rank));
        job.wait_for_start(1);
        assert_eq!(job.history(), [format!("running on {expected}")]);
        power.wait_for_slots(expected, "Cpus", then_free);
        job
    };

    let prefers_the_sleeper = run("sleeper", "thrifty", "2\n");
    let prefers_the_hungry = run("hungry", "hungry", "2\n");
    prefers_the_sleeper.finish();
    power.wait_for_slots("thrifty", "Cpus", "3\n");
    let has_no_preference = run("none", "hungry", "1\n");

    [&prefers_the_hungry, &has_no_preference].iter().for_each(|job| job.finish());
    assert_eq!(power.wakes("sleeper"), 0);
    power.audit(&[&prefers_the_sleeper, &prefers_the_hungry, &has_no_preference]);
}

#[test]
#[ignore = "needs root"]
fn rooster_has_roost_wake_a_sleeper_whose_lost_ads_were_put_back() {
    let fixed = HostSpec::worker("worker1").static_slots().default_update_interval();
    let mut power = start(&[(fixed, 100)], BY_HAND);
    let asleep = "true\ntrue\n";
    eventually("the order is taken", || power.order(&["sleep", "--force"], "worker1"));
    power.wait_for_slots("worker1", "Offline && isUndefined(RoostClosedUntil)", asleep);

    let manager = power.site.pool.manager();
    let forget = "MyType = \"Query\"\nTargetType = \"Machine\"\nRequirements = true\n";
    manager.write("/pool/forget.ad", forget, User::Condor, 0o644);
    let lost_at = jiff::Timestamp::now().as_second();
    manager.run(&["condor_advertise", "INVALIDATE_STARTD_ADS", "/pool/forget.ad"]);
    power.wait_for_slots("worker1", &format!("Offline && RoostOfflineSince >= {lost_at}"), asleep);

    // The drop-in gives the right to advertise to no other local user.
    let stranger = "MyType = \"Machine\"\nName = \"stranger\"\n";
    manager.write("/pool/stranger.ad", stranger, User::Agent, 0o644);
    manager.login(User::Agent).output(&[
        "condor_advertise",
        "UPDATE_STARTD_AD",
        "/pool/stranger.ad",
    ]);
    eventually("the pool refuses the ad", || {
        let log = manager.read("/var/log/condor/CollectorLog");
        log.contains("PERMISSION DENIED to roost-agent@").then_some(()).ok_or(log)
    });

    let job = power.site.pool.submit(&JobSpec::script("sleep 1"));
    power.wait_for_slots("worker1", ANY_SLOT_MATCHED, asleep);
    assert!(power.is_down("worker1"));
    let rooster = (manager.login(User::Collector))
        .env("_CONDOR_LOG", "/tmp")
        .env("_CONDOR_LOCK", "/tmp")
        .env("_CONDOR_USE_SHARED_PORT", "false")
        .env("_CONDOR_SEC_USE_FAMILY_SESSION", "false")
        .env("_CONDOR_ROOSTER_INTERVAL", "1")
        .env(
            "_CONDOR_ROOSTER_WAKEUP_CMD",
            r#""/usr/local/bin/roost --data-dir /var/lib/roost wake --rooster""#,
        )
        .spawn("rooster", &["/usr/libexec/condor/condor_rooster", "-f", "-t"]);
    job.wait_for_end(1);
    drop(rooster);

    assert_eq!(job.history(), ["completed on worker1"]);
    let history = power.site.roost.rows(&["history"]);
    let by_rooster = |row: &&roost_tests::Row| row.text("by").starts_with("condor_rooster");
    assert!(
        history.iter().filter(by_rooster).any(|row| row.text("state") == "waking"),
        "{history:#?}"
    );
    power.audit(&[&job]);
}

#[test]
#[ignore = "needs root"]
fn a_collector_that_may_not_advertise_says_so_and_still_wakes_for_jobs() {
    let manager = HostSpec::manager().config("DENY_ADVERTISE_STARTD = roost@*");
    let worker = HostSpec::worker("worker1").default_update_interval();
    let mut power = boot(manager, &[(worker, 100)], AUTO);
    power.start_agents();
    eventually("the collector names the right that it lacks", || {
        let log = power.site.collector.log();
        (log.contains("ADVERTISE_STARTD") && power.is_down("worker1")).then_some(()).ok_or(log)
    });
    power.wait_for_slots("worker1", "Offline", "undefined\n");

    let job = power.site.pool.submit(&JobSpec::script("sleep 1"));
    job.wait_for_end(1);
    assert_eq!(job.history(), ["completed on worker1"]);
    power.audit(&[&job]);
}

#[test]
#[ignore = "needs root"]
fn a_drained_worker_sleeps_and_its_withdrawn_ads_leave_the_persistent_log() {
    let manager = HostSpec::manager().config("COLLECTOR_PERSISTENT_AD_LOG = $(SPOOL)/ads");
    let mut power = boot(manager, &[(HostSpec::worker("worker1").static_slots(), 100)], BY_HAND);
    power.start_agents();
    let manager = power.site.pool.manager();
    manager.run(&["condor_drain", "worker1.pool.test"]);
    power.wait_for_slots("worker1", "State", "Drained\nDrained\n");
    eventually("the order is taken", || power.order(&["sleep", "--force"], "worker1"));
    power.wait_for_slots("worker1", "Offline", "true\ntrue\n");

    power.order(&["maintenance", "on"], "worker1").unwrap();
    power.wait_for_slots("worker1", "Name", "");
    eventually("the pool's collector has forgotten both", || {
        let log = manager.read("/var/log/condor/CollectorLog");
        let (_, since) = log.rsplit_once("Added ad to persistent store").unwrap();
        (since.matches("Removed ad from persistent store").count() == 2).then_some(()).ok_or(log)
    });
}

#[test]
#[ignore = "needs root"]
fn the_doctors_notice_htcondors_own_hibernation_and_defragmenting() {
    let manager = HostSpec::manager().config("DAEMON_LIST = $(DAEMON_LIST) DEFRAG");
    let power = boot(manager, &[(HostSpec::worker("worker1"), 100)], BY_HAND);
    let (manager, worker) = (power.site.pool.manager(), power.site.pool.host("worker1"));
    let warns = |host: &Host, user, program: &[&str], check: &str| {
        let output = host.login(user).output(&[program, &["doctor", "--format=csv"]].concat());
        let found = String::from_utf8(output.stdout).unwrap();
        found.contains(&format!("\n{check},warning,")).then_some(()).ok_or(found)
    };
    let agent = || warns(worker, User::Agent, &["roost-agent"], "hibernate");
    let collector =
        |check| warns(manager, User::Collector, &["roost", "--data-dir", "/var/lib/roost"], check);
    eventually("the collector's doctor sees condor_defrag", || collector("defrag"));
    assert!(agent().is_err() && collector("hibernate").is_err());

    // The running startd never reads this, and it asks for no sleep.
    worker
        .configure_condor("70-site.conf", "HIBERNATE = \"NONE\"\nHIBERNATE_CHECK_INTERVAL = 300\n");
    agent().unwrap();
    let ad = "MyType = \"Machine\"\nName = \"w9\"\nMachine = \"w9\"\nOffline = true\n";
    manager.write("/pool/w9.ad", ad, User::Condor, 0o644);
    manager.run(&["condor_advertise", "UPDATE_STARTD_AD", "/pool/w9.ad"]);
    eventually("it sees a sleeper that is not Roost's", || collector("hibernate"));
}
