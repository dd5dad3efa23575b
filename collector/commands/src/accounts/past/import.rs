//! Brings past work into a collector's ledger.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use ring::digest::SHA256;
use roost_condor::past::Reader;
use roost_core::accounts::past::{Recorded, Removal, Source, Tally, Withdrawn};
use roost_program::table::Table;
use roost_program::{Failure, progress};
use roost_store::Ledger;
use roost_store::accounts::past::{ImportedFile, ImportedFiles};
use roost_store::accounts::{Author, Edits};
use roost_terms::When;

use super::files::{Files, STANDARD_INPUT, is_stdin};
use super::input::Input;
use super::shortfalls::some_of;
use crate::accounts::change::ChangeFlags;
use crate::{Context, Warning};

/// Put past jobs from HTCondor's logs into the ledger, never over what agents measured
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost import /var/spool/condor/epoch_history* --machines machines.csv")]
pub struct Import {
    #[command(flatten)]
    files: Files,
    /// Take out the attempts that only these files gave, as before importing them with other watts
    #[arg(long, conflicts_with_all = ["machines", "watts", "pue", "cores", "split"])]
    remove: bool,
    /// With --remove, take their attempts out even if other imported files gave them too
    #[arg(long, requires = "remove")]
    force: bool,
    /// Only the attempts that began at this time or later, such as the end of the closed months
    #[arg(long, value_name = "TIME")]
    since: Option<When>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Import {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let since = self.since.map(|since| since.in_zone(&self.files.zone())).transpose()?;
        let paths = self.files.paths(context)?;
        let all: Vec<ImportedFile> = paths.iter().map(|path| identify(context, path)).collect();
        let ids = Vec::from_iter(all.iter().map(ImportedFile::id));
        let gave = |one: &mut Recorded, inputs: &[usize]| {
            let (draw, pue) = (one.draw, one.pue);
            let source = |&input: &usize| Source { file: ids[input], draw, pue };
            (one.is_imported, one.sources) = (true, inputs.iter().map(source).collect());
        };
        let (mut attempts, mut pushed) = (Input::default(), Ok(()));
        self.files.each_job(context, (&paths, Reader::for_import), gave, |job| {
            if pushed.is_ok() {
                pushed = attempts.push(job);
            }
        })?;
        pushed?;
        attempts.finish(since)?;
        let typed = paths.iter().map(|path| context.with_names(path.display()));
        let files = ImportedFiles { all, description: some_of(typed.collect()) };
        match self.remove {
            true => self.withdraw(context, &attempts, files),
            false => self.add(context, &attempts, &files),
        }
    }

    fn add(
        &self,
        context: &Context,
        attempts: &Input,
        files: &ImportedFiles,
    ) -> Result<(), Failure> {
        let mut ledger = self.change.open_or_create(context)?;
        let try_out = |ledger: &Ledger, edits: &mut Edits| ledger.try_import(attempts, edits);
        let import = |ledger: &mut Ledger, by: &Author, (edits, expected): (&Edits, Tally)| {
            if edits.is_empty() {
                // The files are noted all the same.
                return ledger.import(&Vec::<Recorded>::new(), files, by, drop).map(|_| expected);
            }
            let bar = progress::steps("writing", attempts.count());
            ledger.import_as_tried((attempts, edits), files, by, |done| bar.inc(done as u64))
        };
        let made = self.change.edit_records(context, &mut ledger, try_out, import)?;
        let tally = roll_up(&mut ledger, made)?;
        let mut table = Table::new(["added", "detailed", "unchanged", "metered"]);
        table.push([tally.added, tally.detailed, tally.unchanged, tally.metered].map(Into::into));
        context.rows(table)?;
        let Tally { added, detailed, unchanged, metered, misdated, declared_otherwise, .. } = tally;
        if added + detailed > 0 || unchanged + metered == 0 {
            context.warn(attempts.shortfalls()?.warnings());
        }
        context.warn((misdated > 0).then_some(Warning::Misdated(misdated)));
        context.warn((declared_otherwise > 0).then_some(Warning::Redeclared(declared_otherwise)));
        Ok(())
    }

    fn withdraw(
        &self,
        context: &Context,
        attempts: &Input,
        mut files: ImportedFiles,
    ) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        files.all = ledger.imported_as(&files.all)?;
        let removal = match self.force {
            true => Removal::All,
            false => Removal::Files(files.all.iter().map(ImportedFile::id).collect()),
        };
        let try_out =
            |ledger: &Ledger, edits: &mut Edits| ledger.try_withdraw(attempts, &removal, edits);
        let remove = |ledger: &mut Ledger, by: &Author, (edits, _): (&Edits, Withdrawn)| {
            let bar = progress::steps("removing", attempts.count());
            ledger.withdraw((attempts, edits), (&files, &removal), by, |done| bar.inc(done as u64))
        };
        let made = self.change.edit_records(context, &mut ledger, try_out, remove)?;
        let done = roll_up(&mut ledger, made)?;
        let mut table = Table::new(["removed", "kept"]);
        table.push([done.removed, done.kept].map(Into::into));
        context.rows(table)?;
        if done.kept > 0 {
            let others = ledger.imported_files()?.into_iter();
            let others = others.filter(|file| done.kept_by.contains(&file.id()));
            context.note(format_args!(
                "attempts stay that were also imported from {}; --force takes them out too",
                some_of(others.map(|file| file.name).collect::<BTreeSet<_>>())
            ));
        }
        Ok(())
    }
}

/// Makes the roll-ups that a change has left missing, and gives its result. The collector would do
/// so in its own time, but reports must be quick without one.
fn roll_up<T>(ledger: &mut Ledger, (result, is_made): (T, bool)) -> Result<T, Failure> {
    if is_made {
        let months = ledger.snapshot()?.months_without_imported_rollup()?.len();
        let bar = progress::steps("adding up the months", months);
        while ledger.roll_up_imported(roost_program::clock::now())? {
            bar.inc(1);
        }
    }
    Ok(result)
}

/// A file that cannot be read has no digest, and its reader then says why.
fn identify(context: &Context, path: &Path) -> ImportedFile {
    if is_stdin(path) {
        return ImportedFile { name: STANDARD_INPUT.to_owned(), digest: None };
    }
    // A pipe can be read only once, and its path is another each time.
    let whole = path.canonicalize().ok().filter(|whole| whole.is_file());
    let name = match (&context.remote, &whole) {
        (Some(_), _) => context.with_names(path.display()),
        (None, Some(whole)) => whole.display().to_string(),
        (None, None) => STANDARD_INPUT.to_owned(),
    };
    ImportedFile { name, digest: whole.and_then(|whole| digest(&whole).ok()) }
}

fn digest(path: &Path) -> std::io::Result<String> {
    let (mut file, mut hash) =
        (BufReader::with_capacity(1 << 17, File::open(path)?), ring::digest::Context::new(&SHA256));
    while let bytes @ [_, ..] = file.fill_buf()? {
        hash.update(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
