//! A submit host with Roost's broker, and one of its users at a shell.

use std::process::Output;

use crate::{Daemon, Login, Pool, Row, Site, User, binary, eventually};

const UNIT: &str = include_str!("../../systemd/roost-broker.service");
const DATA_DIR: &str = "/var/lib/roost-broker";
const BROKER_FILE: &str = "/etc/roost-broker.toml";
const COLLECTOR_FILE: &str = "/etc/roost-collector.toml";
/// The user's folder, which every host shares.
const HOME: &str = "/pool/home";
/// Holds `roost` under the name `condor_submit`.
const LINKED: &str = "/pool/linked";

/// The broker runs on the manager under its own user, and looks at the queue every second.
pub struct Submitter {
    pub broker: Daemon,
    user: Login,
}

impl Site {
    /// [`Site::without_agents`], with `settings` as the collector's file.
    pub fn with_settings(pool: Pool, settings: &str) -> Self {
        pool.manager().write(COLLECTOR_FILE, settings, User::Root, 0o644);
        Self::with_collector(pool, &["--config", COLLECTOR_FILE])
    }

    /// Restarts a collector that [`Site::with_settings`] started, with other settings.
    pub fn change_settings(&mut self, settings: &str) {
        self.collector.stop();
        self.pool.manager().write(COLLECTOR_FILE, settings, User::Root, 0o644);
        self.collector.restart();
    }
}

impl Submitter {
    /// Installs the drop-in, and returns when the broker has reached the collector. What it tells
    /// users is appended to `letters` in the user's folder.
    pub fn start(site: &Site) -> Self {
        let host = site.pool.manager();
        site.pool.install(&[binary("roost-broker")]);
        let root = host.login(User::Root);
        host.configure_condor("62-roost.conf", &root.run(&["roost-broker", "condor-config"]));
        host.run(&["condor_reconfig", "-schedd"]);
        eventually("the schedd has the drop-in", || {
            let asked = ["condor_config_val", "-schedd", "ROOST_RANK"];
            let value = host.login(User::Condor).try_run(&asked)?;
            value.contains("RoostRank").then_some(()).ok_or(value)
        });
        let as_root = UNIT.lines().find_map(|line| line.strip_prefix("ExecStartPre=-+"));
        root.run(&["sh", "-c", as_root.expect("the unit adds the broker's user")]);
        host.make_dir(LINKED, User::Root, 0o755);
        root.run(&["ln", "-s", "/usr/local/bin/roost", &format!("{LINKED}/condor_submit")]);
        host.make_dir(HOME, User::Condor, 0o755);
        host.write(&format!("{HOME}/letters"), "", User::Broker, 0o644);
        host.make_dir(DATA_DIR, User::Broker, 0o700);
        host.make_dir("/run/roost-broker", User::Broker, 0o755);
        let token = site.roost.run(&["token", "create", "--role", "broker"]);
        host.write("/etc/roost-broker-token", &token, User::Broker, 0o600);
        let settings = format!(
            r#"collector = "manager.pool.test:7445"
            join_file = "/etc/roost-broker-token"
            poll = "1s"
            notify.command = '{{ echo "$ROOST_EVENT $ROOST_ADDRESS"; cat; }} >> {HOME}/letters'"#
        );
        host.write(BROKER_FILE, &settings, User::Root, 0o644);
        let words = ["sh", "-c", r#"umask 077; exec roost-broker --config "$0""#, BROKER_FILE];
        let broker = host.login(User::Broker).spawn("roost-broker", &words);
        let mut submitter = Self { broker, user: host.login(User::Condor) };
        submitter.wait_until_connected();
        submitter
    }

    #[track_caller]
    pub fn wait_until_connected(&mut self) {
        let list = ["roost", "agreement", "list"];
        self.broker.serves("the broker has a collector", || self.user.try_run(&list));
    }

    /// Runs a script in the user's folder. `linked COMMAND` has Roost as its `condor_submit`.
    #[track_caller]
    pub fn output(&self, script: &str) -> Output {
        self.user.output(&["bash", "-c", &at_home(script)])
    }

    #[track_caller]
    pub fn try_run(&self, script: &str) -> Result<String, String> {
        self.user.try_run(&["bash", "-c", &at_home(script)])
    }

    /// The trimmed output of a script that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.user.run(&["bash", "-c", &at_home(script)]).trim().to_owned()
    }

    /// The exit status and standard error of a script that must fail.
    #[track_caller]
    pub fn refusal(&self, script: &str) -> (i32, String) {
        let Output { status, stderr, .. } = self.output(script);
        assert!(!status.success(), "`{script}` succeeded");
        (status.code().unwrap_or(-1), String::from_utf8_lossy(&stderr).into_owned())
    }

    pub fn write(&self, file: &str, text: &str) {
        self.user.run(&["bash", "-c", &at_home(r#"printf %s "$1" > "$0""#), file, text]);
    }

    /// Writes `NAME.sub`, for a job that runs `script` and logs to `NAME.log`.
    pub fn describe(&self, name: &str, script: &str, lines: &str) {
        self.write(&format!("{name}.sh"), &format!("cd {HOME}\n{script}\n"));
        let description = format!(
            "executable = /bin/bash\ntransfer_executable = false\narguments = {HOME}/{name}.sh\n\
             log = {name}.log\nrequest_memory = 64\nrequest_disk = 1024\n{lines}\nqueue\n"
        );
        self.write(&format!("{name}.sub"), &description);
    }

    /// Runs a command that submits, and gives its first cluster.
    #[track_caller]
    pub fn submit(&self, command: &str) -> String {
        let said = self.run(command);
        let cluster =
            said.split_once("submitted to cluster ").and_then(|(_, it)| it.split_once('.'));
        cluster.unwrap_or_else(|| panic!("`{command}` said {said}")).0.to_owned()
    }

    /// The expressions' values for a cluster's jobs, from the queue or else from the history.
    #[track_caller]
    pub fn values(&self, cluster: &str, expressions: &str) -> String {
        match self.run(&format!("condor_q {cluster} -af {expressions}")) {
            none if none.is_empty() => {
                self.run(&format!("condor_history {cluster} -af {expressions}"))
            }
            values => values,
        }
    }

    #[track_caller]
    pub fn wait_for(&self, cluster: &str, expressions: &str, expected: &str) {
        eventually(&format!("cluster {cluster} has {expressions} as {expected}"), || {
            let values = self.values(cluster, expressions);
            (values == expected).then_some(()).ok_or(values)
        });
    }

    /// The rows of a `roost` command, as the user.
    #[track_caller]
    pub fn rows(&self, command: &str) -> Vec<Row> {
        Row::all(&self.run(&format!("roost {command} --format json")))
    }

    /// Waits until the user's `roost agreement show` has a line with all of `words`.
    #[track_caller]
    pub fn wait_for_event(&self, id: &str, words: &[&str]) {
        eventually(&format!("the history of {id} has {words:?}"), || {
            let history = self.try_run(&format!("roost agreement show {id} --format csv"))?;
            let is_it = |line: &str| words.iter().all(|word| line.contains(word));
            history.lines().any(is_it).then_some(()).ok_or(history)
        });
    }
}

fn at_home(script: &str) -> String {
    format!("set -e; cd {HOME}; linked() {{ PATH={LINKED}:$PATH \"$@\"; }}\n{script}")
}
