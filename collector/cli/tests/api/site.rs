//! A running collector, and the three ways to ask it something.

use std::path::PathBuf;
use std::process::Command;

use roost_commands::access::create_api_token;
use roost_model::{Entry, Exit, Pue};
use roost_program::Failure;
use roost_server::{Collector, Options};
use roost_store::Ledger;
use roost_store::access::Role;
use roost_store::accounts::Author;
use serde_json::Value;
use tokio::runtime::Runtime;
use ureq::http::{HeaderMap, Request};

use crate::fixture::*;

pub struct Site {
    pub url: String,
    /// An admin's token.
    pub admin: String,
    pub agent: ureq::Agent,
    collector: Collector,
    runtime: Runtime,
    /// Where `roost` runs. The ledger is in `ledger`.
    pub dir: tempfile::TempDir,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub said: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        self.text.parse().unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()["rows"].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
    }

    #[track_caller]
    pub fn is_refused(&self, status: u16, cause: &str) {
        let error = self.json()["error"].as_str().unwrap_or_default().to_owned();
        assert!(self.status == status && error.contains(cause), "{status} {cause}: {self:?}");
    }
}

/// The nodes draw 100 W, at a PUE of 1.5, and tell of no network on which to wake them.
/// Each attempt has 25 W. Two schedds have a job 7.0.
fn fill(store: &mut Ledger) {
    let jobs = [
        ("w1", "ann@a.example", "physics.theory", "submit", 7, 0, 1200),
        ("w2", "bob@a.example", "physics", "other", 7, 600, 600),
        ("w3", "ann@b.example", "physicsx", "submit", 8, 0, 400),
        ("w4", "<script>", "=bio", "submit", 9, 3600, 200),
    ];
    for (name, user, group, schedd, cluster, start, seconds) in jobs {
        let mut attempt = attempt(1, user, start, seconds, Exit::Code(0));
        let job = attempt.job.as_mut().unwrap();
        (job.group, job.schedd, job.id.cluster) = (Some(group.into()), schedd.into(), cluster);
        let end = start + i64::from(seconds);
        let edges = (start..=end).filter(|&at| at == start || at == end || at % 900 == 0);
        let edges: Vec<i64> = edges.collect();
        let samples = edges.windows(2).zip(1..).map(|(edge, span)| {
            Entry::Sample(sample(span, edge[0], (edge[1] - edge[0]) as u64, &[1]))
        });
        let node = node(store, name);
        send(store, node, numbered(1, [Entry::Attempt(attempt)].into_iter().chain(samples)));
    }
}

impl Site {
    pub fn new() -> Self {
        Self::with(|_| {}).unwrap()
    }

    pub fn with(adjust: impl FnOnce(&mut Options)) -> Result<Self, Failure> {
        let dir = tempfile::tempdir().unwrap();
        let mut store = crate::postgres::create_ledger(&dir.path().join("ledger"));
        fill(&mut store);
        let by = Author { name: "test".into(), at: at(0) };
        let admin = create_api_token(&mut store, Role::Admin, Some("ops"), None, &by)?;
        Self::start(dir, admin, adjust)
    }

    /// Stops the collector as a signal does, and starts another at a new address.
    pub fn restart(self, adjust: impl FnOnce(&mut Options)) -> Self {
        self.runtime.block_on(self.collector.stop());
        Self::start(self.dir, self.admin, adjust).unwrap()
    }

    fn start(
        dir: tempfile::TempDir,
        admin: String,
        adjust: impl FnOnce(&mut Options),
    ) -> Result<Self, Failure> {
        let (data_dir, listen) = (dir.path().join("ledger"), ([127, 0, 0, 1], 0).into());
        let mut options = Options {
            listen,
            http: Some(listen),
            pue: Some(Pue::new(1.5).unwrap()),
            power: Some(Default::default()),
            ..Options::local(data_dir)
        };
        adjust(&mut options);
        let runtime = Runtime::new().unwrap();
        let collector = runtime.block_on(async { Collector::start(options) })?;
        let address = collector.http_address().unwrap();
        let scheme = if address.ip().is_loopback() { "http" } else { "https" };
        let url = format!("{scheme}://127.0.0.1:{}", address.port());
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build();
        Ok(Self { url, admin, agent: agent.into(), collector, runtime, dir })
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn store(&self) -> Ledger {
        Ledger::open(&self.dir.path().join("ledger")).unwrap()
    }

    /// `line` is split at spaces, and `~` is a space inside a word.
    pub fn roost(&self, line: &str, token: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost"));
        command.current_dir(self.dir.path()).env_clear();
        command.env("TZ", "Asia/Tokyo").env("ROOST_TOKEN", token);
        let output = command.args(line.split(' ').map(|word| word.replace('~', " "))).output();
        let output = output.unwrap();
        let [out, said] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Ran { status: output.status.code().unwrap(), out, said }
    }

    pub fn local(&self, line: &str) -> Ran {
        self.roost(&format!("--data-dir ledger {line}"), "")
    }

    pub fn remote(&self, line: &str, token: &str) -> Ran {
        self.roost(&format!("--url {} {line}", self.url), token)
    }

    #[track_caller]
    pub fn token(&self, flags: &str) -> String {
        let made = self.local(format!("token create {flags}").trim());
        assert_eq!((made.status, made.out.lines().count()), (0, 1), "{made:?}");
        made.out.trim().to_owned()
    }

    /// `request` is a method and a target. One that does not start with `/` is under the API.
    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let (method, target) = request.split_once(' ').unwrap();
        let prefix = if target.starts_with('/') { "" } else { "/api/v1/" };
        let request =
            Request::builder().method(method).uri(format!("{}{prefix}{target}", self.url));
        let request = headers.iter().fold(request, |all, (name, value)| all.header(*name, *value));
        let response = match body {
            "" => self.agent.run(request.body(()).unwrap()),
            body => self.agent.run(request.header("expect", "100-continue").body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        let text = body.read_to_string().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }

    pub fn call(&self, request: &str, token: &str, json: &str) -> Reply {
        let bearer = format!("Bearer {token}");
        self.send(
            request,
            &[("authorization", &bearer), ("content-type", "application/json")],
            json,
        )
    }

    pub fn get(&self, target: &str) -> Reply {
        self.call(&format!("GET {target}"), &self.admin, "")
    }
}
