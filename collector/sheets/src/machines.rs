//! The columns by which a table of machines says what they are, in place of their watts.

use roost_model::hardware::{Description, Estimate};
use roost_program::Failure;

use crate::{Column, Measure, Row};

/// The CPU's name, as anyone writes it.
pub const CPU: Column =
    Column::text("cpu").aliases(&["cpu model", "cpu name", "cpu type", "processor"]).optional();
/// How many CPUs it has.
pub const SOCKETS: Column = Column::number("sockets", Measure::Count).optional();
/// The hardware threads of all its sockets.
pub const THREADS: Column = Column::number("threads", Measure::Count).optional();
/// All its memory.
pub const MEMORY_GIB: Column = Column::number("memory_gib", Measure::Gibibytes)
    .aliases(&["memory gb", "ram gib", "ram gb"])
    .optional();

/// What the row's machine is estimated to draw, or `None` if it names no CPU. `cores` stands in
/// for its threads. The sheet must have been read with the four columns above.
pub fn estimate(row: &Row, cores: Option<u32>) -> Result<Option<Estimate>, Failure> {
    let Some(cpu) = row.text("cpu") else { return Ok(None) };
    let within = |column, most: f64| match row.number(column).map(|number| number.to_f64()) {
        Some(number) if number <= 0.0 || number > most => Err(row.refuse(format_args!(
            "`{column}` is {number}; give a number above 0 and up to {most}, or leave it empty"
        ))),
        number => Ok(number),
    };
    let count =
        |column, most: u32| Ok::<_, Failure>(within(column, most.into())?.map(|n| n as u32));
    let (sockets, threads, gib) = Description::MOST;
    let machine = Description {
        cpu: &cpu,
        sockets: count("sockets", sockets)?,
        threads: count("threads", threads)?.or(cores),
        memory_gib: within("memory_gib", gib)?,
        ..Description::default()
    };
    if machine.sockets.zip(machine.threads).is_some_and(|(sockets, threads)| threads < sockets) {
        return Err(row.refuse("it has fewer threads than sockets; count those of all sockets"));
    }
    machine.estimate().map(Some).ok_or_else(|| {
        let cpu = cpu.escape_debug();
        row.refuse(format_args!(
            "Roost does not know the CPU `{cpu}`; give `threads`, or the watts"
        ))
    })
}
