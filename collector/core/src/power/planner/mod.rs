//! The planner's face: facts go in as they come, and each plan gives what follows from them.

mod plan;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use roost_model::power::{OrderId, PowerStatus, RestrictionStatus};
use roost_model::{NodeName, Timestamp};

use super::limits::Limiter;
use super::node::{Ads, Node, Turn};
use super::pace::Pace;
use super::pass::Want;
use super::pool::Pool;
use super::record::Wake;
use super::roster::Roster;
use super::sleeping::OrderIds;
use super::waking::Stagger;
use super::{
    Command, Effects, Limit, Means, Policy, PoolView, Profile, Reading, Record, Reply, Request,
    Stage, Standing, State,
};
use crate::accounts::Pricing;

/// News of a node that has not been added is ignored.
#[derive(Debug, Clone)]
pub struct Planner {
    policy: Policy,
    nodes: Vec<Node>,
    by_name: HashMap<NodeName, usize>,
    by_machine: HashMap<String, usize>,
    roster: Roster,
    /// For each node. Between plans, nothing is wanted.
    wants: Vec<Want>,
    pool: Pool,
    needs_pool: bool,
    requests: Vec<(usize, Request)>,
    /// [`Command::Matched`] requests, which wait for a view of the pool that is newer than they.
    matches: Vec<(usize, Request)>,
    ids: OrderIds,
    stagger: Stagger,
    pace: Pace,
    limiter: Limiter,
    out: Effects,
}

impl Planner {
    /// A planner that knows no node yet and has no view of the pool.
    pub fn new(policy: Policy) -> Self {
        Self {
            pace: Pace::new(&policy),
            policy,
            nodes: Vec::new(),
            by_name: HashMap::new(),
            by_machine: HashMap::new(),
            roster: Roster::default(),
            wants: Vec::new(),
            pool: Pool::default(),
            needs_pool: false,
            requests: Vec::new(),
            matches: Vec::new(),
            ids: OrderIds::default(),
            stagger: Stagger { next: Timestamp::MIN },
            limiter: Limiter::default(),
            out: Effects::default(),
        }
    }

    /// Shifts the times that it keeps, so that a step of the wall clock does not upset its timers.
    pub fn clock_stepped(&mut self, step: super::ClockStep) {
        step.apply(&mut self.stagger.next);
        self.limiter.forget_times();
        self.roster.rouse_all();
        self.nodes.iter_mut().for_each(|node| step.apply_to(node));
    }

    /// Changes the time zone in which the hours that keep nodes awake are read.
    pub fn set_zone(&mut self, zone: jiff::tz::TimeZone) {
        self.policy.zone = zone;
    }

    /// Adds a node as it was last saved. A wake that was under way begins again.
    pub fn restore(&mut self, name: &NodeName, record: Record, now: Timestamp) {
        self.ids.last = self.ids.last.max(record.order.map_or(0, |order| order.id.0));
        let mut node = Node::new(name.clone(), Profile::default(), record, now);
        if let Some(wake) = node.record().wake.filter(|_| node.state() == State::Waking) {
            let began = self.stagger.take(now, &self.policy);
            node.edit().wake = Some(Wake { began, step: 0, step_began: began, ..wake });
        }
        self.by_name.insert(name.clone(), self.nodes.len());
        self.roster.add(&node, now);
        self.wants.push(Want::default());
        self.nodes.push(node);
    }

    /// Gives a node's profile, adding the node if it is new.
    pub fn describe(&mut self, name: &NodeName, profile: Profile, now: Timestamp) {
        if !self.by_name.contains_key(name) {
            self.restore(name, Record::default(), now);
        }
        let index = self.by_name[name];
        if let Some(old) = &self.nodes[index].profile.machine
            && self.by_machine.get(old) == Some(&index)
        {
            self.by_machine.remove(old);
        }
        self.by_machine.extend(profile.machine.clone().map(|machine| (machine, index)));
        self.nodes[index].profile = profile;
        self.roster.rouse(index);
        self.limiter.has_news = true;
    }

    /// Nothing more is planned or saved for the node. Its place is left as one that never connects.
    pub fn forget(&mut self, name: &NodeName, now: Timestamp) {
        if let Some(index) = self.by_name.remove(name) {
            self.by_machine.retain(|_, holder| *holder != index);
            self.requests.retain(|(asked, _)| *asked != index);
            self.nodes[index] = Node::new(name.clone(), Profile::default(), Record::default(), now);
            self.nodes[index].is_forgotten = true;
            self.roster.rouse(index);
        }
    }

    /// Keeps the node's state under its new name, and forgets any node that had that name.
    pub fn rename(&mut self, old: &NodeName, new: &NodeName, now: Timestamp) {
        let Some(index) = self.by_name.remove(old) else { return };
        self.forget(new, now);
        self.by_name.insert(new.clone(), index);
        self.nodes[index].name = new.clone();
        // What was saved under the old name since the ledger changed it was lost.
        self.nodes[index].edit();
        self.roster.rouse(index);
    }

