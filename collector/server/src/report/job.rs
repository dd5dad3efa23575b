//! One job: its events, and its audit term by term.

use std::io::{self, Write};

use roost_core::{AttemptAccount, Audit, Period, Total};
use roost_model::{Exit, JobId, Quality, Split, Timestamp};
use roost_program::Failure;
use roost_program::table::{Cell, Format, Table};
use roost_store::Snapshot;

use super::{columns, order, warnings};
use crate::ledger_failure;

/// The jobs of one schedd that have one number: more than one only if the number was used again,
/// or was claimed by another user's job.
#[derive(Debug, Clone)]
pub struct JobReport {
    /// By job, then by number.
    attempts: Vec<AttemptAccount>,
}

impl JobReport {
    /// Fails if there is no such job, or if several schedds have one and none is named.
    pub fn find(ledger: &Snapshot<'_>, id: JobId, schedd: Option<&str>) -> Result<Self, Failure> {
        let mut attempts = ledger.attempts_of(id, schedd).map_err(ledger_failure)?;
        attempts.sort_by_cached_key(order);
        let jobs = attempts.iter().filter_map(|account| account.attempt.job.as_ref());
        let mut schedds: Vec<String> = jobs.map(|job| plain(&job.schedd)).collect();
        schedds.dedup();
        match schedds.len() {
            1 => Ok(Self { attempts }),
            0 => {
                let at = schedd.map(|name| format!(" from {}", plain(name))).unwrap_or_default();
                Err(Failure::failed(format!("no agent has reported an attempt of job {id}{at}")))
            }
            _ => Err(Failure::bad_input(format!(
                "several schedds have a job {id}: give --schedd with one of {}",
                schedds.join(", ")
            ))),
        }
    }

    /// One row for each attempt, as in the report by attempt.
    pub fn by_attempt(&self) -> Table {
        let mut table = Table::new(columns::attempt_names());
        for account in &self.attempts {
            table.push(columns::attempt(account, Period::ALL, &whole(account)));
        }
        table
    }

    /// One row for each attempt and PUE, with the attempt's events among its columns.
    pub fn by_term(&self) -> Table {
        let more =
            ["metered_seconds", "split", "submitted", "exit_code", "exit_signal", "outcome_source"];
        let mut table = Table::new([&columns::attempt_names(), &more[..]].concat());
        for account in &self.attempts {
            let exit = account.attempt.end.as_ref().map(|end| end.exit);
            let (code, signal) = match exit {
                Some(Exit::Code(code)) => (Some(f64::from(code)), None),
                Some(Exit::Signal(signal)) => (None, Some(f64::from(signal))),
                _ => (None, None),
            };
            for (period, term) in account.terms() {
                let mut row = columns::attempt(account, period, &term);
                row.extend([
                    term.metered.into(),
                    Cell::text(account.split),
                    account.place.and_then(|place| place.submitted).into(),
                    code.into(),
                    signal.into(),
                    exit.map(|_| outcome_source(account)).into(),
                ]);
                table.push(row);
            }
        }
        table
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut all = warnings(&self.attempts.iter().map(whole).sum());
        if self.jobs().count() > 1 {
            all.push("several jobs have this number, and each is summed apart".to_owned());
        }
        all
    }

