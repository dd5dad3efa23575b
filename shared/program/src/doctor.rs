//! What a `doctor` command found, each finding with its fix.

use std::fmt::Display;

use crate::Failure;
use crate::table::{Cell, Format, Table};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Ok,
    /// Roost works, but not as well as it could.
    Warning,
    /// Energy goes unmetered, or something that was turned on cannot work.
    Fault,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Fault => "fault",
        }
    }
}

#[derive(Debug)]
struct Finding {
    check: &'static str,
    status: Status,
    found: String,
    fix: Option<String>,
}

/// A doctor's rows, in the order in which they were found.
#[derive(Debug, Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Adds a check that passed.
    pub fn ok(&mut self, check: &'static str, found: impl Display) {
        self.0.push(Finding { check, status: Status::Ok, found: found.to_string(), fix: None });
    }

    /// Adds something that works, but not as well as it could.
    pub fn warn(&mut self, check: &'static str, found: impl Display, fix: impl Display) {
        let (found, fix) = (found.to_string(), Some(fix.to_string()));
        self.0.push(Finding { check, status: Status::Warning, found, fix });
    }

    /// Adds something that does not work, and so fails the command.
    pub fn fault(&mut self, check: &'static str, found: impl Display, fix: impl Display) {
        let (found, fix) = (found.to_string(), Some(fix.to_string()));
        self.0.push(Finding { check, status: Status::Fault, found, fix });
    }

    /// Adds `other`'s findings after these.
    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Drops the checks that passed.
    pub fn keep_only_problems(&mut self) {
        self.0.retain(|finding| finding.status != Status::Ok);
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For people, a fix has a row of its own, since a finding and its fix seldom fit on a line.
    pub fn table(&self, format: Format) -> Table {
        let is_for_people = format == Format::Table;
        let columns = ["check", "status", "finding", "fix"];
        let mut table = Table::new(&columns[..if is_for_people { 3 } else { 4 }]);
        for Finding { check, status, found, fix } in &self.0 {
            let mut row: Vec<Cell> = [check, status.name(), found].map(Cell::text).into();
            row.extend((!is_for_people).then(|| fix.as_deref().into()));
            table.push(row);
            if let Some(fix) = fix.as_ref().filter(|_| is_for_people) {
                table.push(["", "", &format!("fix: {fix}")].map(Cell::text));
            }
        }
        table
    }

    /// Warnings pass, so that a script can ask whether all that must work does.
    pub fn fail_on_fault(&self) -> Result<(), Failure> {
        let faults = self.0.iter().filter(|finding| finding.status == Status::Fault);
        let mut checks: Vec<&str> = faults.map(|finding| finding.check).collect();
        checks.dedup();
        match checks.is_empty() {
            true => Ok(()),
            false => Err(Failure::failed(format!("found faults in: {}", checks.join(", ")))),
        }
    }
}
