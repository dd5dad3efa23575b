//! Chooses the clocks, GPU limits and pauses that meet the limits in force, by the meters.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::Restriction;

use super::case::{AIM, Bound, Case, totals};
use crate::power::{Menu, Step, choose};

/// A draw from this share of its ceiling up to the ceiling is left alone.
const BAND: f64 = 0.98;
/// Lets the meters show one correction before the next is made.
const CORRECTION_GAP: Duration = Duration::from_secs(10);
/// The bounds of the time from any change until speed is given back.
const SHORTEST_WAIT: Duration = Duration::from_secs(20);
const LONGEST_WAIT: Duration = Duration::from_secs(320);
/// A correction so soon after speed was given back is blamed on that.
const OVERSHOOT_TIME: Duration = Duration::from_secs(60);
/// Where a correction has fallen short, the next aims lower by the excess, up to this share.
const MOST_OVERCORRECTION: f64 = 0.1;
/// A node's present setting counts for this much more, so that equals do not change places.
const STICKINESS: f64 = 1.001;
/// The same for running against being paused, which jobs feel more.
const PAUSE_STICKINESS: f64 = 1.05;
/// A node that is emptying is paused last, since its jobs' ends are what make room.
const EMPTYING_WORTH: f64 = 4.0;

#[derive(Debug, Clone, Default)]
pub(super) struct Clocks {
    /// When settings last changed, and whether that gave speed back.
    changed: Option<(Timestamp, bool)>,
    wait: Duration,
    urgent: Vec<usize>,
}