    /// For people as a page, and otherwise [`Self::by_term`].
    pub fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        if format != Format::Table {
            return self.by_term().write(format, out);
        }
        for (index, attempts) in self.jobs().enumerate() {
            writeln!(out, "{}{}\n", if index > 0 { "\n" } else { "" }, heading(&attempts[0]))?;
            events(attempts).write(format, out)?;
            writeln!(out)?;
            sum(attempts).write(format, out)?;
            writeln!(out)?;
            parts(attempts).write(format, out)?;
            writeln!(out, "\n{}", conclusion(attempts))?;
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
    if account.verdict.is_some() { "schedd" } else { "worker" }
}

/// Text with nothing in it that would drive a terminal.
fn plain(text: &str) -> String {
    Cell::from(text).for_people()
}

fn heading(first: &AttemptAccount) -> String {
    let Some(job) = &first.attempt.job else { return String::new() };
    let group = job.group.as_ref().map(|group| format!(", group {group}")).unwrap_or_default();
    plain(&format!("Job {} of {}, user {}{group}", job.id, job.schedd, job.user))
}

fn events(attempts: &[AttemptAccount]) -> Table {
    let mut table = Table::new(["time", "attempt", "event"]);
    if let Some(submitted) = attempts[0].place.and_then(|place| place.submitted) {
        table.push([submitted.into(), Cell::Unknown, "submitted".into()]);
    }
    for account in attempts {
        let (attempt, number) = (&account.attempt, account.place.map(|place| place.number));
        let mut event = |time: Timestamp, what: String| {
            table.push([time.into(), number.into(), what.into()]);
        };
        let cores = attempt.job.as_ref().map_or(0, |job| job.cores);
        let cores = format!("{cores} core{}", if cores == 1 { "" } else { "s" });
        event(
            attempt.start,
            format!("started on {}, {}, with {cores}", account.node, attempt.slot),
        );
        let Some(end) = &attempt.end else {
            event(account.extent().until, "still running at its last sample".to_owned());
            continue;
        };
        let exit = match end.exit {
            Exit::Code(code) => format!(", exit code {code}"),
            Exit::Signal(signal) => format!(", signal {signal}"),
            Exit::Interrupted | Exit::Lost => String::new(),
        };
        let source = account.verdict.map_or("as the worker saw it", |_| "checked with the schedd");
        event(end.at, format!("{}{exit} ({source})", account.outcome()));
    }
    table
}

fn sum(attempts: &[AttemptAccount]) -> Table {
    let names =
        ["attempt", "node", "from", "pue", "", "watts", "", "seconds", "", "facility_joules"];
    let mut table = Table::new([&names[..], &["quality"]].concat());
    let figure = |number: f64| Cell::Decimal(precise(number));
    for account in attempts {
        for (period, term) in account.terms() {
            let start = account.attempt.start.max(period.since);
            let mut row = |watts: Option<f64>, seconds: f64, joules: Option<f64>, quality: &str| {
                table.push([
                    account.place.map(|place| place.number).into(),
                    account.node.as_str().into(),
                    start.into(),
                    figure(account.pue.at(period.since).get()),
                    "×".into(),
                    watts.map(figure).into(),
                    "×".into(),
                    Cell::Decimal(seconds.to_string()),
                    "=".into(),
                    joules.map(figure).into(),
                    quality.into(),
                ]);
            };
            let seconds = |duration: std::time::Duration| duration.as_micros() as f64 / 1e6;
            if let Some(quality) = term.quality.map(Quality::name) {
                let watts = term.watts().map(f64::from);
                row(watts, seconds(term.metered), Some(term.facility.joules()), quality);
            }
            if !term.unknown.is_zero() || term.quality.is_none() {
                row(None, seconds(term.unknown), None, "unknown");
            }
        }
    }
    table
}

/// Each attempt's share of its node, before PUE.
fn parts(attempts: &[AttemptAccount]) -> Table {
    let mut table =
        Table::new(["attempt", "idle_joules", "active_joules", "gpu_joules", "cpu_seconds"]);
    for account in attempts {
        let number = account.place.map(|place| place.number).into();
        let parts = columns::parts(account, Period::ALL, &whole(account));
        table.push([&[number][..], &parts].concat());
    }
    table
}

fn conclusion(attempts: &[AttemptAccount]) -> String {
    let mut total = Total::default();
    attempts.iter().for_each(|account| total.add(account, whole(account)));
    let Total { audit, wasted, .. } = total;
    let Some(quality) = audit.quality else {
        return "Total: unknown, since none of its time was metered.".to_owned();
    };
    let split = match attempts[0].split {
        Split::Share => "its share of each node",
        Split::WholeNode => "each node's whole draw",
    };
    let [joules, kwh, it, wasted] =
        [audit.facility.joules(), audit.facility.kwh(), audit.it.joules(), wasted.joules()]
            .map(precise);
    format!(
        "Total: {joules} J = {kwh} kWh ({quality}), of which {wasted} J wasted.\n\
         Before PUE: {it} J, {split}."
    )
}

/// Ten significant digits, so that a calculator's product agrees with the one printed.
fn precise(number: f64) -> String {
    let decimals = (9.0 - number.log10().floor()).clamp(1.0, 18.0) as usize;
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}
