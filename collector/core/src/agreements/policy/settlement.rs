//! Says how a job with a deadline ended, and what it owes or is owed.

use std::time::Duration;

use roost_model::Timestamp;
use roost_terms::Cost;
use roost_terms::agreement::{JobState, spoken};
use roost_terms::sla::{Run, Timeliness};

use super::{Account, Booking, Fulfilment};

/// A job that has left the queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Finished {
    /// Its task's place.
    pub task: usize,
    pub state: JobState,
    pub ended: Timestamp,
    pub ran: Duration,
    /// How much of any lateness the user's own jobs account for, by overrunning or being held.
    pub own_delay: Duration,
}

impl Booking {
    /// The ending and the amount as an account, and the working in words.
    pub fn settle(&self, job: Finished) -> Option<(Account, String)> {
        let (window, &allowed) = self.plan.windows.get(job.task).zip(self.allowed.get(job.task))?;
        let Finished { ended, ran, .. } = job;
        let (deadline, estimate) = (self.terms.deadline, window.estimate);
        // A parallel job pays for all of its slots.
        let jobs = self.agreed_jobs.get(job.task).map_or(1, |&jobs| jobs.max(1));
        let cpus = window.cores.saturating_mul(self.limits.runs(job.task, jobs).1.div_ceil(jobs));
        let run = Run { cpus, estimate, allowed, deadline, ran, ended };
        let ending = match (job.state, run.verdict()) {
            (JobState::Removed, _) => Fulfilment::Withdrawn,
            (JobState::Overran, _) | (_, Timeliness::Overran) => Fulfilment::Overran,
            (_, Timeliness::Met) => Fulfilment::Met,
            (_, Timeliness::Missed) if ended - job.own_delay <= deadline => Fulfilment::Overran,
            (_, Timeliness::Missed) => Fulfilment::Missed,
        };
        let priced = match ending {
            // Else a job that does nothing, and keeps itself waiting, could earn any sum.
            Fulfilment::Missed => {
                Run { estimate: Some(estimate.unwrap_or(allowed).min(ran)), ..run }
            }
            // Its estimate was never put to the test, so it pays the flat rate for what it ran.
            Fulfilment::Withdrawn => Run { estimate: None, deadline: Timestamp::MAX, ..run },
            Fulfilment::Met | Fulfilment::Overran => Run { deadline: Timestamp::MAX, ..run },
        };
        let settlement = self.prices.map(|prices| prices.settle(&priced));
        let mut account = Account {
            settled: settlement.map(|settled| settled.total().rounded(Cost::PLACES)),
            ..Account::default()
        };
        account.endings[ending as usize] = 1;

        let timing = match ended > deadline {
            true => format!("{} after", spoken(ended.since(deadline))),
            false => format!("{} before", spoken(deadline.since(ended))),
        };
        let guess =
            estimate.map(|it| format!(" of an estimated {}", spoken(it))).unwrap_or_default();
        let name = ending.name();
        let mut words =
            format!("{name}: ran {}{guess}, and ended {timing} the deadline", spoken(ran));
        if let Some(it) = settlement {
            let currency = self.plan.currency.as_deref().unwrap_or_default();
            let (flat, discount, bonus, charge) = (it.flat, it.discount, it.bonus, it.charge);
            words += &match ending {
                Fulfilment::Missed => {
                    format!("; the pool pays a penalty of {} {currency}", it.penalty)
                }
                _ => format!(
                    "; flat {flat} − discount {discount} − bonus {bonus} + charge {charge} = {} \
                     {currency}",
                    it.total()
                ),
            };
        }
        Some((account, words))
    }
}
