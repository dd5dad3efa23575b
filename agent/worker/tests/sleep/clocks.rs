//! An agent that is ordered to a lower clock, and every way in which that ends.

use std::time::Duration;

use roost_link::{AgentMessage, CollectorMessage};
use roost_model::power::{
    ClockCurve, ClockPoint, Frequency, Restriction, RestrictionOrder, RestrictionStatus,
};
use roost_model::{Entry, Watts};
use rustix::process::Signal;

use crate::rig::{Rig, until};

const POLICY: &str = "sys/devices/system/cpu/cpufreq/policy0";
const FULL: &str = "3000000\n";
const SLOW: &str = "1500000\n";
const CAPPED: Restriction =
    Restriction { clock: Some(Frequency::from_khz(1_500_000)), ..Restriction::NONE };

fn machine() -> Rig {
    let rig = Rig::new("");
    for (file, text) in [
        ("cpuinfo_min_freq", SLOW),
        ("cpuinfo_max_freq", FULL),
        ("scaling_max_freq", FULL),
        ("scaling_available_frequencies", "3000000 1500000"),
    ] {
        rig.write(&format!("{POLICY}/{file}"), text);
    }
    rig
}

fn clock(rig: &Rig) -> String {
    rig.read(&format!("{POLICY}/scaling_max_freq"))
}

async fn order(rig: &mut Rig, restriction: Restriction, seconds: u64) {
    let lasts = Duration::from_secs(seconds);
    rig.send(CollectorMessage::Restrict(RestrictionOrder { restriction, lasts })).await;
}

async fn status(rig: &mut Rig, is_it: impl Fn(&RestrictionStatus) -> bool) -> RestrictionStatus {
    rig.message(|message| match message {
        AgentMessage::Restriction(status) => Some(status).filter(&is_it),
        _ => None,
    })
    .await
}

async fn slow(rig: &mut Rig, seconds: u64) {
    order(rig, CAPPED, seconds).await;
    status(rig, |it| it.in_force == CAPPED).await;
    assert_eq!(clock(rig), SLOW);
}

#[tokio::test]
async fn a_cap_shows_in_the_ad_and_the_ledger_and_is_lifted_by_an_order_or_a_stop() {
    let mut rig = machine();
    rig.start(&[]).await;
    let point = |khz, watts, work| ClockPoint {
        clock: Frequency::from_khz(khz),
        watts: Watts::whole(watts),
        work,
    };
    let curve = ClockCurve::new(vec![point(3_000_000, 400, 10.0), point(1_500_000, 200, 8.0)]);
    rig.send(CollectorMessage::ClockCurve(curve.ok())).await;
    // With no startd it can be neither closed nor paused.
    order(&mut rig, Restriction { is_closed: true, is_paused: true, ..CAPPED }, 600).await;
    let held = status(&mut rig, |it| !it.in_force.is_none()).await;
    assert_eq!((held.in_force, held.offer.clocks.unwrap().len()), (CAPPED, 2));
    assert_eq!(clock(&rig), SLOW);
    until("the ad follows", || rig.read("data/machine.ad").contains("RoostWatts = 50.0")).await;
    assert!(rig.read("data/machine.ad").contains("RoostSpeed = 0.8000\n"));
    let stretch = rig
        .message(|message| match message {
            AgentMessage::Records(records) => records.iter().find_map(|it| match it.entry {
                Entry::Restricted(stretch) => Some(stretch),
                _ => None,
            }),
            _ => None,
        })
        .await;
    assert_eq!((stretch.restriction, stretch.speed), (CAPPED, 0.8));
    assert_eq!(stretch.energy, Watts::whole(100) * stretch.elapsed);

    order(&mut rig, Restriction::NONE, 0).await;
    status(&mut rig, |it| it.in_force.is_none()).await;
    assert_eq!(clock(&rig), FULL);
    slow(&mut rig, 600).await;
    rig.stop().await;
    assert_eq!(clock(&rig), FULL);
    assert!(rig.read("data/machine.ad").contains("RoostWatts = 100.0"));
}

#[tokio::test]
async fn a_cap_outlasts_the_connection_but_not_a_killed_agent() {
    let mut rig = machine();
    rig.start(&[]).await;
    slow(&mut rig, 600).await;
    rig.hang_up().await;
    rig.welcome().await;
    assert_eq!(clock(&rig), SLOW);
    rig.kill();
    until("the clock is put back", || clock(&rig) == FULL).await;
}

