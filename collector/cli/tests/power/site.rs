//! A collector on loopback, and agents played by hand. No packet leaves this host's loopback.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use roost_link::*;
use roost_model::power::*;
use roost_model::{MacAddress, NodeFacts, Pue, StreamId, Watts};
use roost_program::clock;
use roost_server::power::PowerOptions;
use roost_server::{Collector, Options};
use serde_json::Value;
use tempfile::TempDir;

pub const DEADLINE: Duration = Duration::from_secs(60);
pub const MAC: MacAddress = MacAddress([2, 0, 0, 0, 0, 7]);

pub struct Site {
    pub dir: TempDir,
    pub collector: Option<Collector>,
    pub options: PowerOptions,
    /// Where every magic packet goes.
    pub nic: UdpSocket,
}

impl Site {
    pub fn new(change: impl FnOnce(&mut PowerOptions, &Path)) -> Self {
        let (dir, nic) = (tempfile::tempdir().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        nic.set_read_timeout(Some(DEADLINE)).unwrap();
        let wake_packets_to = nic.local_addr().ok();
        let mut options = PowerOptions { wake_packets_to, ..PowerOptions::default() };
        change(&mut options, dir.path());
        crate::postgres::create_ledger(dir.path());
        let mut site = Self { dir, collector: None, options, nic };
        site.start();
        site
    }

    pub fn start(&mut self) {
        let options = Options {
            pue: Pue::new(1.5).ok(),
            power: Some(self.options.clone()),
            ..Options::local(self.dir.path())
        };
        self.collector = Some(Collector::start(options).unwrap());
    }

    pub async fn stop(&mut self) {
        self.collector.take().unwrap().stop().await;
    }

    fn address(&self) -> SocketAddr {
        self.collector.as_ref().unwrap().address()
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost"));
        command.arg("--data-dir").arg(self.dir.path()).args(["--format", "json"]).args(args);
        command.env("USER", "ann").env_remove("SUDO_USER");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn roost(&self, args: &[&str]) -> Ran {
        Ran::of(self.spawn(args))
    }

    /// Waits for the first row of a command's output to hold `value`, and gives that row.
    pub fn until(&self, args: &[&str], column: &str, value: &str) -> Value {
        let started = Instant::now();
        loop {
            let row = self.roost(args).rows[0].take();
            if row[column] == value {
                return row;
            }
            assert!(started.elapsed() < DEADLINE, "{column} never became {value}: {row}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// An agent whose status the collector has taken in.
    pub async fn agent(&self, name: &str, change: impl FnOnce(&mut PowerStatus)) -> Agent {
        let token = self.collector.as_ref().unwrap().create_token(DEADLINE).unwrap();
        let key = NodeKey::generate().unwrap();
        let credentials = join(&self.address().into(), &token, &name.parse().unwrap(), &key).await;
        let network = (IpAddr::from([127, 0, 0, 7]), 8);
        let mut status = PowerStatus {
            phase: Phase::Open,
            hindrances: Vec::new(),
            idle_for: Duration::from_secs(3600),
            refused: None,
            wake_on_lan: Some(MagicPacket { mac: MAC, secure_on: None, network }),
            kind: SleepKind::Suspend,
            asleep_watts: Watts::whole(4),
            idle_watts: Watts::whole(64),
        };
        change(&mut status);
        let mut agent = Agent { key, credentials: credentials.unwrap(), status, link: None };
        agent.connect(self).await;
        let started = Instant::now();
        let is_unheard =
            |ran: Ran| ran.error.contains("has not said") || ran.error.contains("unreachable");
        while is_unheard(self.roost(&["sleep", "--dry-run", name])) {
            assert!(started.elapsed() < DEADLINE, "the collector never heard {name}");
        }
        agent
    }
}

pub struct Ran {
    pub status: i32,
    pub rows: Value,
    pub error: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let rows = serde_json::from_slice(&stdout).unwrap_or_default();
        Self { status: status.code().unwrap(), rows, error: String::from_utf8(stderr).unwrap() }
    }

    pub fn column(&self, name: &str) -> Vec<&str> {
        let rows = self.rows.as_array().unwrap_or_else(|| panic!("no rows: {}", self.error));
        rows.iter().map(|row| row[name].as_str().unwrap()).collect()
    }
}

pub struct Agent {
    key: NodeKey,
    credentials: Credentials,
    pub status: PowerStatus,
    link: Option<Link<AgentMessage, CollectorMessage>>,
}

impl Agent {
    pub async fn connect(&mut self, site: &Site) {
        self.link = connect(&site.address().into(), &self.credentials, &self.key).await.ok();
        let facts = NodeFacts {
            agent_version: "1.0".into(),
            machine: None,
            hardware: "box".into(),
            cores: 4,
            kflops: None,
            full_load: Watts::whole(100),
            interfaces: Vec::new(),
            interval: DEADLINE,
            hs23: None,
        };
        self.send(AgentMessage::Hello(Hello { stream: StreamId(1), facts, now: clock::now() }))
            .await;
        assert!(matches!(self.receive().await, CollectorMessage::Welcome(_)));
        self.enter(Phase::Open).await;
    }

    pub async fn send(&mut self, message: AgentMessage) {
        self.link.as_mut().unwrap().sender.send(&message).await.unwrap();
    }

    pub async fn receive(&mut self) -> CollectorMessage {
        let message = self.link.as_mut().unwrap().receiver.receive();
        tokio::time::timeout(DEADLINE, message).await.expect("a message in time").unwrap()
    }

    pub async fn enter(&mut self, phase: Phase) {
        self.status.phase = phase;
        self.send(AgentMessage::Power(self.status.clone())).await;
    }

    pub async fn order(&mut self) -> SleepOrder {
        match self.receive().await {
            CollectorMessage::Sleep(order) => order,
            other => panic!("{other:?} came in place of an order"),
        }
    }

    /// Takes the next order as far as its clearance.
    pub async fn get_cleared(&mut self) {
        let id = self.order().await.id;
        self.enter(Phase::Ready(id)).await;
        assert_eq!(self.receive().await, CollectorMessage::Cleared(id));
    }

    pub async fn hang_up(&mut self) {
        self.link.take().unwrap().close().await;
    }

    /// Sleeps by `roost sleep` with these arguments.
    pub async fn sleep(&mut self, site: &Site, args: &[&str]) -> Ran {
        let command = site.spawn(&[&["sleep"], args].concat());
        self.get_cleared().await;
        self.hang_up().await;
        Ran::of(command)
    }
}
