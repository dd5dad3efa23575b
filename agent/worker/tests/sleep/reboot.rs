//! The node's records across a boot.

use serde_json::Value;

use crate::rig::{Rig, forced, until};

const GAP: f64 = 1000.0;

/// Makes the checkpoint that of another boot, which ended [`GAP`] before this one began.
fn reboot(rig: &Rig) -> f64 {
    let uptime = std::fs::read_to_string("/proc/uptime").unwrap();
    let uptime: f64 = uptime.split(' ').next().unwrap().parse().unwrap();
    let spool = rusqlite::Connection::open(rig.path("data/spool.db")).unwrap();
    let text: String =
        spool.query_row("SELECT checkpoint FROM state", [], |row| row.get(0)).unwrap();
    let mut checkpoint: Value = serde_json::from_str(&text).unwrap();
    checkpoint["clock"]["boot_id"] = "an earlier boot".into();
    let label = &mut checkpoint["ledger"]["labels"]["anchor"][1];
    *label = (label.as_i64().unwrap() - ((uptime + GAP) * 1e6) as i64).into();
    spool.execute("UPDATE state SET checkpoint = ?", [checkpoint.to_string()]).unwrap();
    uptime
}

/// The seconds that the next boot books asleep, and those awake beyond its uptime.
async fn booked_after_a_boot(rig: &mut Rig) -> (f64, f64) {
    let uptime = reboot(rig);
    // An agent that starts longer after the boot leaves that time unknown.
    let estimated = if uptime < 86_400.0 { uptime } else { 0.0 };
    rig.start(&[]).await;
    rig.stop().await;
    let (asleep, joules) = rig.asleep();
    assert!((joules - 2.0 * asleep).abs() < 1e-3);
    let all: f64 = rig.samples.iter().map(|sample| sample.elapsed.as_secs_f64()).sum();
    let in_gaps = |seconds: f64| (seconds / GAP).round().max(0.0) * GAP;
    (in_gaps(asleep), in_gaps(all - asleep - estimated))
}

async fn stopped_while(jobs: &str) -> (f64, f64) {
    let mut rig = Rig::new("command = 'true'");
    rig.write("run/systemd/system/booted", "");
    rig.install("systemctl", &format!("echo '{jobs}'"));
    rig.start(&[]).await;
    rig.stop().await;
    booked_after_a_boot(&mut rig).await
}

#[tokio::test]
async fn the_time_off_after_a_clean_shutdown_is_asleep_and_a_reboots_is_awake() {
    assert_eq!(stopped_while("412 poweroff.target start waiting").await, (GAP, 0.0));
    assert_eq!(stopped_while("412 reboot.target start waiting").await, (0.0, GAP));
}

#[tokio::test]
async fn the_time_after_a_power_cut_or_a_stop_of_the_agent_alone_is_unknown() {
    assert_eq!(stopped_while("412 roost-agent.service stop running").await, (0.0, 0.0));

    let mut rig = Rig::new("command = 'true'");
    rig.start(&[]).await;
    rig.put_to_sleep(forced(1)).await;
    rig.welcome().await;
    rig.wait_for_sample_after_sleep().await;
    rig.kill();
    assert_eq!(booked_after_a_boot(&mut rig).await, (0.0, 0.0));
}

#[tokio::test]
async fn an_ordered_power_off_is_asleep_however_abrupt() {
    let mut rig =
        Rig::new("kind = 'power-off'\ncommand = ': >off; while [ -e off ]; do sleep 0.1; done'");
    rig.start(&[]).await;
    rig.put_to_sleep(forced(1)).await;
    until("the command runs", || rig.path("off").exists()).await;
    rig.kill();
    assert_eq!(booked_after_a_boot(&mut rig).await, (GAP, 0.0));
}
