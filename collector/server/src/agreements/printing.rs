//! Answers a broker's questions about energy and agreements, within its own host.

use std::path::Path;

use clap::{Parser, ValueEnum};
use roost_commands::agreements::AgreementCommand;
use roost_commands::{Caller, Context, Remote};
use roost_core::agreements::policy::Account;
use roost_link::broker::{Answer, MAX_JOBS, Printout};
use roost_model::{JobId, Outcome, Period};
use roost_program::Failure;
use roost_program::table::Format;
use roost_store::access::{Owner, Role};
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::JobEnergy;

use super::accounts;
use super::host::Host;

/// Well within a message.
const PART_BYTES: usize = 256 << 10;

pub(super) fn energy(data_dir: &Path, host: &Host, jobs: &[JobId]) -> Answer {
    if jobs.len() > MAX_JOBS {
        return Answer::Invalid(format!("ask for at most {MAX_JOBS} jobs at once"));
    }
    so_far(data_dir, host, jobs)
        .map_or_else(|error| Answer::Failed(error.to_string()), Answer::Energy)
}

fn so_far(data_dir: &Path, host: &Host, jobs: &[JobId]) -> Result<Vec<JobEnergy>, LedgerError> {
    let mut ledger = Ledger::open(data_dir)?;
    let (snapshot, mut energies) = (ledger.snapshot()?, Vec::new());
    for &job in jobs {
        let attempts = snapshot.attempts_of(job, Some(&host.schedd))?;
        // A schedd whose queue was wiped has had an earlier job of this number.
        let latest = attempts.last().and_then(|last| last.job());
        let (mut sum, mut is_running) = (Account::default(), false);
        for attempt in attempts.iter().filter(|attempt| attempt.job() == latest) {
            sum += Account::of(attempt, Period::ALL, None, None);
            is_running |= attempt.outcome() == Outcome::Running;
        }
        energies.extend(accounts::of(job, &sum, is_running));
    }
    Ok(energies)
}

#[derive(Parser)]
#[command(name = "roost agreement", no_binary_name = true)]
struct Line {
    #[command(subcommand)]
    command: AgreementCommand,
}

pub(super) fn print(
    data_dir: &Path,
    host: &Host,
    user: Option<String>,
    what: Printout,
    format: &str,
) -> Vec<Answer> {
    let text = match printed(data_dir, host, user, what, format) {
        Ok(text) => text,
        Err(Failure::BadInput(why) | Failure::Missing(why)) => return vec![Answer::Invalid(why)],
        Err(other) => return vec![Answer::Failed(other.to_string())],
    };
    let (mut rest, mut answers) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let end = (0..=PART_BYTES.min(rest.len())).rfind(|&end| rest.is_char_boundary(end));
        let (part, after) = rest.split_at(end.unwrap_or(rest.len()));
        answers.push(Answer::Text(part.to_owned()));
        rest = after;
    }
    answers.push(Answer::Done);
    answers
}

fn printed(
    data_dir: &Path,
    host: &Host,
    user: Option<String>,
    Printout(words): Printout,
    format: &str,
) -> Result<String, Failure> {
    let format = Format::from_str(format, true).map_err(Failure::BadInput)?;
    let line = Line::try_parse_from(words).map_err(Failure::bad_input)?;
    let role = user.map_or(Role::Viewer, |user| Role::Own(Owner::User(user)));
    let (answer, uploads, abandoned) = Default::default();
    let caller = Caller { name: format!("broker {}", host.name), role };
    let remote = Remote { answer, uploads, abandoned, is_read: true };
    let context = Context::new(data_dir, format, caller, Some(remote));
    line.command.run_within(&context, Some(&host.name))?;
    let answer = context.remote.map(|remote| remote.answer.take()).unwrap_or_default();
    let mut rows = Vec::new();
    if let Some(table) = answer.table.filter(|_| answer.text.is_none()) {
        table.write(format, &mut rows).map_err(Failure::failed)?;
    }
    Ok(answer.text.unwrap_or_else(|| String::from_utf8_lossy(&rows).into_owned()))
}
