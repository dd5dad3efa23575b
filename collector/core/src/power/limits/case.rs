//! The limits that a plan must meet, and the nodes that are under them.

use roost_model::Period;

use super::LimitId;
use super::decision::Decision;
use super::member::Member;

/// The share of a ceiling that is aimed at, which leaves room for the meters' noise.
pub(super) const AIM: f64 = 0.99;

/// A limit that is in force, or soon will be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Bound {
    pub id: LimitId,
    pub watts: f64,
    pub period: Period,
    pub is_in_force: bool,
}

/// A node, the bounds that it is under, and its decision so far.
pub(super) struct Case<'a> {
    pub member: &'a Member,
    /// Its work at its highest clock, on a scale that all share.
    pub size: f64,
    pub under: Vec<usize>,
    pub in_force: Vec<usize>,
    pub decision: Decision,
}

/// Adds up a draw for each bound.
pub(super) fn totals(cases: &[Case<'_>], bounds: usize, of: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut totals = vec![0.0; bounds];
    for (place, case) in cases.iter().enumerate() {
        let watts = of(place);
        case.under.iter().for_each(|&at| totals[at] += watts);
    }
    totals
}
