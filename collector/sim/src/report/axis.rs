//! A plot's axis: its range, its round ticks, and where a value falls on it.

/// About how many gaps an axis has between its ticks.
const GAPS: f64 = 6.0;
/// More names than this would run into each other, so only every nth is written.
const MAX_NAMES: usize = 24;

/// The label and the scale of one direction of a plot.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(super) label: String,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Linear,
    Log,
    Categories(Vec<String>),
}

/// An axis fitted to its values.
pub(super) struct Scale {
    is_log: bool,
    low: f64,
    high: f64,
    /// Each with its share of the axis's length.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis on which equal differences take equal lengths.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: Kind::Linear }
    }

    /// Values that are not above zero are left out.
    pub fn log(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: Kind::Log }
    }

    /// The names stand at 0, 1, 2 and so on.
    pub fn categories(label: impl Into<String>, names: Vec<String>) -> Self {
        Self { label: label.into(), kind: Kind::Categories(names) }
    }

    pub(super) fn admits(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !matches!(self.kind, Kind::Log))
    }

    pub(super) fn fit(&self, values: impl Iterator<Item = f64>) -> Scale {
        let values = values.filter(|&value| self.admits(value)).map(|value| (value, value));
        let (low, high) = values.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0));
        let (low, high, marks): (f64, f64, Vec<(f64, String)>) = match &self.kind {
            Kind::Linear => {
                let high =
                    if high - low > low.abs() * 1e-9 { high } else { low + low.abs().max(1.0) };
                let step = round_step((high - low) / GAPS);
                let (first, last) = ((low / step).floor(), (high / step).ceil());
                let values = (first as i64..=last as i64).map(|n| n as f64 * step);
                (first * step, last * step, values.map(|at| (at, label(at, step))).collect())
            }
            Kind::Log => {
                let first = low.log10().floor();
                let last = high.log10().ceil().max(first + 1.0);
                let every = ((last - first) / (GAPS + 2.0)).ceil() as usize;
                let mark =
                    |power: i32| (power.into(), label(10_f64.powi(power), 10_f64.powi(power)));
                (first, last, (first as i32..=last as i32).step_by(every).map(mark).collect())
            }
            Kind::Categories(names) => {
                let marks = (0..).map(f64::from).zip(names.iter().cloned());
                let every = names.len().div_ceil(MAX_NAMES).max(1);
                (-0.5, names.len().max(1) as f64 - 0.5, marks.step_by(every).collect())
            }
        };
        let ticks = marks.into_iter().map(|(at, text)| ((at - low) / (high - low), text)).collect();
        Scale { is_log: matches!(self.kind, Kind::Log), low, high, ticks }
    }
}

impl Scale {
    /// From 0 at its low end to 1 at its high end.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.is_log { value.max(0.0).log10() } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }
}

/// The least of 1, 2 and 5 times a power of ten that reaches `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= rough).unwrap_or(10.0) * power
}

fn label(value: f64, step: f64) -> String {
    match step {
        _ if value == 0.0 => "0".to_owned(),
        1e6.. => format!("{}M", value / 1e6),
        1e3.. => format!("{}k", value / 1e3),
        _ => format!("{value:.*}", (-step.log10() - 1e-9).ceil().max(0.0) as usize),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(axis: Axis, values: &[f64]) -> Vec<String> {
        axis.fit(values.iter().copied()).ticks.into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(ticks(Axis::linear(""), &[0.0, 16_926.0]), ["0", "5k", "10k", "15k", "20k"]);
        assert_eq!(ticks(Axis::linear(""), &[-0.1, 0.25]), ["-0.1", "0", "0.1", "0.2", "0.3"]);
        assert_eq!(ticks(Axis::log(""), &[0.0, 0.5, 2e3]), ["0.1", "1", "10", "100", "1k", "10k"]);
    }

    #[test]
    fn one_value_or_none_still_gives_an_axis() {
        for values in [&[][..], &[7.0], &[f64::NAN], &[1e300]] {
            for axis in [Axis::linear(""), Axis::log("")] {
                let scale = axis.fit(values.iter().copied());
                assert!(scale.ticks.len() >= 2 && scale.share(7.0).is_finite(), "{values:?}");
            }
        }
    }
}
