//! A restriction as the machine ad shows it: times by the wall clock, which the startd compares
//! with its own, so that each ends with no word from the agent.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::Restriction;
use serde::{Deserialize, Serialize};

use super::lost_time::LostTime;

pub const PAUSED_UNTIL: &str = "RoostPausedUntil";
pub const ATTRIBUTES: [&str; 3] = ["RoostSpeed", "RoostPausedSince", PAUSED_UNTIL];
/// A pause that follows another within this many seconds may find jobs that are still suspended.
const SAME_PAUSE: i64 = 600;
/// An end that moves by no more seconds than this is the jitter of reading two clocks.
const JITTER: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Restraint {
    /// In seconds since 1970, or 0 for an open node.
    pub closed_until: i64,
    /// The latest pause's start and end. They stay, so that the startd knows which jobs to continue.
    paused: Option<(i64, i64)>,
    /// The share of full speed, where it is not all.
    speed: Option<f64>,
    pub lost: LostTime,
}

impl Restraint {
    /// Notes that the node is `held`, at `speed`, from `now` for the time that is `left`.
    /// Says whether that changes anything.
    pub fn set(&mut self, held: Restriction, speed: f64, now: Timestamp, left: Duration) -> bool {
        let before = self.clone();
        let (now, end) = (now.seconds(), (now + left).seconds());
        let steady = |told: i64| if told.abs_diff(end) <= JITTER { told } else { end };
        let is_closed = held.is_closed || held.is_paused;
        self.closed_until = if is_closed { steady(self.closed_until) } else { 0 };
        self.paused = match (self.paused, held.is_paused) {
            (Some((since, until)), true) if now < until + SAME_PAUSE => {
                Some((since.min(now), steady(until)))
            }
            (_, true) => Some((now, end)),
            (earlier, false) => earlier.map(|(since, until)| (since, until.min(now))),
        };
        self.speed = Some(speed).filter(|&speed| speed != 1.0);
        // HTCondor counts the time suspended itself.
        self.lost.note(if held.is_paused { 1.0 } else { speed }, now, end);
        *self != before
    }

    /// Its attributes, but for the closure, which it shares with sleep. An attribute that is left
    /// out could keep its old value, so none is once the node has been restricted.
    pub fn attributes(&self) -> String {
        if self.paused.is_none() && self.speed.is_none() && self.lost.is_empty() {
            return String::new();
        }
        let ((since, until), speed) = (self.paused.unwrap_or_default(), self.speed.unwrap_or(1.0));
        let values = [format!("{speed:.4}"), since.to_string(), until.to_string()];
        ATTRIBUTES
            .iter()
            .zip(values)
            .map(|(name, value)| [name, " = ", &value, "\n"].concat())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_closes_the_node_and_its_start_is_kept_until_its_jobs_have_continued() {
        let mut restraint = Restraint::default();
        let mut set = |is_paused, now, left| {
            let held = Restriction { is_paused, ..Restriction::NONE };
            restraint.set(held, 1.0, Timestamp::from_seconds(now), Duration::from_secs(left));
            (restraint.closed_until, restraint.paused)
        };
        assert_eq!(set(false, 900, 0), (0, None));
        assert_eq!(set(true, 1000, 120), (1120, Some((1000, 1120))));
        assert_eq!(set(true, 1010, 109), (1120, Some((1000, 1120))));
        assert_eq!(set(false, 1050, 0), (0, Some((1000, 1050))));
        assert_eq!(set(true, 1052, 60), (1112, Some((1000, 1112))));
        assert_eq!(set(true, 5000, 60), (5060, Some((5000, 5060))));
    }
}
