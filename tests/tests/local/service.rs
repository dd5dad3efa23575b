//! What systemd and monitoring expect of the daemons.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixDatagram;
use std::thread;
use std::time::Duration;

use roost_tests::{Daemon, Local, assert_close, wait_until};

/// Stands in for systemd, with a watchdog of a second, for the daemons started from now on.
struct Systemd(UnixDatagram);

impl Systemd {
    fn watch(local: &mut Local) -> Self {
        let path = local.path("notify");
        let socket = UnixDatagram::bind(&path).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        local.login =
            local.login.clone().env("NOTIFY_SOCKET", path).env("WATCHDOG_USEC", "1000000");
        Self(socket)
    }

    #[track_caller]
    fn expect(&self, message: &str) {
        let mut buffer = [0; 1024];
        // Bounded, since a daemon that only ever feeds the watchdog would keep this going.
        for _ in 0..300 {
            let length = self.0.recv(&mut buffer).unwrap_or_else(|e| panic!("no {message}: {e}"));
            if String::from_utf8_lossy(&buffer[..length]).lines().any(|line| line == message) {
                return;
            }
        }
        panic!("no {message}");
    }

    #[track_caller]
    fn expect_a_whole_life(&self, daemon: &mut Daemon) {
        self.expect("READY=1");
        for _ in 0..5 {
            self.expect("WATCHDOG=1");
        }
        daemon.signal("TERM");
        self.expect("STOPPING=1");
        assert_eq!(daemon.wait(), 0);
    }
}

#[test]
fn an_idle_collector_feeds_the_watchdog() {
    let mut local = Local::default();
    let systemd = Systemd::watch(&mut local);
    systemd.expect_a_whole_life(&mut local.collector("collector").daemon);
}

#[test]
fn an_agent_with_no_collector_is_ready_and_feeds_the_watchdog_between_samples() {
    let mut local = Local::default();
    let mut collector = local.collector("collector");
    let token = collector.token();
    collector.daemon.stop();
    let systemd = Systemd::watch(&mut local);
    let mut agent = local.agent("node", &collector, &["--join", &token, "--interval", "5m"]);
    systemd.expect_a_whole_life(&mut agent);
}

#[test]
fn sigterm_delivers_the_unfinished_sample() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    let mut agent =
        local.agent("node", &collector, &["--join", &collector.token(), "--interval", "5m"]);
    wait_until("the node is enrolled", || !collector.roost.rows(&["nodes"]).is_empty());
    thread::sleep(Duration::from_secs(3));
    agent.stop();
    collector.daemon.stop();

    let node = collector.roost.one("node", "node");
    let known = node.number("seconds") - node.number("unknown_seconds");
    assert!(known >= 2.0, "{node:?}");
    assert_close("its energy", node.number("it_joules"), 100.0 * known, 0.1);
    collector.roost.assert_conserved();
}

#[test]
fn the_collector_answers_its_health_check() {
    let local = Local::default();
    let collector = local.collector("collector");
    let mut http = TcpStream::connect(collector.http).unwrap();
    http.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    http.write_all(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        .unwrap();
    let mut answer = String::new();
    http.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200 "), "{answer}");
}
