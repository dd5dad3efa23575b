//! A real HTCondor pool: a central manager with a schedd, and its workers.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Command;

use crate::network::Network;
use crate::scratch::Scratch;
use crate::{
    Condor, Daemon, Host, Job, JobSpec, Login, Subnet, User, binary, condor_config, eventually,
};

const PROGRAMS: [&str; 4] = ["roost", "roost-agent", "roost-wait", "roost-collector"];

/// What a host is to be.
#[derive(Debug, Clone)]
pub struct HostSpec {
    name: String,
    worker: bool,
    subnet: Subnet,
    config: String,
    takes_packages: bool,
}

impl HostSpec {
    /// The collector, negotiator and schedd. A pool has one, and it is listed first.
    pub fn manager() -> Self {
        Self::new("manager").config("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD")
    }

    /// A worker with one partitionable slot of two cores.
    pub fn worker(name: &str) -> Self {
        Self { worker: true, ..Self::new(name) }.config("DAEMON_LIST = MASTER STARTD").cores(2)
    }

    /// A host with only a schedd.
    pub fn submit_host(name: &str) -> Self {
        Self::new(name).config("DAEMON_LIST = MASTER SCHEDD")
    }

    fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            worker: false,
            subnet: Subnet::Near,
            config: String::new(),
            takes_packages: false,
        }
    }

    #[must_use]
    pub fn cores(self, cores: u32) -> Self {
        self.config(&format!("NUM_CPUS = {cores}"))
    }

    /// One static slot for each core.
    #[must_use]
    pub fn static_slots(self) -> Self {
        self.config("use FEATURE : StaticSlots")
    }

    /// Puts back HTCondor's own five minutes between a worker's updates to the pool.
    #[must_use]
    pub fn default_update_interval(self) -> Self {
        self.config("UPDATE_INTERVAL = 300")
    }

    /// With a `/usr` of its own and none of Roost's users, for the packages to install.
    #[must_use]
    pub fn taking_packages(self) -> Self {
        Self { takes_packages: true, ..self }
    }

    #[must_use]
    pub fn subnet(self, subnet: Subnet) -> Self {
        Self { subnet, ..self }
    }

    /// Adds lines of HTCondor configuration, which override earlier ones.
    #[must_use]
    pub fn config(mut self, lines: &str) -> Self {
        self.config.extend([lines, "\n"]);
        self
    }
}

/// Everything in it ends when it is dropped, or when the test's process dies.
pub struct Pool {
    // Fields drop in this order: hosts end before their folder is removed.
    hosts: Vec<Host>,
    workers: Vec<String>,
    masters: Vec<Daemon>,
    network: Network,
    scratch: Scratch,
}

impl Pool {
    /// A manager, `worker1` and `worker2`.
    pub fn usual_hosts() -> [HostSpec; 3] {
        [HostSpec::manager(), HostSpec::worker("worker1"), HostSpec::worker("worker2")]
    }

    /// Boots the hosts and configures HTCondor on them, but does not start it.
    pub fn boot(specs: &[HostSpec]) -> Self {
        let me = fs::metadata("/proc/self").unwrap().uid();
        assert_eq!(me, 0, "a test pool needs root, to make its namespaces");
        assert_eq!(specs[0].name, "manager", "the manager is listed first");
        let cache = std::env::var_os("ROOST_TEST_DIR").unwrap_or("/var/tmp/roost-tests".into());
        let cache = std::path::absolute(cache).unwrap();
        let debian = Condor::under_test().debian_root(&cache);
        let scratch = Scratch::new(&cache.join("pools"));
        let folder = scratch.path();

        let addresses = specs.iter().zip(1..).map(|(spec, n)| (spec, spec.subnet.address(n)));
        let mut names = "127.0.0.1 localhost\n".to_owned();
        for (HostSpec { name, .. }, address) in addresses.clone() {
            names += &format!("{address} {name}.pool.test {name}\n");
        }
        fs::write(folder.join("hosts"), names).unwrap();
        for (shared, mode) in [("bin", 0o755), ("pool", 0o1777)] {
            fs::create_dir(folder.join(shared)).unwrap();
            fs::set_permissions(folder.join(shared), Permissions::from_mode(mode)).unwrap();
        }

        let network = Network::new(&folder.join("logs"));
        let boot = |(spec, address): (&HostSpec, _)| {
            let host = Host::boot(&debian, folder, &spec.name, address, spec.takes_packages);
            network.connect(&host, spec.subnet);
            condor_config::install(&host, &spec.config);
            host
        };
        let workers =
            specs.iter().filter(|spec| spec.worker).map(|spec| spec.name.clone()).collect();
        Self {
            hosts: addresses.map(boot).collect(),
            workers,
            masters: Vec::new(),
            network,
            scratch,
        }
    }

