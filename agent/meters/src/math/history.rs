//! The readings that a node keeps from one meter, and the fit that they give.

use std::time::Duration;

use roost_model::Energy;
use serde::{Deserialize, Serialize};

use super::{Errors, Fit, LoadCurve, Point, mean};

/// Long enough for a BMC's lag to matter little.
const WINDOW: Duration = Duration::from_secs(30);
/// Kept by band of load, so that an idle weekend does not erase what full load draws.
const POINTS_PER_BAND: usize = 20;
/// Five minutes of readings, before a fit can be trusted.
const LEAST_POINTS: usize = 10;
/// The mean error on held-out readings beyond which a learnt fit is only a model.
const MOST_ERROR: f64 = 0.05;
const FOLDS: usize = 4;

/// Adds intervals up to one [`Point`].
#[derive(Debug, Clone, Default)]
pub struct Window {
    time: Duration,
    load_seconds: f64,
    machine: Energy,
    rapl: Energy,
    rapl_missed: bool,
    gpus: Energy,
}

impl Window {
    pub fn add(
        &mut self,
        time: Duration,
        load: f64,
        machine: Energy,
        rapl: Option<Energy>,
        gpus: Energy,
    ) {
        self.time += time;
        self.load_seconds += load * time.as_secs_f64();
        self.machine += machine;
        self.rapl += rapl.unwrap_or_default();
        self.rapl_missed |= rapl.is_none();
        self.gpus += gpus;
    }

    pub fn is_full(&self) -> bool {
        self.time >= WINDOW
    }

    pub fn point(&self) -> Option<Point> {
        let watts = |energy: Energy| energy.mean_watts(self.time).map(f64::from);
        Some(Point {
            load: self.load_seconds / self.time.as_secs_f64(),
            watts: watts(self.machine)?,
            rapl: watts(self.rapl).filter(|_| !self.rapl_missed),
            gpus: watts(self.gpus)?,
        })
    }
}

/// Oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History(Vec<Point>);

impl History {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, point: Point) {
        let alike: Vec<usize> =
            (0..self.0.len()).filter(|&i| self.0[i].band() == point.band()).collect();
        if alike.len() >= POINTS_PER_BAND {
            self.0.remove(alike[0]);
        }
        self.0.push(point);
    }

    /// What the node lends to the others of its model: for each band, the means of its lower and
    /// its higher readings, which between them show how the draw follows RAPL.
    pub fn summary(&self) -> Vec<Point> {
        let mut points = self.0.clone();
        points.sort_by(|a, b| a.band().cmp(&b.band()).then(a.watts.total_cmp(&b.watts)));
        let bands = points.chunk_by(|a, b| a.band() == b.band());
        let middle = |half: &[Point]| {
            let of = |field: fn(&Point) -> f64| mean(half.iter().map(field));
            let rapl =
                half.iter().map(|point| point.rapl).collect::<Option<Vec<_>>>().and_then(mean);
            Some(Point {
                load: of(|p| p.load)?,
                watts: of(|p| p.watts)?,
                rapl,
                gpus: of(|p| p.gpus)?,
            })
        };
        let halves = bands.flat_map(|band| band.chunks(band.len().div_ceil(2)));
        halves.filter_map(middle).filter(Point::is_possible).collect()
    }

    pub fn fit(&self, prior: &LoadCurve) -> Option<Fit> {
        Some(Fit::new(&self.0, prior)?.proved(self.errors(prior), MOST_ERROR))
    }

    /// Each point is predicted by a fit that was made without it.
    fn errors(&self, prior: &LoadCurve) -> Errors {
        if self.0.len() < LEAST_POINTS {
            return Errors::default();
        }
        let judge = |fold: usize| {
            let part = |held_out: bool| -> Vec<Point> {
                let points = self.0.iter().enumerate();
                points.filter(|(i, _)| (i % FOLDS == fold) == held_out).map(|(_, p)| *p).collect()
            };
            Fit::new(&part(false), prior).map(|fit| fit.errors(&part(true))).unwrap_or_default()
        };
        Errors::mean(&(0..FOLDS).map(judge).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_idle_spell_replaces_only_idle_readings() {
        let mut history = History::default();
        let point = |load, watts| Point { load, watts, rapl: None, gpus: 0.0 };
        history.add(point(1.0, 400.0));
        history.add(point(0.0, 150.0));
        (0..100).for_each(|_| history.add(point(0.0, 100.0)));
        let fit = history.fit(&LoadCurve::typical(25.0, 110.0)).unwrap();
        assert_eq!([0.0, 1.0].map(|load| fit.curve().watts(load)), [100.0, 400.0]);
        assert_eq!(history.0.len(), 21);
    }
}
