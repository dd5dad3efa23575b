//! Idle workers go to sleep, and jobs wake just enough of them.

use jiff::Timestamp;
use roost_tests::{
    Host, HostSpec, JobSpec, Packet, SECURE_ON, Subnet, User, Wire, assert_close, eventually,
};

use super::{AUTO, boot, start};

/// Such a worker reports only every five minutes, and no wait in a test is that long.
fn worker(name: &str) -> HostSpec {
    HostSpec::worker(name).default_update_interval()
}

fn both_forms(sender: &Host, target: &Host) -> [Packet; 2] {
    ["eth:ethertype:ip:udp:wol", "eth:ethertype:wol"].map(|protocols| Packet {
        protocols: protocols.into(),
        sender: sender.mac(),
        target: target.mac(),
        password: SECURE_ON.into(),
    })
}

#[test]
#[ignore = "needs root"]
fn a_job_wakes_the_sleeper_with_the_most_hs23_for_a_watt() {
    let scored = |name, hs23: u32| {
        let specs = format!("ApelSpecs = [HEPscore23 = {hs23}]");
        worker(name).config(&format!("{specs}\nSTARTD_ATTRS = $(STARTD_ATTRS) ApelSpecs"))
    };
    let power = start(&[(scored("modern", 80), 400), (scored("old", 10), 100)], AUTO);
    let names = ["modern", "old"];
    names.iter().for_each(|name| power.wait_until_asleep(name));
    let job = power.site.pool.submit(&JobSpec::sleeping());
    job.wait_for_start(1);
    assert_eq!(names.map(|name| power.wakes(name)), [1, 0]);
}

