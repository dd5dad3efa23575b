//! Disks that are full or read-only, and a ledger that another program has locked.

use super::*;

/// Takes all the room that is left on the small disk of `name`, until the file is removed.
fn fill(local: &Local, name: &str) -> String {
    let file = local.path(&format!("{name}/ballast"));
    let said = local.login.try_run(&["dd", "if=/dev/zero", &format!("of={file}"), "count=40000"]);
    assert!(said.is_err_and(|said| said.contains("No space left")));
    file
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_on_either_side_is_reported_and_loses_nothing() {
    let local = Local::with_small_disks(&["collector", "node"]);
    let collector = local.collector("collector");
    let mut agent = enrol(&local, "node", &collector);
    let since = now();

    let ballast = fill(&local, "collector");
    collector.daemon.wait_for_words("disk is full; agents keep their records");
    let_samples_gather();
    local.login.run(&["rm", &ballast]);
    assert_exact(&collector, "node", since);

    let ballast = fill(&local, "node");
    agent.wait_for_words("keeping samples in memory");
    let_samples_gather();
    // What it held in memory goes with it, and is estimated from the last checkpoint.
    agent.kill();
    agent.restart();
    let_samples_gather();
    local.login.run(&["rm", &ballast]);
    assert_exact(&collector, "node", since);
}

#[test]
#[ignore = "needs root"]
fn a_read_only_ledger_is_refused_by_name_and_agents_wait_for_it() {
    let local = Local::with_small_disks(&["collector"]);
    let mut collector = local.collector("collector");
    let _agent = enrol(&local, "node", &collector);
    let since = now();
    collector.daemon.stop();
    local.login.run(&["mount", "-o", "remount,ro", &local.path("collector")]);
    collector.daemon.restart();
    assert_eq!(collector.daemon.wait(), 1);
    collector.daemon.wait_for_words("ledger.sqlite: Read-only file system");
    local.login.run(&["mount", "-o", "remount,rw", &local.path("collector")]);
    collector.daemon.restart();
    assert_exact(&collector, "node", since);
}

#[test]
fn a_locked_ledger_is_reported_and_can_still_be_read_and_backed_up() {
    let local = Local::default();
    let collector = local.collector("collector");
    let _agent = enrol(&local, "node", &collector);
    let since = now();
    let other = rusqlite::Connection::open(local.path("collector/ledger.sqlite")).unwrap();
    other.busy_timeout(Duration::from_secs(60)).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    report(&collector, "node", &[]).unwrap();
    collector.roost.run(&["backup", &local.path("backup")]);
    let refusal = collector.roost.try_run(&["pue", "set", "1.5"]).unwrap_err();
    assert!(refusal.contains("locked"), "{refusal}");
    collector.daemon.wait_for_words("locked; agents keep their records");
    drop(other);
    assert_exact(&collector, "node", since);
}
