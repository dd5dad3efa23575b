//! Fills the statement's HTML template, which escapes every value.

use askama::Template;
use roost_core::accounts::statement::{Bill, Due, Figures, Item, JobCharge, Statement};
use roost_core::accounts::{Payer, Shares};
use roost_model::Timestamp;
use roost_terms::{Amount, Money, Rated, Unit};

use super::entries::{Entry, entries, reconciliation};
use super::figures::{self, Known, UNKNOWN, grouped};
use super::subject::Subject;
use super::{jobs, prose};
use crate::Warning;

/// About five printed pages. The CSV holds them all.
const MAX_UNMETERED_SHOWN: usize = 200;
/// About twenty printed pages.
const MAX_JOBS_SHOWN: usize = 1000;

#[derive(Template)]
#[template(path = "statement.html")]
struct Page<'a> {
    subject: &'a Subject,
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
    known: Known,
    unmetered_shown: usize,
}

/// One self-contained page.
pub(super) fn render(subject: &Subject) -> String {
    let (statement, bill) = (subject.statement(), subject.bill());
    let entries = entries(statement);
    let groups = entries.chunk_by(|a, b| a.payer == b.payer);
    let centres = statement.by_payer().into_iter().zip(groups);
    let page = Page {
        subject,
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
        known: Known::of(&statement.knowledge),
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

impl Page<'_> {
    fn number(&self, number: impl std::fmt::Display, places: usize) -> String {
        figures::number(number, places)
    }

    fn kwh(&self, figures: &Figures) -> String {
        self.number(figures.kwh(), 3)
    }

    fn carbon(&self, figures: &Figures) -> String {
        figures::carbon(figures.carbon(), 3)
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
        !self.statement.lacks_pue()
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
}
