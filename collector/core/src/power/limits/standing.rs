//! How a limit stands: what its nodes draw, what is being done, and by how much it is missed.

use roost_model::Period;
use serde::{Deserialize, Serialize};

use super::LimitId;
use super::case::{Bound, Case};
use crate::power::State;

/// How near a limit is to holding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LimitStage {
    Waiting,
    /// It begins so soon that nodes may be closed for it.
    Ahead,
    InForce,
}

/// One limit at the latest plan. For an observed one, the counts are of what it would do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub id: LimitId,
    pub stage: LimitStage,
    /// The time in which it holds at present, or next does, if that is known.
    pub period: Option<Period>,
    pub draw_watts: f64,
    /// By how much it is missed with all done that acts at once. Zero unless it is in force.
    pub shortfall_watts: f64,
    /// By how much it would be missed even with every node that can be closed empty.
    pub lasting_shortfall_watts: f64,
    pub nodes: u32,
    pub slowed: u32,
    pub closed: u32,
    pub paused: u32,
    pub asleep: u32,
    /// Nodes whose draw is assumed, since no meter has given it.
    pub unmetered: u32,
}

impl Standing {
    pub(super) fn new(id: LimitId, period: Option<Period>) -> Self {
        let (draw_watts, shortfall_watts, lasting_shortfall_watts) = Default::default();
        let (nodes, slowed, closed, paused, asleep, unmetered) = Default::default();
        Self {
            id,
            stage: LimitStage::Waiting,
            period,
            draw_watts,
            shortfall_watts,
            lasting_shortfall_watts,
            nodes,
            slowed,
            closed,
            paused,
            asleep,
            unmetered,
        }
    }

    /// One for each of `bounds`.
    pub(super) fn of_all(bounds: &[Bound], cases: &[Case<'_>]) -> Vec<Self> {
        let new = |bound: &Bound| Self::new(bound.id, Some(bound.period));
        let mut standings: Vec<Self> = bounds.iter().map(new).collect();
        for Case { member, under, decision, .. } in cases {
            let (least, held) = (member.least_now(), decision.restriction);
            let least = member.paused.map_or(least, |paused| paused.min(least));
            let is_up = matches!(member.state, State::Awake | State::Draining);
            for &at in under {
                let standing = &mut standings[at];
                standing.draw_watts += member.drawn;
                standing.shortfall_watts += least;
                standing.lasting_shortfall_watts +=
                    member.emptied.map_or(least, |it| it.min(least));
                standing.nodes += 1;
                standing.slowed += u32::from(is_up && !member.settings[0].is(held));
                standing.closed += u32::from(is_up && held.is_closed);
                standing.paused += u32::from(is_up && held.is_paused);
                standing.asleep += u32::from(member.state == State::Asleep);
                standing.unmetered += u32::from(!member.is_metered);
            }
        }
        for (standing, bound) in standings.iter_mut().zip(bounds) {
            let over = |least: f64| (least - bound.watts).max(0.0);
            standing.lasting_shortfall_watts = over(standing.lasting_shortfall_watts);
            (standing.stage, standing.shortfall_watts) = match bound.is_in_force {
                true => (LimitStage::InForce, over(standing.shortfall_watts)),
                false => (LimitStage::Ahead, 0.0),
            };
        }
        standings
    }
}
