//! A pool whose hosts take packages. `worker2` takes the rpm, and the others the debs.

use std::process::Command;

use roost_tests::manual::{self, Block};
use roost_tests::{Daemon, Host, HostSpec, JobSpec, Pool, User, binary, eventually};
use serde_json::Value;

const BUILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../systemd/packages/build");

pub struct Walk {
    /// The blocks of `docs/guide/install.md` that have not been run.
    pub unread: Vec<Block>,
    pub cards: Vec<Daemon>,
    pub pool: Pool,
}

impl Walk {
    pub fn begin() -> Self {
        let mut pool = Pool::boot(&Pool::usual_hosts().map(HostSpec::taking_packages));
        let stand_ins =
            [env!("CARGO_BIN_EXE_roost-test-nic"), env!("CARGO_BIN_EXE_roost-test-systemctl")];
        pool.install(&stand_ins.map(Into::into));
        for host in pool.workers().chain([pool.manager()]) {
            let manager = pool.manager().address();
            sh(
                host,
                &format!(
                    "ln -sf /usr/local/bin/roost-test-systemctl /usr/bin/systemctl
                 mkdir -p /run/systemd/system
                 echo {manager} cm.example.org >> /etc/hosts"
                ),
            );
            // Root manages HTCondor where HTCondor is root's, as it cannot be here.
            host.configure_condor(
                "30-root.conf",
                "ALLOW_ADMINISTRATOR = $(ALLOW_ADMINISTRATOR) root@*",
            );
        }
        pool.start_condor();
        let card = |host: &Host| host.login(User::Root).spawn("nic", &["roost-test-nic", "card"]);
        let walk = Self {
            unread: manual::blocks("docs/guide/install.md"),
            cards: pool.workers().map(card).collect(),
            pool,
        };
        walk.build_packages("/pool", "1");
        walk
    }

    pub fn build_packages(&self, folder: &str, release: &str) {
        let mut build = Command::new(BUILD);
        build.arg(binary("roost").parent().unwrap()).arg(self.pool.manager().path(folder));
        let built =
            build.env("RELEASE", release).env("DPKG_DEB_COMPRESSOR_LEVEL", "1").output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    }

    /// Runs a section's commands where each block's first line says, and gives their output.
    #[track_caller]
    pub fn follow(&mut self, section: &str) -> String {
        let blocks: Vec<_> = self.unread.extract_if(.., |block| block.section == section).collect();
        assert!(!blocks.is_empty(), "the manual has no commands under `{section}`");
        let mut output = String::new();
        for Block { text, .. } in blocks {
            let hosts: Vec<&Host> = match text.lines().next().unwrap() {
                "# On the central manager" => vec![self.pool.manager()],
                "# On each worker" => self.pool.workers().collect(),
                "# On each submit host" => self.pool.schedds().collect(),
                other => panic!("where is `{other}`?"),
            };
            hosts.into_iter().for_each(|host| output += &sh(host, &text));
        }
        output
    }

    pub fn rows(&self, command: &str) -> Vec<Value> {
        let json = sh(self.pool.manager(), &format!("roost {command} --format json"));
        serde_json::from_str(&json).unwrap()
    }

    #[track_caller]
    pub fn wait_for_nodes(&self, column: &str, expected: [&str; 2]) {
        eventually(&format!("the nodes' {column} is {expected:?}"), || {
            let nodes = self.rows("nodes");
            let shown = nodes.iter().map(|node| node[column].as_str());
            shown.eq(expected.map(Some)).then_some(()).ok_or_else(|| format!("{nodes:#?}"))
        });
    }

    /// Returns when both agents are connected, however lately the collector was restarted.
    #[track_caller]
    pub fn keep_awake(&self) {
        let (root, order) =
            (self.pool.manager().login(User::Root), "roost wake --all --wait --until 1h");
        eventually("the workers are held awake", || root.try_run(&["sh", "-c", order]));
    }

    #[track_caller]
    pub fn run_job(&self, worker: &str) {
        let spec = JobSpec::script("sleep 2").with("accounting_group = physics").on(worker);
        self.pool.submit(&spec).wait_for_end(1);
    }

    #[track_caller]
    pub fn wait_for_bill(&self, attempts: u64) {
        eventually("physics is billed", || {
            let rows = self.rows("report --by group --since 1970-01-02");
            let [row] = &rows[..] else { return Err(format!("{rows:#?}")) };
            let number = |column: &str| row[column].as_f64().unwrap_or(f64::NAN);
            // One of two cores at 100 W, a PUE of 1.4 and 24.5p a kWh.
            let cost = 50.0 * number("seconds") * 1.4 / 3.6e6 * 0.245;
            let is_right = row["group"] == "physics"
                && row["attempts"] == attempts
                && number("seconds") >= 2.0 * attempts as f64
                && (number("cost") / cost - 1.0).abs() < 0.01;
            is_right.then_some(()).ok_or_else(|| format!("{row:#}"))
        });
    }
}

/// Runs a script as root in `/pool`. On `worker2`, rpm takes the place of apt.
#[track_caller]
pub fn sh(host: &Host, script: &str) -> String {
    let script = match host.name() {
        // Its database does not list what dpkg installed.
        "worker2" => (script.replace("apt-get install -y", "rpm -U --nodeps"))
            .replace("_*.deb", "-*.rpm")
            .replace("apt-get remove -y", "rpm -e"),
        _ => script.to_owned(),
    };
    host.login(User::Root).run(&["bash", "-eo", "pipefail", "-c", &format!("cd /pool\n{script}")])
}