impl Clocks {
    pub fn steer(
        &mut self,
        cases: &mut [Case<'_>],
        bounds: &[Bound],
        is_new: bool,
        now: Timestamp,
    ) {
        let Some(picks) = self.pick(cases, bounds, is_new, now) else { return };
        for (Case { member, decision, in_force, .. }, pick) in cases.iter_mut().zip(picks) {
            if member.is_steered && !in_force.is_empty() {
                let Restriction { clock, gpu_watts, is_paused, .. } = &mut decision.restriction;
                *is_paused = pick == member.settings.len();
                if let Some(setting) = member.settings.get(pick) {
                    (*clock, *gpu_watts) = (setting.clock, setting.gpu_watts);
                }
            }
        }
    }

    /// Each node's setting, or the place after its last for a pause. `None` changes nothing.
    fn pick(
        &mut self,
        cases: &[Case<'_>],
        bounds: &[Bound],
        is_new: bool,
        now: Timestamp,
    ) -> Option<Vec<usize>> {
        let (menus, present): (Vec<Menu<'_>>, Vec<Option<usize>>) = menus(cases, bounds).unzip();
        let mut urgent: Vec<usize> =
            cases.iter().filter(|it| it.member.is_urgent).map(|it| it.member.node).collect();
        urgent.sort_unstable();
        let is_new = std::mem::replace(&mut self.urgent, urgent) != self.urgent || is_new;
        let shares = |picks: &[usize]| -> Vec<f64> {
            let draws = totals(cases, bounds.len(), |at| menus[at].steps[picks[at]].watts);
            draws.into_iter().zip(bounds).map(|(watts, bound)| watts / bound.watts).collect()
        };
        let in_force = |picks: &[usize]| {
            let shares = shares(picks).into_iter().zip(bounds);
            shares.filter_map(|(share, bound)| bound.is_in_force.then_some(share))
        };
        let highest = |picks: &[usize]| in_force(picks).fold(0.0, f64::max);
        let work = |picks: &[usize]| -> f64 {
            menus.iter().zip(picks).map(|(menu, &pick)| menu.steps[pick].work).sum()
        };
        let usual = vec![0; cases.len()];
        let present = present.into_iter().collect::<Option<Vec<usize>>>();
        let since = self.changed.map_or(Duration::MAX, |(at, _)| now.since(at));
        let correct = || {
            let picks = solve(cases, &menus, bounds, |_| AIM);
            // Where steps are coarse, one that just fits is better than one far below.
            if highest(&picks) < BAND { solve(cases, &menus, bounds, |_| 1.0) } else { picks }
        };
        let (picks, gives_back) = match &present {
            Some(present) if *present == usual && highest(present) <= 1.0 => return None,
            Some(present) if !is_new && highest(present) > 1.0 => {
                let over = shares(present);
                let lower = |at: usize| AIM - (over[at] - 1.0).clamp(0.0, MOST_OVERCORRECTION);
                match self.changed {
                    _ if since < CORRECTION_GAP => return None,
                    Some((_, false)) if since < OVERSHOOT_TIME / 2 => {
                        (solve(cases, &menus, bounds, lower), false)
                    }
                    _ => (correct(), false),
                }
            }
            Some(_) if !is_new && since < self.wait.max(SHORTEST_WAIT) => return None,
            _ if highest(&usual) <= AIM => (usual, true),
            Some(present) if !is_new => {
                let has_room = in_force(present).any(|share| share < BAND);
                let picks = has_room.then(|| solve(cases, &menus, bounds, |_| AIM))?;
                ((work(&picks) > work(present)).then_some(picks)?, true)
            }
            _ => (correct(), false),
        };
        if Some(&picks) == present.as_ref() {
            return None;
        }
        self.wait = match (self.changed, gives_back) {
            _ if is_new => SHORTEST_WAIT,
            (Some((_, true)), false) if since < OVERSHOOT_TIME => {
                (self.wait * 2).clamp(SHORTEST_WAIT, LONGEST_WAIT)
            }
            (Some((_, true)), _) => SHORTEST_WAIT,
            _ => self.wait,
        };
        self.changed = Some((now, gives_back));
        Some(picks)
    }
}

/// Each node's steps, and which it is at, unless that is no longer among them. Pausing is a step
/// only under a limit that nothing else can meet.
fn menus<'a>(
    cases: &'a [Case<'_>],
    bounds: &'a [Bound],
) -> impl Iterator<Item = (Menu<'a>, Option<usize>)> {
    let least = totals(cases, bounds.len(), |at| cases[at].member.least_now());
    let paused = totals(cases, bounds.len(), |at| cases[at].decision.restriction.is_paused.into());
    cases.iter().map(move |Case { member, size, in_force, decision, .. }| {
        let under = &in_force[..];
        if !member.is_steered || under.is_empty() {
            return (Menu { steps: vec![Step { watts: member.drawn, work: 0.0 }], under }, Some(0));
        }
        let is_short =
            |&at: &usize| least[at] > bounds[at].watts * if paused[at] > 0.0 { AIM } else { 1.0 };
        let pause = member.paused.filter(|_| under.iter().any(is_short));
        let mut worth = *size;
        if pause.is_some() {
            worth *= if decision.is_emptied { EMPTYING_WORTH } else { 1.0 };
            worth *= if decision.restriction.is_paused { 1.0 } else { PAUSE_STICKINESS };
        }
        let running = member.settings.iter().map(|it| Step { work: it.now.work * worth, ..it.now });
        let mut steps: Vec<Step> =
            running.chain(pause.map(|watts| Step { watts, work: 0.0 })).collect();
        let present = match decision.restriction.is_paused {
            true => pause.map(|_| member.settings.len()),
            false => member.settings.iter().position(|it| it.is(decision.restriction)),
        };
        present.into_iter().for_each(|at| steps[at].work *= STICKINESS);
        (Menu { steps, under }, present)
    })
}

/// Nodes with the most urgent jobs choose first, as if all the others drew their least.
fn solve(
    cases: &[Case<'_>],
    menus: &[Menu<'_>],
    bounds: &[Bound],
    share: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let ceilings: Vec<f64> =
        bounds.iter().enumerate().map(|(at, it)| it.watts * share(at)).collect();
    let is_urgent = |at: usize| cases[at].member.is_urgent;
    if !(0..cases.len()).any(is_urgent) {
        return choose(menus, &ceilings);
    }
    let with_fixed = |fixed: &dyn Fn(usize) -> Option<Step>| {
        let menu =
            |(at, menu): (usize, &Menu<'_>)| fixed(at).map_or(menu.steps.clone(), |it| vec![it]);
        let steps = menus.iter().enumerate().map(menu);
        let menus = steps.zip(menus).map(|(steps, menu)| Menu { steps, under: menu.under });
        choose(&menus.collect::<Vec<_>>(), &ceilings)
    };
    let least =
        |at: usize| menus[at].steps.iter().copied().min_by(|a, b| a.watts.total_cmp(&b.watts));
    let first = with_fixed(&|at| least(at).filter(|_| !is_urgent(at)));
    let second = with_fixed(&|at| is_urgent(at).then(|| menus[at].steps[first[at]]));
    (0..cases.len()).map(|at| if is_urgent(at) { first[at] } else { second[at] }).collect()
}
