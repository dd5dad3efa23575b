//! Reads a table of what machines draw, and how much work they do, at each clock.

use std::collections::HashMap;
use std::path::Path;

use roost_model::Watts;
use roost_model::power::{ClockCurve, ClockPoint, Frequency};
use roost_program::{Failure, files};

use crate::{Column, Measure, Row, Sheet};

const COLUMNS: [Column; 8] = [
    Column::text("machine").aliases(&["model", "hardware", "machine name", "name"]),
    Column::text("cpu").aliases(&["cpu model", "processor"]).optional(),
    Column::number("threads", Measure::Count).optional(),
    Column::number("ghz", Measure::Gigahertz).aliases(&["clock", "frequency"]),
    // A heading that is only a unit goes to the first column that it could be.
    Column::number("watts", Measure::Watts).aliases(&["power", "draw"]),
    Column::number("idle_watts", Measure::Watts).aliases(&["idle", "idle power"]).optional(),
    Column::number("hs23", Measure::Score).aliases(&["hepscore23", "hepscore", "work", "score"]),
    // Expected in such a table, though nothing needs it.
    Column::text("year").optional(),
];

/// One kind of machine.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub machine: String,
    pub cpu: Option<String>,
    pub threads: Option<u32>,
    pub idle_watts: Option<Watts>,
    pub curve: ClockCurve,
}

/// A table that has been read.
#[derive(Debug, Clone)]
pub struct Curves {
    /// In the order of their first rows, and never none.
    pub models: Vec<Model>,
    /// What was left out, as sentences for standard error.
    pub notes: Vec<String>,
}

/// Reads the table at `path`, which has one row for each machine and clock.
pub fn read(path: &Path) -> Result<Curves, Failure> {
    parse(&path.display().to_string(), files::read_bytes(path)?)
}

/// As [`read`], for the `bytes` of a file called `file`.
pub fn parse(file: &str, bytes: impl AsRef<[u8]>) -> Result<Curves, Failure> {
    let Sheet { rows, notes } = Sheet::parse(file, bytes, &COLUMNS)?;
    let (mut machines, mut places) = (Vec::<(String, Vec<&Row>)>::new(), HashMap::new());
    for row in &rows {
        let name = row.text("machine").expect("the column is required");
        let place = *places.entry(name.clone()).or_insert(machines.len());
        if place == machines.len() {
            machines.push((name, Vec::new()));
        }
        machines[place].1.push(row);
    }
    let models = machines.into_iter().map(|(name, rows)| model(name, &rows));
    Ok(Curves { models: models.collect::<Result<_, _>>()?, notes })
}

fn model(machine: String, rows: &[&Row]) -> Result<Model, Failure> {
    let points = rows.iter().map(|row| point(row)).collect::<Result<_, _>>()?;
    let curve = ClockCurve::new(points).map_err(|error| {
        rows[0].refuse(format!("the rows of `{}` are no curve: {error}", machine.escape_debug()))
    })?;
    let first = |column| rows.iter().find_map(|row| Some((row, row.number(column)?.to_f64())));
    let idle = first("idle_watts").map(|(row, it)| Watts::new(it).map_err(|it| row.refuse(it)));
    let threads = first("threads").map(|(row, count)| match count {
        1.0..=65_536.0 if count.fract() == 0.0 => Ok(count as u32),
        _ => Err(row.refuse(format!("`{count}` is no number of threads: give 1 to 65536"))),
    });
    let cpu = rows.iter().find_map(|row| row.text("cpu"));
    Ok(Model { machine, cpu, threads: threads.transpose()?, idle_watts: idle.transpose()?, curve })
}

fn point(row: &Row) -> Result<ClockPoint, Failure> {
    let number = |column| row.number(column).expect("the column is required").to_f64();
    Ok(ClockPoint {
        clock: Frequency::from_ghz(number("ghz")).map_err(|error| row.refuse(error))?,
        watts: Watts::new(number("watts")).map_err(|error| row.refuse(error))?,
        work: number("hs23"),
    })
}
