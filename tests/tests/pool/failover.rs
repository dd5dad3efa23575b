//! Jobs run through the loss of a collector, and then of the database that two collectors share.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use roost_test_support::server::Server;
use roost_tests::{JobSpec, Pool, Site, User, assert_close, eventually};

const DATABASE: &str = "postgresql://roost@/postgres?host=/pool/database";
const SECOND_DIR: &str = "/var/lib/roost-second";

#[test]
#[ignore = "needs root and PostgreSQL"]
fn every_attempt_is_charged_once_after_the_planner_and_the_database_fail() {
    let (pool, server) = (Pool::boot(&Pool::usual_hosts()), Server::create(5432));
    pool.manager().make_dir("/pool/database", User::Root, 0o777);
    let sockets = pool.manager().path("/pool/database");
    // The server's user must be able to reach that folder.
    fs::set_permissions(sockets.ancestors().nth(2).unwrap(), Permissions::from_mode(0o711))
        .unwrap();
    server.configure(&format!("unix_socket_directories = '{}'\n", sockets.display()));
    server.resume();
    let mut site = Site::with_collector(pool, &["--database", DATABASE]);
    let wait_for_planners = |site: &Site, expected: &[&str]| {
        eventually(&format!("the collectors plan: {expected:?}"), || {
            let csv = site.roost.try_run(&["collectors", "--format", "csv"])?;
            let words = csv.split([',', '\n']).filter(|word| ["yes", "no"].contains(word));
            words.eq(expected.iter().copied()).then_some(()).ok_or(csv.clone())
        });
    };
    wait_for_planners(&site, &["yes"]);
    site.pool.manager().make_dir(SECOND_DIR, User::Collector, 0o750);
    let words = [
        &["roost-collector", "--data-dir", SECOND_DIR, "--database", DATABASE][..],
        &["--listen", "0.0.0.0:7447", "--http", "127.0.0.1:7448"],
    ];
    let second = site.pool.manager().login(User::Collector).spawn("second", &words.concat());
    wait_for_planners(&site, &["yes", "no"]);
    for worker in ["worker1", "worker2"] {
        site.start_agent(worker, &["--watts", "100", "--collector", "manager.pool.test:7447"]);
    }
    let through = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    let held = site.pool.submit(&JobSpec::sleeping().on("worker2"));
    for job in [&through, &held] {
        job.wait_for_start(1);
        site.wait_for_charge(job, 1, 2.0);
    }

    site.collector.kill();
    held.order("condor_hold");
    held.wait_for_end(1);
    held.order("condor_release");
    held.wait_for_start(2);
    wait_for_planners(&site, &["yes"]);
    site.wait_for_charge(&held, 2, 2.0);

    server.crash();
    second.wait_for_words("agents keep their records");
    held.finish();
    let within = site.pool.submit(&JobSpec::script("sleep 2").on("worker2"));
    within.wait_for_end(1);
    server.resume();
    through.finish();

    site.audit(&[&through, &held, &within]);
    assert_eq!(through.history(), ["completed on worker1"]);
    assert_eq!(held.history(), ["held on worker2", "completed on worker2"]);
    for node in site.roost.by("node") {
        assert_eq!(node.number("unknown_seconds"), 0.0, "{node:?}");
    }
    for attempt in site.roost.by("attempt") {
        let half_the_node = 50.0 * attempt.number("seconds");
        assert_close(&format!("{attempt:?}"), attempt.number("it_joules"), half_the_node, 0.1);
    }
}
