//! Where each priority's jobs run, and which of them wake a worker.

use roost_tests::{HostSpec, PowerSite, Submitter, User, assert_close, wait_until};

use super::{UNTIL_FINISH, agreement_with, worker_of};

/// Workers sleep only when told to, and a normal job waits for longer than the test.
const SETTINGS: &str = r#"
    mode = "auto"
    idle_for = "1h"
    min_awake = "1s"
    poll = "1s"
    [agreements]
    normal_wait = "1h"
    backlog = { jobs = 3, wait = "1s" }"#;
const ON_QUICK: &str = r#"requirements = TARGET.Machine == "quick.pool.test""#;

#[test]
#[ignore = "needs root"]
fn priority_decides_the_worker_and_whether_one_is_woken() {
    // HTCondor's own best fit would choose the smaller, which does half the work for a joule.
    let thrifty = HostSpec::worker("thrifty").cores(4).config("MEMORY = 4096");
    let workers = [(thrifty, 100), (HostSpec::worker("quick"), 200)];
    let nic = env!("CARGO_BIN_EXE_roost-test-nic").as_ref();
    let mut power = PowerSite::boot(nic, HostSpec::manager(), &workers, SETTINGS);
    let quick = power.site.pool.host("quick");
    quick.configure_condor("30-speed.conf", "KFlops = 2000000");
    quick.login(User::Condor).run(&["condor_reconfig"]);
    power.wait_for_slots("quick", "KFlops", "2000000\n");
    power.start_agents();
    let user = Submitter::start(&power.site);
    power.wait_for_slots("thrifty", "RoostKflopsPerWatt", "40000.0\n");
    power.wait_for_slots("quick", "RoostKflopsPerWatt", "20000.0\n");
    user.describe("short", "sleep 1", "");

    let (status, why) = user.refusal("roost submit short.sub --priority high");
    assert!(status == 1 && why.contains("low and normal"), "{status}: {why}");
    let allow = ["relationship", "set", "staff", "--group", "htcondor", "--priorities"];
    power.site.roost.run(&[&allow[..], &["low,normal,high,highest"]].concat());
    let changes = user.rows("submit short.sub --priority highest --dry-run");
    let by_policy = |policy: &str, change: &str| {
        let is_named =
            |row: &&roost_tests::Row| !row.is_unknown("policy") && row.text("policy") == policy;
        changes.iter().filter(is_named).any(|row| row.text("change") == change)
    };
    assert!(by_policy("priority", "rank workers by kflops"), "{changes:#?}");
    assert_eq!(user.run("condor_q -af ClusterId; condor_history -af ClusterId"), "");

    ranks(&user);
    wakes(&power, &user);
}

fn ranks(user: &Submitter) {
    // Each has a claim of its own, so none takes over the slot of the one before.
    let submit_with = |settings: &str, more: &str, n: u32| {
        let command = format!("roost submit short.sub {more} -a request_memory={}", 128 * n);
        let cluster = user.submit(&format!("{settings} {command}"));
        // One at a time: a schedd fills the rest of a worker that it has claimed, whatever the Rank.
        user.wait_for(&cluster, "JobStatus", "4");
        cluster
    };
    let submit = |more, n| submit_with("", more, n);
    let plain = submit("", 1);
    let highest = submit("--priority highest", 2);
    let own = submit("-append 'rank = -TARGET.TotalCpus / 1e9'", 3);
    let tied = submit("-append 'rank = TARGET.OpSys == \"LINUX\"'", 4);
    // As from a host that lacks the drop-in.
    let remote = submit_with("_CONDOR_SUBMIT_ATTRS=None", "-a 'rank = -TARGET.TotalCpus'", 5);
    let landed = [&plain, &highest, &own, &tied, &remote].map(|cluster| worker_of(user, cluster));
    assert_eq!(landed, ["thrifty", "quick", "quick", "thrifty", "quick"]);

    user.wait_for_event(&highest, &["energy", "on quick", "is the surcharge"]);
    let charged = agreement_with(user, &highest, "state", "ended");
    let joules = charged.number("facility_joules");
    assert_close("the surcharge", charged.number("surcharge_facility_joules"), joules / 2.0, 0.01);
    assert!(joules >= 100.0, "a second on one of two cores of 200 W: {charged:?}");
    assert!(agreement_with(user, &plain, "state", "ended").is_unknown("surcharge_facility_joules"));
}

fn wakes(power: &PowerSite, user: &Submitter) {
    user.describe("picky", "true", ON_QUICK);
    power.put_to_sleep("quick");
    let low = user.submit("roost submit picky.sub --priority low");
    // A normal job waits for a full worker that is awake, though the sleeper could take it.
    user.describe("full", UNTIL_FINISH, "request_cpus = 4");
    let full = user.submit("roost submit full.sub --priority low");
    user.wait_for(&full, "JobStatus", "2");
    let forged = user.submit(r#"condor_submit short.sub -append '+RoostPriority = "high"'"#);
    user.wait_for(&forged, "RoostPriority", "normal");
    // Only here may an owner edit it: the pool's one user is also HTCondor's own.
    user.run(&format!(r#"condor_qedit {low} 'RoostPriority="high"' RoostRequirements=true"#));
    user.wait_for(&low, "RoostPriority", "low");
    user.run("sleep 4; touch finish");
    assert_eq!(worker_of(user, &forged), "thrifty");
    assert_eq!(power.wakes("quick"), 0);

    let more = [(); 2].map(|()| user.submit("roost submit picky.sub --priority low"));
    assert_eq!(worker_of(user, &low), "quick");
    user.wait_for_event(&low, &["backlog", "may be woken"]);
    more.iter().for_each(|cluster| assert_eq!(worker_of(user, cluster), "quick"));
    assert_eq!(power.wakes("quick"), 1);

    // No awake worker would take this one, so it waits for none.
    power.put_to_sleep("quick");
    assert_eq!(worker_of(user, &user.submit("roost submit picky.sub")), "quick");
    assert_eq!(power.wakes("quick"), 2);

    // A high one does not wait for the full worker.
    power.put_to_sleep("quick");
    user.run("rm finish");
    user.wait_for(&user.submit("roost submit full.sub"), "JobStatus", "2");
    assert_eq!(worker_of(user, &user.submit("roost submit short.sub --priority high")), "quick");
    assert_eq!(power.wakes("quick"), 3);

    power.put_to_sleep("quick");
    user.write("later.sla", "earliest = +110s\ndeadline = +1h\nestimate = 1m\n");
    let deferred = user.submit("roost submit picky.sub --terms later.sla");
    wait_until("it is woken ahead of the agreed start", || power.wakes("quick") == 4);
    let state = user.values(&deferred, "JobStatus RoostRequirements");
    assert!(state.starts_with("1 waits for its agreed start"), "{state}");
}
