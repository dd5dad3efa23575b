//! Two collectors on one PostgreSQL database, through the loss of one and then of the database.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use roost_test_support::server::Server;
use roost_tests::{Daemon, Local, LocalCollector, Reports, Row, assert_close, eventually};

const NODES: [&str; 3] = ["left", "right", "sleeper"];

/// Its wake command ends a node's sleep, and leaves the collector's name.
fn collector(local: &Local, name: &str, server: &Server) -> LocalCollector {
    let (file, here) = (local.path(&format!("{name}.toml")), local.path(""));
    let wake = format!("cd {here}; echo {name} >>woken-by; rm $ROOST_NODE.asleep");
    let settings = format!("database = '{}'\n[power]\nwake_command = '{wake}'", server.url());
    fs::write(&file, settings).unwrap();
    local.collector_with(name, &["--config", &file])
}

/// It draws 100 W awake and 2 W asleep. Its sleep is a loop, and it has no card to send packets to.
fn agent(local: &Local, name: &str, [first, second]: [&LocalCollector; 2]) -> Daemon {
    let [file, asleep, nothing] =
        ["toml", "asleep", "empty"].map(|end| local.path(&format!("{name}.{end}")));
    let command = format!(": >{asleep}; while [ -e {asleep} ]; do sleep 0.1; done");
    let sleep = format!("command = '{command}'\ninterface = 'no-such-card'\noutside_cores = 1000");
    fs::write(&file, format!("meters.sleep_watts = 2\n[sleep]\n{sleep}")).unwrap();
    fs::create_dir(&nothing).unwrap();
    let (token, second) = (first.token(), second.address.to_string());
    let flags = [
        ["--config", &file],
        ["--sysfs", &nothing],
        ["--run-dir", &nothing],
        ["--interval", "500ms"],
        ["--collector", &second],
        ["--join", &token],
    ];
    local.agent(name, first, flags.as_flattened())
}

fn wait_for_rows(roost: &Reports, command: &str, columns: &[&str], expected: &[String]) {
    eventually(&format!("`roost {command}` shows {expected:?}"), || {
        let csv = roost.try_run(&[command, "--format", "csv"])?;
        let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
        let place = |column| lines[0].iter().position(|name| name == column).unwrap();
        let shown =
            |line: &Vec<&str>| Vec::from_iter(columns.iter().map(|at| line[place(at)])).join(" ");
        (lines[1..].iter().map(shown).eq(expected.iter().cloned())).then_some(()).ok_or(csv.clone())
    });
}

fn wait_for_collectors(roost: &Reports, expected: &[(&LocalCollector, &str)]) {
    let lines = expected.iter().map(|(one, rest)| format!("{} {rest}", one.address));
    wait_for_rows(roost, "collectors", &["listen", "plans", "nodes"], &Vec::from_iter(lines));
}

fn wait_for_states(roost: &Reports, states: [&str; 3]) {
    wait_for_rows(roost, "nodes", &["state"], &states.map(String::from));
}

fn put_to_sleep(local: &Local, roost: &Reports, node: &str) {
    eventually("the order is taken", || roost.try_run(&["sleep", "--force", node]));
    let asleep = local.path(&format!("{node}.asleep"));
    roost_tests::wait_until("it is down", || Path::new(&asleep).exists());
}

