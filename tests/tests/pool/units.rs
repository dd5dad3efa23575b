//! The commands in the shipped units, run on hosts that are set up as systemd would leave them.

use roost_tests::{Daemon, Host, HostSpec, Pool, User};

const AGENT: &str = include_str!("../../../systemd/roost-agent.service");
const COLLECTOR: &str = include_str!("../../../systemd/roost-collector.service");

fn setting<'a>(unit: &'a str, key: &str) -> &'a str {
    unit.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).expect(key)
}

fn start(host: &Host, unit: &str, user: User) -> Daemon {
    assert_eq!(setting(unit, "User"), user.name());
    let mode = u32::from_str_radix(setting(unit, "StateDirectoryMode"), 8).unwrap();
    host.make_dir(&format!("/var/lib/{}", setting(unit, "StateDirectory")), user, mode);
    // These lines use no syntax on which systemd and the shell differ, but for `$$`.
    let command = setting(unit, "ExecStart").replace("$$", "$");
    let script = format!("umask {}; exec {command}", setting(unit, "UMask"));
    host.login(user).spawn(user.name(), &["sh", "-c", &script])
}

#[test]
#[ignore = "needs root"]
fn the_units_commands_enrol_a_node_and_read_their_files() {
    let pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]);
    pool.install_roost();
    let (manager, worker) = (pool.manager(), pool.host("worker1"));
    let roost = manager.login(User::Collector);
    let mut collector = start(manager, COLLECTOR, User::Collector);
    let token =
        collector.serves("it has a ledger", || roost.try_run(&["roost", "token", "create"]));

    worker.make_dir("/etc/roost", User::Root, 0o755);
    worker.write("/etc/roost/join-token", &token, User::Agent, 0o600);
    let settings = include_str!("../../../systemd/agent.toml")
        .replace("#collector = \"cm.example.org", "collector = \"manager.pool.test")
        .replace("#join_file", "join_file");
    worker.write("/etc/roost/agent.toml", &settings, User::Root, 0o644);
    let grant = setting(AGENT, "ExecStartPre").trim_start_matches(['-', '+']);
    worker.login(User::Root).run(&["sh", "-c", grant]);
    let mut agent = start(worker, AGENT, User::Agent);
    agent.serves("the node is enrolled", || {
        let nodes = roost.try_run(&["roost", "nodes"])?;
        nodes.contains("worker1.pool.test").then_some(()).ok_or(nodes)
    });

    collector.stop();
    manager.make_dir("/etc/roost", User::Root, 0o755);
    manager.write("/etc/roost/collector.toml", "pue = 0.5", User::Root, 0o644);
    collector.restart();
    assert_eq!(collector.wait().to_string(), setting(COLLECTOR, "RestartPreventExitStatus"));
    assert!(collector.log().contains("/etc/roost/collector.toml"), "{}", collector.log());
}
