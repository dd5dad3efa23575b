//! Roost's daemons on this machine's loopback, with no root and no HTCondor.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::atomic::{AtomicU8, Ordering};

use crate::scratch::Scratch;
use crate::{Daemon, Login, Reports, binary};

/// A folder for daemons' data, and the way to start them.
pub struct Local {
    /// Replace it to give the daemons started afterwards another environment.
    pub login: Login,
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
        // An HTCondor that is installed on this machine must not be found.
        let login = Login::new(&[], scratch.path().join("logs/local"))
            .env("CONDOR_CONFIG", scratch.path().join("no-condor"));
        Self { login, scratch }
    }
}

impl Local {
    /// A path in the test's folder. A daemon's data directory has the daemon's name.
    pub fn path(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    /// Starts a collector, and returns when it listens.
    pub fn collector(&self, name: &str) -> LocalCollector {
        let ip = own_loopback_address();
        let address = UdpSocket::bind((ip, 0)).and_then(|socket| socket.local_addr()).unwrap();
        let http = TcpListener::bind((ip, 0)).and_then(|socket| socket.local_addr()).unwrap();
        let flags = ["--listen", &address.to_string(), "--http", &http.to_string()];
        let mut daemon = self.start("roost-collector", name, &flags);
        daemon.serves("the collector listens", || {
            TcpStream::connect(http).map_err(|e| e.to_string())
        });
        let roost = Reports::new(self.login.clone(), &program("roost"), &self.path(name));
        LocalCollector { daemon, roost, address, http }
    }

    /// Starts the agent of node `name`, which declares 100 W.
    pub fn agent(&self, name: &str, collector: &LocalCollector, flags: &[&str]) -> Daemon {
        let address = collector.address.to_string();
        let usual = ["--name", name, "--collector", &address, "--watts", "100"];
        self.start("roost-agent", name, &[&usual, flags].concat())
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

fn program(name: &str) -> String {
    binary(name).display().to_string()
}

/// An address that no other test uses, so that none takes a port between its choice and its use.
fn own_loopback_address() -> Ipv4Addr {
    static TAKEN: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    Ipv4Addr::new(127, high, low, TAKEN.fetch_add(1, Ordering::Relaxed))
}
