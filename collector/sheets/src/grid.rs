//! Cuts text into rows of cells.
//!
//! The csv crate takes an unclosed quote to the end of the file without a word, which loses rows,
//! and does not see a quote that follows a space.

/// In order of preference. A space stands for any run of blanks.
pub(crate) const SEPARATORS: [char; 5] = [',', ';', '\t', '|', ' '];

/// As many as a spreadsheet has. Of the cells beyond them, only the first with a value is kept,
/// which is enough for the line to be refused.
const MAX_WIDTH: usize = 16_384;

#[derive(Debug, Default)]
pub(crate) struct Line {
    pub number: usize,
    pub cells: Vec<String>,
    /// A quote opens here that nothing closes.
    pub is_unclosed: bool,
    /// Its first cell is in quotes, or a workbook's, and so is a value whatever it starts with.
    pub opens_quoted: bool,
    /// The cells that a workbook holds as numbers, whose point is always a decimal point.
    pub numbers: Vec<usize>,
}

impl Line {
    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", String::as_str)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// The separator that Excel's `sep=;` line names.
pub(crate) fn declared_separator(text: &str) -> Option<char> {
    let line = text.lines().next()?.trim_start_matches('"');
    line.get(..4).filter(|start| start.eq_ignore_ascii_case("sep="))?;
    line[4..].chars().next()
}

/// The lines of `text`, whose line ends are all `\n`.
pub(crate) fn lines(text: &str, separator: char) -> impl Iterator<Item = Line> {
    let (mut rest, mut number) = (text, 1);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let start = rest;
        let mut line = Line { number, opens_quoted: rest.starts_with('"'), ..Line::default() };
        loop {
            let (cell, after) = cell(rest, separator, &mut line.is_unclosed);
            if line.cells.len() < MAX_WIDTH + usize::from(!cell.trim().is_empty()) {
                line.cells.push(tidy(&cell));
            }
            let mut after = after.chars();
            let ends = matches!(after.next(), None | Some('\n'));
            rest = after.as_str();
            if ends {
                break;
            }
        }
        number += start[..start.len() - rest.len()].matches('\n').count();
        Some(line)
    })
}

/// One cell, and the text from its separator or line end on.
fn cell<'a>(text: &'a str, separator: char, is_unclosed: &mut bool) -> (String, &'a str) {
    let ends = |c: char| c == '\n' || c == separator || (separator == ' ' && c == '\t');
    let text = text.trim_start_matches(|c| c == ' ' || (c == '\t' && separator != '\t'));
    if let Some(inside) = text.strip_prefix('"') {
        let mut quotes = inside.match_indices('"').map(|(at, _)| at).peekable();
        let mut closing = None;
        while let (None, Some(at)) = (closing, quotes.next()) {
            closing = quotes.next_if_eq(&(at + 1)).is_none().then_some(at);
        }
        let quoted = closing.map(|at| (&inside[..at], &inside[at + 1..]));
        if let Some((cell, after)) = quoted {
            let after = after.trim_start_matches(|c| c == ' ' && !ends(c));
            if after.chars().next().is_none_or(ends) {
                return (cell.replace("\"\"", "\""), after);
            }
        }
        // `"big" node` is text with quotes in it.
        *is_unclosed |= quoted.is_none_or(|(cell, _)| cell.contains('\n'));
    }
    let (cell, after) = text.split_at(text.find(ends).unwrap_or(text.len()));
    (cell.to_owned(), after)
}

/// Drops what cannot be seen, and the marks by which spreadsheets keep text from being a formula.
pub(crate) fn tidy(cell: &str) -> String {
    let cell = cell.replace(['\u{feff}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{1a}'], "");
    let cell = cell.trim();
    let as_formula = cell.strip_prefix("=\"").and_then(|inner| inner.strip_suffix('"'));
    let is_guarded = |c: char| c.is_ascii_digit() || "=+-@".contains(c);
    let after_apostrophe = cell.strip_prefix('\'').filter(|rest| rest.starts_with(is_guarded));
    as_formula.or(after_apostrophe).unwrap_or(cell).to_owned()
}

/// A line, and what is wrong there.
pub(crate) type Fault = (usize, String);
