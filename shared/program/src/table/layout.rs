//! Lays a table out for a terminal: chooses its columns, fits them and lines them up.

use std::io::{self, Write};

use jiff::tz::TimeZone;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::cell::Cell;
use super::rows::{Shown, Table};
use super::units::{self, Style};

/// No table is wider, unless the user chose its columns.
pub const WIDTH: usize = 100;
const GAP: &str = "  ";
/// Narrower prose is harder to read than a table with fewer columns.
const LEAST_PROSE: usize = 28;
/// A name is broken only when nothing else is left to give way.
const LEAST_NAME: usize = 8;

/// One column as it is shown.
struct Column {
    /// The heading, each row, and any total.
    texts: Vec<String>,
    is_number: bool,
    is_text: bool,
    is_optional: bool,
    width: usize,
}

impl Column {
    /// The least width at which no word is broken.
    fn least(&self) -> usize {
        let words = self.texts.iter().flat_map(|text| text.split(' ')).map(display_width);
        if self.is_text { words.fold(LEAST_PROSE, usize::max).min(self.width) } else { self.width }
    }
}

/// `text`, wrapped at its spaces to fit a terminal.
pub fn paragraph(text: &str) -> String {
    textwrap::fill(text, options(WIDTH).break_words(false))
}

/// `text`, wrapped to fit a terminal when it starts `indent` columns in.
pub fn hanging(text: &str, indent: usize) -> String {
    let lines = textwrap::wrap(text, options(WIDTH.saturating_sub(indent)));
    lines.join(&format!("\n{:indent$}", ""))
}

fn options(width: usize) -> Options<'static> {
    Options::new(width).word_splitter(WordSplitter::NoHyphenation)
}

pub(super) fn write(table: &Table, out: &mut impl Write) -> io::Result<()> {
    let mut columns = columns(table);
    if table.shown != Shown::Exact {
        fit(&mut columns);
    }
    for row in 0..columns.first().map_or(0, |column| column.texts.len()) {
        let wrapped: Vec<_> = (columns.iter())
            .map(|column| match column.texts[row].as_str() {
                text if display_width(text) <= column.width => vec![text.into()],
                text => textwrap::wrap(text, options(column.width)),
            })
            .collect();
        for line in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
            let padded = wrapped.iter().zip(&columns).map(|(lines, column)| {
                let text = lines.get(line).map_or("", |text| text);
                let gap = " ".repeat(column.width.saturating_sub(display_width(text)));
                if column.is_number { gap + text } else { text.to_owned() + &gap }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join(GAP).trim_end())?;
        }
    }
    Ok(())
}

impl Table {
    /// Its first row as a line for each column that a terminal would show.
    pub fn as_list(&self) -> String {
        let columns = columns(self);
        let width = columns.iter().map(|column| column.texts[0].len()).max().unwrap_or(0);
        let line = |Column { texts, .. }: &Column| {
            let value = hanging(texts.get(1).map_or("", String::as_str), width + GAP.len());
            format!("{:width$}{GAP}{value}\n", texts[0])
        };
        columns.iter().map(line).collect()
    }
}

/// Where each column to show is, and whether it may be dropped.
fn chosen(table: &Table) -> Vec<(usize, bool)> {
    let all = (0..table.columns().len()).map(|at| (at, false));
    let mut chosen: Vec<_> = match &table.shown {
        Shown::Exact => return all.collect(),
        Shown::Known => all.collect(),
        Shown::Brief(names) => (names.iter())
            .filter_map(|&(name, is_optional)| Some((table.position(name)?, is_optional)))
            .collect(),
    };
    let (first, rows) = (chosen.first().copied(), table.rows());
    chosen.retain(|&column| {
        Some(column) == first
            || rows.is_empty()
            || rows.iter().any(|row| row[column.0] != Cell::Unknown)
    });
    chosen
}

/// The currency of every row that has one, if there is only one.
fn currency(table: &Table) -> Option<&str> {
    let at = table.position("currency")?;
    let mut codes = table.rows().iter().filter_map(|row| match &row[at] {
        Cell::Text(code) => Some(code.as_str()),
        _ => None,
    });
    codes.next().filter(|first| codes.all(|code| code == *first))
}

