//! A test pool with Roost installed, as an admin would install it.

use std::collections::BTreeMap;

use crate::event_log::Attempt;
use crate::{Daemon, Host, Job, Login, Pool, Reports, Row, User, eventually};

const AGENT_DIR: &str = "/var/lib/roost-agent";
const COLLECTOR_DIR: &str = "/var/lib/roost";
const JOIN_FILE: &str = "/etc/roost-join-token";
const COLLECTOR: &str = "manager.pool.test:7445";

/// How far Roost's starts and ends may be from those in HTCondor's event log.
const TOLERANCE_SECONDS: f64 = 2.0;

/// The collector runs on the manager and an agent on each worker, each as its own user.
pub struct Site {
    pub collector: Daemon,
    agents: BTreeMap<String, Daemon>,
    pub roost: Reports,
    // Last, so that the daemons end before their hosts.
    pub pool: Pool,
}

impl Site {
    /// Installs the drop-ins, starts or reconfigures HTCondor, and starts the collector.
    pub fn without_agents(pool: Pool) -> Self {
        Self::with_collector(pool, &[])
    }

    /// The same, with more flags for the collector.
    pub fn with_collector(mut pool: Pool, flags: &[&str]) -> Self {
        pool.install_roost();
        let install = |host: &Host, print: &[&str]| {
            host.configure_condor("60-roost.conf", &host.login(User::Root).run(print));
        };
        for worker in pool.workers() {
            worker.make_dir(AGENT_DIR, User::Agent, 0o755);
            install(worker, &["roost-agent", "condor-config", "--data-dir", AGENT_DIR]);
        }
        pool.manager().make_dir(COLLECTOR_DIR, User::Collector, 0o750);
        for schedd in pool.schedds() {
            install(schedd, &["roost-collector", "condor-config"]);
        }
        pool.start_or_reconfigure_condor();

        let login = pool.manager().login(User::Collector);
        let (service, usual) =
            (pool.manager().service_login(User::Collector), ["--data-dir", COLLECTOR_DIR]);
        let mut collector = start(&service, "roost-collector", &[&usual, flags].concat());
        let listening = ["bash", "-c", ": </dev/tcp/127.0.0.1/7446"];
        collector.serves("the collector listens", || login.try_run(&listening));
        let roost = Reports::new(login, "roost", COLLECTOR_DIR);
        Self { collector, agents: BTreeMap::new(), roost, pool }
    }

    /// The same, with an agent on every worker that declares 100 W.
    pub fn new(pool: Pool) -> Self {
        let mut site = Self::without_agents(pool);
        let names: Vec<String> = site.pool.workers().map(|w| w.name().into()).collect();
        for worker in names {
            site.start_agent(&worker, &["--watts", "100"]);
        }
        site
    }

    /// Enrols a worker, and returns when its first sample is in the ledger. It samples every second.
    pub fn start_agent(&mut self, worker: &str, flags: &[&str]) {
        self.spawn_agent(worker, flags);
        let (roost, name) = (self.roost.clone(), self.pool.host(worker).full_name());
        self.agent(worker).serves("the agent reports", || roost.has_sampled(&name));
    }

    pub(crate) fn spawn_agent(&mut self, worker: &str, flags: &[&str]) {
        let host = self.pool.host(worker);
        let token = self.roost.run(&["token", "create"]);
        host.write(JOIN_FILE, &token, User::Agent, 0o600);
        let usual = ["--data-dir", AGENT_DIR, "--collector", COLLECTOR, "--join-file", JOIN_FILE];
        let interval: &[&str] =
            if flags.contains(&"--interval") { &[] } else { &["--interval", "1s"] };
        let flags = [&usual[..], interval, flags].concat();
        let agent = start(&host.service_login(User::Agent), "roost-agent", &flags);
        self.agents.insert(worker.to_owned(), agent);
    }

    #[track_caller]
    pub fn agent(&mut self, worker: &str) -> &mut Daemon {
        self.agents.get_mut(worker).expect("a worker whose agent was started")
    }

    /// Waits until the ledger shows attempt `number` of `job` running, and charged for `seconds`.
    #[track_caller]
    pub fn wait_for_charge(&self, job: &Job, number: usize, seconds: f64) {
        eventually(&format!("job {} is charged for {seconds} s", job.id()), || {
            let rows = self.roost.attempts(job.id());
            let charged = rows.get(number - 1).is_some_and(|row| {
                row.text("outcome") == "running"
                    && !row.is_unknown("it_joules")
                    && row.number("it_joules") > 0.0
                    && row.number("seconds") >= seconds
            });
            charged.then_some(()).ok_or_else(|| format!("{rows:#?}"))
        });
    }

    /// Ends a test whose jobs are all in `jobs`, and have all ended.
    ///
    /// The ledger must come to hold exactly the attempts of HTCondor's event logs, with their nodes,
    /// outcomes and times; still do so once the agents have flushed and exited; and conserve energy.
    #[track_caller]
    pub fn audit(&mut self, jobs: &[&Job]) {
        eventually("the ledger agrees with the event logs", || self.compare(jobs));
        self.agents.values_mut().for_each(Daemon::stop);
        if let Err(difference) = self.compare(jobs) {
            panic!("the agents' last records changed the ledger: {difference}");
        }
        self.roost.assert_conserved();
    }

    fn compare(&self, jobs: &[&Job]) -> Result<(), String> {
        let rows = self.roost.by("attempt");
        let mut logged = 0;
        for job in jobs {
            let attempts = job.attempts();
            assert!(!attempts.is_empty(), "job {} never ran", job.id());
            logged += attempts.len();
            for (attempt, number) in attempts.iter().zip(1..) {
                if !rows.iter().any(|row| describes(row, job, number, attempt)) {
                    let id = job.id();
                    return Err(format!(
                        "no row for attempt {number} of {id}: {attempt:?}\n{rows:#?}"
                    ));
                }
            }
        }
        match rows.len() == logged {
            true => Ok(()),
            false => Err(format!("HTCondor logged {logged} attempts, but Roost has {rows:#?}")),
        }
    }
}

/// Starts a daemon with the umask of its systemd unit.
fn start(login: &Login, program: &str, flags: &[&str]) -> Daemon {
    let umask = ["sh", "-c", r#"umask 077; exec "$0" "$@""#, program];
    login.spawn(program, &[&umask, flags].concat())
}

fn describes(row: &Row, job: &Job, number: u32, attempt: &Attempt) -> bool {
    let near = |column, logged| {
        row.time(column).duration_since(logged).as_secs_f64().abs() <= TOLERANCE_SECONDS
    };
    !["job", "end"].iter().any(|column| row.is_unknown(column))
        && row.text("job") == job.id()
        && row.number("attempt") == f64::from(number)
        && row.text("schedd") == job.schedd()
        && row.text("user") == format!("{}@pool.test", User::Condor.name())
        && row.text("node") == attempt.node
        && row.text("outcome") == attempt.outcome
        && near("start", attempt.start)
        && attempt.end.is_some_and(|end| near("end", end))
        && (row.number("seconds") - attempt.seconds()).abs() <= TOLERANCE_SECONDS
}
