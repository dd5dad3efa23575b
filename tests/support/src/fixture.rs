//! Ledgers and records for tests. Times are seconds after 2026-11-01T00:00:00Z.

use std::time::Duration;

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Energy, Entry, Exit, Inputs, Job, JobId, KflopsSource,
    NodeFacts, Quality, Record, Sample, Share, StreamId, Timestamp, Watts,
};
use roost_store::access::{Applicant, KeyHolder};
use roost_store::accounts::{Delivery, News, Receipt};
use roost_store::{Ledger, NodeId};

pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(1_793_491_200 + seconds)
}

pub fn facts() -> NodeFacts {
    NodeFacts {
        agent_version: "1.0".into(),
        machine: Some("w.example.org".into()),
        hardware: "box".into(),
        cores: 4,
        kflops: Some((2_000_000, KflopsSource::Condor)),
        full_load: Watts::whole(200),
        interfaces: vec![],
        interval: Duration::from_secs(10),
        hs23: None,
    }
}

/// A node at 100 W, of which each attempt has 25 W.
pub fn sample(span: u64, start: i64, seconds: u64, attempts: &[u64]) -> Sample {
    let share = |&id: &u64| Share {
        attempt: AttemptId(id),
        idle: Energy::from_joules(10 * seconds),
        active: Energy::from_joules(15 * seconds),
        gpu: Energy::ZERO,
        cpu: Duration::from_secs(seconds),
    };
    Sample {
        span,
        start: at(start),
        elapsed: Duration::from_secs(seconds),
        quality: Quality::Measured,
        total: Energy::from_joules(100 * seconds),
        idle: Energy::from_joules((100 - 25 * attempts.len() as u64) * seconds),
        other: Energy::ZERO,
        sleep: Energy::ZERO,
        shares: attempts.iter().map(share).collect(),
        inputs: Inputs::default(),
    }
}

/// An attempt of job 7.0.
pub fn attempt(id: u64, user: &str, start: i64, seconds: u32, exit: Exit) -> Attempt {
    let job = Job {
        schedd: "submit".into(),
        id: JobId { cluster: 7, proc: 0 },
        submitted: Some(at(-60)),
        user: user.into(),
        group: None,
        cores: 1,
        gpus: vec![],
    };
    let duration = Duration::from_secs(seconds.into());
    let end = AttemptEnd { at: at(start) + duration, duration, exit };
    let (job, end) = (Some(job), Some(end));
    Attempt { id: AttemptId(id), slot: "slot1_1".into(), start: at(start), job, end }
}

pub fn numbered(first: u64, entries: impl IntoIterator<Item = Entry>) -> Vec<Record> {
    entries.into_iter().zip(first..).map(|(entry, number)| Record { number, entry }).collect()
}

pub fn applicant(name: &str) -> Applicant {
    let mut fingerprint = [0; 32];
    fingerprint[..name.len()].copy_from_slice(name.as_bytes());
    let (public_key, certificate) = (name.into(), name.into());
    let name = name.parse().unwrap();
    Applicant { token_digest: fingerprint, name, public_key, certificate, fingerprint }
}

/// Enrols and connects a node.
pub fn node(ledger: &mut Ledger, name: &str) -> NodeId {
    let applicant = applicant(name);
    ledger.add_token(applicant.token_digest, at(0), at(1)).unwrap();
    ledger.enrol(&applicant, at(0)).unwrap();
    let Ok(KeyHolder::Node(node, _)) = ledger.holder_of(applicant.fingerprint) else {
        panic!("{name} is not enrolled")
    };
    let news = News::Connected { facts: facts(), clock: at(0) };
    ledger
        .ingest(&[Delivery { node, stream: StreamId(1), at: at(0), news, acknowledged: 0 }])
        .unwrap();
    node
}

pub fn delivery(node: NodeId, records: Vec<Record>) -> Delivery {
    Delivery { node, stream: StreamId(1), at: at(0), news: News::Records(records), acknowledged: 0 }
}

pub fn send(ledger: &mut Ledger, node: NodeId, records: Vec<Record>) -> Receipt {
    ledger.ingest(&[delivery(node, records)]).unwrap().remove(0).unwrap()
}
