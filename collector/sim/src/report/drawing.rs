//! Lays a plot out as SVG paths, for the template.

use super::axis::Scale;
use super::plot::{Mark, Plot, Series};

/// The frame, inside the template's view box of 800 by 300.
pub(super) const LEFT: f64 = 64.0;
pub(super) const RIGHT: f64 = 780.0;
pub(super) const TOP: f64 = 12.0;
pub(super) const BOTTOM: f64 = 252.0;
/// The part of the gap between two neighbours that their bars fill.
const BAR_FILL: f64 = 0.8;
const WIDEST_BAR: f64 = 72.0;
const WHISKER: f64 = 4.0;
/// The style sheet has this many.
const COLOURS: usize = 8;

pub(super) struct Drawing<'a> {
    pub x_ticks: Vec<(f64, String)>,
    pub y_ticks: Vec<(f64, String)>,
    pub shapes: Vec<Shape<'a>>,
}

pub(super) struct Shape<'a> {
    pub name: &'a str,
    pub class: String,
    pub path: String,
    pub whiskers: String,
}

struct Frame {
    x: Scale,
    y: Scale,
}

fn across(share: f64) -> f64 {
    LEFT + share * (RIGHT - LEFT)
}

fn up(share: f64) -> f64 {
    BOTTOM - share * (BOTTOM - TOP)
}

impl Plot {
    pub(super) fn draw(&self) -> Drawing<'_> {
        let bars: Vec<&Series> = self.series.iter().filter(|s| s.mark == Mark::Bars).collect();
        let points = || self.series.iter().flat_map(|series| series.points.iter().copied());
        let whiskers = self.series.iter().flat_map(|series| &series.intervals);
        let heights = points().map(|(_, y)| y).chain(whiskers.flat_map(|&(_, a, b)| [a, b]));
        let frame = Frame {
            x: self.x.fit(points().map(|(x, _)| x)),
            // A bar's length is its value only if it starts at zero.
            y: self.y.fit(heights.chain(bars.first().map(|_| 0.0))),
        };
        let width = (frame.least_gap(&bars) * BAR_FILL / bars.len().max(1) as f64).min(WIDEST_BAR);
        let mut next_bar = -width * (bars.len() as f64 - 1.0) / 2.0;
        let shapes = self.series.iter().enumerate().map(|(index, series)| {
            let (kind, shift) = match series.mark {
                Mark::Line => ("line", 0.0),
                Mark::Points => ("points", 0.0),
                Mark::Bars => ("bars", next_bar),
            };
            next_bar += if series.mark == Mark::Bars { width } else { 0.0 };
            Shape {
                name: &series.name,
                class: format!("{kind} colour{}", index % COLOURS),
                path: frame.path(series, shift, width),
                whiskers: frame.whiskers(series, shift),
            }
        });
        let shapes = shapes.collect();
        let placed = |scale: Scale, place: fn(f64) -> f64| {
            scale.ticks.into_iter().map(|(share, text)| (place(share).round(), text)).collect()
        };
        Drawing { shapes, x_ticks: placed(frame.x, across), y_ticks: placed(frame.y, up) }
    }
}

impl Frame {
    fn at(&self, x: f64, y: f64) -> (f64, f64) {
        (across(self.x.share(x)), up(self.y.share(y)))
    }

    fn least_gap(&self, bars: &[&Series]) -> f64 {
        let points = bars.iter().flat_map(|series| &series.points);
        let mut places: Vec<f64> = points.map(|&(x, y)| self.at(x, y).0).collect();
        places.sort_by(f64::total_cmp);
        let gaps = places.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.filter(|&gap| gap > 0.0).fold(RIGHT - LEFT, f64::min)
    }

    fn path(&self, series: &Series, shift: f64, width: f64) -> String {
        let base = up(self.y.share(0.0));
        let steps = series.points.iter().enumerate().map(|(index, &(x, y))| {
            let (x, y) = self.at(x, y);
            match series.mark {
                Mark::Line if index > 0 => format!("L{x:.1} {y:.1}"),
                // A stroke of no length with round caps is a dot.
                Mark::Line | Mark::Points => format!("M{x:.1} {y:.1}h0"),
                Mark::Bars => {
                    let left = x + shift - width / 2.0;
                    format!("M{left:.1} {base:.1}V{y:.1}h{width:.1}V{base:.1}z")
                }
            }
        });
        steps.collect()
    }

    fn whiskers(&self, series: &Series, shift: f64) -> String {
        let whiskers = series.intervals.iter().map(|&(x, low, high)| {
            let ((middle, low), (_, high)) = (self.at(x, low), self.at(x, high));
            let (middle, width) = (middle + shift, 2.0 * WHISKER);
            let cap = |y: f64| format!("M{:.1} {y:.1}h{width}", middle - WHISKER);
            format!("M{middle:.1} {low:.1}V{high:.1}{}{}", cap(low), cap(high))
        });
        whiskers.collect()
    }
}
