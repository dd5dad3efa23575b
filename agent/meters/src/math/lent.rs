//! The fit that a node with no meter makes of the readings that others of its model lend it.
//!
//! Any one meter may be wrong: it may read one of two supplies, a whole enclosure, or a constant.
//! So each lender's curve is tried on every other's readings, and only the largest set that agrees
//! is used. Between sets of one size, the estimate from the hardware decides. The fit is
//! confirmed when that set is a majority of at least two, and it predicts each member without it.

use roost_model::NodeName;
use roost_model::hardware::NodeReadings;

use super::{Errors, Fit, LoadCurve, Point, Typical, extent, mean};

/// Machines of one model differ by this much, as a calibration's checks may.
const MOST_ERROR: f64 = 0.10;
/// A meter that no other bears out is believed only within this factor of a firm estimate.
const MOST_SURPRISE: f64 = 1.8;
/// A meter whose readings span less than this share of its draw over half the range of load is stuck.
const LEAST_RISE: f64 = 0.05;

#[derive(Debug, Clone, PartialEq)]
pub struct Lent {
    pub fit: Fit,
    /// Whether its figures are `calibrated`.
    pub is_confirmed: bool,
    pub lenders: Vec<NodeName>,
}

impl Lent {
    /// `None` if no lender can be believed.
    pub fn new(offers: &[NodeReadings], typical: &Typical) -> Option<Self> {
        let prior = &typical.curve;
        let fits: Vec<(&NodeReadings, Fit)> = (offers.iter())
            .filter(|offer| !is_stuck(&offer.points))
            .filter_map(|offer| Some((offer, Fit::new(&offer.points, prior)?)))
            .collect();
        let predicts = |fit: &Fit, other: &NodeReadings| {
            fit.errors(&other.points).curve.is_some_and(|error| error <= MOST_ERROR)
        };
        let sets = fits.iter().map(|(own, fit)| {
            let agreeing = fits.iter().map(|(other, _)| *other);
            let agreeing = agreeing.filter(|other| other.node == own.node || predicts(fit, other));
            (agreeing.collect::<Vec<_>>(), surprise(&own.points, prior))
        });
        let (set, surprise) =
            sets.max_by(|a, b| a.0.len().cmp(&b.0.len()).then(b.1.total_cmp(&a.1)))?;
        if set.len() == 1 && typical.is_firm && surprise > MOST_SURPRISE {
            return None;
        }
        let points = without(&set, None);
        let fit = Fit::new(&points, prior)?;
        let left_out = left_out_errors(&set, prior);
        let checked = fit.clone().proved(left_out, MOST_ERROR);
        let is_confirmed = checked.is_proved() && 2 * set.len() > fits.len();
        // With nobody to check it, its own errors still choose between its curve and its line.
        let errors = fit.errors(&points);
        let fit = if is_confirmed { checked } else { fit.proved(errors, MOST_ERROR) };
        Some(Self { fit, is_confirmed, lenders: set.iter().map(|one| one.node.clone()).collect() })
    }
}

fn is_stuck(points: &[Point]) -> bool {
    let (least_load, most_load) = extent(points.iter().map(|point| point.load));
    let (least, most) = extent(points.iter().map(|point| point.watts));
    most_load - least_load >= 0.5 && most - least < LEAST_RISE * most
}

/// The factor, from 1 up, by which the readings are above or below the estimate. That is known
/// best at full load, so the highest band is compared.
fn surprise(points: &[Point], prior: &LoadCurve) -> f64 {
    let highest = points.iter().map(Point::band).max();
    let top = points.iter().filter(|point| Some(point.band()) == highest);
    let ratio = mean(top.map(|point| point.host() / prior.watts(point.load))).unwrap_or(1.0);
    ratio.max(ratio.recip())
}

fn without(set: &[&NodeReadings], node: Option<&NodeName>) -> Vec<Point> {
    let others = set.iter().filter(|one| Some(&one.node) != node);
    others.flat_map(|one| &one.points).copied().collect()
}

/// Each lender is predicted by a fit to the others.
fn left_out_errors(set: &[&NodeReadings], prior: &LoadCurve) -> Errors {
    let judge = |one: &&NodeReadings| {
        Some(Fit::new(&without(set, Some(&one.node)), prior)?.errors(&one.points))
    };
    Errors::mean(&set.iter().filter_map(judge).collect::<Vec<_>>())
}
