//! What became of each agreement, and the measures of a whole run.

use roost_core::agreements::sla::Deal;
use roost_model::Period;
use roost_terms::Cost;
use roost_terms::sla::Timeliness;

/// What became of one agreement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fate {
    /// Its true work on its usual processors, in core-microseconds.
    pub area: u128,
    pub offers: u32,
    /// `None` if it was rejected.
    pub deal: Option<Deal>,
    /// `None` also if it was held up until it could not finish in time.
    pub ran: Option<Period>,
    pub timeliness: Option<Timeliness>,
    pub income: Cost,
}

/// What a simulation made of a whole workload.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    /// In the workload's order.
    pub fates: Vec<Fate>,
    /// From the first arrival to the last.
    pub span: Period,
    /// The core-microseconds that were open in that span.
    pub(super) capacity: u128,
}

/// What a resource is paid for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Agreements,
    Cpu,
    Income,
}

impl Fate {
    /// Whether the job ended by its deadline. It is false for one that was never accepted.
    pub fn is_met(&self) -> bool {
        self.timeliness == Some(Timeliness::Met)
    }
}

impl Outcome {
    fn accepted(&self) -> impl Iterator<Item = &Fate> {
        self.fates.iter().filter(|fate| fate.deal.is_some())
    }

    /// The share of all requests that were accepted, from 0 to 100.
    pub fn accepted_percent(&self) -> f64 {
        percent(self.accepted().count() as u128, self.fates.len() as u128)
    }

    /// Of the work that was offered.
    pub fn cpu_percent(&self) -> f64 {
        let all = self.fates.iter().map(|fate| fate.area).sum();
        percent(self.accepted().map(|fate| fate.area).sum(), all)
    }

    /// Of the accepted agreements, whoever was at fault.
    pub fn failed_percent(&self) -> f64 {
        let failed = self.accepted().filter(|fate| !fate.is_met()).count();
        percent(failed as u128, self.accepted().count().max(1) as u128)
    }

    /// Of the capacity in the span. Work that missed its deadline does not count.
    pub fn utilisation_percent(&self) -> f64 {
        let used = self.accepted().filter(|fate| fate.is_met()).filter_map(|fate| {
            let cpus = u128::from(fate.deal?.allocation.conditions.cpus);
            Some(fate.ran?.overlap(self.span)?.length().as_micros() * cpus)
        });
        percent(used.sum(), self.capacity)
    }

    /// The mean over all requests, accepted or not.
    pub fn offers_per_job(&self) -> f64 {
        self.fates.iter().map(|fate| f64::from(fate.offers)).sum::<f64>() / self.fates.len() as f64
    }

    /// The sum of what every agreement was settled for.
    pub fn income(&self) -> Cost {
        let mut sum = Cost::default();
        self.fates.iter().for_each(|fate| sum += fate.income);
        sum
    }

    /// Higher is better. An agreement that failed counts towards no goal.
    pub fn score(&self, goal: Goal) -> i128 {
        let met = self.fates.iter().filter(|fate| fate.is_met());
        match goal {
            Goal::Agreements => met.count() as i128,
            Goal::Cpu => met.map(|fate| fate.area as i128).sum(),
            Goal::Income => self.income().rounded(6),
        }
    }
}

fn percent(part: u128, whole: u128) -> f64 {
    100.0 * part as f64 / whole as f64
}
