//! A site whose workers can sleep, each with a stand-in for its network card.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Daemon, HostSpec, Job, Pool, Row, Site, User, eventually};

/// The password of every card.
pub const SECURE_ON: &str = "0a:1b:2c:3d:4e:5f";

const COLLECTOR_FILE: &str = "/etc/roost-collector.toml";
const AGENT_FILE: &str = "/etc/roost-agent.toml";
/// The load outside HTCondor is that of the whole machine that runs the tests.
const AGENT_SETTINGS: &str = r#"
    [sleep]
    outside_cores = 1000
    secure_on_file = "/etc/roost-secure-on""#;
/// With cores of one speed, a worker's efficiency is its cores over its watts.
const SAME_SPEED: &str = "KFlops = 1000000\nSTARTD_ATTRS = $(STARTD_ATTRS) KFlops";

pub struct PowerSite {
    cards: BTreeMap<String, Daemon>,
    pub site: Site,
}

impl PowerSite {
    /// `nic` is the program `roost-test-nic`, and `power` holds the keys of the collector's
    /// `[power]`. Each worker comes with its watts. The agents have yet to start.
    pub fn boot(nic: &Path, manager: HostSpec, workers: &[(HostSpec, u32)], power: &str) -> Self {
        let specs = workers.iter().map(|(spec, _)| spec.clone().config(SAME_SPEED));
        let pool = Pool::boot(&[vec![manager], specs.collect()].concat());
        pool.install_roost();
        pool.install(&[nic.to_owned()]);
        let (manager, print) =
            (pool.manager(), ["roost-collector", "condor-config", "--negotiator"]);
        manager.configure_condor("61-roost.conf", &manager.login(User::Root).run(&print));
        manager.write(COLLECTOR_FILE, &format!("[power]\n{power}\n"), User::Root, 0o644);
        let mut cards = BTreeMap::new();
        for (host, (_, watts)) in pool.workers().zip(workers) {
            let settings = format!("{AGENT_SETTINGS}\n[meters]\nwatts = {watts}\n");
            host.write(AGENT_FILE, &settings, User::Root, 0o644);
            host.write("/etc/roost-secure-on", SECURE_ON, User::Agent, 0o600);
            let card = host.login(User::Root).spawn("nic", &["roost-test-nic", "card", SECURE_ON]);
            eventually("the card is ready", || {
                (card.log() == "ready\n").then_some(()).ok_or(card.log())
            });
            cards.insert(host.name().to_owned(), card);
        }
        Self { cards, site: Site::with_collector(pool, &["--config", COLLECTOR_FILE]) }
    }

    /// Returns when the collector has heard from them all.
    pub fn start_agents(&mut self) {
        let flags = ["--config", AGENT_FILE, "--suspend-command", "roost-test-nic suspend"];
        self.cards.keys().for_each(|worker| self.site.spawn_agent(worker, &flags));
        for worker in self.cards.keys() {
            let is_known =
                |row: &Row| !row.is_unknown("kflops") && row.text("state") != "unreachable";
            self.wait_for_node(worker, "has reported", is_known);
        }
    }

    /// Runs `roost` with `words`, and then the worker's name.
    #[track_caller]
    pub fn order(&self, words: &[&str], worker: &str) -> Result<String, String> {
        self.site.roost.try_run(&[words, &[&self.site.pool.host(worker).full_name()]].concat())
    }

    /// Returns when the worker is down, and the pool shows it as offline.
    #[track_caller]
    pub fn put_to_sleep(&self, worker: &str) {
        eventually("the order is taken", || self.order(&["sleep", "--force"], worker));
        self.wait_until_asleep(worker);
    }

    /// Waits until its card, Roost and HTCondor all have it asleep.
    #[track_caller]
    pub fn wait_until_asleep(&self, worker: &str) {
        eventually(&format!("{worker} is down"), || match self.is_down(worker) {
            true => Ok(()),
            false => Err(self.order(&["why"], worker)?),
        });
        self.wait_for_state(worker, "asleep");
        self.wait_for_slots(worker, "Offline", "true\n");
    }

    #[track_caller]
    pub fn wait_for_state(&self, worker: &str, state: &str) {
        self.wait_for_node(worker, &format!("is {state}"), |row| row.text("state") == state);
    }

    /// Waits until the pool gives these lines for `expression`, one for each slot that is not dynamic.
    #[track_caller]
    pub fn wait_for_slots(&self, worker: &str, expression: &str, expected: &str) {
        let name = self.site.pool.host(worker).full_name();
        let slots = format!("Machine == \"{name}\" && DynamicSlot =!= true");
        let tools = self.site.pool.manager().login(User::Condor);
        eventually(&format!("the pool has {expression} of {worker} as {expected:?}"), || {
            let shown =
                tools.try_run(&["condor_status", "-constraint", &slots, "-af", expression])?;
            (shown == expected).then_some(()).ok_or(shown)
        });
    }

    #[track_caller]
    pub fn is_down(&self, worker: &str) -> bool {
        self.card_log(worker).ends_with("asleep\n")
    }

    /// How often a magic packet has woken it.
    #[track_caller]
    pub fn wakes(&self, worker: &str) -> usize {
        self.card_log(worker).matches("woken").count()
    }

    /// Makes its card ignore every packet, or hear them again.
    pub fn set_deaf(&self, worker: &str, is_deaf: bool) {
        let file = self.site.pool.host(worker).path("/run/nic.deaf");
        if is_deaf { std::fs::write(file, "") } else { std::fs::remove_file(file) }.unwrap();
    }

    /// Wakes every worker for good, and then does [`Site::audit`].
    #[track_caller]
    pub fn audit(&mut self, jobs: &[&Job]) {
        self.site.roost.run(&["wake", "--all", "--wait", "--until", "1h"]);
        assert!(!self.cards.keys().any(|worker| self.is_down(worker)));
        self.site.audit(jobs);
    }

    #[track_caller]
    fn wait_for_node(&self, worker: &str, what: &str, holds: impl Fn(&Row) -> bool) {
        let name = self.site.pool.host(worker).full_name();
        eventually(&format!("{worker} {what}"), || {
            let nodes = self.site.roost.rows(&["nodes"]);
            let reached = nodes.iter().any(|row| row.text("node") == name && holds(row));
            reached.then_some(()).ok_or_else(|| format!("{nodes:#?}"))
        });
    }

    /// Whoever looks at a card also checks that it has never stopped a job.
    #[track_caller]
    fn card_log(&self, worker: &str) -> String {
        let log = self.cards[worker].log();
        assert!(!log.contains("with a job") && !log.contains("panicked"), "{worker}: {log}");
        log
    }
}
