//! `roost-agent estimate`: what is assumed of a machine with no meter and no calibration.

use std::path::Path;

use roost_model::hardware::Description;
use roost_program::table::{Format, Table};
use roost_program::{Failure, note};

use crate::hardware;

/// Print the idle and full-load watts that the agent would assume of a machine with no meter
#[derive(Debug, Clone, clap::Args)]
#[group(id = "estimate")]
#[command(after_help = "\
Example:
  roost-agent estimate --cpu 'AMD EPYC 7452' --sockets 2 --threads 128 --memory-gib 256")]
pub struct Args {
    /// The CPU's name, as in /proc/cpuinfo or on an invoice [default: describe this machine]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// How many CPUs it has [default: as is usual for the CPU]
    #[arg(long, value_name = "N", requires = "cpu", value_parser = up_to(Description::MOST.0))]
    sockets: Option<u32>,
    /// The hardware threads of all its sockets [default: all that the CPUs have]
    #[arg(long, value_name = "N", requires = "cpu", value_parser = up_to(Description::MOST.1))]
    threads: Option<u32>,
    /// All its memory [default: 4 for each thread]
    #[arg(long, value_name = "N", requires = "cpu", value_parser = gib, allow_negative_numbers = true)]
    memory_gib: Option<f64>,
}

fn up_to(most: u32) -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i64::from(most))
}

fn gib(text: &str) -> Result<f64, String> {
    let most = Description::MOST.2;
    let gib = text.parse().ok().filter(|&gib| gib > 0.0 && gib <= most);
    gib.ok_or_else(|| format!("give a number of GiB above 0 and up to {most}"))
}

/// Prints the one row.
pub fn run(args: &Args, sysfs: &Path, format: Format) -> Result<(), Failure> {
    let &Args { sockets, threads, memory_gib, .. } = args;
    if sockets.zip(threads).is_some_and(|(sockets, threads)| threads < sockets) {
        return Err(Failure::bad_input("--threads is below --sockets: count those of all sockets"));
    }
    let estimate = match args.cpu.as_deref() {
        None => hardware::estimate(sysfs),
        Some(cpu) => (Description { cpu, sockets, threads, memory_gib, ..Description::default() })
            .estimate()
            .ok_or_else(|| {
                Failure::bad_input("Roost does not know this CPU: give --threads too")
            })?,
    };
    estimate.remark().into_iter().for_each(note);
    let mut table = Table::new(["idle_watts", "full_watts"]);
    table.push([estimate.idle.get().into(), estimate.full.get().into()]);
    table.print(format)
}
