//! The collector, over real QUIC on loopback.

mod daemon;
mod enrolment;
mod ingest;
mod members;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use roost_link::*;
use roost_model::{
    Attempt, AttemptEnd, AttemptId, Energy, Entry, Exit, Inputs, Job, JobId, NodeFacts, NodeName,
    Outcome, Period, Pue, Quality, Record, Sample, StreamId, Timestamp, Watts,
};
use roost_program::clock;
use roost_server::power::PowerOptions;
use roost_server::{Collector, Options};
use roost_store::Ledger;

const DEADLINE: Duration = Duration::from_secs(60);

fn options(dir: &Path) -> Options {
    let local = Options::local(dir);
    Options { http: Some(local.listen), power: Some(PowerOptions::default()), ..local }
}

fn start(dir: &Path) -> Collector {
    Collector::start(options(dir)).unwrap()
}

type AgentLink = Link<AgentMessage, CollectorMessage>;

/// The agent's side, played by hand.
struct Agent {
    key: NodeKey,
    credentials: Credentials,
}

impl Agent {
    async fn join(to: SocketAddr, token: &JoinToken, name: &str) -> Result<Self, LinkError> {
        let key = NodeKey::generate()?;
        let credentials = join(&to.into(), token, &name.parse().unwrap(), &key).await?;
        Ok(Self { key, credentials })
    }

    async fn of(collector: &Collector, name: &str) -> Self {
        let token = collector.create_token(DEADLINE).unwrap();
        Self::join(collector.address(), &token, name).await.unwrap()
    }

    async fn connect(&self, to: SocketAddr) -> Result<(AgentLink, Welcome), LinkError> {
        greet(connect(&to.into(), &self.credentials, &self.key).await?).await
    }
}

async fn greet(mut link: AgentLink) -> Result<(AgentLink, Welcome), LinkError> {
    let facts = NodeFacts {
        agent_version: "1.0".into(),
        machine: Some("w1".into()),
        hardware: "box".into(),
        cores: 4,
        kflops: None,
        full_load: Watts::whole(100),
        interfaces: vec![],
        interval: DEADLINE,
        hs23: None,
    };
    let hello = Hello { stream: StreamId(1), facts, now: clock::now() };
    link.sender.send(&AgentMessage::Hello(hello)).await?;
    match receive(&mut link).await? {
        CollectorMessage::Welcome(welcome) => Ok((link, welcome)),
        other => panic!("{other:?} came before the welcome"),
    }
}

async fn receive(link: &mut AgentLink) -> Result<CollectorMessage, LinkError> {
    tokio::time::timeout(DEADLINE, link.receiver.receive()).await.expect("a message in time")
}

/// The nth is the nth second of a node that idles at 100 W.
fn seconds(numbers: std::ops::RangeInclusive<u64>) -> AgentMessage {
    let record = |number| {
        let total = Energy::from_joules(100 * number);
        let sample = Sample {
            span: 1,
            start: Timestamp::from_seconds(900),
            elapsed: Duration::from_secs(number),
            quality: Quality::Declared,
            total,
            idle: total,
            other: Energy::ZERO,
            sleep: Energy::ZERO,
            shares: vec![],
            inputs: Inputs::default(),
        };
        Record { number, entry: Entry::Sample(sample) }
    };
    AgentMessage::Records(numbers.map(record).collect())
}

async fn exchange(link: &mut AgentLink, message: &AgentMessage) -> CollectorMessage {
    link.sender.send(message).await.unwrap();
    receive(link).await.unwrap()
}

fn joules(dir: &Path) -> Vec<(String, f64)> {
    let mut store = Ledger::open(dir).unwrap();
    let ledger = store.snapshot().unwrap();
    let audits = ledger.node_audits(Period::ALL, clock::now()).unwrap();
    audits.iter().map(|(node, audit)| (node.name.to_string(), audit.audit.it.joules())).collect()
}

fn refusal<T>(result: Result<T, LinkError>) -> Refusal {
    match result.err() {
        Some(LinkError::Refused(refusal)) => refusal,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

/// The status of `/healthz`.
fn health(address: SocketAddr) -> u16 {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    reply.split(' ').nth(1).unwrap().parse().unwrap()
}

async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < DEADLINE, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
