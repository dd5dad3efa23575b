//! A simulation's report: one HTML page with tables and SVG plots, which loads nothing.

mod axis;
mod drawing;
mod plot;

use askama::Template;
use roost_program::table::{Cell, Table};

pub use axis::Axis;
pub use plot::Plot;

/// A page of headlines, tables and plots that needs no other file.
#[derive(Debug, Clone, Template)]
#[template(path = "report.html")]
#[must_use]
pub struct Report {
    title: String,
    lead: String,
    headlines: Vec<(String, String)>,
    sections: Vec<Section>,
}

/// A part of a report under one heading, with its paragraphs, tables and plots.
#[derive(Debug, Clone)]
#[must_use]
pub struct Section {
    heading: String,
    paragraphs: Vec<String>,
    tables: Vec<Table>,
    plots: Vec<Plot>,
}

impl Report {
    /// A report with only its title and its opening paragraph.
    pub fn new(title: impl Into<String>, lead: impl Into<String>) -> Self {
        Self { title: title.into(), lead: lead.into(), headlines: Vec::new(), sections: Vec::new() }
    }

    /// A figure in large type, above the sections.
    pub fn headline(mut self, label: impl Into<String>, value: impl Into<String>) -> Self {
        self.headlines.push((label.into(), value.into()));
        self
    }

    /// Adds a section after those that it has.
    pub fn section(mut self, section: Section) -> Self {
        self.sections.push(section);
        self
    }

    /// The whole page, which needs no other file.
    pub fn html(&self) -> String {
        self.render().expect("nothing in the template can fail")
    }
}

impl Section {
    /// It shows its text, then its tables, then its plots.
    pub fn new(heading: impl Into<String>) -> Self {
        let (paragraphs, tables, plots) = Default::default();
        Self { heading: heading.into(), paragraphs, tables, plots }
    }

    /// Adds a paragraph after the section's other paragraphs.
    pub fn text(mut self, paragraph: impl Into<String>) -> Self {
        self.paragraphs.push(paragraph.into());
        self
    }

    /// Adds a table after the section's other tables.
    pub fn table(mut self, table: Table) -> Self {
        self.tables.push(table);
        self
    }

    /// Adds a plot after the section's other plots.
    pub fn plot(mut self, plot: Plot) -> Self {
        self.plots.push(plot);
        self
    }
}

/// The class that aligns a table's column.
fn alignment(table: &Table, column: &usize) -> &'static str {
    let is_text = table.rows().iter().any(|row| matches!(row[*column], Cell::Text(_)));
    if is_text { "text" } else { "number" }
}