fn columns(table: &Table) -> Vec<Column> {
    let zone = table.zone.clone().unwrap_or_else(TimeZone::system);
    let (is_exact, currency) = (table.shown == Shown::Exact, currency(table));
    let total = table.total().filter(|_| table.rows().len() + table.left_out > 1);
    let cells = |at: usize| -> Vec<&Cell> {
        table.rows().iter().map(Vec::as_slice).chain(total).map(|row| &row[at]).collect()
    };
    let style = |at: usize| Style::new(table.columns()[at], &cells(at), currency);
    let mut chosen = chosen(table);
    let names_currency = |&(at, _): &(usize, bool)| {
        let style = style(at);
        table.rows().iter().any(|row| style.names_currency(&row[at]))
    };
    if !is_exact && chosen.iter().any(names_currency) {
        chosen.retain(|&(at, _)| table.columns()[at] != "currency");
    }
    let headings: Vec<_> =
        chosen.iter().map(|&(at, _)| units::heading(table.columns()[at])).collect();
    let column = |(place, &(at, is_optional)): (usize, &(usize, bool))| {
        let (cells, style) = (cells(at), style(at));
        let heading = match headings.iter().filter(|&&it| it == headings[place]).count() {
            _ if is_exact => table.columns()[at],
            1 => headings[place],
            _ => &units::longer_heading(table.columns()[at]),
        };
        let write = |cell: &Cell| if is_exact { cell.for_people() } else { style.write(cell) };
        let mut texts = texts(heading, &cells, &zone, write);
        let is_number = cells.iter().any(|cell| cell.is_number());
        if let Some(total) = total.filter(|total| !total[at].is_number()) {
            let (last, count) = (texts.len() - 1, table.rows().len() + table.left_out);
            match (place, table.left_out) {
                (0, 0) => texts[last] = "total".to_owned(),
                (0, _) => texts[last] = format!("total of {count}"),
                _ if total[at] == Cell::Unknown => texts[last].clear(),
                _ => {}
            }
        }
        let width = texts.iter().map(|text| display_width(text)).max().unwrap_or(0);
        let is_text = !is_number && cells.iter().any(|cell| matches!(cell, Cell::Text(_)));
        Column { texts, is_number, is_text, is_optional, width }
    };
    chosen.iter().enumerate().map(column).collect()
}

/// The heading and the cells. Times name their zone once, in the heading, if they can.
fn texts(
    heading: &str,
    cells: &[&Cell],
    zone: &TimeZone,
    write: impl Fn(&Cell) -> String,
) -> Vec<String> {
    let written: Vec<(String, Option<String>)> = (cells.iter())
        .map(|cell| match cell {
            Cell::Time(at) => {
                let (clock, name) = units::time(*at, zone);
                (clock, Some(name))
            }
            other => (write(other), None),
        })
        .collect();
    let mut names = written.iter().filter_map(|(_, name)| name.as_ref());
    let only = names.next().filter(|&first| names.all(|name| name == first));
    let heading = only.map_or_else(|| heading.to_owned(), |name| format!("{heading} ({name})"));
    let is_named = only.is_some();
    let cells = written.into_iter().map(|(text, name)| match name.filter(|_| !is_named) {
        Some(name) => format!("{text} {name}"),
        None => text,
    });
    [heading].into_iter().chain(cells).collect()
}

/// Wraps prose, drops optional columns if that is not enough, and breaks long names last.
fn fit(columns: &mut Vec<Column>) {
    let room = |count: usize| WIDTH.saturating_sub(GAP.len() * count.saturating_sub(1));
    let mut least: Vec<usize> = columns.iter().map(Column::least).collect();
    while least.iter().sum::<usize>() > room(columns.len())
        && let Some(at) = columns.iter().rposition(|column| column.is_optional)
    {
        let mut dropped = columns.remove(at);
        least.remove(at);
        // The total's label passes to the column that is now the first.
        if let (0, Some(label), Some(next)) = (at, dropped.texts.pop(), columns.first_mut())
            && let Some(empty) = next.texts.last_mut().filter(|last| last.is_empty())
        {
            next.width = next.width.max(display_width(&label));
            (*empty, least[0]) = (label, next.width.min(LEAST_PROSE).max(least[0]));
        }
    }
    let names = columns.iter().map(|it| if it.is_text { LEAST_NAME } else { it.width }).collect();
    for least in [least, names] {
        while columns.iter().map(|column| column.width).sum::<usize>() > room(columns.len())
            && let Some((widest, _)) = (columns.iter_mut().zip(&least))
                .filter(|(column, least)| column.width > **least)
                .max_by_key(|(column, _)| column.width)
        {
            widest.width -= 1;
        }
    }
}
