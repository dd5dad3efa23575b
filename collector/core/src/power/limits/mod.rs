//! Power limits and efficient clocks: what each node is held to, as a part of every plan.
//!
//! [`calendar`] says which limits hold, [`member`] what each node could do by its [`gauge`], and
//! [`steering`] decides. [`restraint`] turns the decisions into orders that lapse by themselves.
//! The rest of the planner sleeps the nodes that are shut out, and does not wake them.

mod calendar;
mod case;
mod clocks;
mod decision;
mod gauge;
mod limit;
mod member;
mod orders;
mod restraint;
mod standing;
mod steering;

use std::sync::Arc;
use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::Restriction;

use super::State;
use super::node::{Node, Turn};
use crate::accounts::Pricing;
use calendar::Calendar;
use case::{Bound, Case};
use decision::Decision;
use member::Member;
use steering::Steering;

pub use gauge::Reading;
pub use limit::{Ceiling, Limit, LimitId};
pub(super) use member::Surroundings;
pub(super) use restraint::Restraint;
pub use standing::{LimitStage, Standing};

/// The time between two decisions, unless the limits change.
const INTERVAL: Duration = Duration::from_secs(5);
/// How long a new planner waits for its agents and their meters before it decides without them.
const START_TIME: Duration = Duration::from_secs(30);
/// How long a closed node is taken to need to empty, until the pool's own jobs tell; and at most.
const USUAL_EMPTYING: Duration = Duration::from_secs(3600);
const LONGEST_EMPTYING: Duration = Duration::from_secs(24 * 3600);
/// The least time ahead of a limit at which it is planned for.
const SHORTEST_LEAD: Duration = Duration::from_secs(120);
/// So few nodes cannot come near a ceiling by whole settings, so guessed curves have finer ones.
const FEW_NODES: usize = 8;
/// After a limit, this many nodes are lifted each second, or as many as lifts all in `LIFT_TIME`.
const LIFTS_PER_SECOND: u64 = 20;
const LIFT_TIME: u64 = 60;

#[derive(Debug, Clone, Default)]
pub(super) struct Limiter {
    calendar: Calendar,
    emptying: Option<Duration>,
    started: Option<Timestamp>,
    decided: Option<Timestamp>,
    /// Whether the decisions are this planner's own, and not those of the one before.
    is_ready: bool,
    /// Whether a node's profile or offer may have changed since the last decision.
    pub has_news: bool,
    /// Whether any node has an order to be kept up or lifted.
    has_orders: bool,
    steering: Steering,
    /// The same with the observed limits too, and its decision for each node.
    rehearsal: (Steering, Vec<Decision>),
    pub standings: Vec<Standing>,
}

impl Limiter {
    pub fn set_limits(&mut self, limits: Vec<Limit>) {
        self.calendar.set_limits(limits);
    }

    pub fn set_pricing(&mut self, pricing: Arc<Pricing>) {
        self.calendar.set_pricing(pricing);
    }

    pub fn set_emptying_time(&mut self, time: Duration) {
        self.emptying = Some(time.min(LONGEST_EMPTYING));
    }

    /// For when the collector's clock has been set.
    pub fn forget_times(&mut self) {
        (self.started, self.decided, self.has_news) = (None, None, true);
        (self.steering, self.rehearsal.0) = Default::default();
    }

    /// Whether a limit is in force or about to be, so that the waiting jobs matter.
    pub fn advance(&mut self, now: Timestamp) -> bool {
        self.started.get_or_insert(now);
        if self.calendar.advance(now) {
            (self.decided, self.has_news) = (None, true);
        }
        self.near(now).next().is_some()
    }

    /// Whether this plan may decide or order anything, and so needs every node.
    pub fn is_active(&self) -> bool {
        self.has_news || self.has_orders || !self.calendar.entries.is_empty()
    }

    fn near(&self, now: Timestamp) -> impl Iterator<Item = (&Limit, Bound)> {
        let lead = self.emptying.unwrap_or(USUAL_EMPTYING).max(SHORTEST_LEAD);
        self.calendar.entries.iter().filter_map(move |(limit, period)| {
            let period = period.filter(|period| period.since <= now + lead)?;
            let (id, watts, is_in_force) = (limit.id, limit.ceiling.watts(), period.contains(now));
            Some((limit, Bound { id, watts, period, is_in_force }))
        })
    }

