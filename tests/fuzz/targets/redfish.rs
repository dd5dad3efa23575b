//! A BMC's HTTP answer.
#![no_main]

#[allow(dead_code)]
#[path = "../../../shared/bmc/src/redfish/http.rs"]
mod http;
#[allow(dead_code)]
#[path = "../../../shared/bmc/src/redfish/origin.rs"]
mod origin;

use origin::Origin;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(response) = http::read_response(&mut &*bytes) {
        assert!(response.body.len() <= bytes.len());
        let _ = serde_json::from_slice(&response.body).map(|body| roost_bmc::redfish::links(&body));
    }
});
