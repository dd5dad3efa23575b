//! Lays out a plot of bars, which the page draws with no script.

use super::super::figures::number;

/// One month's bars.
pub(super) struct Column {
    pub label: String,
    /// Each with the class of its series, its value in words, and its percentage of the axis.
    pub bars: Vec<(&'static str, String, f64)>,
}

pub(super) struct Plot {
    pub unit: &'static str,
    /// The class and the name of each series that has a value.
    pub legend: Vec<(&'static str, &'static str)>,
    /// From the top down to zero.
    pub ticks: Vec<String>,
    pub columns: Vec<Column>,
    pub is_stacked: bool,
}

impl Plot {
    /// `months` have a label, and a value or none for each of `series`.
    pub(super) fn new(
        (unit, is_stacked): (&'static str, bool),
        series: &[(&'static str, &'static str)],
        months: Vec<(String, Vec<Option<f64>>)>,
    ) -> Self {
        let join = if is_stacked { |a, b| a + b } else { f64::max };
        let heights =
            months.iter().map(|(_, values)| values.iter().flatten().copied().fold(0.0, join));
        let (step, steps) = axis(heights.fold(0.0, f64::max));
        let places = (-step.log10().floor()).max(0.0) as usize;
        let is_shown = |&at: &usize| months.iter().any(|(_, values)| values[at].is_some());
        let shown: Vec<usize> = (0..series.len()).filter(is_shown).collect();
        let column = |(label, values): &(String, Vec<Option<f64>>)| {
            let bar = |&at: &usize| {
                let ((class, name), value) = (series[at], values[at]);
                let words = value
                    .map_or("unknown".into(), |it| format!("{} {unit}", number(it, places + 1)));
                let percent = 100.0 * value.unwrap_or(0.0).max(0.0) / (step * f64::from(steps));
                (class, format!("{name}: {words}"), percent)
            };
            Column { label: label.clone(), bars: shown.iter().map(bar).collect() }
        };
        Self {
            unit,
            legend: shown.iter().map(|&at| series[at]).collect(),
            ticks: (0..=steps).rev().map(|tick| number(step * f64::from(tick), places)).collect(),
            columns: months.iter().map(column).collect(),
            is_stacked,
        }
    }
}

/// A step of 1, 2 or 5 times a power of ten, and how many of them, up to five, reach `highest`.
fn axis(highest: f64) -> (f64, u32) {
    if highest <= 0.0 {
        return (1.0, 1);
    }
    let power = 10_f64.powf((highest / 5.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| step * 5.0 >= highest);
    let step = step.unwrap_or(10.0 * power);
    (step, (highest / step).ceil() as u32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_axis_ends_on_the_first_round_step_that_holds_the_highest_bar() {
        let axes = [0.0, 5.0, 5.1, 730.0, 2600.0].map(super::axis);
        assert_eq!(axes, [(1.0, 1), (1.0, 5), (2.0, 3), (200.0, 4), (1000.0, 3)]);
    }
}
