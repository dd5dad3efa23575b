//! `roost hs23`: the table of HEPScore23 by model.

use std::path::{Path, PathBuf};

use roost_core::Score;
use roost_model::hardware::{Description, cpu_and_threads};
use roost_program::Failure;
use roost_sheets::{Column, Measure, Row, Sheet};

use crate::rows::table_of;
use crate::{Context, Warning};

/// The working group's own table has some 300.
const MAX_ROWS: usize = 5000;
const MAX_MODEL_CHARS: usize = 300;

/// The last aliases are the headings of HEPiX's table.
const COLUMNS: [Column; 3] = [
    Column::text("model").aliases(&["hardware", "hardware model", "cpu model", "processor", "cpu"]),
    Column::number("hs23", Measure::Score).aliases(&["hepscore23", "hepscore", "score"]),
    Column::number("threads", Measure::Count).aliases(&["ncores"]).optional(),
];

/// Load and list the table of HEPScore23 by model, for nodes whose machine ad has no score
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost hs23 load scores.csv")]
pub enum Hs23 {
    /// Replace the table
    #[command(after_help = "\
Example:
  roost hs23 load scores.csv

  model,threads,hs23
  AMD EPYC 7452,128,1840")]
    Load {
        /// A table with `model`, a CPU or the `hardware` of `roost nodes`; its `threads`; and
        /// `hs23`, the score of the whole machine
        file: PathBuf,
    },
    /// List the table, in a form that loads again
    #[command(after_help = "\
Example:
  roost hs23 list --format csv > scores.csv")]
    List,
    /// Empty the table
    #[command(after_help = "\
Example:
  roost hs23 remove")]
    Remove,
}

impl Hs23 {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Load { file } => load(context, &file),
            Self::List => context.rows(table_of! {
                for row in context.open()?.scores()?;
                "model": row.model.as_str(),
                "threads": u64::from(row.threads),
                "hs23": row.hs23,
            }),
            Self::Remove => Ok(context.open()?.set_scores(&[], &context.author())?),
        }
    }
}

fn load(context: &Context, file: &Path) -> Result<(), Failure> {
    let sheet = Sheet::read(file, &COLUMNS)?;
    if let Some(row) = sheet.rows.get(MAX_ROWS) {
        return Err(
            row.refuse(format_args!("a table has at most {MAX_ROWS} rows; keep your models'"))
        );
    }
    let table = sheet.rows.iter().map(score).collect::<Result<Vec<_>, _>>()?;
    sheet.notes.iter().for_each(|note| context.note(note));
    let mut ledger = context.open_or_create()?;
    ledger.set_scores(&table, &context.author())?;
    let nodes = ledger.nodes()?;
    let scored = nodes.iter().filter(|node| node.hs23.is_some()).count();
    context.note(format_args!("nodes with a score: {scored} of {}", nodes.len()));
    context
        .warn(Some(ledger.speeds()?.lacking()).filter(|&nodes| nodes > 0).map(Warning::Unscored));
    Ok(())
}

fn score(row: &Row) -> Result<Score, Failure> {
    let model = row.text("model").expect("the column is required");
    if model.contains(char::is_control) || model.chars().count() > MAX_MODEL_CHARS {
        return Err(row.refuse(format_args!(
            "give `model` as one line of up to {MAX_MODEL_CHARS} characters"
        )));
    }
    let named = cpu_and_threads(&model).map(|(_, threads)| f64::from(threads));
    let threads = named.or(row.number("threads").map(|threads| threads.to_f64()));
    let Some(threads) = threads.filter(|n| (1.0..=f64::from(Description::MOST.1)).contains(n))
    else {
        return Err(row.refuse("give `threads`, the hardware threads of all the machine's sockets"));
    };
    let hs23 = row.number("hs23").expect("the column is required").to_f64();
    if !(1.0..=Score::MOST_PER_CORE).contains(&(hs23 / threads)) {
        return Err(row.refuse(format_args!(
            "{hs23} cannot be the HS23 of {threads} threads; give the score of the whole machine"
        )));
    }
    Ok(Score { model, threads: threads as u32, hs23 })
}
