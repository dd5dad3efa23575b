//! A new admin's walk: the manual's commands, as they stand, with the built packages.

mod examples;
mod walk;

use roost_tests::{JobSpec, User, eventually};

use walk::{Walk, sh};

/// All that a test host needs beyond the manual: it has no firmware, and shares its load.
const TEST_HOST: &str = r#"
    sed -i 's/^#command = .*/command = "roost-test-nic suspend"/
        s/^#outside_cores.*/outside_cores = 1000/; s/^#watts = .*/watts = 100/
        s/^#interval = .*/interval = "1s"/' /etc/roost/agent.toml
    systemctl restart roost-agent"#;

#[test]
#[ignore = "needs root, dpkg and rpm"]
fn the_manual_leads_from_nothing_to_a_billed_and_sleeping_pool_and_back() {
    let mut walk = Walk::begin();
    walk.follow("The collector");
    walk.follow("The workers");
    walk.pool.workers().for_each(|worker| drop(sh(worker, TEST_HOST)));
    walk.wait_for_nodes("quality", ["declared"; 2]);
    walk.wait_for_nodes("machine", ["worker1.pool.test", "worker2.pool.test"]);
    let checked = walk.follow("Checking");
    for found in
        ["Roost can close it to new jobs", "each of the 2 has an agent", "lacks the drop-in"]
    {
        assert!(checked.contains(found), "{found}: {checked}");
    }
    sh(walk.pool.manager(), "test -s /usr/share/man/man1/roost-pue-set.1.gz");
    let completes = "source /usr/share/bash-completion/completions/roost && complete -p roost";
    sh(walk.pool.manager(), completes);

    walk.run_job("worker1");
    walk.wait_for_bill(1);
    assert!(walk.follow("The first bill").contains("physics"));
    walk.follow("Agreements");
    walk.follow("With Puppet or Ansible");

    eventually("the job's claim is over", || {
        let states = walk.pool.manager().run(&["condor_status", "-af", "State"]);
        states.lines().all(|state| state == "Unclaimed").then_some(()).ok_or(states)
    });
    walk.follow("Sleep: prove it, observe, then auto");
    assert!(walk.cards.iter().all(|card| card.log() == "ready\nasleep\nwoken\n"));
    assert!(!sh(walk.pool.manager(), "roost doctor").contains("lacks the drop-in"));
    walk.follow("Turning sleep on");
    let unread: Vec<_> = walk.unread.iter().map(|block| &block.section).collect();
    assert_eq!(unread, ["Building the packages"]);

    upgrade(&walk);
    examples::run_all(&walk);
    remove(&walk);
}

fn upgrade(walk: &Walk) {
    walk.keep_awake();
    walk.build_packages("/pool/new", "2");
    sh(walk.pool.manager(), "cd new; apt-get install -y ./roost-{cli,collector,broker}_*.deb");
    for worker in walk.pool.workers() {
        let kept = "sha256sum /var/lib/roost-agent/node.key /etc/roost/agent.toml";
        let state = || (sh(worker, kept), sh(worker, "systemctl show roost-agent"));
        let before = state();
        sh(worker, "rm /etc/roost/join-token; cd new; apt-get install -y ./roost-agent_*.deb");
        let after = state();
        assert!(after.0 == before.0 && after.1 != before.1, "{before:?} {after:?}");
    }
    walk.wait_for_nodes("state", ["awake"; 2]);
    walk.run_job("worker2");
    walk.wait_for_bill(2);
}

/// Removes all while `worker1` is closed to new jobs and `worker2` is asleep.
fn remove(walk: &Walk) {
    let (manager, worker1) = (walk.pool.manager(), walk.pool.host("worker1"));
    walk.keep_awake();
    let running = walk.pool.submit(&JobSpec::sleeping().on("worker1"));
    running.wait_for_start(1);
    sh(manager, "roost sleep --drain worker1.pool.test");
    eventually("worker2 sleeps", || {
        manager.login(User::Root).try_run(&[
            "roost",
            "sleep",
            "--force",
            "--wait",
            "worker2.pool.test",
        ])
    });
    sh(worker1, "apt-get remove -y roost-agent");
    // Well before the lease of two minutes would end.
    let reopened = ["condor_config_val", "-startd", "START"];
    eventually("worker1 is open", || {
        let start = worker1.run(&reopened);
        (!start.contains("Roost")).then_some(()).ok_or(start)
    });
    sh(manager, "apt-get purge -y roost-broker roost-collector roost-cli");
    assert!(walk.cards[1].log().ends_with("woken\n"));
    sh(walk.pool.host("worker2"), "apt-get remove -y roost-agent");

    for host in walk.pool.workers() {
        sh(
            host,
            "test -s /var/lib/roost-agent/node.key; test -z \"$(ls /etc/condor/config.d | grep roost)\"",
        );
        walk.run_job(host.name());
    }
    running.finish();
    running.wait_for_end(1);
    assert_eq!(running.history(), ["completed on worker1"]);
    sh(manager, "test -s /var/lib/roost/ledger.sqlite");
}
