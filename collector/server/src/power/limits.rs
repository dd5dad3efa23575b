//! Keeps the planner supplied with what limits need from the ledger, and reports how they stand.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_core::power::Planner;
use roost_model::{Period, Timestamp};
use roost_program::clock;
use roost_store::power::LimitReport;

use super::PowerOptions;
use super::retry::insist;
use crate::writer::WriterHandle;

/// Prices from a service and `highest` jobs come with no change of the ledger's revision.
const REFRESH: Duration = Duration::from_secs(15);
/// The prices that the planner is given reach this far either way, which covers weekly hours.
const OUTLOOK: Duration = Duration::from_secs(9 * 24 * 3600);
/// Readings are passed on only while there is a limit, so the first limit waits for them to come.
const FIRST_READINGS: Duration = Duration::from_secs(2);

/// What the planner has been given.
#[derive(Clone, Copy, PartialEq)]
enum Given {
    Nothing,
    NoLimit,
    /// A limit has been found, and is given at this time.
    Soon(Instant),
    /// They are read again at this time.
    Limits(Instant),
}

pub(super) struct Limits {
    given: Given,
    /// As the ledger has it.
    report: Option<LimitReport>,
    efficient: Vec<Option<String>>,
}

impl Limits {
    pub fn new(report: Option<LimitReport>, options: &PowerOptions) -> Self {
        let groups = options.clocks.iter().map(|(group, _)| Some(group.to_string()));
        let efficient = options.max_slowdown.iter().map(|_| None).chain(groups).collect();
        Self { given: Given::Nothing, report, efficient }
    }

    /// Must come before the first plan, which would otherwise lift every restriction.
    pub async fn supply(&mut self, planner: &mut Planner, writer: &WriterHandle, is_stale: bool) {
        let is_due = match self.given {
            Given::Nothing | Given::NoLimit => is_stale,
            Given::Soon(time) => time <= Instant::now(),
            Given::Limits(time) => is_stale || time <= Instant::now(),
        };
        if !is_due {
            return;
        }
        let now = clock::now();
        let limits = insist(writer, move |ledger| ledger.limits(now)).await;
        let is_refresh = !is_stale && matches!(self.given, Given::Limits(_));
        if limits.is_empty() {
            self.given = Given::NoLimit;
        } else if self.given == Given::NoLimit {
            self.given = Given::Soon(Instant::now() + FIRST_READINGS);
            return;
        } else {
            self.given = Given::Limits(Instant::now() + REFRESH);
            let around = Period::new(now - OUTLOOK, now + OUTLOOK);
            let pricing = insist(writer, move |ledger| ledger.pricing_during(around)).await;
            planner.set_pricing(Arc::new(pricing));
            planner.set_urgent(&insist(writer, |ledger| ledger.urgent_nodes()).await);
            if !is_refresh && let Some(time) = insist(writer, |it| it.emptying_time()).await {
                planner.set_emptying_time(time);
            }
        }
        planner.set_limits(limits);
    }

    /// A new report, if the ledger's is out of date.
    pub fn report(&mut self, planner: &Planner, now: Timestamp) -> Option<LimitReport> {
        let (standings, efficient) = (planner.standings(), &self.efficient);
        let is_current = match &self.report {
            None => standings.is_empty() && efficient.is_empty(),
            Some(old) => {
                (&*old.standings, &old.efficient) == (standings, efficient)
                    && (standings.is_empty() || now.distance(old.at) < LimitReport::INTERVAL)
            }
        };
        if is_current {
            return None;
        }
        let (standings, efficient) = (standings.to_vec(), efficient.clone());
        self.report = Some(LimitReport { at: now, standings, efficient });
        self.report.clone()
    }
}
