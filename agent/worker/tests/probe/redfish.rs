//! Redfish against a mock BMC: the choice of chassis, credentials and certificates.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};

use crate::Node;
use crate::bmc::{Bmc, found};

fn link(path: &str) -> Value {
    json!({"@odata.id": format!("/redfish/v1/{path}")})
}

/// A server whose GPU tray, at 2400 W, is listed first. Only the system says which is its own.
fn server(path: &str, own_watts: Option<u16>) -> (String, String) {
    let chassis = |id: &str| json!({"Id": id, "ChassisType": "RackMount", "Power": link(&format!("Chassis/{id}/Power"))});
    let body = match path.trim_start_matches("/redfish/v1/") {
        "" => json!({"Chassis": link("Chassis"), "Systems": link("Systems")}),
        "Chassis" => {
            json!({"Members": [link("Chassis/Tray")], "Members@odata.nextLink": "/redfish/v1/Chassis?$skip=1"})
        }
        "Chassis?$skip=1" => json!({"Members": [link("Chassis/1")]}),
        "Systems" => json!({"Members": [link("Systems/1")]}),
        "Systems/1" => json!({"Links": {"Chassis": [link("Chassis/1")]}}),
        "Chassis/1" => chassis("1"),
        "Chassis/Tray" => chassis("Tray"),
        "Chassis/1/Power" => json!({"PowerControl": [{"PowerConsumedWatts": own_watts}]}),
        "Chassis/Tray/Power" => json!({"PowerControl": [{"PowerConsumedWatts": 2400}]}),
        _ => return found(None),
    };
    found(Some(body.to_string()))
}

fn table(bmc: &Bmc, more: &str) -> String {
    format!("[meters.redfish]\nurl = '{}'\n{more}", bmc.url)
}

/// Wants the user `viewer` with the password `hush`.
fn guarded(path: &str, request: &str) -> (String, String) {
    match request.contains("authorization: Basic dmlld2VyOmh1c2g=\r\n") {
        true => server(path, Some(3100)),
        false => ("401 Unauthorized".into(), String::new()),
    }
}

/// A BMC with a self-signed certificate for another name, and that certificate in DER and PEM.
fn self_signed(version: &'static rustls::SupportedProtocolVersion) -> (Bmc, Vec<u8>, String) {
    let made = rcgen::generate_simple_self_signed(["idrac-default".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_protocol_versions(&[version]);
    let config = config.unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    let text = BASE64_STANDARD.encode(made.cert.der());
    let pem = format!("\u{feff}-----BEGIN CERTIFICATE-----\r\n{text}\r\n-----END CERTIFICATE-----");
    (Bmc::start(Some(Arc::new(config)), guarded), made.cert.der().to_vec(), pem)
}

#[test]
fn a_gpu_tray_is_not_the_node_even_when_the_nodes_chassis_has_no_reading() {
    for watts in [Some(3100), None] {
        let bmc = Bmc::start(None, move |path, _| server(path, watts));
        let probed = Node::new().probe("", &["--redfish", &bmc.url]);
        assert_eq!(probed.meter_watts(), watts.map(f64::from));
        probed.tells("chassis \"1\"");
    }
}

#[test]
fn the_admin_names_the_chassis_where_the_bmc_leaves_it_unclear() {
    let no_systems = |path: &str| server(path.trim_end_matches("Systems/1"), Some(3100));
    let bmc = Bmc::start(None, move |path, _| no_systems(path));
    let unclear = Node::new().probe(&table(&bmc, ""), &[]);
    assert_eq!(unclear.meter_watts(), None);
    unclear.tells("set `chassis`");
    assert_eq!(Node::new().probe(&table(&bmc, "chassis = '1'"), &[]).meter_watts(), Some(3100.0));
}

#[test]
fn a_self_signed_bmc_gets_the_password_only_once_it_is_pinned() {
    for version in [&rustls::version::TLS12, &rustls::version::TLS13] {
        let ((bmc, der, pem), node) = (self_signed(version), Node::new());
        node.put("login", "viewer:hush\r\n", 0o600);
        node.put("bmc.der", der, 0o644);
        node.put("bmc.pem", pem, 0o644);
        node.put("other.pem", self_signed(version).2, 0o644);
        let probe =
            |pin: &str| node.probe(&table(&bmc, &format!("credentials = 'login'\n{pin}")), &[]);

        let wrong = format!("fingerprint = '{}'", ["AB"; 32].join(":"));
        let refusals = ["", &wrong, "certificate = 'other.pem'"].map(probe);
        assert_eq!(refusals.each_ref().map(|probed| probed.meter_watts()), [None; 3]);
        assert_eq!(bmc.requests(), 0);

        let advice = refusals[0].told.split_once("set ").unwrap().1.split_once(" in [").unwrap().0;
        for pin in [advice, "certificate = 'bmc.pem'", "certificate = 'bmc.der'"] {
            assert_eq!(probe(pin).meter_watts(), Some(3100.0), "{pin}");
        }
    }
}

#[test]
fn a_wrong_password_is_tried_once_and_never_shown() {
    let (bmc, node) = (Bmc::start(None, guarded), Node::new());
    node.put("login", "viewer:hushed", 0o640);
    let probed = node.probe(&table(&bmc, "credentials = 'login'"), &["--count", "10"]);
    assert_eq!((probed.meter_watts(), bmc.requests()), (None, 1));
    probed.tells("refuses the user and password in login");
    assert!(!probed.told.contains("hush"));
}

#[test]
fn a_password_that_everyone_can_read_is_refused_before_it_is_sent() {
    let (bmc, node) = (Bmc::start(None, guarded), Node::new());
    node.put("login", "viewer:hush", 0o644);
    let probed = node.probe(&table(&bmc, "credentials = 'login'"), &[]);
    assert_eq!((probed.status, bmc.requests()), (Some(2), 0));
    probed.tells("chmod o-r login");
}

#[test]
fn credentials_go_to_the_configured_bmc_alone() {
    let (other, node) = (Bmc::start(None, guarded), Node::new());
    node.put("login", "viewer:hush", 0o600);
    let away = format!("{}/redfish/v1/", other.url);
    let root = json!({"Chassis": {"@odata.id": away}}).to_string();
    for answer in [(format!("302 Found\r\nLocation: {away}"), String::new()), found(Some(root))] {
        let bmc = Bmc::start(None, move |_, _| answer.clone());
        let meters = table(&bmc, "credentials = 'login'");
        let before = other.requests();
        node.probe(&meters, &[]).tells("not following a link that leads away");
        assert_eq!(other.requests(), before);
        node.probe(&meters, &["--redfish", &other.url]).tells("wants a user and password");
    }
}
