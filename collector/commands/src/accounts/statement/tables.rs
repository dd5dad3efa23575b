//! A statement's tables.

use roost_core::accounts::Payer;
use roost_core::accounts::statement::{Bill, Due, Figures, JobCharge, Statement};
use roost_model::Quality;
use roost_program::table::{Cell, Format, Table};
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
}

/// One part, or by default the lines with any jobs.
pub(super) fn table(subject: &Subject, part: Option<Part>, format: Format) -> Table {
    let statement = subject.statement();
    let cells = Cells { statement, format };
    let rows = match (part, subject.bill()) {
        (None, Some(bill)) => cells.lines_and_jobs(bill),
        (None | Some(Part::Lines), _) => cells.lines(&entries(statement)),
        (Some(Part::Centres), _) => cells.centres(),
        (Some(Part::Reconciliation), _) => cells.reconciliation(&reconciliation(statement)),
        (Some(Part::Quality), _) => cells.quality(),
        (Some(Part::Unmetered), _) => return cells.unmetered(),
        (Some(Part::Jobs), bill) => return cells.jobs(bill.map_or(&[], |bill| &bill.jobs)),
    };
    rows::table(&rows[0].clone(), rows)
}

struct Cells<'a> {
    statement: &'a Statement,
    format: Format,
}

impl Cells<'_> {
    fn money(&self, amount: Option<Money>) -> Option<Cell> {
        Some(Cell::Decimal(self.statement.currency?.show(amount?)))
    }

    fn figures(&self, figures: &Figures, has_energy: bool) -> Row {
        let energy = |kwh: f64| has_energy.then_some(kwh);
        let carbon = figures.carbon().map(|carbon| match self.format {
            Format::Table => carbon.to_places(3),
            _ => carbon.to_string(),
        });
        let mut row = row! {
            "facility_kwh": energy(figures.kwh()),
            "amount": self.money(figures.amount),
            "currency": self.statement.currency.map(Cell::text),
            "co2e_kg": carbon.map(Cell::Decimal),
        };
        // On a terminal the warnings say as much.
        if self.format != Format::Table {
            row.extend(row! {
                "no_price_kwh": energy(figures.no_price_kwh()),
                "no_carbon_kwh": energy(figures.no_carbon_kwh()),
            });
        }
        row
    }

    /// Begins each row of a file, which may be joined to other months' files.
    fn heading(&self) -> Row {
        let status = if self.statement.closed.is_some() { "closed" } else { "draft" };
        match self.format {
            Format::Table => Vec::new(),
            _ => row! { "month": Cell::text(self.statement.month), "status": status },
        }
    }

    fn lines(&self, entries: &[Entry<'_>]) -> Vec<Row> {
        // A file has no other place for it. On a terminal it is among the terms.
        let accepted = prose::accepted(self.statement).filter(|_| self.format != Format::Table);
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
        let jobs = bill.jobs.iter().map(|charge| {
            let cell = |(name, cell): &(&'static str, Cell)| match *name {
                "month" | "status" | "currency" => cell.clone(),
                "cost_centre" => Cell::text(&bill.centre.code),
                "user" => jobs::user(charge).into(),
                "kind" => "job".into(),
                _ => None::<&str>.into(),
            };
            (total.iter().map(|one| (one.0, cell(one))).collect(), Some(charge))
        });
        let all =
            rows.into_iter().map(|row| (row, None)).chain(jobs).chain([(total.clone(), None)]);
        all.map(|(row, charge)| [row, jobs::cells(charge, self.format)].concat()).collect()
    }

    fn jobs(&self, charges: &[JobCharge]) -> Table {
        let row = |charge: Option<&JobCharge>| {
            let user = row! { "user": charge.and_then(jobs::user) };
            let currency = row! { "currency": self.statement.currency.map(Cell::text) };
            [self.heading(), user, jobs::cells(charge, self.format), currency].concat()
        };
        rows::table(&row(None), charges.iter().map(|charge| row(Some(charge))))
    }

    fn centres(&self) -> Vec<Row> {
        let row = |payer: Option<&Payer>, due: Due| {
            let own = row! {
                "cost_centre": payer.map(Cell::text),
                "kind": if payer.is_some() { "centre" } else { "total" },
                "charges": self.money(due.charges.amount),
                "adjustments": self.money(due.adjustments.amount.or(Some(Money(0)))),
                "credits": self.money(Some(due.credits)),
            };
            [self.heading(), own, self.figures(&due.total(), true)].concat()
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

    fn quality(&self) -> Vec<Row> {
        let known = &self.statement.knowledge;
        let row = |quality: &str, kwh: Option<f64>, seconds: Option<f64>| {
            let own = row! {
                "quality": quality,
                "it_kwh": kwh,
                "percent_of_energy": kwh.map(|kwh| 100.0 * kwh / known.it_kwh.iter().sum::<f64>()),
                "node_seconds": seconds,
                "percent_of_time": seconds.map(|seconds| 100.0 * seconds / known.node_seconds),
            };
            [self.heading(), own].concat()
        };
        let qualities = Quality::ALL.iter().zip(known.it_kwh);
        let qualities = qualities.map(|(quality, kwh)| row(quality.name(), Some(kwh), None));
        qualities.chain([row("unknown", None, Some(known.unknown_seconds))]).collect()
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
    }
}
