//! `roost curve`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Ledger, LedgerError, Node};

use crate::rows::table_of;
use crate::text::a_few;
use crate::{Context, Warning};

/// Keep each hardware model's watts and work at each clock
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost curve list")]
pub enum Curve {
    /// Load curves from a table. A model goes by the curve that was last loaded or measured
    #[command(after_help = "\
Example:
  roost curve load curves.csv")]
    Load {
        /// With the columns machine, ghz, watts and hs23. A machine is a hardware model as
        /// `roost nodes` gives it, or the name of a node of that model
        file: PathBuf,
    },
    /// List each model's settings, with their speed and their energy for the same work
    #[command(after_help = "\
Example:
  roost curve list --format csv")]
    List,
    /// Remove a curve that was loaded. One that a node has measured then applies again
    #[command(after_help = "\
Example:
  roost curve remove w1")]
    Remove {
        /// A hardware model, or the name of a node of that model
        machine: String,
    },
}

impl Curve {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Load { file } => load(context, &file),
            Self::List => context.rows(list(&context.open()?)?),
            Self::Remove { machine } => {
                let mut ledger = context.open()?;
                let nodes = ledger.nodes()?;
                for name in [&*machine].into_iter().chain(hardware_of(&machine, &nodes)) {
                    if ledger.remove_loaded_curve(name, &context.author())? {
                        return Ok(());
                    }
                }
                let fix = "see `roost curve list`";
                Err(Failure::bad_input(format!("no curve was loaded for {machine:?}: {fix}")))
            }
        }
    }
}

/// The model that `machine` stands for, if an enrolled node is of it.
fn hardware_of<'a>(machine: &str, nodes: &'a [Node]) -> Option<&'a str> {
    let known =
        || nodes.iter().filter_map(|it| Some((it.name.as_str(), &*it.facts.as_ref()?.hardware)));
    let found = (known().find(|&(_, hardware)| hardware == machine))
        .or_else(|| known().find(|&(name, _)| name == machine))
        .or_else(|| known().find(|&(name, _)| name.split('.').next() == Some(machine)));
    found.map(|(_, hardware)| hardware)
}

fn load(context: &Context, file: &Path) -> Result<(), Failure> {
    let table = roost_sheets::curves::read(file)?;
    table.notes.iter().for_each(|note| context.note(note));
    let mut ledger = context.open_or_create()?;
    let (nodes, mut curves, mut unknown) = (ledger.nodes()?, BTreeMap::new(), Vec::new());
    for model in &table.models {
        let hardware = hardware_of(&model.machine, &nodes).unwrap_or_else(|| {
            unknown.push(&model.machine);
            &model.machine
        });
        if curves
            .insert(hardware.to_owned(), model.curve.clone())
            .is_some_and(|it| it != model.curve)
        {
            return Err(Failure::bad_input(format!(
                "{}: {:?} is the second machine of the model {hardware:?}: keep one curve of the two",
                file.display(),
                model.machine
            )));
        }
    }
    ledger.load_curves(&curves, &context.author())?;
    context.note(format_args!("loaded the curves of {} model(s)", curves.len()));
    context.warn(a_few(unknown).map(Warning::UnmatchedCurves));
    Ok(())
}

fn list(ledger: &Ledger) -> Result<Table, LedgerError> {
    let (curves, mut counts) = (ledger.clock_curves()?, BTreeMap::<String, u64>::new());
    for facts in ledger.nodes()?.into_iter().filter_map(|node| node.facts) {
        *counts.entry(facts.hardware).or_default() += 1;
    }
    let points = curves.iter().flat_map(|(hardware, model)| {
        model.curve.points().iter().map(move |point| (hardware, model, point))
    });
    Ok(table_of! {
        for (hardware, model, point) in points;
        let highest = model.curve.highest();
        let speed = point.work / highest.work;
        "hardware": hardware.as_str(),
        "ghz": point.clock.ghz(),
        "watts": point.watts.get(),
        "work": point.work,
        "energy_change_percent": 100.0 * (point.watts.get() / highest.watts.get() / speed - 1.0),
        "speed_change_percent": 100.0 * (speed - 1.0),
        "nodes": counts.get(hardware).copied().unwrap_or(0),
        "measured_on": model.measured_on.as_ref().map(|node| node.as_str()),
        "time": model.at,
    }
    .brief("hardware ghz watts energy_change_percent speed_change_percent nodes?"))
}
