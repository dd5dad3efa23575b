//! Daemons on loopback, which end when they are dropped.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};

use roost_tests::{binary, eventually};
use serde_json::Value;

use crate::usage::{Finished, finish};

pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Returns when it listens at `http`.
    pub fn start(command: &mut Command, log: PathBuf, http: SocketAddr) -> Self {
        let file = File::create(&log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(file).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut daemon = Self { child, log };
        eventually("the daemon listens", || {
            assert_eq!(daemon.child.try_wait().unwrap(), None, "{command:?} has exited");
            TcpStream::connect(http).map_err(|error| error.to_string())
        });
        daemon
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("{}", lines[lines.len().saturating_sub(10)..].join("\n"));
        }
    }
}

/// On an address of this process's own, so that nothing takes the port before it is used.
pub fn free_address() -> SocketAddr {
    static TAKEN: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    let ip = Ipv4Addr::new(127, high, low, TAKEN.fetch_add(1, Ordering::Relaxed));
    loop {
        let address = TcpListener::bind((ip, 0)).and_then(|socket| socket.local_addr()).unwrap();
        if UdpSocket::bind(address).is_ok() {
            return address;
        }
    }
}

/// The body of an answer.
pub fn get(address: SocketAddr, path: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer.split_once("\r\n\r\n").unwrap_or_default().1.to_owned()
}

/// A ledger's folder.
pub struct Storage(pub PathBuf);

pub struct Collector {
    pub daemon: Daemon,
    pub address: SocketAddr,
}

impl Storage {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self(folder.join(name))
    }

    /// A copy beside it. Nothing may be writing to it.
    pub fn copy(&self, name: &str) -> Self {
        let copy = Self(self.0.with_file_name(name));
        fs::create_dir(&copy.0).unwrap();
        for file in fs::read_dir(&self.0).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.0.join(file.file_name())).unwrap();
        }
        copy
    }

    /// With no way to find an HTCondor that is installed on this machine.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(binary(program));
        command.env_clear().env("PATH", &self.0).arg("--data-dir").arg(&self.0);
        command
    }

    pub fn collector(&self) -> Collector {
        let (address, mut command) = (free_address(), self.command("roost-collector"));
        command.args(["--listen", &address.to_string(), "--http", &address.to_string()]);
        let daemon = Daemon::start(&mut command, self.0.with_extension("log"), address);
        Collector { daemon, address }
    }

    pub fn roost(&self, arguments: &[&str]) -> Finished {
        finish(self.command("roost").args(arguments).stderr(Stdio::null()))
    }

    pub fn report(&self, arguments: &[&str]) -> (Vec<Value>, Finished) {
        let finished = self.roost(&[&["report", "--format", "json"], arguments].concat());
        (serde_json::from_str(&finished.output).unwrap(), finished)
    }

    /// The energy of all its nodes.
    pub fn joules(&self) -> f64 {
        let (nodes, _) = self.report(&["--by", "node"]);
        nodes.iter().map(|node| node["it_joules"].as_f64().unwrap()).sum()
    }
}

/// To the precision that a sum of floats keeps.
#[track_caller]
pub fn assert_same(what: &str, found: f64, true_one: f64) {
    assert!(true_one > 0.0, "{what}: there is nothing to compare");
    roost_tests::assert_close(what, found, true_one, true_one * 1e-11);
}
