//! The seconds that a running job has lost to lower clocks, as an expression for its own ad.
//!
//! The starter copies `RoostLostUsage` from the machine ad into each job's ad unevaluated, so the
//! shadow can allow for it with none of Roost's daemons in the way. One expression serves all of a
//! node's jobs: it holds the node's history, and counts what came after the job's start.

use serde::{Deserialize, Serialize};

pub const ATTRIBUTE: &str = "RoostLostUsage";
/// Keeps the machine ad small. Beyond it, neighbours are merged, which can only allow a job more.
const MAX_STRETCHES: usize = 12;
/// A job's copy is up to ten minutes old, so a stretch is taken to outlast its order by that much.
const COPY_AGE: i64 = 600;
/// An order's renewals move a stretch's end in steps of this, so that few of them change the ad.
const STEP: i64 = 300;

/// Times are in seconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Stretch {
    start: i64,
    end: i64,
    /// The greatest share of each second that was lost, and the seconds lost in all.
    rate: f64,
    total: f64,
}

/// Oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LostTime(Vec<Stretch>);

impl Stretch {
    fn end_at(&mut self, end: i64) {
        let end = end.max(self.start);
        self.total = (self.total + self.rate * (end - self.end) as f64).max(0.0);
        self.end = end;
    }
}

impl LostTime {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes that the node runs at `speed` from `now`, under an order that lasts `until`.
    pub fn note(&mut self, speed: f64, now: i64, until: i64) {
        let rate = ((1.0 - speed) * 1e4).ceil() / 1e4;
        if let Some(open) = self.0.last_mut().filter(|open| open.end > now) {
            if open.rate != rate {
                open.end_at(now);
            } else if open.end < until + COPY_AGE {
                return open.end_at(until + COPY_AGE + STEP);
            } else {
                return;
            }
        }
        if rate > 0.0 {
            self.make_room(now);
            let mut new = Stretch { start: now, end: now, rate, total: 0.0 };
            new.end_at(until + COPY_AGE + STEP);
            self.0.push(new);
        }
    }

    /// Merges the two neighbours that are shortest for their age, so that a job's error stays a
    /// small share of its run.
    fn make_room(&mut self, now: i64) {
        let spread = |&at: &usize| {
            let (first, second) = (self.0[at - 1], self.0[at]);
            (second.end - first.start) as f64 / (now - first.start).max(1) as f64
        };
        let places = (1..self.0.len()).filter(|_| self.0.len() >= MAX_STRETCHES);
        if let Some(at) = places.min_by(|a, b| spread(a).total_cmp(&spread(b))) {
            let Stretch { end, rate, total, .. } = self.0.remove(at);
            let first = &mut self.0[at - 1];
            (first.end, first.rate, first.total) = (end, rate.max(first.rate), total + first.total);
        }
    }

    /// The line of the machine ad, or nothing for a node that has never been slowed.
    pub fn attribute(&self) -> String {
        let term = |&Stretch { start, end, rate, total }: &Stretch| {
            let from = format!("max({{{start}, JobCurrentStartExecutingDate}})");
            let seconds = format!("max({{0, min({{{end}, time()}}) - {from}}})");
            format!("min({{{:.0}, {rate:.4} * {seconds}}})", total.ceil())
        };
        let terms: Vec<String> = self.0.iter().take(MAX_STRETCHES).map(term).collect();
        if terms.is_empty() {
            String::new()
        } else {
            format!("{ATTRIBUTE} = {}\n", terms.join(" + "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the expression gives a job that began at `began`.
    fn allowed(lost: &LostTime, began: i64, now: i64) -> f64 {
        let seconds = |it: &Stretch| (it.end.min(now) - it.start.max(began)).max(0) as f64;
        lost.0.iter().map(|it| it.total.min(it.rate * seconds(it))).sum()
    }

    #[test]
    fn a_job_is_allowed_what_it_lost_since_its_own_start() {
        let mut lost = LostTime::default();
        lost.note(1.0, 500, 500);
        assert_eq!(lost.attribute(), "");
        (0..50).for_each(|minute| lost.note(0.75, 1000 + minute * 60, 1120 + minute * 60));
        assert_eq!(allowed(&lost, 0, 2000), 250.0);
        lost.note(1.0, 4000, 4000);
        assert_eq!([0, 3000, 4000].map(|began| allowed(&lost, began, 9000)), [750.0, 250.0, 0.0]);
        assert_eq!(
            lost.attribute(),
            "RoostLostUsage = min({750, 0.2500 * max({0, min({4000, time()}) - \
             max({1000, JobCurrentStartExecutingDate})})})\n"
        );
    }

    #[test]
    fn a_long_history_stays_small_and_never_allows_a_job_less_than_it_lost() {
        let (mut lost, mut random) = (LostTime::default(), fastrand::Rng::with_seed(1));
        let speeds: Vec<f64> = (0..2000).map(|_| f64::from(random.u8(2..=4)) / 4.0).collect();
        for (now, &speed) in (0..).step_by(100).zip(&speeds) {
            lost.note(speed, now, now + 120);
        }
        assert_eq!(lost.0.len(), MAX_STRETCHES);
        for began in 0..speeds.len() {
            let truth: f64 = speeds[began..].iter().map(|speed| (1.0 - speed) * 100.0).sum();
            let allowed = allowed(&lost, began as i64 * 100, 200_000);
            let run = (speeds.len() - began) as f64 * 100.0;
            assert!((truth..=truth + run / 4.0).contains(&allowed), "{began}: {allowed} {truth}");
        }
    }
}