#[test]
#[ignore = "needs root and tshark"]
fn a_job_wakes_only_the_most_efficient_sleeper_that_it_matches() {
    let names = ["hungry", "middling", "picky"];
    let picky = worker("picky").config(r#"START = TARGET.Project =?= "other""#);
    let workers = [(worker("hungry"), 400), (worker("middling"), 200), (picky, 100)];
    let mut power = boot(HostSpec::manager().config("NONE_LIMIT = 0"), &workers, AUTO);
    let pool = &power.site.pool;
    let default_route_elsewhere = "ip link add decoy up type veth peer name nowhere
        ip link set nowhere up
        ip address add 203.0.113.1/24 dev decoy
        ip route replace default via 203.0.113.254";
    pool.manager().login(User::Root).run(&["sh", "-ec", default_route_elsewhere]);
    let never_run = [
        "hold = true",
        "request_cpus = 3",
        "request_disk = 900T",
        "+JobCoolDownExpiration = 4000000000",
        "deferral_time = 4000000000",
        "concurrency_limits = none",
        "universe = local\nrequirements = false",
    ];
    for line in never_run {
        pool.submit(&JobSpec::sleeping().with(line));
    }
    let wire = Wire::watch(pool, "middling");
    let none_asleep = Timestamp::now();
    power.start_agents();
    names.iter().for_each(|name| power.wait_until_asleep(name));
    let all_asleep = Timestamp::now();

    let job = power.site.pool.submit(&JobSpec::sleeping());
    job.wait_for_start(1);
    power.site.wait_for_charge(&job, 1, 3.0);
    job.finish();
    assert_eq!(job.history(), ["completed on middling"]);
    power.wait_until_asleep("middling");
    assert_eq!(names.map(|name| power.wakes(name)), [0, 1, 0]);
    let pool = &power.site.pool;
    assert_eq!(wire.packets(2), both_forms(pool.manager(), pool.host("middling")));

    let since = |time| Timestamp::now().duration_since(time).as_secs_f64();
    let at_least = since(all_asleep);
    power.audit(&[&job]);
    let slept = at_least..since(none_asleep);
    let roost = &power.site.roost;
    assert_close("the job's watts", roost.one_attempt(job.id()).number("watts"), 100.0, 0.5);
    let savings = roost.rows(&["savings"]);
    let saved = savings.iter().find(|row| row.text("node") == "hungry.pool.test").unwrap();
    let (seconds, watts) = (saved.number("asleep_seconds"), saved.number("asleep_watts"));
    assert!(slept.contains(&seconds) && (0.1..40.0).contains(&watts), "{saved:?}");
    assert_close("the saving", saved.number("saved_it_joules"), (400.0 - watts) * seconds, 0.01);
    let node = roost.one("node", "hungry.pool.test");
    let asleep = node.number("sleep_joules") / watts;
    assert!(slept.contains(&asleep), "{node:?} slept for {slept:?} s");
    let awake = node.number("seconds") - node.number("unknown_seconds") - asleep;
    assert_close("energy awake", node.number("idle_joules"), 400.0 * awake, 1.0);
}

#[test]
#[ignore = "needs root and tshark"]
fn beyond_a_router_one_worker_stays_awake_and_wakes_the_other() {
    let far = |name| (worker(name).subnet(Subnet::Far), 100);
    let mut power = start(&[far("far1"), far("far2")], AUTO);
    let (sleeper, relay) = eventually("one of them sleeps", || {
        let pairs = [("far1", "far2"), ("far2", "far1")];
        pairs.into_iter().find(|(sleeper, _)| power.is_down(sleeper)).ok_or("neither does".into())
    });
    power.wait_until_asleep(sleeper);
    let wire = Wire::watch(&power.site.pool, sleeper);
    assert!(!power.is_down(relay));

    let job = power.site.pool.submit(&JobSpec::script("sleep 1").on(sleeper));
    job.wait_for_end(1);
    assert_eq!(job.history(), [format!("completed on {sleeper}")]);
    let pool = &power.site.pool;
    assert_eq!(wire.packets(2), both_forms(pool.host(relay), pool.host(sleeper)));
    assert_eq!([sleeper, relay].map(|name| power.wakes(name)), [1, 0]);
    power.audit(&[&job]);
}

#[test]
#[ignore = "needs root"]
fn a_job_whose_sleeper_never_wakes_runs_on_another() {
    let settings = format!("{AUTO}\nwake_timeout = \"15s\"");
    let mut power = start(&[(worker("deaf"), 100), (worker("sound"), 400)], &settings);
    power.set_deaf("deaf", true);
    ["deaf", "sound"].iter().for_each(|name| power.wait_until_asleep(name));

    let job = power.site.pool.submit(&JobSpec::script("sleep 1"));
    power.wait_for_slots("deaf", "MachineLastMatchTime > 0", "true\n");
    job.wait_for_end(1);
    assert_eq!(job.history(), ["completed on sound"]);
    power.wait_for_state("deaf", "wake-failed");
    power.wait_for_slots("deaf", "Name", "");

    // Whoever mends it can wake it with no collector, and it returns to the pool.
    power.set_deaf("deaf", false);
    let (mac, to) = (power.site.pool.host("deaf").mac(), "192.0.2.255:9");
    let wake = ["roost", "wake", "--mac", &mac, "--to", to, "--secure-on", SECURE_ON];
    power.site.pool.manager().login(User::Agent).run(&wake);
    eventually("the packet wakes it", || {
        (power.wakes("deaf") == 1).then_some(()).ok_or("no".into())
    });
    power.wait_for_slots("deaf", "Name", "slot1@deaf.pool.test\n");
    power.audit(&[&job]);
}

#[test]
#[ignore = "needs root"]
fn sixty_four_jobs_of_one_core_wake_one_server_of_sixty_four() {
    let names = ["big1", "big2", "small"];
    let big = |name| worker(name).cores(64).config("MEMORY = 16384");
    let power = start(&[(big("big1"), 800), (big("big2"), 900), (worker("small"), 100)], AUTO);
    names.iter().for_each(|name| power.wait_until_asleep(name));

    let manager = power.site.pool.manager();
    let jobs = "executable = /bin/sleep
        transfer_executable = false
        arguments = 3600
        initialdir = /tmp
        request_memory = 64
        request_disk = 1024
        queue 64\n";
    manager.write("/pool/many.sub", jobs, User::Condor, 0o644);
    manager.run(&["condor_submit", "/pool/many.sub"]);
    eventually("all of them run on big1", || {
        let rows = power.site.roost.by("attempt");
        let running = rows.iter().filter(|row| row.text("node") == "big1.pool.test").count();
        (running == 64).then_some(()).ok_or(format!("{running} do"))
    });
    assert_eq!(names.map(|name| power.wakes(name)), [1, 0, 0]);
}

#[test]
#[ignore = "needs root"]
fn a_parallel_job_wakes_only_the_slots_that_it_does_not_yet_hold() {
    let dedicated = r#"DedicatedScheduler = "DedicatedScheduler@htcondor@manager.pool.test"
        STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler"#;
    let names = ["holder", "needed", "spare"];
    let workers = [("holder", 100), ("needed", 200), ("spare", 400)];
    let workers =
        workers.map(|(name, watts)| (worker(name).static_slots().config(dedicated), watts));
    let power = start(&workers, &format!("{AUTO}\nmatch_wait = \"1h\""));
    power.order(&["wake", "--wait", "--until", "1h"], "holder").unwrap();
    for name in ["needed", "spare"] {
        eventually("it is held", || power.order(&["sleep", "--force", "--until", "1h"], name));
        // Its startd's last ad would draw the job to a machine that cannot answer.
        power.wait_for_slots(name, "Name", "");
    }
    // A schedd claims nothing for a job that the pool is too small for. Roost ignores this machine.
    let enlarge = "condor_status -long holder.pool.test |
        sed -e s/holder/elsewhere/g -e '/^MyType/a Offline = true' |
        condor_advertise -multiple UPDATE_STARTD_AD";
    power.site.pool.manager().run(&["sh", "-ec", enlarge]);
    let wide = JobSpec::script("sleep 1").with("universe = parallel\nmachine_count = 4");
    let job = power.site.pool.submit(&wide);
    power.wait_for_slots("holder", "State", "Claimed\nClaimed\n");

    // This lifts their holds and wakes neither, so that the planner alone decides.
    let before = names.map(|name| power.wakes(name));
    power.site.roost.run(&["sleep", "needed.pool.test", "spare.pool.test"]);
    job.wait_for_event("Job terminated");
    assert_eq!(names.map(|name| power.wakes(name)), [before[0], before[1] + 1, before[2]]);
}
