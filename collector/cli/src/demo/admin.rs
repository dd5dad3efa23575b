//! What the simulated site's admin, and its schedds, have added to what the nodes reported.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use clap::Parser;
use roost_commands::{Caller, Context, Operation, Remote};
use roost_core::accounts::past::Recorded;
use roost_core::accounts::statement::Ground;
use roost_core::power::{Ceiling, Limit, LimitId, WeeklyHours};
use roost_model::{JobId, Outcome, Period, Timestamp};
use roost_program::Failure;
use roost_program::table::Format;
use roost_store::Ledger;
use roost_store::access::Role;
use roost_store::accounts::Author;

use super::models::{self, MODELS};
use super::site::{self, author};
use super::users::{self, USERS};

const HOUR: Duration = Duration::from_secs(3600);
/// One a day, all before the longest past that the nodes can have.
const IMPORTED_JOBS: u32 = 9;
/// Budgets in tenths for each node. Three days leave one roomy, one tight and one used up.
const BUDGETS: [(&str, &str, &str, u32); 3] = [
    ("--centre", "Physical sciences", "--cost", 250),
    ("--group", "biology", "--carbon-kg", 6),
    ("--user", "sim-catalyst@demo", "--kwh", 1),
];
/// The evening limit, as a part of all that the pool can draw.
const LIMIT_PART: f64 = 0.85;

#[derive(Parser)]
struct Line {
    #[command(subcommand)]
    operation: Operation,
}

/// Runs one of `roost`'s commands on the demo's ledger, and prints nothing.
fn run(dir: &Path, words: &[&str]) -> Result<(), Failure> {
    let line = Line::try_parse_from([&["roost"][..], words].concat()).map_err(Failure::failed)?;
    let (answer, uploads, abandoned) = Default::default();
    let remote = Remote { answer, uploads, abandoned, is_read: false };
    let caller = Caller { name: author().name, role: Role::Admin };
    line.operation.run(&Context::new(dir, Format::Json, caller, Some(remote)))
}

/// Tells the ledger of the checkpoints of evicted attempts, which only a schedd knows of.
pub fn hear_checkpoints(ledger: &mut Ledger) -> Result<(), Failure> {
    let mut heard = Vec::<Recorded>::new();
    ledger.snapshot()?.each_attempt(Period::ALL, |account| {
        let attempt = &account.attempt;
        let Some((job, end)) = attempt.job.as_ref().zip(attempt.end.as_ref()) else { return };
        let kept = users::checkpointed(job, end.duration);
        if account.outcome() == Outcome::Evicted && !kept.is_zero() {
            heard.extend(Recorded::of_agent(attempt, None, 0).map(|one| Recorded {
                number: account.place.as_ref().map_or(1, |place| place.number as u32),
                checkpoint: Some(attempt.start + kept),
                is_from_schedd: true,
                ..one
            }));
        }
    })?;
    heard.sort_by_key(|one| one.job);
    Ok(ledger.hear(&heard)?)
}

/// Imports some jobs of a retired machine, so that last month has a bill on any date, and closes it.
pub fn close_last_month(dir: &Path, ledger: &mut Ledger) -> Result<(), Failure> {
    let zone = ledger.time_zone()?;
    let (month, mut ads) = (site::last_month(&zone), String::new());
    for (day, user) in (0..IMPORTED_JOBS).zip(USERS.iter().cycle()) {
        let (id, length) = (JobId { cluster: 101 + day, proc: 0 }, HOUR * (6 + day % 7));
        let start = month.period(&zone).since + HOUR * (24 * day + 9);
        let job = user.work(id, start, length, 1.0).job;
        let (from, until) = (start.seconds(), (start + length).seconds());
        let _ = write!(
            ads,
            "GlobalJobId = \"{}#{id}#{from}\"\nClusterId = {}\nProcId = 0\nUser = \"{}\"\n\
             AcctGroup = \"{}\"\nRequestCpus = {}\nJobStatus = 4\nExitCode = 0\nQDate = {from}\n\
             JobCurrentStartDate = {from}\nCompletionDate = {until}\n\
             LastRemoteHost = \"slot1@sim-retired\"\n*** ProcId = 0\n",
            job.schedd,
            id.cluster,
            job.user,
            job.group.unwrap_or_default(),
            job.cores,
        );
    }
    let (file, rack) = (dir.join("simulated-history"), &MODELS[0]);
    std::fs::write(&file, ads).map_err(Failure::failed)?;
    let (watts, cores) = (rack.full_load.get().to_string(), rack.cores.to_string());
    let (file, pue) = (file.to_string_lossy(), rack.pue.to_string());
    run(dir, &["import", &file, "--watts", &watts, "--cores", &cores, "--pue", &pue])?;
    ledger.close_month(month, true, &Ground::ALL, &author())?;
    Ok(())
}

/// Gives budgets, clock curves, a limit that has stood `since`, and what the year's carbon needs.
pub fn set_policies(
    dir: &Path,
    ledger: &mut Ledger,
    nodes: u32,
    since: Timestamp,
) -> Result<(), Failure> {
    for (holder, name, measure, tenths) in BUDGETS {
        let (amount, to) = ((f64::from(tenths * nodes) / 10.0).to_string(), "admin@demo.example");
        run(dir, &["budget", "set", holder, name, measure, &amount, "--notify", to])?;
    }
    let from = site::last_month(&ledger.time_zone()?).to_string();
    run(dir, &["carbon", "market", "95", "--from", &from, "--source", "simulated"])?;
    let life = ["--years", "6", "--source", "simulated"];
    run(dir, &[&["carbon", "embodied", "Simulated", "--kg", "900"][..], &life[..]].concat())?;
    ledger.load_curves(&models::curves(), &author())?;

    let fleet = models::fleet(nodes as usize);
    let all: f64 = fleet.iter().map(|(model, _)| model.full_load.get()).sum();
    let limit = Limit {
        id: LimitId(0),
        ceiling: Ceiling::new((all * LIMIT_PART / 100.0).ceil() * 100.0)
            .map_err(Failure::failed)?,
        group: None,
        period: Period::ALL,
        hours: Some("17:00-21:00".parse::<WeeklyHours>().map_err(Failure::failed)?),
        above_price: None,
        above_carbon: None,
        is_observed: false,
    };
    ledger.add_limit(&limit, &Author { at: since, ..author() }, Some("the grid's evening peak"))?;
    Ok(())
}
