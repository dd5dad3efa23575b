//! Processes that are killed, and spools that are damaged while they are dead.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use super::*;

#[test]
fn a_hundred_kills_of_agents_and_the_collector_lose_nothing() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    let names = ["a", "b", "c", "d", "e", "f"];
    let mut agents = names.map(|name| enrol(&local, name, &collector));
    let since = now();
    for kill in 0..100 {
        thread::sleep(Duration::from_millis(fastrand::u64(..150)));
        let daemon = match kill % 5 {
            4 => &mut collector.daemon,
            _ => &mut agents[fastrand::usize(..names.len())],
        };
        daemon.kill();
        daemon.restart();
    }
    // Rather than wait for their back-off, which has grown.
    for agent in &mut agents {
        agent.kill();
        agent.restart();
    }
    names.iter().for_each(|name| assert_exact(&collector, name, since));
}

#[test]
fn a_spool_that_loses_its_tail_counts_nothing_twice() {
    let local = Local::default();
    let collector = local.collector("collector");
    let mut agent = enrol(&local, "node", &collector);
    let since = now();
    // A clean stop folds the log into the file, so that there is something to fall back to.
    agent.stop();
    agent.restart();
    let mut acknowledged = 0.0;
    // SQLite drops all of a log from its first bad frame on. It may just have been emptied.
    roost_tests::wait_until("the agent finds that it has lost what it sent", || {
        acknowledged = metered(&collector, "node", since).0;
        agent.kill();
        let log = File::options().write(true).open(local.path("node/spool.db-wal")).unwrap();
        log.write_all_at(&[0x5a; 100], 1000).unwrap();
        agent.restart();
        catch_up(&collector, "node");
        agent.log().contains("beginning a new stream")
    });
    let (seconds, length) = metered(&collector, "node", since);
    assert!(acknowledged <= seconds && seconds <= length, "{seconds} s of {length}");
    assert_exact(&collector, "node", now());
}

#[test]
fn a_spool_that_is_garbage_is_set_aside_and_its_gap_is_unknown() {
    let local = Local::default();
    let collector = local.collector("collector");
    let mut agent = enrol(&local, "node", &collector);
    let since = now();
    let (acknowledged, _) = metered(&collector, "node", since);
    agent.stop();
    fs::write(local.path("node/spool.db"), [0x5a; 20_000]).unwrap();
    let_samples_gather();
    agent.restart();
    agent.wait_for_words("the spool is damaged");
    let (seconds, length) = metered(&collector, "node", since);
    assert!(acknowledged <= seconds && seconds <= length - 1.0, "{seconds} s of {length}");
    assert_exact(&collector, "node", now());
}
