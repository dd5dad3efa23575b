//! Fits a machine's draw to readings, and judges the fit on readings that it has not seen.

use super::line::Line;
use super::{LoadCurve, Point, extent, mean};

/// Readings must span this much load before their own slope is extended beyond them.
const LEAST_SPAN: f64 = 0.3;
/// How far outside the loads that it has seen a fit still holds.
const MARGIN: f64 = 0.03;
/// How far from its nearest knot a curve still holds.
const REACH: f64 = 0.15;
/// The line follows the kind of work as well as its amount, so it may be this much worse on the
/// readings at hand and still be preferred.
const LINE_ALLOWANCE: f64 = 0.02;

/// Mean absolute errors, as fractions of the machine's draw.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Errors {
    /// From load alone.
    pub curve: Option<f64>,
    /// From RAPL and load.
    pub line: Option<f64>,
}

impl Errors {
    /// Each is known only if it is known in all of `folds`.
    pub(super) fn mean(folds: &[Self]) -> Self {
        let of_all = |pick: fn(&Self) -> Option<f64>| {
            mean(folds.iter().map(pick).collect::<Option<Vec<_>>>()?)
        };
        Self { curve: of_all(|errors| errors.curve), line: of_all(|errors| errors.line) }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fit {
    curve: LoadCurve,
    line: Option<Line>,
    knot_loads: Vec<f64>,
    seen_loads: (f64, f64),
    least_gpus: f64,
    curve_proved: bool,
    line_proved: bool,
}

impl Fit {
    /// `prior` lends its shape to the loads that `points` do not reach.
    pub fn new(points: &[Point], prior: &LoadCurve) -> Option<Self> {
        let knots = rising_knots(points);
        Some(Self {
            curve: extended(&knots, prior)?,
            line: Line::fit(points),
            knot_loads: knots.iter().map(|knot| knot.0).collect(),
            seen_loads: extent(points.iter().map(|point| point.load)),
            least_gpus: extent(points.iter().map(|point| point.gpus)).0,
            curve_proved: false,
            line_proved: false,
        })
    }

    pub fn errors(&self, held_out: &[Point]) -> Errors {
        let error = |point: &Point, host: f64| (host - point.host()).abs() / point.watts;
        let by_line =
            |point: &Point| Some(self.line.as_ref()?.watts(point.rapl?, point.load, point.gpus));
        Errors {
            curve: mean(held_out.iter().map(|point| error(point, self.curve.watts(point.load)))),
            line: mean(held_out.iter().filter_map(|point| Some(error(point, by_line(point)?)))),
        }
    }

    /// Trusts whichever of the curve and the line has `errors` within `limit`.
    pub fn proved(mut self, errors: Errors, limit: f64) -> Self {
        let rival = errors.curve.unwrap_or(limit) + LINE_ALLOWANCE;
        self.curve_proved = errors.curve.is_some_and(|error| error <= limit);
        self.line_proved = errors.line.is_some_and(|error| error <= limit.min(rival));
        self
    }

    pub fn is_proved(&self) -> bool {
        self.curve_proved || self.line_proved
    }

    /// The machine less its metered GPUs, by load.
    pub fn curve(&self) -> &LoadCurve {
        &self.curve
    }

    /// How many bands of load it has readings in.
    pub fn bands(&self) -> usize {
        self.knot_loads.len()
    }

    /// What the GPUs draw with nothing to do.
    pub fn idle_gpus(&self) -> f64 {
        self.least_gpus
    }

    /// The machine less its metered GPUs.
    pub fn host_watts(&self, load: f64, rapl: Option<f64>, gpus: f64) -> f64 {
        match self.proved_line().zip(rapl) {
            Some((line, rapl)) => line.watts(rapl, load, gpus),
            None => self.curve.watts(load),
        }
    }

    /// Whether [`Self::host_watts`] has proved itself at this load.
    pub fn holds_at(&self, load: f64, has_rapl: bool) -> bool {
        let seen = (self.seen_loads.0 - MARGIN..=self.seen_loads.1 + MARGIN).contains(&load);
        let near_knot = self.knot_loads.iter().any(|knot| (knot - load).abs() <= REACH);
        seen && (has_rapl && self.uses_rapl() || self.curve_proved && near_knot)
    }

    pub fn uses_rapl(&self) -> bool {
        self.proved_line().is_some()
    }

    fn proved_line(&self) -> Option<&Line> {
        self.line.as_ref().filter(|_| self.line_proved)
    }
}

/// One knot for each band of load. Neighbours that would make the curve fall share their mean.
fn rising_knots(points: &[Point]) -> Vec<(f64, f64)> {
    let mut points = points.to_vec();
    points.sort_by(|a, b| a.load.total_cmp(&b.load));
    let mut loads = Vec::new();
    let mut runs: Vec<(f64, usize)> = Vec::new();
    for band in points.chunk_by(|a, b| a.band() == b.band()) {
        loads.extend(mean(band.iter().map(|point| point.load)));
        let (mut watts, mut knots) = (mean(band.iter().map(Point::host)).unwrap_or_default(), 1);
        while let Some((before, more)) = runs.pop_if(|run| run.0 > watts) {
            watts = (watts * knots as f64 + before * more as f64) / (knots + more) as f64;
            knots += more;
        }
        runs.push((watts, knots));
    }
    let watts = runs.into_iter().flat_map(|(watts, knots)| std::iter::repeat_n(watts, knots));
    loads.into_iter().zip(watts).collect()
}

/// Carries `knots` on to idle and to full load in the shape of `prior`.
fn extended(knots: &[(f64, f64)], prior: &LoadCurve) -> Option<LoadCurve> {
    let (&(low, least), &(high, most)) = (knots.first()?, knots.last()?);
    let prior_rise = prior.watts(high) - prior.watts(low);
    let gain = (high - low >= LEAST_SPAN && prior_rise > 0.0).then(|| (most - least) / prior_rise);
    let below = prior.loads().filter(|&load| load < low && low >= Point::IDLE_LOAD).map(|load| {
        let in_proportion = least * prior.watts(load) / prior.watts(low).max(f64::EPSILON);
        let by_gain = gain.map(|gain| least - gain * (prior.watts(low) - prior.watts(load)));
        (load, by_gain.map_or(in_proportion, |watts| watts.max(in_proportion / 2.0)))
    });
    let above = (prior.loads().filter(|&load| load > high))
        .map(|load| (load, most + gain.unwrap_or(1.0) * (prior.watts(load) - prior.watts(high))));
    Some(LoadCurve::through(below.chain(knots.iter().copied()).chain(above).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(readings: &[(f64, f64)]) -> Fit {
        let prior = LoadCurve::from_percent(&[(0.0, 50.0), (100.0, 150.0)]).unwrap();
        let point = |&(load, watts): &(f64, f64)| Point { load, watts, rapl: None, gpus: 0.0 };
        Fit::new(&readings.iter().map(point).collect::<Vec<_>>(), &prior).unwrap()
    }

    fn ends(readings: &[(f64, f64)]) -> [f64; 2] {
        [0.0, 1.0].map(|load| fitted(readings).curve.watts(load))
    }

    #[test]
    fn loads_never_seen_follow_the_priors_shape() {
        assert_eq!(ends(&[(0.0, 300.0)]), [300.0, 400.0]);
        assert_eq!(ends(&[(1.0, 600.0)]), [200.0, 600.0]);
        assert_eq!(ends(&[(0.25, 300.0), (0.75, 500.0)]), [200.0, 600.0]);
    }

    #[test]
    fn a_curve_never_falls() {
        assert_eq!(ends(&[(0.0, 100.0), (0.5, 210.0), (1.0, 190.0)]), [100.0, 200.0]);
    }

    #[test]
    fn a_curve_holds_only_near_its_knots_and_only_once_proved() {
        let fit = fitted(&[(0.0, 100.0), (0.8, 200.0)]);
        let judged = |error| fit.clone().proved(Errors { curve: Some(error), line: None }, 0.05);
        let holds = [0.1, 0.4, 0.7, 0.9].map(|load| judged(0.01).holds_at(load, true));
        assert_eq!(holds, [true, false, true, false]);
        assert!(!judged(0.06).holds_at(0.0, true));
    }
}
