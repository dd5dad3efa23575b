//! What every operation is given: which ledger, who is asking, and where its answer goes.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_condor::past::SpillError;
use roost_model::{NodeName, Period, QUARTER_HOUR};
use roost_program::table::{self, Format, Table, View};
use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_store::access::Role;
use roost_store::accounts::{Author, Snapshot};

use crate::warning::Warning;

/// A followed intensity is a forecast for up to this long, which no report need warn of.
const SETTLING: Duration = Duration::from_secs(6 * 3600);

/// Who is asking, and what they may see and do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// As the logs of orders and changes give it.
    pub name: String,
    pub role: Role,
}

/// Where a caller is, who came through a broker.
#[derive(Debug, Clone)]
pub struct SubmitHost {
    pub broker: NodeName,
    pub schedd: String,
    /// The caller's mail address there.
    pub address: String,
}

/// Something said with the result. The command prints it on standard error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remark {
    Note(String),
    /// The code is that of [`Warning::code`].
    Warning {
        code: &'static str,
        text: String,
    },
}

impl Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Note(note) => f.write_str(note),
            Self::Warning { text, .. } => write!(f, "warning: {text}"),
        }
    }
}

/// All that an operation gave, kept for a caller at the other end of a connection.
#[derive(Debug, Default)]
pub struct Answer {
    pub table: Option<Table>,
    /// What the command prints in place of the table.
    pub text: Option<String>,
    pub remarks: Vec<Remark>,
    /// If the table holds only the [`PageWanted`], the number of rows in all pages.
    pub rows_in_all: Option<usize>,
    /// In place of the table: the whole [`Context::download`], written out.
    pub file: Option<File>,
}

/// The rows that a caller of the API will be given. A command need hold no others.
#[derive(Debug, Clone, Default)]
pub struct PageWanted {
    pub rows: Range<usize>,
    /// A column, with `-` before it if it is to fall.
    pub sort: Option<String>,
    pub search: Option<String>,
    /// A result of up to so many cells is wanted whole, to be kept for its later pages.
    pub kept_cells: usize,
}

/// A caller's file, saved on the collector.
#[derive(Debug, Clone)]
pub struct Upload {
    pub name: String,
    pub path: PathBuf,
}

/// A call over a connection, whose answer is collected rather than printed.
#[derive(Debug)]
pub struct Remote {
    pub answer: RefCell<Answer>,
    pub uploads: Vec<Upload>,
    /// Set once nobody waits for the answer.
    pub abandoned: Arc<AtomicBool>,
    /// A change runs to its end even then.
    pub is_read: bool,
}

/// A table with its warnings.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Report {
    pub table: Table,
    /// What a reader should know before billing from it.
    pub warnings: Vec<Warning>,
}

/// Opens the ledger as the caller may see it, and takes the answer.
#[derive(Debug)]
pub struct Context {
    pub data_dir: PathBuf,
    pub format: Format,
    pub view: View,
    pub page: Option<PageWanted>,
    /// In place of a page: the rows of a download, which a command may give as [`Answer::file`].
    pub download: Option<PageWanted>,
    pub caller: Caller,
    /// With one, the caller sees only the jobs that were submitted there.
    pub host: Option<SubmitHost>,
    /// `None` when the caller is this process, and the answer is printed as it comes.
    pub remote: Option<Remote>,
    /// The site's, once the ledger has been opened.
    zone: OnceCell<TimeZone>,
    /// Whether the operation has asked who to log a change under.
    has_changes: Cell<bool>,
}

impl Context {
    /// With no `remote`, the answer is printed.
    pub fn new(data_dir: &Path, format: Format, caller: Caller, remote: Option<Remote>) -> Self {
        let (view, host, zone, has_changes) = Default::default();
        Self {
            data_dir: data_dir.to_owned(),
            format,
            view,
            page: None,
            download: None,
            caller,
            host,
            remote,
            zone,
            has_changes,
        }
    }

    /// For whoever can open the ledger's file, and so can do anything with it.
    pub fn local(data_dir: &Path, format: Format, name: String) -> Self {
        Self::new(data_dir, format, Caller { name, role: Role::Admin }, None)
    }

    /// Whether a command that has a page for people gives that, in place of its rows.
    pub(crate) fn wants_page(&self) -> bool {
        self.format == Format::Table && self.view.is_default()
    }

