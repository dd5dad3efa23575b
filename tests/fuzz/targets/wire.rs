//! Every message of every protocol, and a caller's certificate.
#![no_main]

use roost_link::broker::{BrokerMessage, PoolMessage};
use roost_link::{AgentMessage, Certificate, CollectorMessage, JoinRequest, decode, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A message that was understood can be passed on, and means the same then.
fn settles<T: Serialize + DeserializeOwned>(bytes: &[u8]) {
    if let Ok(message) = decode::<T>(bytes) {
        let once = encode(&message).unwrap();
        assert_eq!(encode(&decode::<T>(&once).unwrap()).unwrap(), once);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    settles::<AgentMessage>(bytes);
    settles::<CollectorMessage>(bytes);
    settles::<BrokerMessage>(bytes);
    settles::<PoolMessage>(bytes);
    settles::<JoinRequest>(bytes);
    let _ = Certificate(bytes.to_vec()).holder();
});
