//! A new admin's walk: the commands of `docs/install.md`, as they stand, with the built packages.
//!
//! `worker2` takes the rpm, and the other hosts the debs.

use std::process::Command;

use roost_tests::manual::{self, Block};
use roost_tests::{Daemon, Host, HostSpec, JobSpec, Pool, User, binary, eventually};
use serde_json::Value;

const BUILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../systemd/packages/build");
/// All that a test host needs beyond the manual: it has no firmware, and shares its load.
const TEST_HOST: &str = r#"
    sed -i 's/^#command = .*/command = "roost-test-nic suspend"/
        s/^#outside_cores.*/outside_cores = 1000/; s/^#watts = .*/watts = 100/
        s/^#interval = .*/interval = "1s"/' /etc/roost/agent.toml
    systemctl restart roost-agent"#;

struct Walk {
    unread: Vec<Block>,
    cards: Vec<Daemon>,
    pool: Pool,
}

impl Walk {
    fn begin() -> Self {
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
            unread: manual::blocks("docs/install.md"),
            cards: pool.workers().map(card).collect(),
            pool,
        };
        walk.build_packages("/pool", "1");
        walk
    }

    fn build_packages(&self, folder: &str, release: &str) {
        let mut build = Command::new(BUILD);
        build.arg(binary("roost").parent().unwrap()).arg(self.pool.manager().path(folder));
        let built = build.env("RELEASE", release).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    }

    /// Runs a section's commands where each block's first line says, and gives their output.
    #[track_caller]
    fn follow(&mut self, section: &str) -> String {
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

    fn rows(&self, command: &str) -> Vec<Value> {
        let json = sh(self.pool.manager(), &format!("roost {command} --format json"));
        serde_json::from_str(&json).unwrap()
    }

    #[track_caller]
    fn wait_for_nodes(&self, column: &str, expected: [&str; 2]) {
        eventually(&format!("the nodes' {column} is {expected:?}"), || {
            let nodes = self.rows("nodes");
            let shown = nodes.iter().map(|node| node[column].as_str());
            shown.eq(expected.map(Some)).then_some(()).ok_or_else(|| format!("{nodes:#?}"))
        });
    }

    #[track_caller]
    fn run_job(&self, worker: &str) {
        let spec = JobSpec::script("sleep 2").with("accounting_group = physics").on(worker);
        self.pool.submit(&spec).wait_for_end(1);
    }

    #[track_caller]
    fn wait_for_bill(&self, attempts: u64) {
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
fn sh(host: &Host, script: &str) -> String {
    let script = match host.name() {
        // Its database does not list what dpkg installed.
        "worker2" => (script.replace("apt-get install -y", "rpm -U --nodeps"))
            .replace("_*.deb", "-*.rpm")
            .replace("apt-get remove -y", "rpm -e"),
        _ => script.to_owned(),
    };
    host.login(User::Root).run(&["bash", "-eo", "pipefail", "-c", &format!("cd /pool\n{script}")])
}

#[test]
#[ignore = "needs root, dpkg and rpm"]
fn the_manual_leads_from_nothing_to_a_billed_and_sleeping_pool_and_back() {
    let mut walk = Walk::begin();
    walk.follow("The collector");
    walk.follow("The workers");
    walk.pool.workers().for_each(|worker| drop(sh(worker, TEST_HOST)));
    walk.wait_for_nodes("quality", ["declared"; 2]);
    walk.wait_for_nodes("machine", ["worker1.pool.test", "worker2.pool.test"]);
    let checked = walk.follow("Checking");
    for found in
        ["Roost can close it to new jobs", "each of the 2 has an agent", "lacks the drop-in"]
    {
        assert!(checked.contains(found), "{found}: {checked}");
    }
    sh(walk.pool.manager(), "test -s /usr/share/man/man1/roost-pue-set.1.gz");
    let completes = "source /usr/share/bash-completion/completions/roost && complete -p roost";
    sh(walk.pool.manager(), completes);

    walk.run_job("worker1");
    walk.wait_for_bill(1);
    assert!(walk.follow("The first bill").contains("physics"));
    walk.follow("Agreements");
    walk.follow("With Puppet or Ansible");

    walk.follow("Sleep: prove it, observe, then auto");
    assert!(walk.cards.iter().all(|card| card.log() == "ready\nasleep\nwoken\n"));
    assert!(!sh(walk.pool.manager(), "roost doctor").contains("lacks the drop-in"));
    walk.follow("Turning sleep on");
    let unread: Vec<_> = walk.unread.iter().map(|block| &block.section).collect();
    assert_eq!(unread, ["Building the packages"]);

    upgrade(&walk);
    remove(&walk);
}

fn upgrade(walk: &Walk) {
    sh(walk.pool.manager(), "roost wake --all --wait --until 1h");
    walk.build_packages("/pool/new", "2");
    sh(walk.pool.manager(), "cd new; apt-get install -y ./roost-{cli,collector,broker}_*.deb");
    for worker in walk.pool.workers() {
        let kept = "sha256sum /var/lib/roost-agent/node.key /etc/roost/agent.toml";
        let state = || (sh(worker, kept), sh(worker, "systemctl show roost-agent"));
        let before = state();
        sh(worker, "rm /etc/roost/join-token; cd new; apt-get install -y ./roost-agent_*.deb");
        let after = state();
        assert!(after.0 == before.0 && after.1 != before.1, "{before:?} {after:?}");
    }
    walk.wait_for_nodes("state", ["awake"; 2]);
    walk.run_job("worker2");
    walk.wait_for_bill(2);
}

/// Removes all while `worker1` is closed to new jobs and `worker2` is asleep.
fn remove(walk: &Walk) {
    let (manager, worker1) = (walk.pool.manager(), walk.pool.host("worker1"));
    let running = walk.pool.submit(&JobSpec::sleeping().on("worker1"));
    running.wait_for_start(1);
    sh(manager, "roost sleep --drain worker1.pool.test");
    eventually("worker2 sleeps", || {
        manager.login(User::Root).try_run(&[
            "roost",
            "sleep",
            "--force",
            "--wait",
            "worker2.pool.test",
        ])
    });
    sh(worker1, "apt-get remove -y roost-agent");
    // Well before the lease of two minutes would end.
    let reopened = ["condor_config_val", "-startd", "START"];
    eventually("worker1 is open", || {
        let start = worker1.run(&reopened);
        (!start.contains("Roost")).then_some(()).ok_or(start)
    });
    sh(manager, "apt-get purge -y roost-broker roost-collector roost-cli");
    assert!(walk.cards[1].log().ends_with("woken\n"));
    sh(walk.pool.host("worker2"), "apt-get remove -y roost-agent");

    for host in walk.pool.workers() {
        sh(
            host,
            "test -s /var/lib/roost-agent/node.key; test -z \"$(ls /etc/condor/config.d | grep roost)\"",
        );
        walk.run_job(host.name());
    }
    running.finish();
    running.wait_for_end(1);
    assert_eq!(running.history(), ["completed on worker1"]);
    sh(manager, "test -s /var/lib/roost/ledger.sqlite");
}
