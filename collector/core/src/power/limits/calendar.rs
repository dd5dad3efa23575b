//! The admin's limits, each with the time in which it next holds.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{Period, Timestamp};

use super::Limit;
use crate::accounts::Pricing;

/// How far ahead a limit's next period is looked for: beyond any weekly hours.
const HORIZON: Duration = Duration::from_secs(8 * 24 * 3600);
/// How often it is looked for again.
const REFRESH: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Default)]
pub(super) struct Calendar {
    /// Each with its present or next period.
    pub entries: Vec<(Limit, Option<Period>)>,
    pricing: Arc<Pricing>,
    /// The time through which no period begins or ends.
    steady: Option<Period>,
}

impl Calendar {
    pub fn set_limits(&mut self, limits: Vec<Limit>) {
        if !self.entries.iter().map(|(limit, _)| limit).eq(&limits) {
            let period = |limit: &Limit| self.entries.iter().find(|it| it.0 == *limit)?.1;
            self.entries = limits.iter().map(|limit| (limit.clone(), period(limit))).collect();
            self.steady = None;
        }
    }

    pub fn set_pricing(&mut self, pricing: Arc<Pricing>) {
        if !Arc::ptr_eq(&self.pricing, &pricing) {
            (self.pricing, self.steady) = (pricing, None);
        }
    }

    /// Says whether any period may have begun, ended or moved.
    pub fn advance(&mut self, now: Timestamp) -> bool {
        if self.steady.is_some_and(|steady| steady.contains(now)) {
            return false;
        }
        let mut until = now + REFRESH;
        for (limit, period) in &mut self.entries {
            let since = limit.period.since.max(now);
            let ahead = Period::new(since, since + HORIZON);
            let began = period.filter(|period| period.contains(now)).map(|period| period.since);
            *period = limit.periods(ahead, &self.pricing).first().map(|next| Period {
                since: began.filter(|_| next.since == now).unwrap_or(next.since),
                until: if next.until == ahead.until { limit.period.until } else { next.until },
            });
            let edges = period.iter().flat_map(|period| [period.since, period.until]);
            until = edges.filter(|&edge| edge > now).fold(until, Timestamp::min);
        }
        self.steady = Some(Period::new(now, until));
        true
    }
}
