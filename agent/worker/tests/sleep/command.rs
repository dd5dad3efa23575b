//! Sleeping through `--suspend-command`, with no logind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use roost_link::CollectorMessage;
use roost_model::power::{Hindrance, OrderId, Phase, SleepOrder};
use tokio::net::UnixDatagram;

use crate::rig::{Rig, forced, until};

const UNTIL_WOKEN: [&str; 2] = [
    "--suspend-command",
    "echo $$ $ROOST_ALARM_AFTER >asleep; until [ -e woken ]; do sleep 0.05; done",
];

async fn asleep(rig: &mut Rig) {
    rig.put_to_sleep(forced(1)).await;
    until("the command runs", || rig.read("asleep").ends_with(" 3600\n")).await;
}

fn command_runs(rig: &Rig) -> bool {
    let stat = format!("/proc/{}/stat", rig.read("asleep").split(' ').next().unwrap());
    std::fs::read_to_string(stat).is_ok_and(|stat| !stat.contains(") Z "))
}

#[tokio::test]
async fn a_node_is_closed_and_silent_while_the_command_runs_and_that_time_is_asleep() {
    let mut rig = Rig::new("");
    let status = rig.start(&UNTIL_WOKEN).await;
    assert_eq!((status.idle_watts.get(), status.asleep_watts.get()), (100.0, 2.0));
    let ordered = Instant::now();
    asleep(&mut rig).await;
    assert!(!rig.is_called_within(Duration::from_secs(2)).await);
    assert!(rig.is_closed());

    let woken = Instant::now();
    rig.write("woken", "");
    let status = rig.welcome().await;
    let longest = ordered.elapsed().as_secs_f64();
    assert_eq!((status.phase, status.refused, rig.is_closed()), (Phase::Open, None, false));
    assert!(status.idle_for <= woken.elapsed());
    rig.stop().await;
    let (seconds, joules) = rig.asleep();
    assert!((2.0..longest).contains(&seconds), "{seconds}");
    assert!((joules - 2.0 * seconds).abs() < 1e-4);
    assert!(rig.samples.windows(2).all(|pair| pair[0].end() == pair[1].start));
}

#[tokio::test]
async fn a_command_that_fails_reopens_the_node() {
    let mut rig = Rig::new("command = 'exit 3'");
    rig.start(&[]).await;
    rig.put_to_sleep(forced(1)).await;
    let status = rig.welcome().await;
    let why = Hindrance::CannotSleep("the suspend command failed (exit status: 3)".into());
    assert_eq!((status.phase, status.refused), (Phase::Open, Some((OrderId(1), why))));
    assert!(!rig.is_closed());
}

#[tokio::test]
async fn a_sleeping_agent_stops_on_sigterm_and_takes_its_command_along() {
    let mut rig = Rig::new("");
    rig.start(&UNTIL_WOKEN).await;
    asleep(&mut rig).await;
    rig.stop().await;
    assert!(!rig.is_closed());
    until("the command has ended", || !command_runs(&rig)).await;
}

#[tokio::test]
async fn a_killed_agent_leaves_no_command_that_could_suspend_the_node_later() {
    let mut rig = Rig::new("");
    rig.start(&UNTIL_WOKEN).await;
    asleep(&mut rig).await;
    assert!(command_runs(&rig));
    rig.kill();
    until("the command has ended", || !command_runs(&rig)).await;
}

#[tokio::test]
async fn a_sleeping_agent_feeds_the_watchdog() {
    let mut rig = Rig::new("");
    let systemd = UnixDatagram::bind(rig.path("notify")).unwrap();
    let feeds = Arc::new(AtomicUsize::new(0));
    let counted = feeds.clone();
    tokio::spawn(async move {
        let mut message = [0; 64];
        while systemd.recv(&mut message).await.is_ok() {
            let is_feed = message.starts_with(b"WATCHDOG=1");
            counted.fetch_add(is_feed.into(), Relaxed);
        }
    });
    rig.start(&UNTIL_WOKEN).await;
    asleep(&mut rig).await;
    feeds.store(0, Relaxed);
    until("the watchdog is fed", || feeds.load(Relaxed) >= 3).await;
    rig.stop().await;
}

#[tokio::test]
async fn a_node_stays_awake_without_its_collector_and_reopens_after_a_crash() {
    let mut rig = Rig::new("");
    rig.start(&UNTIL_WOKEN).await;
    rig.order(forced(1)).await.unwrap();
    rig.hang_up().await;
    let (_, why) = rig.welcome().await.refused.unwrap();
    assert_eq!(why.to_string(), "it cannot sleep: it lost the collector");

    rig.order(forced(2)).await.unwrap();
    rig.kill();
    assert!(rig.is_closed());
    assert_eq!(rig.start(&UNTIL_WOKEN).await.phase, Phase::Open);
    assert!(!rig.is_closed() && !rig.path("asleep").exists());
}

#[tokio::test]
async fn a_person_is_reported_and_stops_a_sleep_even_once_it_is_cleared() {
    let mut rig = Rig::new("");
    rig.start(&UNTIL_WOKEN).await;
    rig.order(forced(1)).await.unwrap();
    rig.write("session", "USER=ann\nCLASS=user\nREMOTE_HOST=far\n");
    std::fs::create_dir_all(rig.path("run/systemd/sessions")).unwrap();
    std::fs::rename(rig.path("session"), rig.path("run/systemd/sessions/4")).unwrap();
    rig.send(CollectorMessage::Cleared(OrderId(1))).await;
    let status = rig.status(|status| status.phase == Phase::Open).await;
    let ann = Hindrance::Person("ann (far)".into());
    assert_eq!((&status.hindrances[0], status.idle_for), (&ann, Duration::ZERO));
    assert_eq!(status.refused, Some((OrderId(1), ann)));
}

#[tokio::test]
async fn a_node_with_no_interface_to_wake_it_needs_force() {
    let mut rig = Rig::new("interface = 'none0'\noutside_cores = 1e6");
    assert_eq!(rig.start(&UNTIL_WOKEN).await.wake_on_lan, None);
    let why = rig.order(SleepOrder { force: false, ..forced(1) }).await.unwrap_err();
    assert_eq!(why, "it could not be woken: none0 is not a wired interface with an address");
    rig.order(forced(2)).await.unwrap();
}
