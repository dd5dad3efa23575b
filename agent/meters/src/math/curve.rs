//! Watts as a function of CPU load: straight lines between knots.

use roost_model::hardware::Estimate;
use serde::Deserialize;

/// A machine's watts as a function of its load.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Vec<Vec<f64>>")]
pub struct LoadCurve {
    /// Load from 0 to 1 and watts, by rising load. Never empty.
    knots: Vec<(f64, f64)>,
}

impl LoadCurve {
    /// The curve from `idle` to `full` watts, in the shape that servers usually have.
    pub fn typical(idle: f64, full: f64) -> Self {
        Self {
            knots: Estimate::SHAPE.map(|(load, rise)| (load, idle + rise * (full - idle))).into(),
        }
    }

    /// An admin's curve: per cent of full load and watts, in any order.
    pub fn from_percent(pairs: &[(f64, f64)]) -> Result<Self, String> {
        let mut pairs = pairs.to_vec();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        for &(percent, watts) in &pairs {
            // A sheet's actual load lies a little to either side of its target.
            if !(0.0..=105.0).contains(&percent) {
                return Err(format!("{percent} is not a load: give [per cent, watts] pairs"));
            }
            crate::reading::machine_watts(watts)?;
        }
        if pairs.first().is_none_or(|idle| idle.0 != 0.0) || pairs[pairs.len() - 1].0 < 95.0 {
            return Err("the curve needs the watts at 0 and at 100 per cent load".into());
        }
        for (&(low, before), &(high, after)) in pairs.iter().zip(&pairs[1..]) {
            if low == high {
                return Err(format!("the curve gives {low} per cent load twice"));
            }
            if after < before {
                return Err(format!(
                    "the curve falls from {before} W at {low} per cent load to {after} W at {high}"
                ));
            }
        }
        Ok(Self { knots: pairs.iter().map(|&(percent, watts)| (percent / 100.0, watts)).collect() })
    }

    pub(super) fn through(knots: Vec<(f64, f64)>) -> Self {
        assert!(!knots.is_empty(), "a curve has a knot");
        Self { knots }
    }

    pub(super) fn loads(&self) -> impl Iterator<Item = f64> + '_ {
        self.knots.iter().map(|knot| knot.0)
    }

    /// The watts at `load`, from 0 to 1. The curve is level beyond its ends.
    pub fn watts(&self, load: f64) -> f64 {
        let next = self.knots.partition_point(|knot| knot.0 <= load);
        let (low, before) = self.knots[next.saturating_sub(1)];
        match self.knots.get(next) {
            Some(&(high, after)) if next > 0 => {
                before + (after - before) * (load - low) / (high - low)
            }
            _ => before,
        }
    }
}

impl TryFrom<Vec<Vec<f64>>> for LoadCurve {
    type Error = String;

    fn try_from(rows: Vec<Vec<f64>>) -> Result<Self, String> {
        let pairs = rows.iter().map(|row| match row[..] {
            [percent, watts] => Ok((percent, watts)),
            _ => {
                Err(format!("{row:?} is not a [per cent, watts] pair: write decimals with a point"))
            }
        });
        Self::from_percent(&pairs.collect::<Result<Vec<_>, _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knots_in_a_sheets_order_are_joined_by_straight_lines() {
        let curve = LoadCurve::from_percent(&[(100.0, 250.0), (50.0, 170.0), (0.0, 70.0)]).unwrap();
        let watts = [0.0, 0.25, 0.5, 0.75, 1.0, 1.2].map(|load| curve.watts(load));
        assert_eq!(watts, [70.0, 120.0, 170.0, 210.0, 250.0, 250.0]);
    }

    #[test]
    fn a_curve_that_cannot_be_right_is_refused_with_the_cause() {
        let cases = [
            (vec![], "at 0 and at 100"),
            (vec![vec![0.0, 70.0], vec![1.0, 250.0]], "at 0 and at 100"),
            (vec![vec![70.0, 0.0], vec![250.0, 100.0]], "0 W"),
            (vec![vec![0.0, 70.0], vec![100.0, 25.0]], "falls from 70 W"),
            (vec![vec![0.0, 70.0], vec![0.0, 71.0], vec![100.0, 90.0]], "twice"),
            (vec![vec![0.0, 69.0, 2.0], vec![100.0, 250.0]], "with a point"),
            (vec![vec![0.0, 70.0], vec![100.0, f64::NAN]], "NaN"),
        ];
        for (rows, cause) in cases {
            let error = LoadCurve::try_from(rows).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
