//! Reads the table of machines.

use std::path::Path;

use jiff::tz::TimeZone;
use roost_core::past::{Machine, Machines};
use roost_model::{InvalidValue, Pue, Watts};
use roost_program::Failure;
use roost_sheets::{Column, Measure, Row, Sheet};

use crate::operations::Context;

const COLUMNS: [Column; 5] = [
    Column::text("node").aliases(&[
        "node name",
        "machine",
        "machine name",
        "hostname",
        "host",
        "name",
        "address",
    ]),
    Column::number("watts", Measure::Watts).aliases(&["power", "draw", "power draw"]).with_blanks(),
    Column::number("pue", Measure::Ratio).optional(),
    Column::number("cores", Measure::Count).aliases(&["cpus", "cpu cores"]).optional(),
    // Checked, though no sum of energy needs it.
    Column::number("kflops", Measure::Kflops).optional(),
];

/// Adds the rows of the table at `path` to `machines`.
pub fn read(context: &Context, path: &Path, machines: &mut Machines) -> Result<(), Failure> {
    let sheet = Sheet::read(path, &COLUMNS, &TimeZone::UTC)?;
    for row in &sheet.rows {
        let node = row.text("node").expect("the column is required");
        let invalid = |error| row.refuse(error);
        if !machines.list(node.parse().map_err(invalid)?, machine(row).map_err(invalid)?) {
            let node = node.escape_debug();
            return Err(
                row.refuse(format!("`{node}` is listed above with other figures; keep one"))
            );
        }
    }
    sheet.notes.iter().for_each(|note| context.note(note));
    Ok(())
}

fn machine(row: &Row) -> Result<Machine, InvalidValue> {
    let number = |column| row.number(column).map(|number| number.to_f64());
    let cores = row.number("cores").map(|cores| {
        let whole = cores.scaled(0).and_then(|whole| u32::try_from(whole).ok());
        let fix = "give 1 or more, or leave it empty to charge the whole machine";
        whole.filter(|&whole| whole > 0).ok_or_else(|| InvalidValue::new("cores", cores, fix))
    });
    Ok(Machine {
        // A spreadsheet's formula gives 0 for what it could not look up.
        watts: number("watts").filter(|&watts| watts != 0.0).map(Watts::new).transpose()?,
        pue: number("pue").map(Pue::new).transpose()?,
        cores: cores.transpose()?,
    })
}
