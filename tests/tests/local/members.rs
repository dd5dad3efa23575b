//! A real agent's life: its secrets, a reinstall and a revocation.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use roost_tests::{Local, binary, eventually};

fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn a_join_token_is_in_no_process_list_log_or_file_and_keys_are_private() {
    let local = Local::default();
    let collector = local.collector("collector");
    let token = collector.token();
    let mut agent = local.agent("w1", &collector, &[&format!("--join={token}"), "--interval=1s"]);
    agent.serves("the agent reports", || collector.roost.has_sampled("w1"));

    let secret = &token[token.len() - 40..];
    let holds_secret = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(secret);
    let command_line = fs::read_to_string(format!("/proc/{}/cmdline", agent.pid())).unwrap();
    assert!(
        command_line.contains("--join=xxx") && !command_line.contains(secret),
        "{command_line}"
    );
    assert!(!agent.log().contains(secret) && !collector.daemon.log().contains(secret));
    let mut private = 0;
    for file in ["w1", "collector"].iter().flat_map(|dir| files_under(local.path(dir).as_ref())) {
        // A draft may be renamed meanwhile.
        assert!(!holds_secret(&fs::read(&file).unwrap_or_default()), "{file:?}");
        let name = file.file_name().unwrap().to_str().unwrap();
        if name == "node.key" || name.starts_with("ledger.sqlite") {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
            private += 1;
        }
    }
    assert!(private >= 3, "the key, the ledger and its log");
}

#[test]
fn a_brokers_token_does_not_enrol_a_node() {
    let local = Local::default();
    let collector = local.collector("collector");
    let token = collector.roost.run(&["token", "create", "--role", "broker"]);
    let mut agent = local.agent("w1", &collector, &["--join", token.trim()]);
    agent.wait_for_words("that join token is for a broker");
    assert_eq!(agent.wait(), 2);
}

#[test]
fn a_reinstalled_node_is_let_back_in_with_its_calibration_and_can_be_revoked() {
    let local = Local::default();
    let collector = local.collector("collector");
    let (program, dir, sysfs) = (binary("roost-agent"), local.path("lab1"), local.path("sys"));
    let (config, token) = (local.path("agent.toml"), local.path("token"));
    for folder in [&dir, &sysfs] {
        fs::create_dir(folder).unwrap();
    }
    fs::write(&config, "meters.command = 'echo 240'").unwrap();
    fs::write(&token, format!("\u{feff}{}\r\n", collector.token())).unwrap();
    let usual = [program.to_str().unwrap(), "--data-dir", &dir, "--sysfs", &sysfs];
    let calibrate = [&usual[..], &["--config", &config, "calibrate", "--step", "100ms"]].concat();
    eventually("other work leaves a calibration alone", || local.login.try_run(&calibrate));
    // A calibration counts only at the loads that it reached, which depend on the other tests.
    let calibration = Path::new(&dir).join("calibration.toml");
    let every_load =
        (0..=100).step_by(10).map(|load| format!("{{ load_percent = {load}.0, watts = 240.0 }},"));
    let fit = format!("fit = [{}", String::from_iter(every_load));
    fs::write(&calibration, fs::read_to_string(&calibration).unwrap().replace("fit = [", &fit))
        .unwrap();
    let address = collector.address.to_string();
    let flags =
        ["--collector", &address, "--name", "lab1", "--interval", "1s", "--join-file", &token];
    let mut agent = local.login.spawn("lab1", &[&usual[..], &flags].concat());
    agent.serves("the agent reports", || collector.roost.has_sampled("lab1"));
    agent.stop();
    let (before, first) =
        (fs::read(&calibration).unwrap(), collector.roost.rows(&["node", "list"]));

    fs::remove_dir_all(&dir).unwrap();
    agent.restart();
    assert_eq!(agent.wait(), 1);
    agent.wait_for_words("roost node allow");
    collector.roost.run(&["node", "allow", "lab*"]);
    agent.restart();
    agent.wait_for_words("gave this node its calibration back");
    // By then the node has sent a sample from after its reinstall.
    let restarted = collector.roost.rows(&["nodes"])[0].time("last_seen") + Duration::from_secs(3);
    agent.serves("the node is calibrated again", || {
        let node = collector.roost.rows(&["nodes"]).remove(0);
        let is_back = fs::read(&calibration).is_ok_and(|after| after == before);
        let is_used = node.text("quality") == "calibrated" && node.time("last_seen") > restarted;
        (is_back && is_used).then_some(()).ok_or(format!("{node:?}"))
    });
    let second = collector.roost.rows(&["node", "list"]);
    assert_eq!(second[0].text("enrolled"), first[0].text("enrolled"));
    assert_ne!(second[0].text("key"), first[0].text("key"));

    collector.roost.run(&["node", "revoke", "lab1"]);
    agent.wait_for_words("its key was revoked");
    collector.roost.run(&["verify"]);
}
