//! Prices a pool's draw as it changes, and notes for how long it is over its limit.

use std::sync::Arc;
use std::time::Duration;

use roost_core::accounts::{Audit, Factors, NodePue, Pricing};
use roost_core::power::{Limit, Slowdown};
use roost_model::{Energy, Period, Pue, Quality, Timestamp};

pub(super) const DAY: Duration = Duration::from_secs(24 * 3600);

/// A limit counts as held up to this share of it.
const HELD: f64 = 1.02;

/// What the energy costs, and what the admin would order.
#[derive(Debug, Clone, Default)]
pub struct Scenario {
    pub pricing: Arc<Pricing>,
    pub pue: Option<Pue>,
    pub limit: Option<Limit>,
    pub max_slowdown: Option<Slowdown>,
}

#[derive(Debug, Clone)]
pub(super) struct Bill {
    scenario: Scenario,
    zero: Timestamp,
    now: Duration,
    pub watts: f64,
    /// The factors and the ceiling that hold, until when they do, and the joules drawn under them.
    part: Option<(Factors, f64, Duration, f64)>,
    audit: Audit,
    pub over_limit: Duration,
}

impl Bill {
    pub fn new(scenario: Scenario, zero: Timestamp, now: Duration) -> Self {
        let (watts, part, audit, over_limit) = Default::default();
        Self { scenario, zero, now, watts, part, audit, over_limit }
    }

    /// Charges the present draw up to `time`.
    pub fn advance(&mut self, time: Duration) {
        while self.now < time {
            let (factors, ceiling, until, joules) = self.part.take().unwrap_or_else(|| self.open());
            let step = until.min(time) - self.now;
            self.part = Some((factors, ceiling, until, joules + self.watts * step.as_secs_f64()));
            self.over_limit += step * u32::from(self.watts > ceiling * HELD);
            self.now += step;
            if self.now == until {
                (self.audit, self.part) = (self.total(), None);
            }
        }
    }

    fn open(&self) -> (Factors, f64, Duration, f64) {
        let Scenario { pricing, pue, limit, .. } = &self.scenario;
        let (now, pue) = (self.zero + self.now, NodePue::constant(pue.unwrap_or(Pue::ONE)));
        let (factors, until) = pricing.holding(&pue, now);
        let ahead = Period::new(now, until.min(now + DAY));
        let next = limit.as_ref().and_then(|it| Some((it, *it.periods(ahead, pricing).first()?)));
        let (ceiling, until) = match next {
            Some((limit, period)) if period.since == now => (limit.ceiling.watts(), period.until),
            next => (f64::INFINITY, next.map_or(ahead.until, |(_, period)| period.since)),
        };
        (factors, ceiling, self.now + until.since(now).max(Duration::from_micros(1)), 0.0)
    }

    pub fn total(&self) -> Audit {
        let mut total = self.audit;
        if let Some((factors, .., joules)) = self.part {
            let energy = Energy::from_microjoules((joules * 1e6).round() as u128);
            total += Audit::term(factors, energy, Duration::ZERO, Quality::Modelled);
        }
        total
    }
}
