//! Sleeping through logind: the real `busctl`, and a stand-in on a bus of the test's own.

use std::process::Command;
use std::time::Duration;

use roost_model::power::{Phase, SleepOrder};
use serde_json::{Value, json};

use crate::rig::{AGENT, Process, Rig, forced, until};

const BUS: &str = r#"<busconfig><listen>ADDRESS</listen><policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"#;

async fn with_logind(sleep: &str, state: Value) -> (Rig, [Process; 2]) {
    let mut rig = Rig::new(sleep);
    let address = format!("unix:path={}", rig.path("bus").display());
    rig.write("bus.conf", &BUS.replace("ADDRESS", &address));
    rig.install("busctl", &format!("exec /usr/bin/busctl --address={address} \"$@\""));
    let arm = format!("'{AGENT}' --sysfs sys --run-dir run arm ${{seconds%.service}}");
    rig.install("systemctl", &format!("echo \"$2 $3\" >>calls; seconds=${{3#roost-arm@}}; {arm}"));
    set(&rig, state);
    let spawn = |program, arguments: &[&str]| {
        Process(Command::new(program).args(arguments).current_dir(rig.path("")).spawn().unwrap())
    };
    let bus = spawn("dbus-daemon", &["--config-file=bus.conf"]);
    let listens = || std::os::unix::net::UnixStream::connect(rig.path("bus")).is_ok();
    until("the bus listens", listens).await;
    let logind = spawn("/usr/bin/python3", &["-c", include_str!("logind.py"), &address]);
    until("the stand-in answers", || rig.path("calls").exists()).await;
    rig.start(&[]).await;
    (rig, [logind, bus])
}

fn set(rig: &Rig, state: Value) {
    rig.write("draft", &state.to_string());
    std::fs::rename(rig.path("draft"), rig.path("logind.json")).unwrap();
}

async fn refusal_on_return(rig: &mut Rig) -> String {
    let status = rig.welcome().await;
    assert!(status.phase == Phase::Open && !rig.is_closed());
    status.refused.unwrap().1.to_string()
}

#[tokio::test]
#[ignore = "needs dbus-daemon, python3-jeepney and systemd's tools"]
async fn every_sleep_is_armed_first_and_one_that_never_comes_reopens_the_node() {
    let (mut rig, _running) = with_logind("", json!({"PreparingForSleep": true})).await;
    rig.put_to_sleep(forced(1)).await;
    assert!(!rig.is_called_within(Duration::from_secs(5)).await && rig.is_closed());
    assert_eq!(rig.read("sys/class/rtc/rtc0/wakealarm"), "+3600\n");
    set(&rig, json!({}));
    let why = refusal_on_return(&mut rig).await;
    assert_eq!(why, "it cannot sleep: logind accepted, but the machine did not sleep");

    set(&rig, json!({"old": true, "error": "busy"}));
    rig.put_to_sleep(forced(2)).await;
    assert!(refusal_on_return(&mut rig).await.ends_with("busy"));
    let expected = ["SuspendWithFlags 1", "Suspend False"]
        .map(|call| format!("start roost-arm@3600.service\n{call}\nstart roost-arm@0.service\n"));
    until("the alarm is cleared", || rig.read("calls").lines().count() == 6).await;
    assert_eq!(rig.read("calls"), expected.concat());

    // The older method would let root override the inhibitor that this denial may be about.
    set(&rig, json!({"denied": true}));
    rig.put_to_sleep(forced(3)).await;
    assert!(refusal_on_return(&mut rig).await.contains("logind refused"));
    assert_eq!(rig.read("calls").matches("Suspend False").count(), 1);
    rig.stop().await;
    assert_eq!(rig.asleep(), (0.0, 0.0));
}

#[tokio::test]
#[ignore = "needs dbus-daemon, python3-jeepney and systemd's tools"]
async fn each_kind_of_sleep_is_asked_about_and_called_by_its_own_name() {
    for (kind, method) in [("hibernate", "Hibernate"), ("power-off", "PowerOff")] {
        let state = json!({format!("Can{method}"): "challenge"});
        let (mut rig, _running) = with_logind(&format!("kind = '{kind}'"), state).await;
        assert!(rig.order(forced(1)).await.unwrap_err().ends_with("install Roost's polkit rule"));
        set(&rig, json!({}));
        rig.put_to_sleep(forced(2)).await;
        let call = format!("{method}WithFlags 1");
        until("logind is called", || rig.read("calls").contains(&call)).await;
    }
}

