//! One machine of a pool, with its own files, processes, name and network interface.

use std::fs::{self, Permissions};
use std::net::Ipv4Addr;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};

use crate::Login;
use crate::namespace::Namespace;

const BOOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/boot-host");

/// The accounts of every host. They share no group, so a fault of permission shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// For setting a host up. Never run HTCondor's daemons as root.
    Root,
    /// Runs HTCondor, and so also owns and runs the jobs.
    Condor,
    Agent,
    Collector,
    Broker,
}

impl User {
    pub fn name(self) -> &'static str {
        match self {
            Self::Root => "root",
            // HTCondor takes no jobs from an account named `condor`.
            Self::Condor => "htcondor",
            Self::Agent => "roost-agent",
            Self::Collector => "roost",
            Self::Broker => "roost-broker",
        }
    }

    fn id(self) -> u32 {
        match self {
            Self::Root => 0,
            Self::Condor => 2000,
            Self::Agent => 2001,
            Self::Collector => 2002,
            Self::Broker => 2003,
        }
    }
}

pub struct Host {
    name: String,
    address: Ipv4Addr,
    pool: PathBuf,
    namespace: Namespace,
}

impl Host {
    pub(crate) fn boot(
        debian: &Path,
        pool: &Path,
        name: &str,
        address: Ipv4Addr,
        takes_packages: bool,
    ) -> Self {
        let init = ["bash".as_ref(), BOOT.as_ref(), debian.as_ref(), pool.as_ref(), name.as_ref()];
        let option = if takes_packages { "packages" } else { "" };
        let namespace = Namespace::new(&[&init[..], &[option.as_ref()]].concat());
        let host = Self { name: name.to_owned(), address, pool: pool.to_owned(), namespace };
        let (mut passwd, mut group) = (host.read("/etc/passwd"), host.read("/etc/group"));
        for user in [User::Condor, User::Agent, User::Collector, User::Broker] {
            if takes_packages && user != User::Condor {
                continue;
            }
            let (name, id) = (user.name(), user.id());
            passwd += &format!("{name}:x:{id}:{id}::/nonexistent:/bin/sh\n");
            group += &format!("{name}:x:{id}:\n");
        }
        host.write("/etc/passwd", &passwd, User::Root, 0o644);
        host.write("/etc/group", &group, User::Root, 0o644);
        host
    }

    /// The short name, such as `worker1`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name by which HTCondor and Roost know it.
    pub fn full_name(&self) -> String {
        format!("{}.pool.test", self.name)
    }

    pub fn address(&self) -> Ipv4Addr {
        self.address
    }

    pub fn mac(&self) -> String {
        mac_address(self.address)
    }

    /// The host's first process, as the test numbers it.
    pub fn init_pid(&self) -> u32 {
        self.namespace.pid
    }

    pub fn login(&self, user: User) -> Login {
        self.enter(user, "")
    }

    /// The same with `CAP_NET_RAW`, which the units give Roost's daemons.
    pub(crate) fn service_login(&self, user: User) -> Login {
        self.enter(user, "--inh-caps +net_raw --ambient-caps +net_raw")
    }

    fn enter(&self, user: User, rights: &str) -> Login {
        let (pid, id) = (self.init_pid(), user.id());
        let entry = format!(
            "nsenter --target {pid} --mount --pid --net --uts --ipc --root --wd \
             setpriv --reuid {id} --regid {id} --clear-groups --no-new-privs {rights}"
        );
        let entry: Vec<&str> = entry.split_whitespace().collect();
        Login::new(&entry, self.pool.join("logs").join(&self.name))
    }

    /// Runs a command that must succeed as HTCondor's user, and returns its output.
    #[track_caller]
    pub fn run(&self, words: &[&str]) -> String {
        self.login(User::Condor).run(words)
    }

    /// Where the test finds the host's file `path`. Every host has the same `/pool`.
    pub fn path(&self, path: &str) -> PathBuf {
        let path = Path::new(path).strip_prefix("/").expect("an absolute path");
        match path.starts_with("pool") {
            true => self.pool.join(path),
            false => self.pool.join(&self.name).join(path),
        }
    }

    /// A file's text, which is empty if there is no such file yet.
    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap_or_default()).into_owned()
    }

    pub fn write(&self, path: &str, text: &str, owner: User, mode: u32) {
        fs::write(self.path(path), text).unwrap_or_else(|e| panic!("cannot write {path}: {e}"));
        self.hand_over(path, owner, mode);
    }

    /// Makes a folder. Any missing parents are root's, and open to all.
    pub fn make_dir(&self, path: &str, owner: User, mode: u32) {
        let parent = Path::new(path).parent().and_then(Path::to_str).expect("an absolute path");
        if !self.path(parent).exists() {
            self.make_dir(parent, User::Root, 0o755);
        }
        fs::create_dir_all(self.path(path)).unwrap_or_else(|e| panic!("cannot make {path}: {e}"));
        self.hand_over(path, owner, mode);
    }

    /// Adds a file to HTCondor's configuration folder, which is read in the order of the names.
    pub fn configure_condor(&self, file: &str, text: &str) {
        self.write(&format!("/etc/condor/config.d/{file}"), text, User::Root, 0o644);
    }

    fn hand_over(&self, path: &str, owner: User, mode: u32) {
        chown(self.path(path), Some(owner.id()), Some(owner.id())).unwrap();
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
    }
}

pub fn mac_address(address: Ipv4Addr) -> String {
    let [a, b, c, d] = address.octets();
    format!("02:00:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
}