    /// `jobs` gives the number of waiting jobs that a node would take.
    pub fn steer(
        &mut self,
        nodes: &mut [Node],
        by_rank: &[usize],
        jobs: impl Fn(usize) -> u64,
        around: Surroundings<'_>,
        turn: &mut Turn<'_>,
    ) {
        let now = around.now;
        let is_due = self.decided.is_none_or(|at| now.since(at) >= INTERVAL);
        let has_limits = !self.calendar.entries.is_empty();
        if is_due && (self.has_news || has_limits) {
            self.is_ready |= self.near(now).next().is_none()
                || self.started.is_some_and(|at| now.since(at) >= START_TIME)
                || nodes.iter().all(|node| {
                    !matches!(node.state(), State::Awake | State::Draining)
                        || node.restraint.obeys(now) && node.restraint.gauge.last.is_some()
                });
            if !self.is_ready {
                return self.hold_sleepers(nodes, now);
            }
            (self.decided, self.has_news, self.has_orders) = (Some(now), false, true);
            let is_under_any = |&&at: &&usize| {
                !nodes[at].is_forgotten
                    && self.calendar.entries.iter().any(|(limit, _)| covers(limit, &nodes[at]))
            };
            let members: Vec<usize> = by_rank.iter().filter(is_under_any).copied().collect();
            let is_fine = members.len() <= FEW_NODES;
            let members: Vec<Member> = members
                .into_iter()
                .map(|at| nodes[at].member(at, jobs(at), is_fine, around))
                .collect();
            self.decide(nodes, &members, turn);
        }
        if self.is_ready && (self.has_orders || self.has_news) {
            self.has_orders = nodes.iter_mut().fold(false, |any, node| node.keep_order(turn) | any);
        }
    }

    /// Until the draw is known, no node is woken under a limit.
    fn hold_sleepers(&self, nodes: &mut [Node], now: Timestamp) {
        for (limit, _) in self.near(now).filter(|(limit, _)| !limit.is_observed) {
            let is_held = |node: &&mut Node| node.state() != State::Awake && covers(limit, node);
            nodes
                .iter_mut()
                .filter(is_held)
                .for_each(|it| it.restraint.decision.is_shut_out = true);
        }
    }

    fn decide(&mut self, nodes: &mut [Node], members: &[Member], turn: &mut Turn<'_>) {
        let (now, emptying) = (turn.now, self.emptying.unwrap_or(USUAL_EMPTYING));
        let all: Vec<(Limit, Bound)> = self.near(now).map(|(it, at)| (it.clone(), at)).collect();
        let real: Vec<_> = all.iter().filter(|(limit, _)| !limit.is_observed).cloned().collect();
        let run = |steering: &mut Steering, limits: &[(Limit, Bound)], before: &[Decision]| {
            let bounds: Vec<Bound> = limits.iter().map(|(_, bound)| *bound).collect();
            let usual =
                |node: &Node| Restriction { clock: node.efficient_clock(), ..Restriction::NONE };
            let mut decisions: Vec<Decision> =
                nodes.iter().map(usual).map(Decision::free).collect();
            let mut cases = cases(nodes, members, limits, before, &decisions);
            steering.decide(&mut cases, &bounds, emptying, now);
            cases.iter().for_each(|case| decisions[case.member.node] = case.decision);
            (decisions, Standing::of_all(&bounds, &cases))
        };
        let before: Vec<Decision> = nodes.iter().map(|node| node.restraint.decision).collect();
        let (decisions, mut standings) = run(&mut self.steering, &real, &before);
        let (steering, rehearsed) = &mut self.rehearsal;
        if all.len() > real.len() {
            rehearsed.extend(&decisions[rehearsed.len()..]);
            let (would_be, more) = run(steering, &all, rehearsed);
            for (at, node) in nodes.iter().enumerate() {
                log_rehearsal(node, rehearsed[at], would_be[at], decisions[at], turn);
            }
            *rehearsed = would_be;
            standings.extend(more);
        } else {
            rehearsed.clear();
        }
        let standing = |(limit, period): &(Limit, _)| {
            standings.iter().find(|it| it.id == limit.id).cloned().unwrap_or_else(|| {
                let under = members.iter().filter(|member| covers(limit, &nodes[member.node]));
                let (draw_watts, nodes) =
                    under.fold((0.0, 0), |sum, it| (sum.0 + it.drawn, sum.1 + 1));
                Standing { draw_watts, nodes, ..Standing::new(limit.id, *period) }
            })
        };
        self.standings = self.calendar.entries.iter().map(standing).collect();
        apply(nodes, decisions, now);
    }
}

