//! Figures as the pages write them.

use roost_core::accounts::statement::Knowledge;
use roost_model::Quality;
use roost_terms::Carbon;

pub(super) const UNKNOWN: &str = "unknown";

pub(super) fn number(number: impl std::fmt::Display, places: usize) -> String {
    grouped(&format!("{number:.places$}"))
}

pub(super) fn carbon(kilograms: Option<Carbon>, places: u32) -> String {
    kilograms.map_or(UNKNOWN.to_owned(), |kilograms| grouped(&kilograms.to_places(places)))
}

pub(super) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}

/// A decimal with a true minus sign, and with narrow spaces between thousands, which read the same
/// in every country.
pub(super) fn grouped(decimal: &str) -> String {
    let digits = decimal.trim_start_matches('-');
    let is_negative = digits != decimal && digits.contains(|c: char| ('1'..='9').contains(&c));
    let mut text = digits.to_owned();
    let point = digits.find('.').unwrap_or(digits.len());
    (1..point).rev().skip(2).step_by(3).for_each(|at| text.insert(at, '\u{202f}'));
    if is_negative { format!("−{text}") } else { text }
}

/// How the energy is known, for the section of that name.
pub(super) struct Known {
    /// Each with its kWh and its percentage.
    pub qualities: Vec<(Quality, String, f64)>,
    pub unknown_hours: String,
    pub unknown_percent: f64,
}

impl Known {
    pub(super) fn of(known: &Knowledge) -> Self {
        let all = known.it_kwh.iter().sum();
        let qualities = Quality::ALL.into_iter().zip(known.it_kwh);
        Self {
            qualities: qualities
                .map(|(one, kwh)| (one, number(kwh, 3), percent(kwh, all)))
                .collect(),
            unknown_hours: number(known.unknown_seconds / 3600.0, 1),
            unknown_percent: percent(known.unknown_seconds, known.node_seconds),
        }
    }

    pub(super) fn meaning(&self, quality: &Quality) -> &'static str {
        match quality {
            Quality::Measured => "by a meter on the whole machine",
            Quality::Calibrated => "from part meters or load, fitted to the machine",
            Quality::Modelled => "an estimate that was not calibrated",
            Quality::Declared => "a constant draw, given by the admin",
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_spaced_and_zero_has_no_sign() {
        let shown = ["999.50", "-1234567.891", "1000", "-0.000"].map(super::grouped);
        assert_eq!(
            shown.map(|text| text.replace('\u{202f}', "_")),
            ["999.50", "−1_234_567.891", "1_000", "0.000"]
        );
    }
}
