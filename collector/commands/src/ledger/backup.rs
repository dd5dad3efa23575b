//! `roost backup` and `roost restore`. They have no route: a backup holds the authority's key.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Ledger, Restored};

use crate::lock::Lock;
use crate::{Context, Warning, is_running};

/// Copy the ledger to one file, whether or not the collector is running
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost backup /srv/backup/roost-$(date +%F).sqlite")]
pub struct Backup {
    /// Where to write it. An earlier backup there is replaced, and no other file
    file: PathBuf,
}

impl Backup {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let bytes = Ledger::back_up(&context.data_dir, &self.file)?;
        let mut table = Table::new(["file", "bytes"]);
        table.push([self.file.display().to_string().into(), bytes.into()]);
        context.rows(table)
    }
}

/// Put a backup in the ledger's place. Stop the collector first; the ledger that was there is kept
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost restore /srv/backup/roost-2026-11-30.sqlite")]
pub struct Restore {
    /// A file from `roost backup`, which is left as it is
    file: PathBuf,
}

impl Restore {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (data_dir, shown) = (&context.data_dir, context.data_dir.display());
        if is_running(data_dir) {
            return Err(Failure::failed(format!(
                "a collector is running on {shown}: stop it first"
            )));
        }
        (DirBuilder::new().recursive(true).mode(0o700).create(data_dir))
            .map_err(|error| Failure::failed(format!("cannot make {shown}: {error}")))?;
        let _lock = Lock::take(data_dir)?;
        let Restored { aside, comparison } =
            Ledger::restore(data_dir, &self.file, &context.author())?;
        context.note(format_args!(
            "restored the ledger in {shown}; once the collector runs, agents resend what they hold"
        ));
        aside.iter().for_each(|aside| {
            context.note(format_args!("the ledger that was there is in {}", aside.display()));
        });
        context.warn(comparison.warnings(data_dir).into_iter().map(Warning::Decisions));
        context.warn((!comparison.is_known).then(|| Warning::DecisionsLost(shown.to_string())));
        Ok(())
    }
}
