//! A statement as tables, as text for a terminal and as a page to print.

mod cells;
mod page;
mod prose;

use std::io::{self, Write};

use roost_core::accounts::Payer;
use roost_core::accounts::statement::{Figures, Item, Line, Statement};
use roost_program::table::{Cell, Format, Table};
use roost_terms::{Money, Month};

use self::cells::Cells;
use crate::sheet;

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
}

#[derive(Debug, Clone)]
pub struct StatementReport(pub Statement);

/// A charge, an adjustment or a credit.
struct Entry<'a> {
    payer: &'a Payer,
    user: Option<&'a str>,
    kind: &'static str,
    /// What the energy went on, and when. A credit has none.
    energy: Option<(Item, Month)>,
    figures: Figures,
    reason: Option<&'a str>,
}

impl Entry<'_> {
    fn has_energy(&self) -> bool {
        self.energy.is_some_and(|(item, _)| item.is_energy())
    }
}

impl StatementReport {
    /// Without a part: the lines in CSV and JSON, and in a table the whole statement.
    pub fn write(
        &self,
        part: Option<Part>,
        format: Format,
        out: &mut impl Write,
    ) -> io::Result<()> {
        if part.is_some() || format != Format::Table {
            return self.table(part.unwrap_or(Part::Lines), format).write(format, out);
        }
        let statement = &self.0;
        writeln!(out, "Statement for {}", prose::title(statement))?;
        for (name, text) in prose::terms(statement) {
            writeln!(out, "{}", Cell::from(format!("{name}: {text}")).for_people())?;
        }
        let sections = [
            ("By cost centre", Part::Centres),
            ("Lines", Part::Lines),
            ("Reconciliation", Part::Reconciliation),
            ("How the energy is known", Part::Quality),
            ("Attempts that no agent metered", Part::Unmetered),
        ];
        for (heading, part) in sections {
            writeln!(out, "\n{heading}")?;
            match part {
                Part::Unmetered if statement.unmetered.is_empty() => writeln!(out, "None known.")?,
                _ => self.table(part, format).write(format, out)?,
            }
        }
        out.flush()
    }

    /// A self-contained HTML page.
    pub fn page(&self) -> String {
        page::render(self)
    }

    pub fn warnings(&self) -> Vec<String> {
        prose::cautions(&self.0)
    }

    pub fn table(&self, part: Part, format: Format) -> Table {
        let cells = Cells { statement: &self.0, format };
        let rows = match part {
            Part::Lines => cells.lines(&self.entries()),
            Part::Centres => cells.centres(),
            Part::Reconciliation => cells.reconciliation(&self.reconciliation()),
            Part::Quality => cells.quality(),
            Part::Unmetered => return cells.unmetered(),
        };
        sheet::table(&rows[0].clone(), rows)
    }

    /// By payer, and for each its charges, then adjustments, then credits.
    fn entries(&self) -> Vec<Entry<'_>> {
        fn of<'a>(kind: &'static str, lines: &'a [Line]) -> impl Iterator<Item = Entry<'a>> {
            lines.iter().map(move |Line { month, payer, user, item, figures, reason }| {
                let (user, energy) = (user.as_deref(), Some((*item, *month)));
                Entry { payer, user, kind, energy, figures: *figures, reason: reason.as_deref() }
            })
        }
        let credits = self.0.credits.iter().map(|credit| Entry {
            payer: &credit.payer,
            user: credit.user.as_deref(),
            kind: "credit",
            energy: None,
            figures: money(-credit.amount),
            reason: Some(&credit.reason),
        });
        let lines = of("charge", &self.0.charges).chain(of("adjustment", &self.0.adjustments));
        let mut entries: Vec<_> = lines.chain(credits).collect();
        entries.sort_by_key(|entry| entry.payer);
        entries
    }

    /// Each step's name, its figures, and whether it has energy.
    fn reconciliation(&self) -> Vec<(&'static str, Figures, bool)> {
        let (statement, due) = (&self.0, self.0.due());
        let parts = statement.pool.iter().map(|&(item, figures)| (item.name(), figures, true));
        let adjustments = match statement.adjustments.is_empty() {
            true => ("adjustments", money(Money(0)), false),
            false => ("adjustments", due.adjustments, true),
        };
        let steps = [
            Some(("pool", statement.pool_total(), true)),
            Some(("rounding", money(statement.rounding()), false)),
            statement.settled().map(|settled| ("deadlines", money(settled), false)),
            Some(adjustments),
            Some(("credits", money(due.credits), false)),
            Some(("total", due.total(), true)),
        ];
        parts.chain(steps.into_iter().flatten()).collect()
    }
}

fn money(amount: Money) -> Figures {
    Figures { amount: Some(amount), ..Figures::default() }
}