    /// `table`, with its times in the site's zone.
    pub(crate) fn zoned(&self, table: Table) -> Table {
        match self.zone.get() {
            Some(zone) => table.in_zone(zone.clone()),
            None => table,
        }
    }

    /// The ledger, with only the jobs that the caller may see.
    pub(crate) fn open(&self) -> Result<Ledger, Failure> {
        let mut ledger = Ledger::open(&self.data_dir)?;
        self.take_up(&mut ledger)?;
        if let Role::Own(owner) = &self.caller.role {
            ledger.confine(owner);
        }
        self.host.iter().for_each(|host| ledger.confine_to_schedd(&host.schedd));
        let user = self.caller.role.user().filter(|user| !user.contains('@'));
        self.warn(user.map(|user| Warning::TokenWithoutDomain(user.to_owned())));
        if let Some(remote) = self.remote.as_ref().filter(|remote| remote.is_read) {
            ledger.cancel_when(remote.abandoned.clone());
        }
        Ok(ledger)
    }

    /// For settings, which may be made before the collector first runs.
    pub(crate) fn open_or_create(&self) -> Result<Ledger, Failure> {
        if self.remote.is_some() {
            return self.open();
        }
        let is_new = !Ledger::exists(&self.data_dir);
        let mut ledger = Ledger::open_or_create(&self.data_dir)?;
        self.take_up(&mut ledger)?;
        if is_new {
            self.note(format_args!("made a new ledger in {}", self.data_dir.display()));
        }
        Ok(ledger)
    }

    /// A remote read leaves this to the collector that serves it. What it finds is for admins.
    fn keeps_decisions(&self) -> bool {
        self.caller.role == Role::Admin && self.remote.as_ref().is_none_or(|it| !it.is_read)
    }

    /// Notes the site's zone, and brings the ledger and the file of decisions into step.
    fn take_up(&self, ledger: &mut Ledger) -> Result<(), Failure> {
        // A zone that this machine lacks must not stop the command that sets another.
        if let Ok(zone) = ledger.time_zone() {
            let _ = self.zone.set(zone);
        }
        if self.keeps_decisions() {
            let comparison = ledger.keep_decisions(&self.data_dir, &self.signature());
            self.warn(comparison?.warnings(&self.data_dir).into_iter().map(Warning::Decisions));
        }
        Ok(())
    }

    /// After an operation. What stops this is told when the ledger is next opened.
    pub(crate) fn keep_new_decisions(&self) {
        if self.has_changes.get()
            && self.keeps_decisions()
            && Ledger::decisions_path(&self.data_dir).exists()
            && let Ok(mut ledger) = Ledger::open(&self.data_dir)
            && let Ok(mut comparison) = ledger.keep_decisions(&self.data_dir, &self.author())
        {
            comparison.fault = None;
            self.warn(comparison.warnings(&self.data_dir).into_iter().map(Warning::Decisions));
        }
    }

    /// The caller and the time, for the log of changes.
    pub(crate) fn author(&self) -> Author {
        self.has_changes.set(true);
        self.signature()
    }

    fn signature(&self) -> Author {
        Author { name: self.caller.name.clone(), at: clock::now() }
    }

    /// Gives the result.
    pub fn rows(&self, table: Table) -> Result<(), Failure> {
        let table = self.view.of(self.zoned(table))?;
        match &self.remote {
            None => return table.print(self.format),
            Some(remote) => remote.answer.borrow_mut().table = Some(table),
        }
        Ok(())
    }

    /// Gives CSV or JSON as it comes: each [`Table::record`] that `each` gives, under the columns
    /// of `blank`.
    pub(crate) fn records(
        &self,
        blank: &Table,
        each: impl FnOnce(&mut dyn FnMut(&str)) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let Some(remote) = &self.remote else { return blank.print_records(self.format, each) };
        let file = tempfile::tempfile().and_then(|file| {
            let mut out = io::BufWriter::with_capacity(1 << 16, file);
            blank.write_records(self.format, &mut out, each)?;
            out.rewind()?;
            Ok(out.into_inner()?)
        });
        let file = file.map_err(|error| Failure::failed(SpillError::from(error)))?;
        remote.answer.borrow_mut().file = Some(file);
        Ok(())
    }

