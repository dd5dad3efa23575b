//! Finds the header among the title rows, and which heading is which column.

use crate::Column;
use crate::cells::Fault;
use crate::column::{Kind, Need};
use crate::grid::{self, Line};
use crate::times::Hint;
use crate::units::{Unit, words};

/// How far down a header may be. Exports open with a few rows of titles at most.
const MAX_TITLE_ROWS: usize = 100;
/// A cell of more words is prose, not a heading.
const MAX_HEADING_WORDS: usize = 16;

/// Where a column is, and what its heading says of its values.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place {
    /// More than one where a date, its time of day and its zone have a column each.
    pub cells: Vec<usize>,
    pub unit: Unit,
    pub hint: Hint,
}

#[derive(Debug)]
pub(crate) struct Header {
    pub separator: char,
    pub line: Line,
    /// One for each column asked for.
    pub places: Vec<Option<Place>>,
}

/// A heading that fits a column. The lowest rank is the best fit.
struct Fit {
    rank: usize,
    cell: usize,
    place: Result<Place, String>,
}

impl Header {
    /// The first row with all the needed columns.
    pub fn find(text: &str, columns: &[Column]) -> Result<Self, Fault> {
        let declared = grid::declared_separator(text);
        let mut best: Option<((bool, usize), char, Line)> = None;
        for separator in declared.into_iter().chain(grid::SEPARATORS) {
            // Any title is words between spaces, so they are the last resort.
            if separator == ' ' && best.as_ref().is_some_and(|best| best.0.0) {
                break;
            }
            for line in grid::lines(text, separator).take(MAX_TITLE_ROWS) {
                let found: Vec<bool> = columns.iter().map(|c| !fits(c, &line).is_empty()).collect();
                let is_whole =
                    columns.iter().zip(&found).all(|(c, &f)| f || c.need == Need::Nothing);
                let score = (is_whole, found.iter().filter(|&&found| found).count());
                let counts = (is_whole || separator != ' ') && line.filled().next().is_some();
                if counts && best.as_ref().is_none_or(|best| score > best.0) {
                    best = Some((score, separator, line));
                }
            }
        }
        let (_, separator, line) = best.ok_or((1, "the file is empty".to_owned()))?;
        let mut places: Vec<Option<Place>> = Vec::new();
        for column in columns {
            let taken: Vec<usize> = places.iter().flatten().map(|place| place.cells[0]).collect();
            places.push(place(column, &line, &taken).map_err(|fault| (line.number, fault))?);
        }
        Ok(Self { separator, line, places })
    }
}

fn place(column: &Column, line: &Line, taken: &[usize]) -> Result<Option<Place>, String> {
    let mut fits = fits(column, line);
    fits.retain(|fit| !taken.contains(&fit.cell));
    let name = column.name;
    let mut place = match &fits[..] {
        [] if column.need == Need::Nothing => return Ok(None),
        [] => {
            let row = line.filled().collect::<Vec<_>>().join(", ");
            let row: String = row.escape_debug().take(200).collect();
            return Err(format!("no column is headed `{name}` in `{row}`; add that heading"));
        }
        [one, other, ..] if one.rank == other.rank => {
            let [one, other] = [one, other].map(|fit| line.cell(fit.cell).escape_debug());
            return Err(format!(
                "both `{one}` and `{other}` could be `{name}`; rename one of them"
            ));
        }
        [best, ..] => best.place.clone()?,
    };
    if column.kind == Kind::Time {
        let headed = |name| {
            let column = Column::time(name);
            self::fits(&column, line).into_iter().next()
        };
        if let (Some(date), Some(time)) = (headed("date"), headed("time").or(headed("hour")))
            && [date.cell, time.cell].contains(&place.cells[0])
        {
            place.cells = vec![date.cell, time.cell];
            place.hint = date.place?.hint.or(time.place?.hint);
        }
        place.cells.extend(headed("timezone").or(headed("tz")).map(|zone| zone.cell));
    }
    Ok(Some(place))
}

/// The headings in `line` that could be `column`, best first.
fn fits(column: &Column, line: &Line) -> Vec<Fit> {
    let names = std::iter::once(&column.name).chain(column.aliases);
    let names: Vec<String> = names.map(|name| key(&words(name))).collect();
    let cells = line.cells.iter().enumerate();
    let mut fits: Vec<Fit> = cells.filter_map(|(at, cell)| fit(column, &names, at, cell)).collect();
    fits.sort_by_key(|fit| fit.rank);
    fits
}

fn key(words: &[String]) -> String {
    words.concat().to_lowercase()
}

fn fit(column: &Column, names: &[String], cell: usize, heading: &str) -> Option<Fit> {
    let all = Some(words(heading)).filter(|all| (1..=MAX_HEADING_WORDS).contains(&all.len()))?;
    let rank_of = |words: &[String]| {
        let key = key(words);
        names.iter().position(|name| *name == key)
    };
    let plain = Place { cells: vec![cell], ..Place::default() };
    let fit = |rank, place| Some(Fit { rank, cell, place });
    if let Kind::Number(measure) = column.kind {
        // The longest run of words that is a unit and leaves a name.
        for length in (1..=all.len()).rev() {
            for start in 0..=all.len() - length {
                let Some(unit) = measure.unit(&all[start..start + length]) else { continue };
                let name = [&all[..start], &all[start + length..]].concat();
                let is_unit_alone = name.is_empty() && unit.names(measure);
                let alone = || rank_of(&all).or(Some(names.len())).filter(|_| is_unit_alone);
                if let Some(rank) = rank_of(&name).or_else(alone) {
                    return fit(rank, Ok(Place { unit, ..plain }));
                }
            }
        }
    }
    if column.kind == Kind::Time {
        // `Datetime UTC`, `time_utc`.
        let (last, name) = all.split_last()?;
        if let (Some(rank), Some(hint)) = (rank_of(name), Hint::parse(last)) {
            return fit(rank, Ok(Place { hint, ..plain }));
        }
    }
    if let Some(rank) = rank_of(&all) {
        return fit(rank, Ok(plain));
    }
    let (name, note) = heading.split_once(['(', '['])?;
    let (rank, note) = (rank_of(&words(name))?, note.trim_end_matches([')', ']']));
    let refused = |fix| {
        let (heading, note) = (heading.escape_debug(), note.escape_debug());
        // Behind every heading that is understood.
        fit(
            names.len() + 1 + rank,
            Err(format!("`{note}` in `{heading}` is not understood; {fix}")),
        )
    };
    match (column.kind, Hint::parse(note)) {
        (Kind::Number(measure), _) => refused(measure.units_taken()),
        (Kind::Text, _) => fit(rank, Ok(plain)),
        (Kind::TimeOfDay, Some(Hint { zone: Some(_), .. })) => {
            refused("give times of day in the site's time zone, and name none")
        }
        (_, Some(hint)) => fit(rank, Ok(Place { hint, ..plain })),
        (_, None) => {
            refused("name a zone such as UTC or Europe/Madrid, or an order like dd/mm/yyyy")
        }
    }
}
