//! Boils a quantity that changes in steps down to a few hundred means, for a plot.

use std::ops::Range;
use std::time::Duration;

/// About one for each two pixels of a plot.
const BINS: usize = 360;
const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

/// A quantity over time, kept as its means in bins of equal length.
#[derive(Debug, Clone)]
pub struct Curve {
    start: Duration,
    bin_seconds: f64,
    /// What begins or ends in each bin: for the rest of that bin, and for each later one.
    changes: Vec<(f64, f64)>,
}

impl Curve {
    /// A curve that is zero throughout the span, whose times count from the trace's zero.
    pub fn over(span: Range<Duration>) -> Self {
        let bin_seconds = (span.end - span.start).as_secs_f64() / BINS as f64;
        Self { start: span.start, bin_seconds, changes: vec![(0.0, 0.0); BINS] }
    }

    /// Adds `amount` to the quantity throughout `time`.
    pub fn add(&mut self, time: Range<Duration>, amount: f64) {
        for (at, change) in [(time.start, amount), (time.end, -amount)] {
            let bin = at.saturating_sub(self.start).as_secs_f64() / self.bin_seconds;
            if let Some((within, later)) = self.changes.get_mut(bin as usize) {
                *within += change * (1.0 - bin.fract());
                *later += change;
            }
        }
    }

    /// What its time is counted in, and that unit's seconds.
    fn unit(&self) -> (&'static str, f64) {
        if self.bin_seconds * BINS as f64 > 4.0 * DAY { ("days", DAY) } else { ("hours", HOUR) }
    }

    /// The label of its time axis: in days for a span of over four, and otherwise in hours.
    pub fn time_label(&self) -> String {
        format!("{} into the trace", self.unit().0)
    }

    /// Each bin's middle and mean.
    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        let width = self.bin_seconds / self.unit().1;
        (0..).zip(&self.changes).scan(0.0, move |level, (bin, (within, later))| {
            let mean: f64 = *level + within;
            *level += later;
            Some(((f64::from(bin) + 0.5) * width, mean.max(0.0)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_holds_the_mean_over_its_time() {
        let hours = |hours: f64| Duration::from_secs_f64(hours * HOUR);
        let mut curve = Curve::over(hours(10.0)..hours(10.0 + 360.0));
        curve.add(hours(10.5)..hours(12.25), 4.0);
        let means: Vec<f64> = curve.points().map(|(_, mean)| mean).take(4).collect();
        assert_eq!(means, [2.0, 4.0, 1.0, 0.0]);
    }
}
