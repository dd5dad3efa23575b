//! The bytes of the records, which the spool also holds, and of the welcome. They must never change.

use std::time::Duration;

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Energy, Entry, Exit, Inputs, Job, JobId, Pue, Quality, Record,
    Sample, Share, Timestamp,
};

use super::*;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[track_caller]
pub(crate) fn assert_bytes<T>(message: T, expected: &str)
where
    T: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug,
{
    let bytes = encode(&message).unwrap();
    assert_eq!(hex(&bytes), expected);
    assert_eq!(decode::<T>(&bytes).unwrap(), message);
}

#[test]
fn records_keep_their_bytes() {
    let (start, energy) = (Timestamp::from_micros(1), Energy::from_microjoules);
    let job = Job {
        schedd: "s".into(),
        id: JobId { cluster: 3, proc: 4 },
        submitted: None,
        user: "u".into(),
        group: Some("g".into()),
        cores: 5,
        gpus: vec!["G".into()],
    };
    let end = AttemptEnd { at: start, duration: Duration::from_secs(6), exit: Exit::Signal(9) };
    let attempt =
        Attempt { id: AttemptId(7), slot: "a".into(), start, job: Some(job), end: Some(end) };
    assert_bytes(
        AgentMessage::Records(vec![Record { number: 8, entry: Entry::Attempt(attempt) }]),
        concat!("01010800", "07016102", "01", "0173030400017501016705010147", "01", "0206000112"),
    );
    let footprint = roost_model::Footprint {
        memory_mib: Some(1),
        memory_used_mib: Some(2),
        gpus_used: None,
        node_mib_per_core: Some(4),
    };
    let details = roost_model::Details { project: Some("p".into()), group_user: None, footprint };
    assert_bytes(
        Entry::Details(AttemptId(7), details),
        concat!("0307", "01017000", "01010102000104"),
    );
    let share = Share {
        attempt: AttemptId(7),
        idle: energy(1),
        active: energy(2),
        gpu: energy(3),
        cpu: Duration::from_secs(4),
    };
    let sample = Sample {
        span: 9,
        start,
        elapsed: Duration::from_secs(10),
        quality: Quality::Modelled,
        total: energy(300),
        idle: energy(200),
        other: energy(94),
        sleep: energy(0),
        shares: vec![share],
        inputs: Inputs { meter: "m".into(), rapl: Some(energy(5)), ..Inputs::default() },
    };
    assert_bytes(
        Entry::Sample(sample),
        concat!("0109020a0002", "fb2c01c85e00", "01070102030400", "016d00000000000105", "00"),
    );
}

#[test]
fn the_collectors_messages_keep_their_bytes() {
    let settings = Settings { pue: Pue::new(1.5).unwrap(), hs23: None };
    let (sampled_until, now) = (Some(Timestamp::from_micros(2)), Timestamp::from_micros(4));
    let welcome = Welcome { name: "n".parse().unwrap(), stored: 3, sampled_until, now, settings };
    assert_bytes(CollectorMessage::Welcome(welcome), "00016e03010408000000000000f83f00");
    assert_bytes(CollectorMessage::Stored(300), "01fb2c01");
}
