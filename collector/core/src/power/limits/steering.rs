//! Decides what each node under some limits is held to.
//!
//! Emptying takes hours and clocks act at once, so there are three questions:
//! 1. Which nodes should empty? Clocks and closures are chosen together, for nodes full of jobs.
//! 2. Which of the others have room to take jobs yet, beside what is still running?
//! 3. Which clocks keep most work under the loads that the meters show?
//!
//! A draw above a ceiling is corrected at once, to a little under it. Nothing is given back until
//! the draw has been well under for a while, and for longer if giving back has lately overshot.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::Restriction;

use super::case::{AIM, Bound, Case, totals};
use super::clocks::Clocks;
use super::member::Member;
use crate::power::{Menu, State, Step, choose};

/// The worth of a node that no job needs: it stays open only if that costs the others nothing.
const UNNEEDED: f64 = 0.001;
/// What closing any node costs, as a share of its work, so that equals do not change places.
const CLOSING_COST: f64 = 0.01;
/// The most that the work lost in emptying a node counts for, over that of the node in the limit.
const MOST_EMPTYING_COST: f64 = 10.0;
/// The time between two choices of the nodes to empty: the least once the jobs need other nodes,
/// and the most, since loads drift.
const SHORTEST_REVIEW: Duration = Duration::from_secs(20);
const LONGEST_REVIEW: Duration = Duration::from_secs(300);
/// Empty nodes are put to sleep this long before a limit begins.
const SLEEP_AHEAD: Duration = Duration::from_secs(120);

/// A node, whether it is needed, and whether it could be emptied.
type Candidate = (usize, bool, bool);

#[derive(Debug, Clone, Default)]
pub(super) struct Steering {
    bounds: Vec<Bound>,
    /// When the nodes to empty were last chosen, and which were needed and could be emptied.
    reviewed: Option<(Timestamp, Vec<Candidate>)>,
    clocks: Clocks,
}

