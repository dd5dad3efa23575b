//! The planner's face: facts go in as they come, and each plan gives what follows from them.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use roost_model::power::{OrderId, PowerStatus, RestrictionStatus};
use roost_model::{NodeName, Timestamp};

use super::cover::cover;
use super::limits::{Limiter, Surroundings};
use super::node::{Ads, Node, Turn};
use super::pace::Pace;
use super::pass::{Pass, Want};
use super::pool::Pool;
use super::record::Wake;
use super::relays::Relays;
use super::requests::{Dispatcher, REQUEST_LIFETIME};
use super::sleeping::OrderIds;
use super::waking::{self, Stagger};
use super::{
    Command, Effects, Limit, Means, Mode, Policy, PoolView, Profile, Reading, Record, Reply,
    Request, Stage, Standing, State, Stay,
};
use crate::accounts::Pricing;

/// News of a node that has not been added is ignored.
#[derive(Debug, Clone)]
pub struct Planner {
    policy: Policy,
    nodes: Vec<Node>,
    by_name: HashMap<NodeName, usize>,
    by_machine: HashMap<String, usize>,
    /// Kept between plans, since it seldom changes and sorts quickly when nearly in order.
    by_rank: Vec<usize>,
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
            by_rank: Vec::new(),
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
        self.by_rank.push(self.nodes.len());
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
        self.limiter.has_news = true;
    }

    /// Nothing more is planned or saved for the node. Its place is left as one that never connects.
    pub fn forget(&mut self, name: &NodeName, now: Timestamp) {
        if let Some(index) = self.by_name.remove(name) {
            self.by_machine.retain(|_, holder| *holder != index);
            self.requests.retain(|(asked, _)| *asked != index);
            self.nodes[index] = Node::new(name.clone(), Profile::default(), Record::default(), now);
            self.by_rank.retain(|&at| at != index);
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
        self.tell(name, now, |node, _| node.metered(reading, now));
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
        }
    }

    /// Queues an order for the next plan. One for an unknown node gets a reply that it failed.
    pub fn request(&mut self, name: &NodeName, request: Request) {
        let (stage, text) = match self.by_name.get(name) {
            Some(_) => (Stage::Taken, "taken"),
            None => (Stage::Failed, "its agent has never connected"),
        };
        self.out.replies.push(Reply { request: request.id, stage, text: text.to_owned() });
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

    /// Says how many attempts have started in the pool since it was last called. Every few minutes
    /// is often enough: it only tells how long the average job has waited for a wake.
    pub fn count_attempts(&mut self, started: u64) {
        self.pace.count_attempts(started);
    }

    /// Whether, at the last plan, anything hung on a fresh view of the pool.
    pub fn needs_pool(&self) -> bool {
        self.needs_pool
    }

    /// Call it after any news, and about once a second. Its cost is near linear in the nodes, in
    /// the classes of idle jobs, and in the machines of the different lists that those have.
    pub fn plan(&mut self, now: Timestamp) -> Effects {
        let ranks = self.rank(now);
        let matches = self.take_matches(now);
        let Self { policy, nodes, pool, ids, stagger, pace, limiter, out, .. } = self;
        let turn = &mut Turn { now, policy, out };
        for node in nodes.iter_mut() {
            node.keep_time(turn);
            node.expire(stagger, turn);
        }
        let relays = &mut Relays::survey(nodes);
        let is_rehearsed = self.requests.iter().any(|(_, request)| request.dry_run);
        let mut dispatcher = Dispatcher { relays, ids, stagger };
        for (index, request) in self.requests.drain(..) {
            dispatcher.serve(index, &mut nodes[index], request, turn);
        }
        nodes.iter_mut().for_each(|node| dispatcher.resume(node, turn));
        if is_rehearsed {
            *relays = Relays::survey(nodes);
        }

        let mut wants = vec![Want::default(); nodes.len()];
        let plans = policy.mode != Mode::Off;
        let has_jobs = pool.is_fresh(now, policy.view_lifetime) && !pool.classes.is_empty();
        let has_limit = limiter.advance(now);
        if has_jobs && (plans || has_limit || !matches.is_empty()) {
            let jobs = cover(pool, nodes, &ranks, relays, policy, now);
            wants.iter_mut().zip(jobs).for_each(|(want, jobs)| want.jobs = jobs);
        }
        pace.advance(now, policy);
        let by_rank = &self.by_rank;
        let around = Surroundings { policy, relays, now, has_queue: has_jobs };
        limiter.steer(nodes, by_rank, |at| wants[at].jobs, around, turn);
        let mut pass = Pass { nodes, by_rank, wants, pool, relays, ids, stagger, pace };
        if plans {
            pass.keep_hours(policy, now);
        }
        pass.wake(matches.first().map(|(_, request)| request.by.as_str()), turn);
        self.needs_pool = pass.sleep(turn) && plans || has_limit || !self.matches.is_empty();
        pass.pace.census = pass.census();
        waking::drive(nodes, relays, stagger, turn);

        for (index, request) in matches {
            let text = match nodes[index].state() {
                State::Asleep if nodes[index].is_shut_out() => {
                    "not woken: a limit has no room for it".to_owned()
                }
                State::Asleep => "not needed: other nodes cover the idle jobs".to_owned(),
                state => state.to_string(),
            };
            out.replies.push(Reply { request: request.id, stage: Stage::Done, text });
        }
        for node in nodes {
            self.needs_pool |=
                plans && node.profile.machine.is_some() && node.record().is_offered_offline();
            node.save(out);
        }
        std::mem::take(out)
    }

    /// Sorts the nodes, the most efficient first and then the least worn, and gives their places.
    fn rank(&mut self, now: Timestamp) -> Vec<usize> {
        let merit = |node: &Node| {
            (node.profile.work_per_facility_watt.unwrap_or(0.0), node.record().sleeps_in_day(now))
        };
        let merits: Vec<(f64, u32)> = self.nodes.iter().map(merit).collect();
        let compare = |&a: &usize, &b: &usize| -> Ordering {
            (merits[b].0.total_cmp(&merits[a].0)).then((merits[a].1, a).cmp(&(merits[b].1, b)))
        };
        self.by_rank.sort_by(compare);
        let mut ranks = vec![0; self.nodes.len()];
        self.by_rank.iter().enumerate().for_each(|(rank, &index)| ranks[index] = rank);
        ranks
    }

    /// Takes the matches that the present view of the pool can answer.
    fn take_matches(&mut self, now: Timestamp) -> Vec<(usize, Request)> {
        let asked = self.pool.asked;
        let answered = self.matches.extract_if(.., |(_, request)| asked >= Some(request.at));
        let answered = answered.collect();
        let is_old = |(_, request): &mut (_, Request)| now.since(request.at) > REQUEST_LIFETIME;
        for (_, Request { id, .. }) in self.matches.extract_if(.., is_old) {
            let text = Stay::PoolUnknown.to_string();
            self.out.replies.push(Reply { request: id, stage: Stage::Failed, text });
        }
        answered
    }
}