    /// Says that the result is only the page that was wanted, of so many rows.
    pub(crate) fn note_page_of(&self, rows: usize) {
        if let Some(remote) = self.remote.as_ref().filter(|_| self.page.is_some()) {
            remote.answer.borrow_mut().rows_in_all = Some(rows);
        }
    }

    /// Gives a result that is no table, such as a page.
    pub(crate) fn text(&self, text: String) -> Result<(), Failure> {
        match &self.remote {
            None => return table::print_text(&text),
            Some(remote) => remote.answer.borrow_mut().text = Some(text),
        }
        Ok(())
    }

    /// Gives the text that `write` writes.
    pub(crate) fn written(
        &self,
        write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>,
    ) -> Result<(), Failure> {
        let mut text = Vec::new();
        write(&mut text).map_err(Failure::failed)?;
        self.text(String::from_utf8_lossy(&text).into_owned())
    }

    /// Gives a report of one moment. The snapshot ends before anything is printed.
    pub(crate) fn report(
        &self,
        make: impl FnOnce(&Snapshot<'_>) -> Result<Report, Failure>,
    ) -> Result<(), Failure> {
        self.report_during(|_| Ok(Period::ALL), make)
    }

    /// The same for a report that prices only one `period`, and so reads no other rates.
    pub(crate) fn report_during(
        &self,
        period: impl FnOnce(&Ledger) -> Result<Period, Failure>,
        make: impl FnOnce(&Snapshot<'_>) -> Result<Report, Failure>,
    ) -> Result<(), Failure> {
        self.read_during(period, make, |report| self.rows(report.table).map(|()| report.warnings))
    }

    /// The same for a result that `give` gives, which returns its warnings.
    pub(crate) fn read_during<T>(
        &self,
        period: impl FnOnce(&Ledger) -> Result<Period, Failure>,
        make: impl FnOnce(&Snapshot<'_>) -> Result<T, Failure>,
        give: impl FnOnce(T) -> Result<Vec<Warning>, Failure>,
    ) -> Result<(), Failure> {
        let mut ledger = self.open()?;
        let Period { since, until } = period(&ledger)?;
        // Energy is cut in whole quarter-hours, which may reach beyond the period.
        let snapshot =
            ledger.snapshot_during(Period::new(since - QUARTER_HOUR, until + QUARTER_HOUR))?;
        let report = make(&snapshot)?;
        let past = Period::new(since, until.min(clock::now() - SETTLING));
        let forecast = snapshot.pricing().carbon.first_forecast(past);
        drop(snapshot);
        self.warn(give(report)?);
        self.warn(forecast.map(Warning::Forecasts));
        Ok(())
    }

    /// Gives one value, which the command prints bare and the API as a row.
    pub(crate) fn value(&self, column: &'static str, value: &str) -> Result<(), Failure> {
        if self.remote.is_some() {
            let mut table = Table::new([column]);
            table.push([value.into()]);
            self.rows(table)?;
        }
        self.text(format!("{}\n", value.trim_end()))
    }

    /// Says what was done.
    pub(crate) fn note(&self, message: impl Display) {
        self.remark(Remark::Note(self.with_names(message)));
    }

    /// Takes an `Option` as well as a list.
    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item = Warning>) {
        for warning in warnings {
            self.remark(Remark::Warning { code: warning.code(), text: self.with_names(warning) });
        }
    }

    /// `text`, with each uploaded file called what its sender calls it.
    pub fn with_names(&self, text: impl Display) -> String {
        let uploads = self.remote.iter().flat_map(|remote| &remote.uploads);
        uploads.fold(text.to_string(), |text, Upload { name, path }| {
            text.replace(&*path.to_string_lossy(), name)
        })
    }

    /// What its sender calls a file, without its folder.
    pub(crate) fn file_name(&self, file: &Path) -> String {
        let called = PathBuf::from(self.with_names(file.display()));
        called.file_name().unwrap_or(called.as_os_str()).to_string_lossy().into_owned()
    }

    /// Whether the remote caller has hung up.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.abandoned.load(Ordering::Relaxed))
    }

    fn remark(&self, remark: Remark) {
        match &self.remote {
            None => roost_program::note(remark),
            Some(remote) => remote.answer.borrow_mut().remarks.push(remark),
        }
    }
}