impl Steering {
    /// `cases` are in order of efficiency, and `emptying` is how long a full node takes to empty.
    pub fn decide(
        &mut self,
        cases: &mut [Case<'_>],
        bounds: &[Bound],
        emptying: Duration,
        now: Timestamp,
    ) {
        let key = |bound: &Bound| (bound.id, bound.watts, bound.is_in_force);
        let is_new = !self.bounds.iter().map(key).eq(bounds.iter().map(key));
        self.bounds = bounds.to_vec();
        let need = |it: &Member| (it.node, it.is_needed, it.emptied.is_some());
        let needs: Vec<_> = cases.iter().map(|case| need(case.member)).collect();
        let is_due = self.reviewed.as_ref().is_none_or(|(at, before)| {
            now.since(*at) >= if *before == needs { LONGEST_REVIEW } else { SHORTEST_REVIEW }
        });
        if is_new || is_due {
            self.reviewed = Some((now, needs));
        }
        if is_new || is_due || is_overfull(cases, bounds) {
            choose_emptied(cases, bounds, emptying, is_new || is_due, now);
        }
        admit(cases, bounds);
        self.clocks.steer(cases, bounds, is_new, now);

        let wanted = totals(cases, bounds.len(), |at| cases[at].member.settings[0].full.watts);
        let pressure = |&at: &usize| (bounds[at].is_in_force, wanted[at] / bounds[at].watts);
        for Case { member, under, in_force, decision, .. } in cases {
            let tightest =
                under.iter().reduce(|a, b| if pressure(b) > pressure(a) { b } else { a });
            let periods = || under.iter().map(|&at| bounds[at].period);
            decision.limit = tightest.map(|&at| bounds[at].id);
            decision.until = periods().map(|period| period.until).min().unwrap_or(Timestamp::MAX);
            decision.is_in_force = !in_force.is_empty();
            decision.restriction.is_closed =
                decision.is_emptied || decision.is_shut_out && member.is_planned();
            decision.sleeps = decision.is_shut_out
                && member.emptied.is_some()
                && periods().any(|period| period.since <= now + SLEEP_AHEAD);
        }
    }
}

/// Whether the open nodes, once full, would exceed a ceiling at their lowest settings.
fn is_overfull(cases: &[Case<'_>], bounds: &[Bound]) -> bool {
    let least = totals(cases, bounds.len(), |at| {
        let Case { member, decision, .. } = &cases[at];
        member.emptied.filter(|_| decision.is_emptied).unwrap_or_else(|| member.least_full())
    });
    least.into_iter().zip(bounds).any(|(least, bound)| least > bound.watts)
}

/// Closes more nodes if the ceilings need it, and opens some only if that gains work even under
/// [`AIM`], so that a draw near a ceiling does not open and close one by turns.
fn choose_emptied(
    cases: &mut [Case<'_>],
    bounds: &[Bound],
    emptying: Duration,
    may_reopen: bool,
    now: Timestamp,
) {
    let solve = |share: f64, may_reopen: bool| {
        let menus = cases.iter().map(|case| {
            let periods = case.under.iter().map(|&at| bounds[at].period);
            let left = periods.map(|period| period.until.since(period.since.max(now))).max();
            // On average, half of the node stands unused for as long as it takes to empty.
            let lost =
                emptying.as_secs_f64() / 2.0 / left.unwrap_or_default().as_secs_f64().max(1.0);
            let steps = lasting_steps(case, lost.min(MOST_EMPTYING_COST), may_reopen);
            Menu { steps, under: &case.under }
        });
        let menus: Vec<Menu<'_>> = menus.collect();
        let ceilings: Vec<f64> = bounds.iter().map(|bound| bound.watts * share).collect();
        let picks = choose(&menus, &ceilings);
        (menus.iter().zip(&picks).map(|(menu, &at)| menu.steps[at].work).sum::<f64>(), picks)
    };
    let mut best = solve(1.0, false);
    if may_reopen && cases.iter().any(|case| case.decision.is_emptied) {
        let reopened = solve(AIM, true);
        if reopened.0 > best.0 {
            best = reopened;
        }
    }
    for (Case { member, decision, in_force, .. }, pick) in cases.iter_mut().zip(best.1) {
        // A node that is out of touch for a moment must not be opened when it is back.
        let stays_closed = decision.is_emptied && !member.is_planned();
        decision.is_emptied = member.emptied.is_some() && pick == 0 || stays_closed;
        // A node that wakes finds the clock that it will need.
        if matches!(member.state, State::Asleep | State::Waking) && member.emptied.is_some() {
            let at = if in_force.is_empty() { 0 } else { pick.saturating_sub(1) };
            let setting = member.settings[at];
            let (clock, gpu_watts) = (setting.clock, setting.gpu_watts);
            decision.restriction = Restriction { clock, gpu_watts, ..Restriction::NONE };
        }
    }
}

/// Being empty, if it can be, and then its settings when full.
fn lasting_steps(case: &Case<'_>, emptying_cost: f64, may_reopen: bool) -> Vec<Step> {
    let Case { member, size, decision, .. } = case;
    if !member.is_planned() {
        return vec![Step { watts: member.drawn, work: 0.0 }];
    }
    let mut steps = Vec::from_iter(member.emptied.map(|watts| Step { watts, work: 0.0 }));
    if may_reopen || !decision.is_emptied || steps.is_empty() {
        let worth = size * if member.is_needed { 1.0 } else { UNNEEDED };
        let is_open = !decision.is_emptied && member.state != State::Asleep;
        let kept = f64::from(is_open) * CLOSING_COST + member.reserved * emptying_cost;
        let full = member.settings.iter().map(|setting| setting.full);
        steps.extend(full.map(|step| Step { work: worth * (step.work + kept), ..step }));
    }
    steps
}

/// Shuts out the nodes whose next jobs would not fit even with every node at its slowest.
fn admit(cases: &mut [Case<'_>], bounds: &[Bound]) {
    let mut used = totals(cases, bounds.len(), |at| cases[at].member.least_now());
    let mut order: Vec<usize> = (0..cases.len()).collect();
    order.sort_by_key(|&at| (!cases[at].member.is_needed, cases[at].decision.is_shut_out));
    for at in order {
        let Case { member, in_force, decision, .. } = &mut cases[at];
        let (full, share) = (member.least_full(), if decision.is_shut_out { AIM } else { 1.0 });
        let more = (full - member.least_now()).max(0.0);
        let fits = in_force.iter().all(|&at| used[at] + more <= bounds[at].watts * share);
        decision.is_shut_out = match member.emptied {
            Some(emptied) => decision.is_emptied || !fits && full > emptied,
            // Its draw is not planned for, so the planner must not wake it.
            None if !matches!(member.state, State::Awake | State::Draining) => !in_force.is_empty(),
            None => decision.is_emptied,
        };
        if !decision.is_shut_out {
            in_force.iter().for_each(|&at| used[at] += more);
        }
    }
}
