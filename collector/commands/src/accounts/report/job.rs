//! `roost job`: one job's events, and its audit term by term.

use std::collections::BTreeMap;
use std::io::{self, Write};

use roost_core::accounts::past::known;
use roost_core::accounts::{AttemptAccount, Audit, Factors, Item, Total};
use roost_model::{AttemptId, Exit, JobId, NodeName, Period, Restricted, Timestamp};
use roost_program::Failure;
use roost_program::table::{Cell, Format, Table};
use roost_store::accounts::Snapshot;

use super::columns::{self, Columns};
use super::job_arithmetic as arithmetic;
use super::job_slowing as slowing;
use super::tally::order;
use super::waste::details;
use crate::rows::{self, Row, row};
use crate::{Context, Warning};

/// Show one job's events, and its audit term by term
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost job 1234.0 --schedd submit.example.org")]
pub struct Job {
    /// The job's number
    #[arg(value_name = "CLUSTER.PROC")]
    id: JobId,
    /// Needed only if several schedds have a job of that number
    #[arg(long, value_name = "NAME")]
    schedd: Option<String>,
}

impl Job {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        let snapshot = ledger.snapshot()?;
        let job = JobReport::find(&snapshot, self.id, self.schedd.as_deref())?;
        if context.wants_page() {
            context.written(|out| job.write(Format::Table, out))?;
        } else {
            context.rows(job.by_term())?;
        }
        context.warn(job.warnings());
        Ok(())
    }
}

/// The jobs of one schedd that have one number: more than one only if the number was used again,
/// or was claimed by another user's job.
#[derive(Debug, Clone)]
pub struct JobReport {
    /// By job, then by number.
    attempts: Vec<AttemptAccount>,
    /// The stretches in which each attempt was slowed or paused.
    slowing: BTreeMap<(NodeName, AttemptId), Vec<Restricted>>,
    columns: Columns,
}

impl JobReport {
    /// Fails if there is no such job, or if several schedds have one and none is named.
    pub fn find(snapshot: &Snapshot<'_>, id: JobId, schedd: Option<&str>) -> Result<Self, Failure> {
        let mut attempts = snapshot.attempts_of(id, schedd)?;
        attempts.sort_by_cached_key(order);
        let jobs = attempts.iter().filter_map(|account| account.attempt.job.as_ref());
        let mut schedds: Vec<String> = jobs.map(|job| plain(&job.schedd)).collect();
        schedds.dedup();
        let mut slowing = BTreeMap::new();
        for account in attempts.iter().filter(|account| account.logged().is_none()) {
            slowing
                .insert((account.node.clone(), account.attempt.id), snapshot.slowing_of(account)?);
        }
        match schedds.len() {
            1 => Ok(Self {
                attempts,
                slowing,
                columns: Columns::new(snapshot.pricing(), Format::Csv),
            }),
            0 => {
                let at = schedd.map(|name| format!(" from {}", plain(name))).unwrap_or_default();
                Err(Failure::Missing(format!("no agent has reported an attempt of job {id}{at}")))
            }
            _ => Err(Failure::bad_input(format!(
                "several schedds have a job {id}: give --schedd with one of {}",
                schedds.join(", ")
            ))),
        }
    }

    /// A few lines on each attempt, for someone who has just run it.
    pub fn summary(&self) -> String {
        self.attempts.iter().map(|one| super::job_summary::summary(one, &whole(one))).collect()
    }

    /// One row for each attempt, as in the report by attempt.
    pub fn by_attempt(&self) -> Table {
        let row = |account: Option<&AttemptAccount>| {
            let item = account.map(|account| item(account, Period::ALL));
            [self.columns.attempt(item.as_ref()), details(item.as_ref())].concat()
        };
        rows::table(&row(None), self.attempts.iter().map(|account| row(Some(account))))
    }

    /// One row for each term of each attempt, with the attempt's events among its columns.
    fn by_term(&self) -> Table {
        let mut rows = Vec::new();
        for account in &self.attempts {
            rows.extend(account.terms().iter().map(|term| self.term(account, term)));
        }
        rows::table(&rows.first().cloned().unwrap_or_default(), rows)
    }

    fn term(&self, account: &AttemptAccount, term: &(Period, Factors, Audit)) -> Row {
        let (period, factors, audit) = term;
        let exit = account.attempt.end.as_ref().map(|end| end.exit);
        let (code, signal) = match exit {
            Some(Exit::Code(code)) => (Some(f64::from(code)), None),
            Some(Exit::Signal(signal)) => (None, Some(f64::from(signal))),
            _ => (None, None),
        };
        let more = row! {
            "metered_seconds": audit.metered,
            "price_per_kwh": factors.price.map(arithmetic::exact),
            "co2e_g_per_kwh": factors.intensity.map(arithmetic::exact),
            "split": Cell::text(account.split),
            "submitted": account.place.and_then(|place| place.submitted),
            "exit_code": code,
            "exit_signal": signal,
            "outcome_source": exit.map(|_| outcome_source(account)),
        };
        let item = item(account, *period);
        let slowed = slowing::columns(self.stretches(account), *period);
        [self.columns.attempt(Some(&item)), more, details(Some(&item)), slowed].concat()
    }