fn covers(limit: &Limit, node: &Node) -> bool {
    limit.group.as_ref().is_none_or(|group| node.profile.groups.contains(group))
}

/// The members that are under any of `limits`, each starting from its decision `before`.
fn cases<'a>(
    nodes: &[Node],
    members: &'a [Member],
    limits: &[(Limit, Bound)],
    before: &[Decision],
    free: &[Decision],
) -> Vec<Case<'a>> {
    // A node whose speed is not known is taken to be as efficient as the others.
    let known = members.iter().filter_map(|it| Some((it.size.0?, it.size.1)));
    let (work, watts) = known.fold((0.0, 0.0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
    let work_per_watt = if work > 0.0 { work / watts } else { 1.0 };
    let case = |member: &'a Member| {
        let is_under = |&at: &usize| covers(&limits[at].0, &nodes[member.node]);
        let under: Vec<usize> = (0..limits.len()).filter(is_under).collect();
        let in_force: Vec<usize> =
            under.iter().copied().filter(|&at| limits[at].1.is_in_force).collect();
        let (before, usual) = (before[member.node], free[member.node].usual);
        let before =
            if nodes[member.node].record().maintenance { Decision::free(usual) } else { before };
        let restriction = if in_force.is_empty() { usual } else { before.restriction };
        let size = member.size.0.unwrap_or(member.size.1 * work_per_watt);
        let decision = Decision { restriction, usual, ..before };
        (!under.is_empty()).then_some(Case { member, size, under, in_force, decision })
    };
    members.iter().filter_map(case).collect()
}

/// Gives the nodes their decisions, and their turns to be lifted.
fn apply(nodes: &mut [Node], decisions: Vec<Decision>, now: Timestamp) {
    let limited = decisions.iter().filter(|decision| decision.is_limited()).count() as u64;
    let (per_second, mut place) = (LIFTS_PER_SECOND.max(limited.div_ceil(LIFT_TIME)), 0);
    for (node, decision) in nodes.iter_mut().zip(decisions) {
        let restraint = &mut *node.restraint;
        let before = std::mem::replace(&mut restraint.decision, decision);
        if decision.is_in_force {
            restraint.lift_at = Timestamp::MIN;
        } else if before.is_in_force {
            restraint.lift_at = before.until.min(now) + restraint.turn;
        }
        restraint.turn = Duration::from_secs(place / per_second * u64::from(decision.is_limited()));
        place += u64::from(decision.is_limited());
    }
}

/// Logs a change in what the observed limits would do to a node.
fn log_rehearsal(
    node: &Node,
    before: Decision,
    after: Decision,
    real: Decision,
    turn: &mut Turn<'_>,
) {
    let deed = |decision: Decision| (decision.restriction, decision.sleeps);
    let Some(id) = after.limit.filter(|_| deed(before) != deed(after)) else { return };
    let what = match node.state() {
        State::Asleep if after.is_shut_out => "would not be woken".to_owned(),
        State::Asleep if before.is_shut_out => "could be woken again".to_owned(),
        State::Asleep => return,
        _ if deed(after) == deed(real) => "would be left as it is".to_owned(),
        _ if after.sleeps && node.limit_stay(turn.policy, turn.now).is_none() => {
            "would sleep".to_owned()
        }
        _ => format!("would be restricted: {}", after.restriction),
    };
    node.log("planner", format!("under limit {id} it {what}"), turn);
}
