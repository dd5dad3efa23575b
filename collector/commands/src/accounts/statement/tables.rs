//! A statement's tables.

use roost_core::accounts::Payer;
use roost_core::accounts::statement::{Bill, Due, Figures, JobCharge, Knowledge, Statement};
use roost_model::Quality;
use roost_program::table::{Cell, Table};
use roost_terms::Money;

use super::entries::{Entry, entries, reconciliation};
use super::subject::Subject;
use super::{jobs, prose};
use crate::rows::{self, Row, row, table_of};

/// One of a statement's tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// Every charge, adjustment and credit, then the total
    Lines,
    /// One row for each cost centre, then the total
    Centres,
    /// From the pool's energy to the total
    Reconciliation,
    /// How the energy is known
    Quality,
    /// The attempts that the schedds know and no agent metered
    Unmetered,
    /// With --centre: what it pays for each job
    Jobs,
    /// With --carbon: one row for each month, then the total
    Months,
}

/// One part, or by default the lines with any jobs.
pub(super) fn table(subject: &Subject, part: Option<Part>) -> Table {
    const LINES: &str =
        "cost_centre user kind item for_month? facility_kwh amount co2e_kg? reason?";
    let statement = subject.statement();
    let cells = Cells { statement };
    let (rows, brief) = match (part, subject.bill()) {
        (None, Some(bill)) => (cells.lines_and_jobs(bill), "user kind item job amount job_cost"),
        (None | Some(Part::Lines | Part::Months), _) => (cells.lines(&entries(statement)), LINES),
        (Some(Part::Centres), _) => (
            cells.centres(subject),
            "cost_centre centre_name? kind facility_kwh adjustments? credits? amount co2e_kg?",
        ),
        (Some(Part::Reconciliation), _) => {
            (cells.reconciliation(&reconciliation(statement)), "item facility_kwh amount co2e_kg")
        }
        (Some(Part::Quality), _) => return qualities(&statement.knowledge, &cells.heading()),
        (Some(Part::Unmetered), _) => return cells.unmetered(),
        (Some(Part::Jobs), bill) => return cells.jobs(bill.map_or(&[], |bill| &bill.jobs)),
    };
    rows::table(&rows[0].clone(), rows).brief(brief)
}

/// How some energy is known. Each row begins with `heading`.
pub(super) fn qualities(known: &Knowledge, heading: &Row) -> Table {
    let row = |quality: &str, kwh: Option<f64>, seconds: Option<f64>| {
        let own = row! {
            "quality": quality,
            "it_kwh": kwh,
            "percent_of_energy": kwh.map(|kwh| 100.0 * kwh / known.it_kwh.iter().sum::<f64>()),
            "node_seconds": seconds,
            "percent_of_time": seconds.map(|seconds| 100.0 * seconds / known.node_seconds),
        };
        [heading.clone(), own].concat()
    };
    let qualities = Quality::ALL.iter().zip(known.it_kwh);
    let qualities = qualities.map(|(quality, kwh)| row(quality.name(), Some(kwh), None));
    let unknown = row("unknown", None, Some(known.unknown_seconds));
    rows::table(&unknown, qualities.chain([unknown.clone()]))
        .brief("quality it_kwh percent_of_energy node_seconds percent_of_time")
}

struct Cells<'a> {
    statement: &'a Statement,
}

