//! Runs Roost's real binaries, each beside its peer in the same run.
//! See `docs/reference/performance.md`.
//!
//! A row panics if it cannot run, or if Roost and its peer disagree. A missed target is a figure
//! like any other, and no failure.

mod daemon;
mod figure;
mod fleet;
mod machine;
mod past;
mod prometheus;
mod rows;
mod run;
mod usage;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use roost_program::table::Format;
use roost_program::{Failure, exit_code};

use figure::Figure;
use run::Run;

/// Measure Roost beside its peers
#[derive(Debug, Parser)]
#[command(after_help = "\
Example:
  roost-bench agent ingest --format csv")]
struct Arguments {
    /// The rows to run; all of them if none is named
    #[arg(value_parser = PossibleValuesParser::new(rows::ALL.iter().map(|(name, _)| name)))]
    rows: Vec<String>,
    /// Run at a tiny size, which checks the results and measures nothing worth reading
    #[arg(long)]
    smoke: bool,
    /// Watch the daemons for a quarter of an hour, and build a whole year's ledger
    #[arg(long, conflicts_with = "smoke")]
    long: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn main() -> ExitCode {
    exit_code("roost-bench", run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<ExitCode, Failure> {
    // `/tmp` is often in memory, where a commit costs nothing.
    let parent = std::env::var_os("TMPDIR").unwrap_or("/var/tmp".into());
    let is_wanted =
        |name| arguments.rows.is_empty() || arguments.rows.iter().any(|row| row == name);
    let (mut figures, mut failed) = (Vec::new(), Vec::new());
    for &(name, row) in rows::ALL.iter().filter(|(name, _)| is_wanted(*name)) {
        let folder = tempfile::TempDir::with_prefix_in("roost-bench-", &parent);
        let (folder, started) = (folder.map_err(Failure::failed)?, Instant::now());
        let run = Run { is_smoke: arguments.smoke, is_long: arguments.long, folder: folder.path() };
        match catch_unwind(AssertUnwindSafe(|| row(&run))) {
            Ok(found) => figures.extend(found.into_iter().map(|figure: Figure| (name, figure))),
            Err(_) => failed.push(name),
        }
        eprintln!("{name} took {} s", started.elapsed().as_secs());
    }
    figure::table(&figures, !arguments.smoke).print(arguments.format)?;
    match failed.is_empty() {
        true => Ok(ExitCode::SUCCESS),
        false => Err(Failure::failed(format!("these rows failed: {}", failed.join(", ")))),
    }
}