    /// Starts HTCondor everywhere, and returns when the pool has all its schedds and workers.
    pub fn start_condor(&mut self) {
        let start =
            |host: &Host| host.login(User::Condor).spawn("condor", &["condor_master", "-f"]);
        let tools = self.manager().login(User::Condor);
        // A worker that finds no collector waits a whole UPDATE_INTERVAL to try again.
        let mut masters = vec![start(self.manager())];
        masters[0].serves("the collector answers", || tools.try_run(&["condor_status", "-any"]));
        masters.extend(self.hosts[1..].iter().map(start));
        self.masters = masters;
        for host in &self.hosts {
            let kind = if self.is_worker(host) { "-slots" } else { "-schedd" };
            eventually(&format!("{} has joined the pool", host.name()), || {
                let machines = tools.try_run(&["condor_status", kind, "-af", "Machine"])?;
                let joined = machines.lines().any(|name| name == host.full_name());
                joined.then_some(()).ok_or_else(|| host.read("/var/log/condor/MasterLog"))
            });
        }
    }

    /// Starts HTCondor, or has it read its configuration again if it is running.
    pub fn start_or_reconfigure_condor(&mut self) {
        if self.masters.is_empty() {
            return self.start_condor();
        }
        for host in &self.hosts {
            host.run(&["condor_reconfig"]);
        }
    }

    /// Puts the binaries under test on every host's `PATH`.
    pub fn install_roost(&self) {
        self.install(&PROGRAMS.map(binary));
    }

    pub fn install(&self, programs: &[PathBuf]) {
        // A copy, so that a build can go on beside the tests; by another process, so that no
        // child of this one inherits it open for writing, which would make it "text file busy".
        let mut install = Command::new("install");
        install.args(programs).arg(self.scratch.path().join("bin"));
        assert!(install.status().unwrap().success(), "{install:?} failed");
    }

    pub fn manager(&self) -> &Host {
        &self.hosts[0]
    }

    pub fn workers(&self) -> impl Iterator<Item = &Host> {
        self.hosts.iter().filter(|host| self.is_worker(host))
    }

    /// The manager and the submit hosts.
    pub fn schedds(&self) -> impl Iterator<Item = &Host> {
        self.hosts.iter().filter(|host| !self.is_worker(host))
    }

    #[track_caller]
    pub fn host(&self, name: &str) -> &Host {
        self.hosts.iter().find(|host| host.name() == name).expect("a host of this pool")
    }

    /// Root on the switch, where each host's wire is an interface named after it. It has the real
    /// machine's files, and so its programs, such as `tshark`.
    pub fn switch(&self) -> &Login {
        &self.network.login
    }

    /// Submits to the manager's schedd. [`Job::submit`] takes any other.
    pub fn submit(&self, spec: &JobSpec) -> Job {
        Job::submit(self.manager(), spec)
    }

    fn is_worker(&self, host: &Host) -> bool {
        self.workers.iter().any(|name| name == host.name())
    }
}
