//! Picks the rows of one area from a table that has several.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};

use super::choices::{Filter, folded};
use super::reading::Reading;
use super::stamps::Times;
use super::time_headings::TimeHeading;
use crate::cells::is_blank;
use crate::grid::Fault;
use crate::lines::LineRef;
use crate::source::listed;
use crate::units::key;

/// A column whose heading has one of these tells series apart, even if their times never meet.
const AREAS: [&str; 10] = [
    "area",
    "zone",
    "region",
    "bzn",
    "country",
    "perimetre",
    "périmètre",
    "location",
    "node",
    "sequence",
];

pub(super) fn is_in(part: &str, heading: &str) -> bool {
    folded(heading).contains(&folded(part))
}

impl Reading<'_> {
    /// The column with this heading, or else the only one whose heading has this part.
    pub(super) fn column_called(&self, name: &str, flag: &str) -> Result<usize, Fault> {
        let mut fits: Vec<(usize, &str)> = self.headings().filter(|it| is_in(name, it.1)).collect();
        if fits.iter().any(|(_, heading)| folded(heading) == folded(name)) {
            fits.retain(|(_, heading)| folded(heading) == folded(name));
        }
        let flag = format!("{}{flag} `{}`", self.choices.prefix, name.escape_debug());
        match fits[..] {
            [(cell, _)] => Ok(cell),
            [] => Err(self.fault(format!(
                "{flag} is in none of the headings {}",
                listed(self.grid.header.filled())
            ))),
            _ => Err(self.fault(format!(
                "{flag} is in each of the headings {}; give more of one",
                listed(fits.iter().map(|fit| fit.1))
            ))),
        }
    }

    pub(super) fn keep_chosen_rows(&mut self) -> Result<(), Fault> {
        for Filter { column, value } in &self.choices.filters {
            let cell = self.column_called(column, "where")?;
            let is_chosen = |line: LineRef<'_>| folded(line.cell(cell)) == *value;
            if !self.grid.lines.iter().any(is_chosen) {
                return Err(self.fault(format!(
                    "no row has `{}` under `{}`; give {}where one of {}",
                    value.escape_debug(),
                    self.grid.header.cell(cell).escape_debug(),
                    self.choices.prefix,
                    listed(self.distinct(cell))
                )));
            }
            self.grid.lines.retain(is_chosen);
        }
        Ok(())
    }

    /// A column's values in order, each in one of its letter cases.
    pub(super) fn distinct(&self, column: usize) -> Vec<&str> {
        let mut cells = BTreeSet::new();
        cells.extend(self.grid.lines.iter().map(|line| line.cell(column)));
        let cells = cells.into_iter().filter(|cell| !is_blank(cell));
        cells.map(|cell| (folded(cell), cell)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// The index of each line whose time an earlier line has too, after that of the first such.
    fn twins(&self, times: &Times) -> Vec<[u32; 2]> {
        let (lines, hasher) = (&self.grid.lines, RandomState::new());
        let hash = |(line, index)| (hasher.hash_one(times.text(line)), index);
        let mut hashes: Vec<(u64, u32)> = lines.iter().zip(0..).map(hash).collect();
        hashes.sort_unstable();
        let alike = hashes.chunk_by(|one, other| one.0 == other.0).filter(|alike| alike.len() > 1);
        let alike = alike.filter(|alike| !times.is_at_clock_change(lines.at(alike[0].1 as usize)));
        alike.flat_map(|alike| alike[1..].iter().map(|other| [alike[0].1, other.1])).collect()
    }

    pub(super) fn refuse_several_areas(&self, times: &Times) -> Result<(), Fault> {
        let twins = self.twins(times);
        let is_label = |&(cell, heading): &(usize, &str)| {
            let is_zone = matches!(&*key(heading), "timezone" | "tz");
            let is_value = self.quantity.is_named_by(heading) && self.holds_numbers(cell);
            !is_zone && !is_value && TimeHeading::parse(heading).is_none()
        };
        let labels: Vec<(usize, &str)> = self.headings().filter(is_label).collect();
        let is_area = |&&(cell, heading): &&(usize, &str)| {
            AREAS.iter().any(|word| key(heading).contains(word))
                && !self.holds_numbers(cell)
                && self.distinct(cell).len() > 1
        };
        let parts_twins = |&&(cell, _): &&(usize, &str)| {
            let text = |index: u32| self.grid.lines.at(index as usize).cell(cell);
            twins.iter().any(|&[one, other]| text(one) != text(other))
                && (!self.holds_numbers(cell) || self.distinct(cell).len() <= twins.len())
        };
        match labels.iter().find(is_area).or_else(|| labels.iter().find(parts_twins)) {
            Some(&(cell, _)) => Err(self.several_under(cell)),
            None => Ok(()),
        }
    }

    pub(super) fn several_under(&self, column: usize) -> Fault {
        let (heading, all) = (self.grid.header.cell(column).escape_debug(), self.distinct(column));
        let example = all.first().copied().unwrap_or_default().escape_debug();
        self.fault(format!(
            "there are rows for each `{heading}` of {}; choose one, as in {}where \
             '{heading}={example}'",
            listed(all.iter().copied()),
            self.choices.prefix
        ))
    }
}