impl Cells<'_> {
    fn money(&self, amount: Option<Money>) -> Option<Cell> {
        Some(Cell::Decimal(self.statement.currency?.show(amount?)))
    }

    fn figures(&self, figures: &Figures, has_energy: bool) -> Row {
        let energy = |kwh: f64| has_energy.then_some(kwh);
        row! {
            "facility_kwh": energy(figures.kwh()),
            "amount": self.money(figures.amount),
            "currency": self.statement.currency.map(Cell::text),
            "co2e_kg": figures.carbon().map(|carbon| Cell::Decimal(carbon.to_string())),
            "no_price_kwh": energy(figures.no_price_kwh()),
            "no_carbon_kwh": energy(figures.no_carbon_kwh()),
        }
    }

    /// Begins each row of a file, which may be joined to other months' files.
    fn heading(&self) -> Row {
        let status = if self.statement.closed.is_some() { "closed" } else { "draft" };
        row! { "month": Cell::text(self.statement.month), "status": status }
    }

    fn lines(&self, entries: &[Entry<'_>]) -> Vec<Row> {
        // A file has no other place for it.
        let accepted = prose::accepted(self.statement);
        let accepted = accepted.map(|findings| format!("accepted at closing: {findings}"));
        let row = |entry: Option<&Entry<'_>>, figures: Row| {
            let energy = entry.and_then(|entry| entry.energy);
            let who = row! {
                "cost_centre": entry.map(|entry| Cell::text(entry.payer)),
                "user": entry.and_then(|entry| entry.user),
                "kind": entry.map_or("total", |entry| entry.kind),
                "item": energy.map(|(item, _)| item.name()),
                "for_month": energy.map(|(_, month)| Cell::text(month)),
            };
            let reason = entry.map_or(accepted.as_deref(), |entry| entry.reason);
            let reason = row! { "reason": reason };
            [self.heading(), who, figures, reason].concat()
        };
        let lines = entries
            .iter()
            .map(|entry| row(Some(entry), self.figures(&entry.figures, entry.has_energy())));
        lines.chain([row(None, self.figures(&self.statement.due().total(), true))]).collect()
    }

    /// The jobs come between the lines and the total, with none of the lines' figures.
    fn lines_and_jobs(&self, bill: &Bill) -> Vec<Row> {
        let mut rows = self.lines(&entries(self.statement));
        let total = rows.pop().expect("the lines end with their total");
        let called = self.statement.charges.first().map(|line| line.payer.to_string());
        let called = called.unwrap_or_else(|| bill.centre.code.clone());
        let jobs = bill.jobs.iter().map(|charge| {
            let cell = |(name, cell): &(&'static str, Cell)| match *name {
                "month" | "status" | "currency" => cell.clone(),
                "cost_centre" => Cell::text(&called),
                "user" => jobs::user(charge).into(),
                "kind" => "job".into(),
                _ => None::<&str>.into(),
            };
            (total.iter().map(|one| (one.0, cell(one))).collect(), Some(charge))
        });
        let all =
            rows.into_iter().map(|row| (row, None)).chain(jobs).chain([(total.clone(), None)]);
        all.map(|(row, charge)| [row, jobs::cells(charge)].concat()).collect()
    }

    fn jobs(&self, charges: &[JobCharge]) -> Table {
        let row = |charge: Option<&JobCharge>| {
            let user = row! { "user": charge.and_then(jobs::user) };
            let currency = row! { "currency": self.statement.currency.map(Cell::text) };
            [self.heading(), user, jobs::cells(charge), currency].concat()
        };
        rows::table(&row(None), charges.iter().map(|charge| row(Some(charge))))
            .brief("user job schedd? seconds share_percent? job_facility_kwh job_cost job_co2e_kg?")
            .summing("job_facility_kwh job_cost job_co2e_kg")
    }

    fn centres(&self, subject: &Subject) -> Vec<Row> {
        let row = |payer: Option<&Payer>, due: Due| {
            let own = row! {
                "cost_centre": payer.map(Cell::text),
                "kind": if payer.is_some() { "centre" } else { "total" },
                "charges": self.money(due.charges.amount),
                "adjustments": self.money(due.adjustments.amount.or(Some(Money(0)))),
                "credits": self.money(Some(due.credits)),
            };
            let name = row! {
                "centre_name": payer.and_then(|payer| subject.centre(payer).name),
                "centre_code": payer.map(|payer| subject.centre(payer).code),
            };
            [self.heading(), own, self.figures(&due.total(), true), name].concat()
        };
        let centres =
            self.statement.by_payer().into_iter().map(|(payer, due)| row(Some(payer), due));
        centres.chain([row(None, self.statement.due())]).collect()
    }

    fn reconciliation(&self, steps: &[(&'static str, Figures, bool)]) -> Vec<Row> {
        let row = |(step, figures, has_energy): &(&str, Figures, bool)| {
            [self.heading(), row! { "item": *step }, self.figures(figures, *has_energy)].concat()
        };
        steps.iter().map(row).collect()
    }

    fn unmetered(&self) -> Table {
        table_of! {
            for attempt in &self.statement.unmetered;
            "schedd": attempt.schedd.as_deref(),
            "job": Cell::text(attempt.job),
            "user": attempt.user.as_deref(),
            "node": attempt.node.as_deref(),
            "start": attempt.start,
            "end": attempt.end,
            "seconds": attempt.seconds,
            "outcome": attempt.outcome.map(Cell::text),
            "imported_facility_kwh": attempt.imported_kwh,
            "note": attempt.note.as_deref(),
        }
        .brief("job user node start? seconds outcome imported_facility_kwh note?")
    }
}
