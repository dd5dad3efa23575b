//! Tells the header from the title rows, and which heading is which column.

use crate::Column;
use crate::column::{Kind, Need};
use crate::grid::{Fault, Line};
use crate::source::Score;
use crate::times::{Hint, Order};
use crate::units::{Unit, words};

/// A cell of more words is prose, not a heading.
const MAX_HEADING_WORDS: usize = 16;

/// Where a column is, and what its heading says of its values.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place {
    pub cell: usize,
    pub unit: Unit,
    pub order: Option<Order>,
}

/// A heading that fits a column. The lowest rank is the best fit.
struct Fit {
    rank: usize,
    cell: usize,
    place: Result<Place, String>,
}

/// How well `line` would do as the header.
pub(crate) fn score(line: &Line, columns: &[Column]) -> Score {
    let found: Vec<bool> = columns.iter().map(|column| !fits(column, line).is_empty()).collect();
    let is_whole = columns.iter().zip(&found).all(|(column, &f)| f || column.need == Need::Nothing);
    (is_whole, found.iter().filter(|&&found| found).count())
}

/// One for each column asked for.
pub(crate) fn places(header: &Line, columns: &[Column]) -> Result<Vec<Option<Place>>, Fault> {
    let mut places: Vec<Option<Place>> = Vec::new();
    for column in columns {
        let taken: Vec<usize> = places.iter().flatten().map(|place| place.cell).collect();
        places.push(place(column, header, &taken).map_err(|fault| (header.number, fault))?);
    }
    Ok(places)
}

fn place(column: &Column, line: &Line, taken: &[usize]) -> Result<Option<Place>, String> {
    let mut fits = fits(column, line);
    fits.retain(|fit| !taken.contains(&fit.cell));
    let name = column.name;
    match &fits[..] {
        [] if column.need == Need::Nothing => Ok(None),
        [] => {
            let row = line.filled().collect::<Vec<_>>().join(", ");
            let row: String = row.escape_debug().take(200).collect();
            Err(format!("no column is headed `{name}` in `{row}`; add that heading"))
        }
        [one, other, ..] if one.rank == other.rank => {
            let [one, other] = [one, other].map(|fit| line.cell(fit.cell).escape_debug());
            Err(format!("both `{one}` and `{other}` could be `{name}`; rename one of them"))
        }
        [best, ..] => best.place.clone().map(Some),
    }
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
    let plain = Place { cell, ..Place::default() };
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
        (Kind::Date, Some(hint)) => fit(rank, Ok(Place { order: hint.order, ..plain })),
        (Kind::Date, None) => refused("name an order like dd/mm/yyyy, or nothing"),
    }
}
