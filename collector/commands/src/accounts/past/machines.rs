//! Reads the table of machines.

use std::collections::BTreeMap;
use std::path::Path;

use roost_core::accounts::past::{Gpus, Listing, Machine, Machines};
use roost_model::{InvalidValue, Pue, Watts};
use roost_program::{Failure, files};
use roost_sheets::machines::{CPU, MEMORY_GIB, SOCKETS, THREADS, estimate};
use roost_sheets::{Column, Measure, Row, Sheet};

use crate::Context;
use crate::text::shortlist;

/// How many lines a remark names.
const NAMED: usize = 10;

const WATTS: Column =
    Column::number("watts", Measure::Watts).aliases(&["power", "draw", "power draw"]);
const COLUMNS: [Column; 12] = [
    Column::text("node").aliases(&[
        "node name",
        "machine",
        "machine name",
        "hostname",
        "host",
        "name",
        "address",
    ]),
    WATTS.optional(),
    Column::number("pue", Measure::Ratio).optional(),
    Column::number("cores", Measure::Count).aliases(&["cpus", "cpu cores"]).optional(),
    Column::number("gpus", Measure::Count).aliases(&["gpu count"]).optional(),
    Column::number("gpu_watts", Measure::Watts)
        .aliases(&["gpu watts", "gpu power", "watts per gpu"])
        .optional(),
    CPU,
    SOCKETS,
    THREADS,
    MEMORY_GIB,
    Column::number("hs23", Measure::Ratio).aliases(&["hs23 per core"]).optional(),
    // Checked, though no sum of energy needs it.
    Column::number("kflops", Measure::Kflops).optional(),
];

/// Adds the rows of the table at `path` to `machines`.
pub(crate) fn read(context: &Context, path: &Path, machines: &mut Machines) -> Result<(), Failure> {
    let (name, bytes) = (path.display().to_string(), files::read_bytes(path)?);
    let sheet = Sheet::parse(&name, &bytes, &COLUMNS)?;
    if sheet.rows.iter().all(|row| row.number("watts").is_none() && row.text("cpu").is_none()) {
        // The watts may all be left to --watts, but not by a slip in their heading.
        Sheet::parse(&name, &bytes, &[COLUMNS[0], WATTS.with_blanks()])?;
    }
    let mut remarks = BTreeMap::<_, Vec<String>>::new();
    for row in &sheet.rows {
        let node = row.text("node").expect("the column is required");
        let invalid = |error| row.refuse(error);
        let (listed, mut machine) =
            (Listing::all(&node).map_err(invalid)?, machine(row).map_err(invalid)?);
        if let Some(remark) = fill_in_watts(row, &mut machine)? {
            remarks.entry(remark).or_default().push(row.line.to_string());
        }
        if !listed.into_iter().all(|listing| machines.list(listing, machine)) {
            let node = node.escape_debug();
            return Err(
                row.refuse(format!("`{node}` is listed above with other figures; keep one"))
            );
        }
    }
    sheet.notes.iter().for_each(|note| context.note(note));
    for (remark, lines) in remarks {
        let lines = shortlist(lines, NAMED).unwrap_or_default();
        context.note(format_args!("{name}, line {lines}: {remark}"));
    }
    Ok(())
}

/// Gives a machine with a `cpu` and no watts the estimate for full load, and its GPUs' watts.
fn fill_in_watts(row: &Row, machine: &mut Machine) -> Result<Option<&'static str>, Failure> {
    if machine.watts.is_some() {
        return Ok(None);
    }
    let Some(estimate) = estimate(row, machine.cores)? else { return Ok(None) };
    if row.number("gpus").is_some() && !machine.has_no_gpus && machine.gpus.is_none() {
        return Err(row.refuse("`cpu` says nothing of its GPUs; give `gpu_watts` too, or `watts`"));
    }
    let watts = estimate.full.get() + machine.gpus.map_or(0.0, |gpus| gpus.watts());
    machine.watts = Some(Watts::new(watts).map_err(|error| row.refuse(error))?);
    machine.is_estimated = true;
    Ok(estimate.remark())
}

fn machine(row: &Row) -> Result<Machine, InvalidValue> {
    let number = |column| row.number(column).map(|number| number.to_f64());
    // A spreadsheet's formula gives 0 for what it could not look up.
    let watts = |column| number(column).filter(|&watts| watts != 0.0).map(Watts::new).transpose();
    let count = |column, least, fix| {
        let count = row.number(column).map(|count| {
            let whole = count.scaled(0).and_then(|whole| u32::try_from(whole).ok());
            whole
                .filter(|&whole| whole >= least)
                .ok_or_else(|| InvalidValue::new(column, count, fix))
        });
        count.transpose()
    };
    let listed = count("gpus", 0, "give a whole number")?;
    let gpus = listed.filter(|&count| count > 0);
    let gpus = gpus.zip(watts("gpu_watts")?).map(|(count, each)| Gpus { count, each });
    let whole = watts("watts")?;
    if let Some((gpus, _)) = gpus.zip(whole).filter(|(gpus, whole)| gpus.watts() > whole.get()) {
        let fix = "give the draw of one GPU, and in `watts` that of the machine with all its GPUs";
        return Err(InvalidValue::new("gpu_watts", gpus.each.get(), fix));
    }
    let within = |column, most: f64, fix| match number(column) {
        Some(given) if !(0.0..=most).contains(&given) => Err(InvalidValue::new(column, given, fix)),
        given => Ok(given.filter(|&given| given > 0.0)),
    };
    Ok(Machine {
        watts: whole,
        is_estimated: false,
        pue: number("pue").map(Pue::new).transpose()?,
        cores: count("cores", 1, "give 1 or more, or leave it empty if they are not known")?,
        gpus,
        has_no_gpus: listed == Some(0),
        memory_mib: within("memory_gib", 65_536.0, "give the whole machine's memory in GiB")?
            .map(|gib| (gib * 1024.0) as u32),
        hs23: within("hs23", 150.0, "give the HEPScore23 of one core")?,
    })
}
