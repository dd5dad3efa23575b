//! Roost's daemons on this machine's loopback, with no root and no HTCondor.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::atomic::{AtomicU8, Ordering};

use crate::namespace::Namespace;
use crate::scratch::Scratch;
use crate::{Daemon, Login, Reports, binary};

/// A folder for daemons' data, and the way to start them.
pub struct Local {
    /// Replace it to give the daemons started afterwards another environment.
    pub login: Login,
    mounts: Option<Namespace>,
    scratch: Scratch,
}

pub struct LocalCollector {
    pub daemon: Daemon,
    pub roost: Reports,
    /// Where agents reach it.
    pub address: SocketAddr,
    pub http: SocketAddr,
}

impl Default for Local {
    fn default() -> Self {
        let scratch = Scratch::new(&std::env::temp_dir());
        Self { login: login(&[], &scratch), mounts: None, scratch }
    }
}

impl Local {
    /// Gives each of these data directories a disk of 8 MiB, which only `login` sees. Needs root.
    pub fn with_small_disks(names: &[&str]) -> Self {
        const INIT: &str = r#"for folder; do
                mkdir "$folder" && mount -t tmpfs -o size=8m small "$folder" || exit
            done
            read -r pid _ </proc/self/stat && echo "$pid" && read -r _"#;
        let mut local = Self::default();
        let folders: Vec<String> = names.iter().map(|name| local.path(name)).collect();
        let words =
            ["sh", "-c", INIT, "init"].into_iter().chain(folders.iter().map(String::as_str));
        let mounts = Namespace::new(&words.map(OsStr::new).collect::<Vec<_>>());
        let entry = ["nsenter", &format!("--mount=/proc/{}/ns/mnt", mounts.pid)];
        (local.login, local.mounts) = (login(&entry, &local.scratch), Some(mounts));
        local
    }

    /// A path in the test's folder. A daemon's data directory has the daemon's name.
    pub fn path(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    /// Starts a collector, and returns when it listens.
    pub fn collector(&self, name: &str) -> LocalCollector {
        self.collector_with(name, &[])
    }

    pub fn collector_with(&self, name: &str, more: &[&str]) -> LocalCollector {
        let ip = own_loopback_address();
        let address = UdpSocket::bind((ip, 0)).and_then(|socket| socket.local_addr()).unwrap();
        let http = TcpListener::bind((ip, 0)).and_then(|socket| socket.local_addr()).unwrap();
        let flags = ["--listen", &address.to_string(), "--http", &http.to_string()];
        let mut daemon = self.start("roost-collector", name, &[&flags, more].concat());
        daemon.serves("the collector listens", || {
            TcpStream::connect(http).map_err(|e| e.to_string())
        });
        let roost = Reports::new(self.login.clone(), &program("roost"), &self.path(name));
        LocalCollector { daemon, roost, address, http }
    }

    /// Starts the agent of node `name`, which declares 100 W.
    pub fn agent(&self, name: &str, collector: &LocalCollector, flags: &[&str]) -> Daemon {
        self.agent_of(name, &collector.address.to_string(), flags)
    }

    /// The same, for a relay's address or a list of them.
    pub fn agent_of(&self, name: &str, collectors: &str, flags: &[&str]) -> Daemon {
        let usual = ["--name", name, "--collector", collectors, "--watts", "100"];
        self.start("roost-agent", name, &[&usual, flags].concat())
    }

    /// Starts the broker of host `name`, and returns when it has reached the collector.
    pub fn broker(&self, name: &str, collector: &LocalCollector) -> Daemon {
        let token = collector.roost.run(&["token", "create", "--role", "broker"]);
        let address = collector.address.to_string();
        let flags = ["--name", name, "--collector", &address, "--join", token.trim()];
        let mut broker = self.start("roost-broker", name, &flags);
        let list = [&program("roost"), "agreement", "list"];
        broker.serves("the broker has a collector", || self.login.try_run(&list));
        broker
    }

    fn start(&self, daemon: &str, name: &str, flags: &[&str]) -> Daemon {
        self.login
            .spawn(name, &[&[&program(daemon), "--data-dir", &self.path(name)], flags].concat())
    }
}

impl LocalCollector {
    pub fn token(&self) -> String {
        self.roost.run(&["token", "create"]).trim().to_owned()
    }
}

fn login(entry: &[&str], scratch: &Scratch) -> Login {
    // An HTCondor or a broker that is installed on this machine must not be found.
    Login::new(entry, scratch.path().join("logs/local"))
        .env("CONDOR_CONFIG", scratch.path().join("no-condor"))
        .env("ROOST_BROKER_SOCKET", scratch.path().join("socket"))
}

fn program(name: &str) -> String {
    binary(name).display().to_string()
}

/// An address that no other test uses, so that none takes a port between its choice and its use.
fn own_loopback_address() -> Ipv4Addr {
    static TAKEN: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high, low, TAKEN.fetch_add(1, Ordering::Relaxed))
}