    fn stretches(&self, account: &AttemptAccount) -> &[Restricted] {
        self.slowing.get(&(account.node.clone(), account.attempt.id)).map_or(&[], Vec::as_slice)
    }

    fn warnings(&self) -> Vec<Warning> {
        let mut all = self.columns.warnings(&self.attempts.iter().map(whole).sum());
        all.extend((self.jobs().count() > 1).then_some(Warning::SeveralJobs));
        all
    }

    /// For people as a page, and otherwise a row for each term.
    pub fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        if format != Format::Table {
            return self.by_term().write(format, out);
        }
        for (index, attempts) in self.jobs().enumerate() {
            writeln!(out, "{}{}\n", if index > 0 { "\n" } else { "" }, heading(&attempts[0]))?;
            events(self, attempts).write(format, out)?;
            writeln!(out)?;
            arithmetic::table(attempts).write(format, out)?;
            writeln!(out)?;
            if let Some(charges) = arithmetic::charges(attempts, self.columns) {
                charges.write(format, out)?;
                writeln!(out)?;
            }
            parts(attempts).write(format, out)?;
            writeln!(out, "\n{}", arithmetic::conclusion(attempts))?;
        }
        out.flush()
    }

    fn jobs(&self) -> impl Iterator<Item = &[AttemptAccount]> {
        self.attempts.chunk_by(|a, b| a.job() == b.job())
    }
}

fn whole(account: &AttemptAccount) -> Audit {
    account.audit(Period::ALL).unwrap_or_default()
}

fn outcome_source(account: &AttemptAccount) -> &'static str {
    if account.verdict.is_some() || account.logged().is_some() { "schedd" } else { "worker" }
}

/// Text with nothing in it that would drive a terminal.
fn plain(text: &str) -> String {
    Cell::from(text).for_people()
}

fn heading(first: &AttemptAccount) -> String {
    let Some(job) = &first.attempt.job else { return String::new() };
    let group = job.group.as_ref().map(|group| format!(", group {group}")).unwrap_or_default();
    let schedd = known(&job.schedd).map(|name| format!(" of {name}")).unwrap_or_default();
    plain(&format!("Job {}{schedd}, user {}{group}", job.id, known(&job.user).unwrap_or("unknown")))
}

fn events(report: &JobReport, attempts: &[AttemptAccount]) -> Table {
    let zone = attempts[0].pricing.zone.clone();
    let mut table = Table::new(["time", "attempt", "event"]).in_zone(zone);
    if let Some(submitted) = attempts[0].place.and_then(|place| place.submitted) {
        table.push([submitted.into(), Cell::Unknown, "submitted".into()]);
    }
    for account in attempts {
        let (attempt, number) = (&account.attempt, account.number());
        if let Some(logged) = account.logged().filter(|logged| logged.untold.is_some()) {
            table.push([Cell::Unknown, Cell::Unknown, logged.note.clone().into()]);
            continue;
        }
        let mut event = |time: Timestamp, what: String| {
            table.push([time.into(), number.into(), what.into()]);
        };
        let cores = match attempt.job.as_ref().map_or(0, |job| job.cores) {
            0 => String::new(),
            1 => ", with 1 core".to_owned(),
            cores => format!(", with {cores} cores"),
        };
        let slot = if attempt.slot.is_empty() { "" } else { &format!(", {}", attempt.slot) };
        event(attempt.start, format!("started on {}{slot}{cores}", account.node));
        let mut during = slowing::events(report.stretches(account), account.extent());
        during.extend(account.checkpoint.map(|at| (at, "made its last checkpoint".to_owned())));
        during.sort_by_key(|(time, _)| *time);
        during.into_iter().for_each(|(time, what)| event(time, what));
        let Some(end) = &attempt.end else {
            event(account.extent().until, "still running when last seen".to_owned());
            continue;
        };
        let exit = match end.exit {
            Exit::Code(code) => format!(", exit code {code}"),
            Exit::Signal(signal) => format!(", signal {signal}"),
            Exit::Interrupted | Exit::Lost => String::new(),
        };
        let source = match (account.logged(), account.verdict) {
            (Some(_), _) => "from HTCondor's records; no agent metered it",
            (None, Some(_)) => "checked with the schedd",
            (None, None) => "as the worker saw it",
        };
        event(end.at, format!("{}{exit} ({source})", account.outcome()));
    }
    table
}

/// Each attempt's share of its node, before PUE.
fn parts(attempts: &[AttemptAccount]) -> Table {
    let row = |account: &AttemptAccount| {
        let number = row! { "attempt": account.number() };
        [number, columns::parts(Some(&item(account, Period::ALL)))].concat()
    };
    rows::table(&row(&attempts[0]), attempts.iter().map(row))
}

/// Its part in `period`, which is empty if it has none.
fn item(account: &AttemptAccount, period: Period) -> Item {
    Item::new(account, (period, period), Total::of(account, period).unwrap_or_default())
}