#[tokio::test]
async fn a_cap_lapses_at_its_end_though_the_agent_hangs() {
    let mut rig = machine();
    rig.start(&[]).await;
    slow(&mut rig, 600).await;
    order(&mut rig, Restriction { clock: Some(Frequency::from_khz(2_000_000)), ..CAPPED }, 3).await;
    until("the order is taken", || clock(&rig) != SLOW).await;
    rig.signal(Signal::STOP);
    until("the clock is put back", || clock(&rig) == FULL).await;
    rig.signal(Signal::CONT);
    status(&mut rig, |it| it.in_force.is_none()).await;
}

#[tokio::test]
async fn a_new_agent_puts_back_only_what_an_earlier_one_left_on_record() {
    let mut rig = machine();
    rig.write(&format!("{POLICY}/scaling_max_freq"), SLOW);
    rig.start(&[]).await;
    rig.stop().await;
    assert_eq!(clock(&rig), SLOW);
    rig.write("data/clocks.json", r#"{"clock":1500000,"policies":{"policy0":3000000},"gpus":{}}"#);
    rig.start(&[]).await;
    until("the clock is put back", || clock(&rig) == FULL).await;
}

#[tokio::test]
async fn a_clock_that_cannot_be_written_is_reported_and_is_not_said_to_hold() {
    let mut rig = machine();
    rig.start(&[]).await;
    slow(&mut rig, 600).await;
    std::fs::remove_file(rig.path(&format!("{POLICY}/scaling_max_freq"))).unwrap();
    order(&mut rig, CAPPED, 500).await;
    let told = status(&mut rig, |it| it.offer.clocks.is_err()).await;
    assert!(told.in_force.is_none() && told.offer.clocks.unwrap_err().contains("cannot write"));
}

#[tokio::test]
async fn a_curve_is_measured_under_the_sites_command_and_given_to_the_collector() {
    let mut rig = machine();
    let khz = format!("read khz <{POLICY}/scaling_max_freq");
    rig.write("agent.toml", &format!("meters.command = '{khz}; echo $((100 + khz / 10000))'"));
    std::fs::create_dir(rig.path("data")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", rig.path("bin/sh")).unwrap();
    let calibrate = |more: &[&str]| {
        let flags = "calibrate --clocks --step 200ms --data-dir data --format csv".split(' ');
        let output = rig.command().args(flags).args(more).output().unwrap();
        assert_eq!(clock(&rig), FULL);
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (code, said) = calibrate(&["--command", &format!("{khz}; [ $khz = 3000000 ]")]);
    assert!(code == Some(1) && said.contains("the command failed"), "{said}");
    assert_eq!(rig.read("data/clock-curve.json"), "");
    let (code, said) = calibrate(&["--output", "curve.csv"]);
    assert_eq!((code, rig.read("curve.csv").lines().count()), (Some(0), 3), "{said}");
    // A killed calibration puts the clock back too, if a moment later.
    let mut killed = rig.command();
    killed.args("calibrate --clocks --step 200ms --data-dir data --command".split(' '));
    killed.arg(format!("{khz}; [ $khz = 3000000 ] || kill -9 $PPID"));
    assert_eq!(killed.output().unwrap().status.code(), None);
    until("the clock is put back", || clock(&rig) == FULL).await;

    let (code, said) =
        calibrate(&["--command", &format!("{khz}; sleep 1; echo $((khz / 100000))")]);
    assert_eq!(code, Some(0), "{said}");
    let measured = rig.read("data/clock-curve.json");
    std::fs::remove_file(rig.path("data/clock-curve.json")).unwrap();
    rig.start(&[]).await;
    rig.write("data/clock-curve.json", &measured);
    let curve = rig
        .message(|message| match message {
            AgentMessage::ClockCurve(curve) => Some(curve),
            _ => None,
        })
        .await;
    let points = curve.points().iter().map(|it| (it.clock.ghz(), it.work));
    assert_eq!(Vec::from_iter(points), [(3.0, 30.0), (1.5, 15.0)]);
    assert_eq!(curve.highest().watts.get().round(), 400.0);
}

#[tokio::test]
async fn the_doctor_says_whether_a_node_can_be_slowed() {
    for (rig, finding) in [
        (machine(), "cpu-clock,ok,it can be set from 3 GHz to 1.5 GHz"),
        (
            Rig::new(""),
            "cpu-clock,warning,\"the node cannot be slowed: the kernel offers no cpufreq",
        ),
    ] {
        let output = rig.command().args("doctor --data-dir . --format csv".split(' ')).output();
        let said = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(said.contains(finding), "{said}");
    }
}
