//! Power-on against a stand-in BMC on loopback, shaped as DMTF's `public-rackmount1` mockup.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};

use roost_bmc::redfish::{Access, Service};
use roost_bmc::{Bmc, PowerOn};
use serde_json::{Value, json};

const RESET: &str = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset";

struct StandIn {
    systems: &'static [&'static str],
    state: &'static str,
    allowed: Value,
    /// The status that a reset gets, and the state that follows.
    reset: (u16, &'static str),
}

impl StandIn {
    fn off() -> Self {
        let allowed = json!(["ForceOff", "PowerCycle", "PushPowerButton", "ForceOn", "On"]);
        Self { systems: &["1"], state: "Off", allowed, reset: (204, "On") }
    }

    /// The outcome, and every POST that it took.
    fn power_on(self, credentials: &str) -> (Result<PowerOn, String>, Vec<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).try_into().unwrap();
        let (posts, posted) = channel();
        std::thread::spawn(move || self.serve(&listener.accept().unwrap().0, &posts));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, credentials).unwrap();
        let credentials = Some(file.path().to_owned());
        let bmc = Bmc::Redfish(Access { url, credentials, certificate: None, fingerprint: None });
        (bmc.power_on().map_err(|error| error.to_string()), posted.try_iter().collect())
    }

    fn serve(mut self, mut stream: &TcpStream, posts: &Sender<String>) {
        let mut input = BufReader::new(stream);
        loop {
            let lines = input.by_ref().lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(request) = head.first() else { return };
            let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
            let mut body = vec![0; header("content-length: ").map_or(0, |n| n.parse().unwrap())];
            input.read_exact(&mut body).unwrap();
            let path = request.split(' ').nth(1).unwrap();
            let (status, body) = if header("authorization: ") != Some("Basic b3A6c2VjcmV0") {
                (401, json!({}))
            } else if request.starts_with("POST") {
                assert_eq!(header("content-type: "), Some("application/json"));
                posts.send(format!("{path} {}", String::from_utf8(body).unwrap())).unwrap();
                self.state = self.reset.1;
                (self.reset.0, json!({}))
            } else {
                self.resource(path).map_or((404, json!({})), |resource| (200, resource))
            };
            let body = body.to_string();
            let rest = match status {
                204 => "\r\n".to_owned(),
                _ => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
            };
            stream.write_all(format!("HTTP/1.1 {status} X\r\n{rest}").as_bytes()).unwrap();
        }
    }

    fn resource(&self, path: &str) -> Option<Value> {
        let link = |id: &&str| json!({ "@odata.id": format!("/redfish/v1/Systems/{id}") });
        let reset = json!({ "target": RESET, "ResetType@Redfish.AllowableValues": self.allowed });
        Some(match path {
            "/redfish/v1/" => json!({ "Systems": { "@odata.id": "/redfish/v1/Systems" } }),
            "/redfish/v1/Systems" => {
                json!({ "Members": Value::from_iter(self.systems.iter().map(link)) })
            }
            "/redfish/v1/Systems/1" => {
                json!({ "PowerState": self.state, "Actions": { "#ComputerSystem.Reset": reset } })
            }
            _ => return None,
        })
    }
}

fn posted(kind: &str) -> Vec<String> {
    vec![format!(r#"{RESET} {{"ResetType":"{kind}"}}"#)]
}

#[test]
fn a_machine_that_is_off_is_turned_on() {
    let cases = [
        (StandIn::off(), "On"),
        (StandIn { systems: &["HGX_Baseboard_0", "1"], ..StandIn::off() }, "On"),
        (StandIn { allowed: Value::Null, reset: (202, "Off"), ..StandIn::off() }, "On"),
        (StandIn { allowed: json!(["ForceRestart", "ForceOn"]), ..StandIn::off() }, "ForceOn"),
    ];
    for (bmc, kind) in cases {
        assert_eq!(bmc.power_on("op:secret"), (Ok(PowerOn::Started), posted(kind)));
    }
}

#[test]
fn a_machine_that_runs_or_is_suspended_is_left_alone() {
    for state in ["On", "PoweringOn", "Paused"] {
        let outcome = StandIn { state, ..StandIn::off() }.power_on("op:secret");
        assert_eq!(outcome, (Ok(PowerOn::AlreadyOn), vec![]), "{state}");
    }
    let came_on_meanwhile = StandIn { reset: (409, "On"), ..StandIn::off() };
    assert_eq!(came_on_meanwhile.power_on("op:secret"), (Ok(PowerOn::AlreadyOn), posted("On")));
}

#[test]
fn nothing_is_sent_that_could_restart_this_machine_or_start_another() {
    let cases = [
        (
            StandIn { allowed: json!(["PowerCycle", "PushPowerButton"]), ..StandIn::off() },
            "only turns",
        ),
        (StandIn { systems: &["1", "2"], ..StandIn::off() }, "exactly one system"),
    ];
    for (bmc, cause) in cases {
        let (outcome, posts) = bmc.power_on("op:secret");
        assert!(outcome.as_ref().is_err_and(|error| error.contains(cause)), "{outcome:?}");
        assert_eq!(posts, [""; 0]);
    }
}

#[test]
fn a_refusal_says_what_to_mend_and_not_the_password() {
    let error = StandIn::off().power_on("op:mistyped").0.unwrap_err();
    assert!(error.contains("refuses the user and password") && !error.contains("mistyped"));
    let read_only = StandIn { reset: (403, "Off"), ..StandIn::off() };
    assert!(read_only.power_on("op:secret").0.unwrap_err().ends_with("make it an Operator"));
}

#[test]
fn a_password_file_that_everyone_can_read_is_never_used() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (address, dir) = (listener.local_addr().unwrap(), tempfile::tempdir().unwrap());
    let file = dir.path().join("login");
    roost_program::files::replace(&file, b"op:secret", 0o644).unwrap();
    let (url, credentials) = (format!("http://{address}").try_into().unwrap(), Some(file.clone()));
    let redfish = Bmc::Redfish(Access { url, credentials, certificate: None, fingerprint: None });
    for bmc in [redfish, Bmc::Ipmi { host: address.to_string(), credentials: file }] {
        assert!(bmc.check().is_err());
        assert!(bmc.power_on().unwrap_err().to_string().contains("everyone can read"));
    }
    assert!(listener.accept().is_err());
}

#[test]
fn a_password_goes_over_http_only_to_this_machine() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "op:secret").unwrap();
    // Making a service does not connect.
    let is_refused = |url: &str, credentials| {
        let url = url.to_owned().try_into().unwrap();
        let made = Service::new(&Access { url, credentials, certificate: None, fingerprint: None });
        made.is_err_and(|failure| failure.to_string().contains("never sent over http://"))
    };
    let urls =
        ["http://bmc.invalid", "http://192.0.2.1", "http://localhost", "https://bmc.invalid"];
    assert_eq!(
        urls.map(|url| is_refused(url, Some(file.path().into()))),
        [true, true, false, false]
    );
    assert!(!is_refused("http://bmc.invalid", None));
}