    /// What it remembers of the node, or `None` if it does not know the name.
    pub fn record(&self, name: &NodeName) -> Option<&Record> {
        Some(self.nodes[*self.by_name.get(name)?].record())
    }

    /// The node's agent has a link again. A node that was unreachable now counts as awake.
    pub fn connected(&mut self, name: &NodeName, now: Timestamp) {
        self.tell(name, now, Node::connected);
    }

    /// The node's agent has lost its link, which is expected only of a node that is asleep.
    pub fn disconnected(&mut self, name: &NodeName, now: Timestamp) {
        self.tell(name, now, Node::disconnected);
    }

    /// `status` must have come on the node's latest connection.
    pub fn heard(&mut self, name: &NodeName, status: PowerStatus, now: Timestamp) {
        self.tell(name, now, |node, turn| node.heard(status, turn));
    }

    /// What the node can be held to, and what it is. It must have come on its latest connection.
    pub fn restricted(&mut self, name: &NodeName, status: RestrictionStatus, now: Timestamp) {
        self.tell(name, now, |node, _| node.restraint.hear(status, now));
        self.limiter.has_news = true;
    }

    /// What the node's meters said of an interval that has just ended.
    pub fn metered(&mut self, name: &NodeName, reading: Reading, now: Timestamp) {
        if let Some(&index) = self.by_name.get(name) {
            self.nodes[index].metered(reading, now);
        }
    }

    /// Replaces the limits. A planner that has none lifts whatever an earlier one ordered for them.
    pub fn set_limits(&mut self, limits: Vec<Limit>) {
        self.limiter.set_limits(limits);
    }

    /// The prices, carbon intensities and clocks by which limits begin and end.
    pub fn set_pricing(&mut self, pricing: Arc<Pricing>) {
        self.limiter.set_pricing(pricing);
    }

    /// The nodes that run jobs of the highest priority, which a limit slows last.
    pub fn set_urgent(&mut self, urgent: &BTreeSet<NodeName>) {
        self.nodes.iter_mut().for_each(|it| it.restraint.is_urgent = urgent.contains(&it.name));
    }

    /// How long a closed node takes to empty, and so how far ahead of a limit nodes are closed.
    pub fn set_emptying_time(&mut self, time: Duration) {
        self.limiter.set_emptying_time(time);
    }

    /// How each limit stood within the last few seconds.
    pub fn standings(&self) -> &[Standing] {
        &self.limiter.standings
    }

    /// Answers [`super::Action::KeepAds`].
    pub fn ads_kept(&mut self, name: &NodeName, order: OrderId, are_kept: bool, now: Timestamp) {
        self.tell(name, now, |node, _| {
            if node.ready_for().is_some_and(|ready| ready.id == order) {
                node.ads = if are_kept { Ads::Kept } else { Ads::Missing };
            }
        });
    }

    /// Says that `means` has failed outright, so that the next need not wait for its timeout.
    pub fn means_failed(&mut self, name: &NodeName, means: Means, why: &str, now: Timestamp) {
        self.tell(name, now, |node, turn| node.means_failed(means, why, turn));
    }

    fn tell(
        &mut self,
        name: &NodeName,
        now: Timestamp,
        news: impl FnOnce(&mut Node, &mut Turn<'_>),
    ) {
        if let Some(&index) = self.by_name.get(name) {
            let turn = &mut Turn { now, policy: &self.policy, out: &mut self.out };
            news(&mut self.nodes[index], turn);
            self.roster.rouse(index);
        }
    }

    /// Queues an order for the next plan. One for an unknown node gets a reply that it failed.
    pub fn request(&mut self, name: &NodeName, request: Request) {
        let (stage, text) = match self.by_name.get(name) {
            Some(_) => (Stage::Taken, "taken"),
            None => (Stage::Failed, "its agent has never connected"),
        };
        self.out.replies.push(Reply { request: request.id, stage, text: text.to_owned() });
        self.limiter.has_news |= matches!(request.command, Command::Maintenance(_));
        let is_match = request.command == Command::Matched;
        let queue = if is_match { &mut self.matches } else { &mut self.requests };
        queue.extend(self.by_name.get(name).map(|&index| (index, request)));
    }

    /// `None` says that the pool could not be asked.
    pub fn see_pool(&mut self, view: Option<PoolView>) {
        match view {
            Some(view) => self.pool.see(view, &self.by_machine, &self.policy),
            None => self.pool.asked = None,
        }
    }

    /// The same from a caller that knows what has changed. The view has all the waiting jobs, and
    /// only the machines whose room is new. Those that have left the pool are `gone`.
    pub fn see_changes(&mut self, view: PoolView, gone: &[String]) {
        self.pool.see_changes(view, gone, &self.by_machine);
    }

    /// Says how many attempts have started in the pool since it was last called. Every few minutes
    /// is often enough: it only tells how long the average job has waited for a wake.
    pub fn count_attempts(&mut self, started: u64) {
        self.pace.count_attempts(started);
    }

    /// Whether, at the last plan, anything hung on a fresh view of the pool.
    pub fn needs_pool(&self) -> bool {
        self.needs_pool
    }
}
