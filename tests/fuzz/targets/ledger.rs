//! Whatever records a node sends, the ledger takes or passes them over, and stays sound.
#![no_main]

use roost_link::{AgentMessage, decode};
use roost_model::{Period, StreamId, Timestamp};
use roost_store::Ledger;
use roost_store::access::Applicant;
use roost_store::accounts::{Delivery, News};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(AgentMessage::Records(records)) = decode(bytes) else { return };
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let (mut store, at) = (Ledger::open_or_create(folder.path()).unwrap(), Timestamp::MIN);
    store.add_token([0; 32], at, Timestamp::MAX).unwrap();
    let applicant = Applicant {
        token_digest: [0; 32],
        name: "w1".parse().unwrap(),
        public_key: Vec::new(),
        certificate: Vec::new(),
        fingerprint: [0; 32],
    };
    store.enrol(&applicant, at).unwrap();
    let (node, now) = (store.nodes().unwrap()[0].id, Timestamp::from_seconds(3600));
    let delivery = Delivery {
        node,
        stream: StreamId(1),
        at: now,
        news: News::Records(records),
        acknowledged: 0,
    };
    store.ingest(&[delivery]).unwrap().remove(0).unwrap();
    let ledger = store.snapshot().unwrap();
    ledger.node_audits(Period::ALL, now).unwrap();
    for check in ledger.verify().unwrap() {
        assert!(check.faults.is_empty(), "{check:?}");
    }
});
