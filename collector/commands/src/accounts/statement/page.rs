//! Fills the statement's HTML template, which escapes every value.

use askama::Template;
use roost_core::accounts::statement::{Bill, Due, Figures, Ground, Item, JobCharge, Statement};
use roost_core::accounts::{Payer, Shares};
use roost_model::{Quality, Timestamp};
use roost_terms::{Amount, Money, Rated, Unit};

use super::entries::{Entry, entries, reconciliation};
use super::subject::Subject;
use super::{jobs, prose};
use crate::Warning;

/// About five printed pages. The CSV holds them all.
const MAX_UNMETERED_SHOWN: usize = 200;
/// About twenty printed pages.
const MAX_JOBS_SHOWN: usize = 1000;
const UNKNOWN: &str = "unknown";

#[derive(Template)]
#[template(path = "statement.html")]
struct Page<'a> {
    statement: &'a Statement,
    bill: Option<&'a Bill>,
    /// Those that drew most, in the bill's order.
    jobs: Vec<&'a JobCharge>,
    heading: String,
    title: String,
    currency: String,
    total: Due,
    terms: Vec<(&'static str, String)>,
    warnings: Vec<Warning>,
    centres: Vec<(&'a Payer, Due, &'a [Entry<'a>])>,
    reconciliation: Vec<(&'static str, Figures, bool)>,
    /// Each with its kWh and its percentage.
    qualities: Vec<(Quality, f64, f64)>,
    unmetered_shown: usize,
}

/// One self-contained page.
pub(super) fn render(subject: &Subject) -> String {
    let (statement, bill) = (subject.statement(), subject.bill());
    let entries = entries(statement);
    let groups = entries.chunk_by(|a, b| a.payer == b.payer);
    let centres = statement.by_payer().into_iter().zip(groups);
    let kwh = statement.knowledge.it_kwh;
    let qualities = Quality::ALL.into_iter().zip(kwh);
    let page = Page {
        statement,
        bill,
        jobs: largest(bill.map_or(&[], |bill| &bill.jobs)),
        heading: prose::heading(subject),
        title: prose::title(statement),
        currency: statement.currency.map(|currency| currency.to_string()).unwrap_or_default(),
        total: statement.due(),
        terms: prose::terms(subject),
        warnings: prose::warnings(subject),
        centres: centres.map(|((payer, due), entries)| (payer, due, entries)).collect(),
        reconciliation: reconciliation(statement),
        qualities: qualities
            .map(|(one, part)| (one, part, percent(part, kwh.iter().sum())))
            .collect(),
        unmetered_shown: statement.unmetered.len().min(MAX_UNMETERED_SHOWN),
    };
    page.render().expect("text can always be written to a string")
}

fn largest(jobs: &[JobCharge]) -> Vec<&JobCharge> {
    let mut places = Vec::from_iter(0..jobs.len());
    places.sort_by_key(|&place| std::cmp::Reverse(jobs[place].audit.facility));
    places.truncate(MAX_JOBS_SHOWN);
    places.sort_unstable();
    places.into_iter().map(|place| &jobs[place]).collect()
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}

/// A decimal with a true minus sign, and with narrow spaces between thousands, which read the same
/// in every country.
fn grouped(decimal: &str) -> String {
    let digits = decimal.trim_start_matches('-');
    let is_negative = digits != decimal && digits.contains(|c: char| ('1'..='9').contains(&c));
    let mut text = digits.to_owned();
    let point = digits.find('.').unwrap_or(digits.len());
    (1..point).rev().skip(2).step_by(3).for_each(|at| text.insert(at, '\u{202f}'));
    if is_negative { format!("−{text}") } else { text }
}

impl Page<'_> {
    fn number(&self, number: impl std::fmt::Display, places: usize) -> String {
        grouped(&format!("{number:.places$}"))
    }

    fn kwh(&self, figures: &Figures) -> String {
        self.number(figures.kwh(), 3)
    }

    fn carbon(&self, figures: &Figures) -> String {
        figures.carbon().map_or(UNKNOWN.to_owned(), |carbon| grouped(&carbon.to_places(3)))
    }

    fn amount(&self, figures: &Figures) -> String {
        let shown = self.statement.currency.zip(figures.amount).map(|(unit, sum)| unit.show(sum));
        shown.map_or(UNKNOWN.to_owned(), |shown| grouped(&shown))
    }

    /// A job's cost or carbon, which is not rounded as a line is.
    fn exact<U: Unit>(&self, rated: &Rated<U>) -> String {
        rated.amount.map_or(UNKNOWN.to_owned(), |amount: Amount<U>| grouped(&amount.to_places(4)))
    }

    fn user<'b>(&self, charge: &'b JobCharge) -> &'b str {
        jobs::user(charge).unwrap_or(UNKNOWN)
    }

    fn share(&self, charge: &JobCharge) -> String {
        let is_part = charge.share != Shares::WHOLE;
        if is_part { format!("{}%", Shares::percent(charge.share)) } else { String::new() }
    }

    /// Empty for nothing, so that the few adjustments and credits stand out.
    fn change(&self, amount: Money) -> String {
        if amount == Money(0) { String::new() } else { self.amount(&Figures::money(amount)) }
    }

    fn changes(&self, due: &Due) -> [String; 2] {
        [due.adjustments.amount.unwrap_or_default(), due.credits].map(|sum| self.change(sum))
    }

    fn unknown_percent(&self) -> f64 {
        percent(self.statement.knowledge.unknown_seconds, self.statement.knowledge.node_seconds)
    }

    fn time(&self, time: &Timestamp) -> String {
        prose::time(self.statement, *time)
    }

    fn describe(&self, entry: &Entry<'_>) -> String {
        let Some((item, month)) = entry.energy else {
            return format!("Credit: {}", entry.reason.unwrap_or_default());
        };
        let item = match item {
            Item::Jobs => "Jobs",
            Item::Evicted => "Work lost to evictions",
            Item::Imported => "Jobs, estimated from logs",
            Item::ImportedEvicted => "Work lost to evictions, estimated from logs",
            Item::Idle => "Idle machines",
            Item::Sleep => "Sleeping machines",
            Item::Other => "Work outside HTCondor",
            Item::Surcharge => "Highest priority: energy beyond the most efficient worker’s",
            Item::Deadlines => "Deadlines",
            Item::Standing => "Standing charge",
            Item::Overhead => "Overhead",
            Item::Penalties => "Penalties for deadlines that the pool missed",
        };
        if month == self.statement.month {
            return item.to_owned();
        }
        let reason = entry.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("{item}: adjustment for {}{reason}", month.first_date().strftime("%B %Y"))
    }

    fn has_pue(&self) -> bool {
        self.statement.objections.iter().all(|one| one.ground != Ground::NoPue)
    }

    fn step(&self, name: &str) -> &'static str {
        match name {
            "jobs" => "Jobs, as the nodes metered them",
            "idle" => "Idle machines",
            "sleep" => "Sleeping machines",
            "other" => "Work outside HTCondor",
            "imported" => "Jobs that no agent metered, estimated from logs",
            "pool" => "The pool’s energy this month",
            "rounding" => "Rounding of each line",
            "deadlines" => "Deadlines, less penalties",
            "fees" => "Standing charges and overhead",
            "adjustments" => "Adjustments for closed months",
            "credits" => "Credits",
            _ => "Total",
        }
    }

    fn meaning(&self, quality: &Quality) -> &'static str {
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
