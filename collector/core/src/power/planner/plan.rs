//! One plan, step by step: timers, people's orders, the jobs' needs, limits, wakes and sleeps.

use roost_model::Timestamp;

use super::Planner;
use crate::power::cover::cover;
use crate::power::limits::Surroundings;
use crate::power::node::{Node, Turn};
use crate::power::pace::Census;
use crate::power::pass::{Pass, Want};
use crate::power::relays::Relays;
use crate::power::requests::{Dispatcher, REQUEST_LIFETIME};
use crate::power::{Effects, Mode, Reply, Request, Stage, State, Stay, waking};

impl Planner {
    /// Call it after any news, and about once a second. Its cost is at most near linear in the
    /// nodes, in the classes of idle jobs, and in the machines of the different lists of those.
    pub fn plan(&mut self, now: Timestamp) -> Effects {
        let matches = self.take_matches(now);
        let (plans, has_limit) = (self.policy.mode != Mode::Off, self.limiter.advance(now));
        let keeps_hours = plans && (self.policy.spares > 0 || !self.policy.hours.is_empty());
        let needs_all = keeps_hours || self.limiter.is_active();
        if needs_all {
            self.roster.rouse_all();
        }
        let relays = &mut self.serve(now);
        let Self { policy, nodes, roster, wants, pool, ids, stagger, pace, limiter, out, .. } =
            self;
        let turn = &mut Turn { now, policy, out };

        let has_queue = pool.is_fresh(now, policy.view_lifetime) && !pool.classes.is_empty();
        let mut needed = Vec::new();
        if has_queue && (plans || has_limit || !matches.is_empty()) {
            roster.count(nodes, pool, None);
            needed = cover(pool, nodes, roster, relays, policy, now);
            for &(index, jobs) in &needed {
                wants[index].jobs = jobs;
                if nodes[index].state() == State::Asleep {
                    roster.rouse(index);
                }
            }
            roster.sort();
        }
        pace.advance(now, policy);
        let (by_rank, around) = (&roster.by_rank, Surroundings { policy, relays, now, has_queue });
        limiter.steer(nodes, by_rank, |at| wants[at].jobs, around, turn);
        let mut pass = Pass { nodes, by_rank, wants, pool, relays, ids, stagger, pace };
        if keeps_hours {
            pass.keep_hours(policy, now);
        }
        pass.wake(matches.first().map(|(_, request)| request.by.as_str()), turn);
        let sleep_needs_pool = pass.sleep(turn);
        let waking = needed.iter().filter(|(index, _)| nodes[*index].state() == State::Waking);
        let jobs_waiting = waking.map(|(_, jobs)| jobs).sum();
        waking::drive(nodes, &roster.active, relays, stagger, turn);

        out.replies.extend(matches.iter().map(|(index, request)| answer(&nodes[*index], request)));
        let mut lingering = 0;
        for &index in &roster.active {
            let (state, stay) = (nodes[index].state(), &nodes[index].record().stay);
            lingering += u32::from(state == State::Awake && *stay == Some(Stay::Lingering));
            nodes[index].save(out);
            wants[index] = Want::default();
        }
        needed.iter().for_each(|&(index, _)| wants[index] = Want::default());
        roster.count(nodes, pool, (!needs_all).then_some(now));
        if !needs_all {
            roster.rest(nodes, policy, now);
        }
        pace.census = Census { asleep: roster.totals.resting, lingering, jobs_waiting };
        self.needs_pool = plans && (sleep_needs_pool || roster.totals.offered > 0)
            || has_limit
            || !self.matches.is_empty();
        std::mem::take(out)
    }

    /// Acts on the nodes' timers and on people's orders. Gives the relays as they then stand.
    fn serve(&mut self, now: Timestamp) -> Relays {
        let Self { policy, nodes, roster, pool, requests, ids, stagger, out, .. } = self;
        requests.iter().for_each(|&(index, _)| roster.rouse(index));
        roster.begin(nodes, pool, now);
        let turn = &mut Turn { now, policy, out };
        for &index in &roster.active {
            nodes[index].keep_time(turn);
            nodes[index].expire(stagger, turn);
        }
        let survey =
            |all: &[Node]| Relays::survey(if roster.totals.remote > 0 { all } else { &[] });
        let mut relays = survey(nodes);
        let is_rehearsed = requests.iter().any(|(_, request)| request.dry_run);
        let mut dispatcher = Dispatcher { relays: &mut relays, ids, stagger };
        for (index, request) in requests.drain(..) {
            dispatcher.serve(index, &mut nodes[index], request, turn);
        }
        roster.active.iter().for_each(|&index| dispatcher.resume(&mut nodes[index], turn));
        if is_rehearsed { survey(nodes) } else { relays }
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

/// Tells whoever reported a match what became of the node.
fn answer(node: &Node, request: &Request) -> Reply {
    let text = match node.state() {
        State::Asleep if node.is_shut_out() => "not woken: a limit has no room for it".to_owned(),
        State::Asleep => "not needed: other nodes cover the idle jobs".to_owned(),
        state => state.to_string(),
    };
    Reply { request: request.id, stage: Stage::Done, text }
}
