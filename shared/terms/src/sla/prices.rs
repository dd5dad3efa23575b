//! Prices that reward an honest estimate, and the penalty when the pool fails.

use std::time::Duration;

use roost_model::{FacilityEnergy, InvalidValue, Timestamp};
use serde::{Deserialize, Serialize};

use super::Lengths;
use crate::{Cost, Price};

/// Beyond the flat rate, all are percentages.
///
/// With an estimate, a core pays `(100 − discount − bonus) · ran + charge · |estimate − ran|`. Only
/// the last part depends on the estimate, and on average it is least at the median of what the user
/// truly expects. So no false estimate pays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PriceList {
    /// The flat rate, for a job with no estimate.
    #[serde(with = "rate_as_text")]
    pub core_hour: Price,
    /// For giving an estimate.
    pub discount: u16,
    /// For being exactly right. Each hour of error takes `charge` off it, and then costs.
    pub bonus: u16,
    pub charge: u16,
    /// Of the flat price of the promised time, credited when the pool fails.
    pub penalty: u16,
}

/// How a job with an agreement turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub cpus: u32,
    pub estimate: Option<Duration>,
    /// The run time that the pool planned for.
    pub allowed: Duration,
    pub deadline: Timestamp,
    pub ran: Duration,
    pub ended: Timestamp,
}

/// Whether a deadline was met, and if not, by whose doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timeliness {
    Met,
    /// Late only by running longer than was allowed. Else a low estimate would earn the penalty.
    Overran,
    /// The pool's fault.
    Missed,
}

/// The discount, the bonus and the penalty are in the user's favour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settlement {
    pub verdict: Timeliness,
    pub flat: Cost,
    pub discount: Cost,
    pub bonus: Cost,
    pub charge: Cost,
    pub penalty: Cost,
    total: Cost,
}

impl Settlement {
    /// What the user pays. Below zero it is a credit.
    pub fn total(&self) -> Cost {
        self.total
    }
}

impl Run {
    /// A late run is the pool's fault unless it would have been on time within its allowance.
    pub fn verdict(&self) -> Timeliness {
        if self.ended <= self.deadline {
            Timeliness::Met
        } else if self.ended - self.ran.saturating_sub(self.allowed) <= self.deadline {
            Timeliness::Overran
        } else {
            Timeliness::Missed
        }
    }
}

impl PriceList {
    /// A user who knows nothing but the maximum breaks even by guessing; any knowledge then pays.
    pub fn new(core_hour: Price) -> Self {
        Self { core_hour, discount: 15, bonus: 10, charge: 50, penalty: 50 }
    }

    /// Refuses a negative price, percentages out of range, and a reward with no charge for error.
    pub fn check(&self) -> Result<(), InvalidValue> {
        let fix = if self.core_hour.billionths() < 0 {
            "the price of a core-hour cannot be below zero"
        } else if u32::from(self.discount) + u32::from(self.bonus) >= 100 {
            "the discount and the bonus must together be under 100%"
        } else if self.charge == 0 && (self.discount, self.bonus) != (0, 0) {
            "with no charge for being wrong, any estimate would earn the discount"
        } else if self.charge.max(self.penalty) > 1000 {
            "the charge and the penalty can be at most 1000%"
        } else {
            return Ok(());
        };
        let Self { core_hour, discount, bonus, charge, penalty } = self;
        let given = format!(
            "{core_hour}, discount {discount}, bonus {bonus}, charge {charge}, penalty {penalty}"
        );
        Err(InvalidValue::new("a price list", given, fix))
    }

    /// What is owed for a run that has ended.
    pub fn settle(&self, run: &Run) -> Settlement {
        let share = |percent: u16, time: Duration| i128::from(percent) * time.as_micros() as i128;
        let verdict = run.verdict();
        let (mut flat, mut discount, mut gain, mut penalty) = (0, 0, 0, 0);
        if verdict == Timeliness::Missed {
            penalty = share(self.penalty, run.estimate.unwrap_or(run.allowed));
        } else {
            flat = share(100, run.ran);
            if let Some(estimate) = run.estimate {
                discount = share(self.discount, run.ran);
                gain = share(self.bonus, run.ran) - share(self.charge, estimate.abs_diff(run.ran));
            }
        }
        let cost = |share: i128| self.cost(share.saturating_mul(run.cpus.into()));
        Settlement {
            verdict,
            flat: cost(flat),
            discount: cost(discount),
            bonus: cost(gain.max(0)),
            charge: cost((-gain).max(0)),
            penalty: cost(penalty),
            total: cost(flat - discount - gain - penalty),
        }
    }

    /// The price if the estimate is right, or with none if the jobs run to their maximum; and the
    /// penalty.
    pub fn offer(&self, cpus: u64, lengths: Lengths) -> (Cost, Cost) {
        let off =
            lengths.estimate().map_or(0, |_| i128::from(self.discount) + i128::from(self.bonus));
        let micros = lengths.expected().as_micros() as i128 * i128::from(cpus);
        (self.cost((100 - off) * micros), self.cost(i128::from(self.penalty) * micros))
    }

    /// Of so many hundredths of a core-microsecond.
    fn cost(&self, hundredths: i128) -> Cost {
        // A `Cost` is exact for a rate per kWh times picojoules, so a core-hour stands in for a kWh.
        const PICOJOULES: u128 = 10_000_000;
        let energy = hundredths.unsigned_abs().min(1 << 100) * PICOJOULES;
        let signed = self.core_hour.billionths() * hundredths.signum() as i64;
        Price::from_billionths(signed).expect("prices range as far below zero as above")
            * FacilityEnergy::from_picojoules(energy)
    }
}

mod rate_as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::Price;

    pub fn serialize<S: Serializer>(rate: &Price, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(rate)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Price, D::Error> {
        String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
    }
}
