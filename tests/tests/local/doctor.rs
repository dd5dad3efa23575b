//! The doctors find what is amiss, say how to mend it, and disturb nothing.

use std::fs;
use std::net::UdpSocket;
use std::path::Path;

use roost_tests::{Local, binary};
use serde_json::Value;

struct Findings {
    status: i32,
    rows: Vec<Value>,
}

impl Findings {
    fn of(local: &Local, program: &str, flags: &[&str]) -> Self {
        let program = binary(program).display().to_string();
        let output =
            local.login.output(&[&[&*program], flags, &["doctor", "--format=json"]].concat());
        let rows: Vec<Value> =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert!(
            rows.iter().all(|row| (row["status"] == "ok") == row["fix"].is_null()),
            "{rows:#?}"
        );
        Self { status: output.status.code().unwrap(), rows }
    }

    #[track_caller]
    fn has(&self, check: &str, status: &str, words: &str) -> &Self {
        let is_it = |row: &Value| {
            let said = format!("{} {}", row["finding"], row["fix"]);
            row["check"] == check && row["status"] == status && said.contains(words)
        };
        assert!(self.rows.iter().any(is_it), "{:#?}", self.rows);
        self
    }
}

fn agent_doctor(local: &Local, name: &str, settings: &str) -> Findings {
    let (file, folder, sysfs) = (local.path("agent.toml"), local.path(name), local.path("sys"));
    fs::write(&file, settings).unwrap();
    fs::create_dir_all(&sysfs).unwrap();
    Findings::of(
        local,
        "roost-agent",
        &["--config", &file, "--data-dir", &folder, "--sysfs", &sysfs],
    )
}

#[test]
fn a_working_node_passes_and_keeps_its_connection_and_a_revoked_one_is_told() {
    let local = Local::default();
    let collector = local.collector("collector");
    let mut agent = local.agent("w1", &collector, &["--join", &collector.token(), "--interval=1s"]);
    agent.serves("the agent reports", || collector.roost.has_sampled("w1"));
    let settings = format!("collector = '{}'\n[meters]\nwatts = 100", collector.address);
    let found = agent_doctor(&local, "w1", &settings);
    found.has("udp", "ok", "answers").has("certificate", "ok", "enrolled as w1");
    found.has("clock", "ok", "within").has("meters", "ok", "100 W");
    assert_eq!(found.status, 0, "{:#?}", found.rows);
    assert_eq!(collector.daemon.log().matches("INFO connected").count(), 1);

    let found = Findings::of(&local, "roost", &["--data-dir", &local.path("collector")]);
    found.has("collector", "ok", "running").has("udp", "ok", "gets through");
    found.has("pue", "warning", "roost pue set").has("certificates", "ok", "none has expired");
    assert_eq!(found.status, 0);

    collector.roost.run(&["node", "revoke", "w1"]);
    let found = agent_doctor(&local, "w1", &settings);
    assert_eq!(found.has("udp", "ok", "answers").has("certificate", "fault", "revoked").status, 1);
}

#[test]
fn a_node_that_has_yet_to_join_learns_which_collector_it_can_reach_and_does_not_join() {
    let local = Local::default();
    let collector = local.collector("collector");
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (open, closed, token) =
        (collector.address, silent.local_addr().unwrap(), local.path("token"));
    fs::write(&token, collector.token()).unwrap();
    let settings = format!("collector = ['{closed}', '{open}']\njoin_file = '{token}'");
    let found = agent_doctor(&local, "new", &settings);
    found.has("udp", "fault", &closed.to_string()).has("udp", "ok", &open.to_string());
    found.has("certificate", "fault", "not enrolled yet").has("meters", "warning", "calibrate");
    assert_eq!(found.status, 1);
    assert!(collector.roost.rows(&["nodes"]).is_empty() && !Path::new(&local.path("new")).exists());
}

#[test]
fn the_sleep_states_on_offer_are_judged_against_the_one_asked_for() {
    let local = Local::default();
    let power = Path::new(&local.path("sys")).join("power");
    fs::create_dir_all(&power).unwrap();
    fs::write(power.join("state"), "freeze mem\n").unwrap();
    fs::write(power.join("mem_sleep"), "[s2idle] deep\n").unwrap();
    agent_doctor(&local, "w1", "").has("sleep", "warning", "mem_sleep_default=deep");
    fs::write(power.join("mem_sleep"), "s2idle [deep]\n").unwrap();
    let found = agent_doctor(&local, "w1", "");
    found.has("sleep", "ok", "offers suspend, power-off").has("alarm", "warning", "RTC");
    found.has("wake-on-lan", "warning", "BMC").has("udp", "fault", "no collector is set");
    agent_doctor(&local, "w1", "[sleep]\nkind = 'hibernate'").has("sleep", "warning", "sleep.kind");
}

#[test]
fn a_collector_that_is_stopped_or_was_never_there_is_a_fault() {
    let local = Local::default();
    let doctor = || Findings::of(&local, "roost", &["--data-dir", &local.path("collector")]);
    assert_eq!(doctor().has("ledger", "fault", "--data-dir").status, 1);
    local.collector("collector").daemon.stop();
    assert_eq!(doctor().has("collector", "fault", "systemctl").status, 1);
}

#[test]
fn each_daemons_check_refuses_what_its_start_would() {
    let (local, good) = (Local::default(), "collector = 'cm.example.org'\n");
    for (daemon, settings, status, words) in [
        ("agent", good, 0, "are valid"),
        ("agent", "", 2, "no collector is set"),
        ("agent", &format!("{good}[sleep]\nsecure_on_file = '/absent'"), 2, "/absent"),
        ("broker", good, 0, "are valid"),
        ("broker", "colector = 'a'", 2, "unknown key `colector`"),
        ("collector", "", 0, "are valid"),
        ("collector", "[web]\nkey = 'web.key'", 2, "both certificate and key"),
    ] {
        let (file, folder) = (local.path("settings.toml"), local.path("state"));
        fs::write(&file, settings).unwrap();
        let program = binary(&format!("roost-{daemon}")).display().to_string();
        let output = local.login.output(&[
            &program,
            "--config",
            &file,
            "--data-dir",
            &folder,
            "check-config",
        ]);
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.code() == Some(status) && said.contains(words), "{daemon}: {said}");
        assert!(!Path::new(&folder).exists());
    }
}