/// Waits until every node's samples have reached `moment`.
fn wait_for_samples(roost: &Reports, moment: Timestamp) {
    eventually("every node has reported", || {
        let since = moment.to_string();
        let rows = roost.rows(&["report", "--by", "node", "--since", &since]);
        let reported = rows.iter().filter(|row| row.number("seconds") > 0.0).count();
        (reported == NODES.len()).then_some(()).ok_or(format!("{rows:#?}"))
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_ledger_is_exact_and_no_node_is_stranded_after_the_planner_and_the_database_fail() {
    let (server, local) = (Server::start(), Local::default());
    let mut a = collector(&local, "a", &server);
    wait_for_collectors(&a.roost, &[(&a, "yes 0")]);
    let b = collector(&local, "b", &server);
    let roost = &b.roost;
    let lists = [[&a, &b], [&b, &a], [&b, &a]];
    let mut agents: Vec<_> =
        NODES.iter().zip(lists).map(|(name, list)| agent(&local, name, list)).collect();
    wait_for_collectors(roost, &[(&a, "yes 1"), (&b, "no 2")]);
    wait_for_samples(roost, Timestamp::now());
    let since = Timestamp::now();

    // One collector plans it, and the other carries it out.
    put_to_sleep(&local, roost, "sleeper");
    wait_for_states(roost, ["awake", "awake", "asleep"]);

    a.daemon.kill();
    wait_for_collectors(roost, &[(&b, "yes 1")]);

    server.crash();
    b.daemon.wait_for_words("agents keep their records");
    server.resume();

    eventually("the sleeper is woken", || roost.try_run(&["wake", "--wait", "sleeper"]));
    assert_eq!(fs::read_to_string(local.path("woken-by")).unwrap(), "b\n");
    wait_for_collectors(roost, &[(&b, "yes 3")]);
    wait_for_states(roost, ["awake"; 3]);

    // The node that lost its collector takes orders again, given where that collector was.
    put_to_sleep(&local, &a.roost, "left");
    a.roost.run(&["wake", "--wait", "left"]);

    let until = Timestamp::now();
    wait_for_samples(roost, until);
    agents.iter_mut().for_each(Daemon::stop);
    let [from, to] = [since, until].map(|time| time.to_string());
    let rows = roost.rows(&["report", "--by", "node", "--since", &from, "--until", &to]);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.text("node"))), NODES);
    rows.iter().for_each(|row| assert_exact(row, until.duration_since(since).as_secs_f64()));
    let slept = rows.iter().map(|row| row.number("sleep_joules") > 0.0);
    assert_eq!(Vec::from_iter(slept), [true, false, true]);
    roost.assert_conserved();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copy_of_a_node_is_turned_away_by_every_collector_and_a_restart_is_not() {
    let (server, local) = (Server::start(), Local::default());
    let mut a = collector(&local, "a", &server);
    let b = collector(&local, "b", &server);
    let mut original = agent(&local, "left", [&a, &b]);
    eventually("it reports", || b.roost.has_sampled("left"));
    original.stop();
    local.login.run(&["cp", "-a", &local.path("left"), &local.path("copy")]);
    a.daemon.stop();
    original.restart();
    wait_for_collectors(&b.roost, &[(&b, "yes 1")]);
    a.daemon.restart();
    wait_for_collectors(&b.roost, &[(&b, "yes 1"), (&a, "no 0")]);

    let mut copy = local.agent("copy", &a, &[]);
    copy.wait_for_words("another collector has a connection with this one's key");
    wait_for_collectors(&b.roost, &[(&b, "yes 1"), (&a, "no 0")]);
    copy.stop();

    // It calls on its first collector, while the second still holds the dead connection.
    original.kill();
    original.restart();
    original.wait_for_words("another collector has a connection with this one's key");
    b.daemon.wait_for_words("another connection with the same key took over");
    put_to_sleep(&local, &b.roost, "left");
    b.roost.run(&["wake", "--wait", "left"]);
}

/// Every moment is there once, at the draw that the node declared.
fn assert_exact(row: &Row, seconds: f64) {
    let what = format!("{row:?}");
    assert_eq!(row.number("unknown_seconds"), 0.0, "{what}");
    assert_close(&what, row.number("seconds"), seconds, 1e-3);
    let asleep = row.number("sleep_joules") / 2.0;
    assert_close(&what, row.number("it_joules"), 100.0 * (seconds - asleep) + 2.0 * asleep, 0.1);
}
