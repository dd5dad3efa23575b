//! A mean over seeds, with its 95% confidence interval.

/// A mean and the bounds of its 95% confidence interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// By Student's t. With fewer than two samples the bounds are not numbers.
    pub fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let variance = samples.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let reach = student(count - 1.0) * (variance / count).sqrt();
        Self { mean, low: mean - reach, high: mean + reach }
    }
}

/// The 97.5% point of Student's t, by its Cornish-Fisher series. Good to 0.001 from 4 degrees.
fn student(degrees: f64) -> f64 {
    let series = [1.959_964, 2.372_271, 2.822_499, 2.555_850, 1.589_534, 0.732_898];
    series.iter().rev().fold(0.0, |sum, term| sum / degrees + term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_follows_the_printed_tables() {
        for (degrees, point) in [(4.0, 2.776), (19.0, 2.093), (99.0, 1.984)] {
            assert!((student(degrees) - point).abs() < 0.001, "{degrees}");
        }
        let Interval { mean, low, high } = Interval::of(&[1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!([mean, low, high].map(|it| (it * 100.0).round()), [300.0, 104.0, 496.0]);
    }
}