#[tokio::test]
#[ignore = "needs dbus-daemon, python3-jeepney and systemd's tools"]
async fn people_and_inhibitors_stop_a_forced_sleep_and_a_greeter_does_not() {
    let (mut rig, _running) = with_logind("ignore_locked_after = '2h'", json!({})).await;
    let desktop = |locked: bool, hours: u64| {
        let since = roost_program::clock::now() - Duration::from_secs(hours * 3600);
        json!({"Type": "x11", "LockedHint": locked, "IdleHint": true, "IdleSinceHint": since.micros()})
    };
    let is_present = Err("someone is logged in: ann (seat0)");
    let cases = [
        (json!({"sessions": [{"RemoteHost": "far"}]}), Err("someone is logged in: ann (far)")),
        (json!({"sessions": [desktop(false, 3)]}), is_present),
        (json!({"sessions": [desktop(true, 1)]}), is_present),
        (
            json!({"inhibitors": [["sleep", "Zoë", "a \"long\" copy", "block"]]}),
            Err("a program inhibits sleep: Zoë (a \"long\" copy)"),
        ),
        (json!({"sessions": [desktop(true, 3)]}), Ok(())),
        (
            json!({
                "sessions": [{"Class": "greeter", "Type": "wayland"}, {"Class": "manager"}],
                "inhibitors": [["sleep", "NetworkManager", "to turn networks off", "delay"]],
            }),
            Ok(()),
        ),
    ];
    for ((state, expected), id) in cases.into_iter().zip(1..) {
        set(&rig, state);
        assert_eq!(rig.order(forced(id)).await, expected.map_err(str::to_owned));
    }
}

#[tokio::test]
#[ignore = "needs dbus-daemon, python3-jeepney and systemd's tools"]
async fn a_node_whose_card_is_not_armed_stays_awake_and_says_so() {
    let interfaces = pnet_datalink::interfaces();
    let has_ipv4 = |it: &&pnet_datalink::NetworkInterface| it.ips.iter().any(|ip| ip.is_ipv4());
    let name = &interfaces.iter().filter(has_ipv4).find(|it| !it.is_loopback()).unwrap().name;
    let (mut rig, _running) = with_logind("outside_cores = 1e6", json!({})).await;
    rig.stop().await;
    // With this card in the tree, the real `arm` must not run: it would reach the real card.
    let report = json!({"cards": {name: {"Err": "off in the firmware"}}, "alarm": {"Ok": null}});
    rig.install("systemctl", &format!("echo '{report}' >run/roost-arm/report"));
    for (file, text) in
        [("device", ""), ("type", "1"), ("carrier", "1"), ("address", "02:00:00:00:00:07")]
    {
        rig.write(&format!("sys/class/net/{name}/{file}"), text);
    }
    let packet = rig.start(&[]).await.wake_on_lan.unwrap();
    assert_eq!(packet.mac.to_string(), "02:00:00:00:00:07");
    let why = rig.order(SleepOrder { force: false, ..forced(1) }).await.unwrap_err();
    assert_eq!(why, "it could not be woken: off in the firmware");
    rig.hang_up().await;
    assert_eq!(rig.welcome().await.wake_on_lan, None);
}

#[tokio::test]
async fn with_neither_logind_nor_a_command_a_node_cannot_sleep() {
    let mut rig = Rig::new("");
    rig.start(&[]).await;
    let why = rig.order(forced(1)).await.unwrap_err();
    assert_eq!(why, "it cannot sleep: logind does not answer: busctl is not in PATH");
}

#[tokio::test]
#[ignore = "needs dbus-daemon, python3-jeepney and systemd's tools"]
async fn the_doctor_blames_the_polkit_rule_only_while_nothing_inhibits_sleep() {
    let (rig, _running) = with_logind("", json!({})).await;
    let finding = |inhibitors: Value| {
        set(&rig, json!({"CanSuspend": "challenge", "inhibitors": inhibitors}));
        let output = rig.command().args(["--data-dir", "data", "doctor", "--format=json"]).output();
        let rows: Vec<Value> = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        rows.iter().find(|row| row["check"] == "logind").unwrap().to_string()
    };
    let passing = finding(json!([["sleep", "apt", "upgrading", "block"]]));
    assert!(passing.contains("apt (upgrading)") && !passing.contains("polkit"), "{passing}");
    assert!(finding(json!([["sleep", "apt", "upgrading", "delay"]])).contains("polkit"));
}
