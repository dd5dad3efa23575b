//! Turns a file, be it text or a workbook, into a header and the lines below it.

use std::fmt::Display;

use roost_program::{Failure, files, text};

use crate::grid::{self, Line};
use crate::lines::{Lines, MAX_LINE_BYTES, TOO_LONG};
use crate::workbook;
use crate::workbook::Tab;
use crate::workbook::WorkbookError;

/// How far down a header may be. Exports open with a few rows of titles at most.
const MAX_TITLE_ROWS: usize = 100;
/// The widest exports have a few hundred. Each may be searched from top to bottom.
const MAX_COLUMNS: usize = 1000;

/// Whether a line has every heading that is needed, and how well it fits otherwise.
pub(crate) type Score = (bool, usize);

pub(crate) struct Grid {
    /// What messages call it: the file, with the sheet if it is a workbook.
    pub name: String,
    /// `None` in a workbook.
    pub separator: Option<char>,
    pub header: Line,
    pub lines: Lines,
}

impl Grid {
    /// The header is the first line with the best score, and at most `most_rows` may follow it.
    pub fn read(
        (file, bytes): (&str, impl AsRef<[u8]>),
        most_rows: usize,
        score: impl Fn(&Line) -> Score,
    ) -> Result<Self, Failure> {
        let grid = if workbook::is_workbook(bytes.as_ref()) {
            let tabs = workbook::tabs(bytes.as_ref()).map_err(|error| unreadable(file, &error))?;
            Self::of_workbook(file, tabs, most_rows, score)?
        } else {
            let mut text = files::only_text(file, text::decode_any(bytes.as_ref()))?;
            drop(bytes);
            for line_end in ["\r\n", "\r"] {
                if text.contains(line_end) {
                    text = text.replace(line_end, "\n");
                }
            }
            Self::of_text(file, &text, most_rows, score)?
        };
        let grid = grid.ok_or_else(|| refusal(file, 1, "the file is empty"))?;
        if grid.header.filled().count() > MAX_COLUMNS {
            let fault = format!("it has over {MAX_COLUMNS} columns; keep those that are needed");
            return Err(refusal(&grid.name, grid.header.number, fault));
        }
        Ok(grid)
    }

    fn of_text(
        file: &str,
        text: &str,
        most_rows: usize,
        score: impl Fn(&Line) -> Score,
    ) -> Result<Option<Self>, Failure> {
        if let Some(index) = text.split('\n').position(|line| line.len() > MAX_LINE_BYTES) {
            return Err(refusal(file, index + 1, TOO_LONG));
        }
        let mut best: Option<(Score, char, Line)> = None;
        for separator in grid::declared_separator(text).into_iter().chain(grid::SEPARATORS) {
            // Any title is words between spaces, so they are the last resort.
            if separator == ' ' && best.as_ref().is_some_and(|best| best.0.0) {
                break;
            }
            let is_short = |line: &Line| line.filled().all(|cell| cell.len() <= MAX_LINE_BYTES);
            for line in grid::lines(text, separator).take(MAX_TITLE_ROWS).filter(is_short) {
                let score = score(&line);
                let counts = (score.0 || separator != ' ') && line.filled().next().is_some();
                if counts && best.as_ref().is_none_or(|best| score > best.0) {
                    best = Some((score, separator, line));
                }
            }
        }
        let Some((_, separator, header)) = best else { return Ok(None) };
        let lines = grid::lines(text, separator).filter(|line| line.number > header.number);
        let lines = Lines::collect(lines, most_rows).map_err(|(at, why)| refusal(file, at, why))?;
        Ok(Some(Self { name: file.to_owned(), separator: Some(separator), header, lines }))
    }

    fn of_workbook(
        file: &str,
        tabs: Vec<Tab>,
        most_rows: usize,
        score: impl Fn(&Line) -> Score,
    ) -> Result<Option<Self>, Failure> {
        let best_of = |tab: Tab| {
            let scores = tab.lines.iter().take(MAX_TITLE_ROWS).map(&score).enumerate();
            let (at, score) = scores.rev().max_by_key(|&(_, score)| score)?;
            Some((score, at, tab))
        };
        let tabs: Vec<(Score, usize, Tab)> = tabs.into_iter().filter_map(best_of).collect();
        let whole = tabs.iter().filter(|(score, at, tab)| score.0 && at + 1 < tab.lines.len());
        let whole: Vec<&str> = whole.map(|(.., tab)| &*tab.name).collect();
        if whole.len() > 1 {
            return Err(Failure::bad_input(format!(
                "{file} has such a table on each of the sheets {}; hide or delete all but one, or \
                 join them",
                listed(whole)
            )));
        }
        let rank =
            |(score, at, tab): &(Score, usize, Tab)| (score.0, at + 1 < tab.lines.len(), score.1);
        let Some((_, at, mut tab)) = tabs.into_iter().rev().max_by_key(rank) else {
            return Ok(None);
        };
        let header = tab.lines.drain(..=at).next_back().expect("it was scored");
        tab.fill_merged().map_err(|error| unreadable(file, &error))?;
        let mut lines = tab.lines;
        // What stands beside the table, under no heading, is a remark.
        lines.iter_mut().for_each(|line| line.cells.truncate(header.cells.len()));
        let name = format!("{file}, sheet `{}`", tab.name.escape_debug());
        let lines = Lines::collect(lines.into_iter(), most_rows);
        let lines = lines.map_err(|(at, why)| refusal(&name, at, why))?;
        Ok(Some(Self { name, separator: None, header, lines }))
    }
}

fn unreadable(file: &str, error: &WorkbookError) -> Failure {
    Failure::bad_input(format!("{file} {error}"))
}

pub(crate) fn refusal(file: &str, line: usize, fault: impl Display) -> Failure {
    Failure::bad_input(format!("{file}, line {line}: {fault}"))
}

/// Cells or headings, as a message lists them.
pub(crate) fn listed<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    /// ENTSO-E has some fifty bidding zones.
    const MOST: usize = 60;
    let mut texts = texts.into_iter();
    let show = |text: &str| format!("`{}`", text.escape_debug().take(100).collect::<String>());
    let shown = texts.by_ref().take(MOST).map(show).collect::<Vec<_>>().join(", ");
    match texts.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
