//! How tight deadlines are: the share of its window that a job fills.

use std::str::FromStr;
use std::time::Duration;

use fastrand::Rng;
use roost_model::InvalidValue;
use roost_terms::sla::HORIZON;

use super::feitelson::Choice;

/// 95% of jobs fill from a twentieth to a half of their window, and the rest fill all of it.
pub const DEFAULT_TIGHTNESS: &str = "0.05..0.5:95,1:5";

/// A mixture of values and even ranges, each with a weight: `0:10,0.1..0.5:85,1:5`.
#[derive(Debug, Clone, PartialEq)]
pub struct Tightness(Vec<(f64, f64, f64)>);

impl Tightness {
    /// A window for a job of this length. A tightness of 0 gives as long as any can be.
    pub fn window(&self, length: Duration, rng: &mut Rng) -> Duration {
        let (low, high, _) = self.0[Choice::new(self.0.iter().map(|part| part.2)).draw(rng)];
        let seconds = length.as_secs_f64() / (low + (high - low) * rng.f64());
        Duration::from_secs(seconds.ceil().min(HORIZON.as_secs_f64()) as u64)
    }
}

impl Default for Tightness {
    fn default() -> Self {
        DEFAULT_TIGHTNESS.parse().expect("the default is valid")
    }
}

impl FromStr for Tightness {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let part = |part: &str| {
            let (range, weight) = part.split_once(':').unwrap_or((part, "1"));
            let (low, high) = range.split_once("..").unwrap_or((range, range));
            let [low, high, weight] = [low, high, weight].map(|it| it.trim().parse::<f64>().ok());
            let (low, high, weight) = (low?, high?, weight?);
            let is_sound = 0.0 <= low && low <= high && high <= 1.0 && 0.0 < weight && weight < 1e9;
            is_sound.then_some((low.abs(), high.abs(), weight))
        };
        text.split(',').map(part).collect::<Option<_>>().map(Self).ok_or_else(|| {
            let fix = "give values or ranges from 0 to 1, each with a weight: 0:10,0.1..0.5:85,1:5";
            InvalidValue::new("a distribution of tightness", text, fix)
        })
    }
}
