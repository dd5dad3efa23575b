//! What a plot shows: series of points, on two axes.

use super::Axis;

/// Named series on two shared axes, which a report draws as SVG.
#[derive(Debug, Clone)]
#[must_use]
pub struct Plot {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Line,
    Points,
    Bars,
}

#[derive(Debug, Clone)]
pub(super) struct Series {
    pub name: String,
    pub mark: Mark,
    pub points: Vec<(f64, f64)>,
    pub intervals: Vec<(f64, f64, f64)>,
}

impl Plot {
    /// A plot with no series yet.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, series: Vec::new() }
    }

    /// Adds a series of (x, y) pairs that are joined by a line.
    pub fn line(self, name: impl Into<String>, at: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name.into(), Mark::Line, at)
    }

    /// Adds a series of (x, y) pairs that are marked singly and not joined.
    pub fn points(self, name: impl Into<String>, at: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name.into(), Mark::Points, at)
    }

    /// The bars of several series stand side by side.
    pub fn bars(self, name: impl Into<String>, at: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name.into(), Mark::Bars, at)
    }

    /// Gives the series that was added last its whiskers, as `(x, low, high)`.
    pub fn intervals(mut self, intervals: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let is_sound = |&(x, low, high): &(f64, f64, f64)| {
            self.x.admits(x) && low.is_finite() && high.is_finite()
        };
        let intervals = intervals.into_iter().filter(is_sound).collect();
        self.series.last_mut().expect("intervals follow their series").intervals = intervals;
        self
    }

    fn with(mut self, name: String, mark: Mark, at: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = at.into_iter().filter(|&(x, y)| self.x.admits(x) && self.y.admits(y));
        let points = points.collect();
        self.series.push(Series { name, mark, points, intervals: Vec::new() });
        self
    }
}
