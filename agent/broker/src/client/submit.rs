//! `roost submit`: agrees the submission with the broker, and then becomes `condor_submit`.
//!
//! So its input, output, exit status and signals are HTCondor's own.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use jiff::tz::TimeZone;
use roost_condor::{config_values, quote};
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, note};
use roost_terms::agreement::Priority;
use roost_terms::sla::in_full;

use super::call::{Call, unexpected};
use super::line::Line;
use super::quote::{counter_offer, describe};
use super::terms::{Wishes, site_zone};
use super::work::Work;
use crate::attributes::{AGREEMENT, Attributes, CLUSTER, PRIORITY};
use crate::protocol::{Agreed, Application, Reply, Request};

/// Submit jobs or a DAG to HTCondor, under an agreement with the pool
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost submit job.sub --priority low
  roost submit job.sub --deadline 'fri 17:00' --estimate 6h --max-time 8h
  roost submit workflow.dag --deadline +36h --estimate 2h")]
pub struct Submit {
    #[command(flatten)]
    wishes: Wishes,
    /// Show each change and the policy that made it, and submit nothing
    #[arg(long)]
    dry_run: bool,
    /// It was run as `condor_submit`, whose output must stay its own.
    #[arg(long, hide = true)]
    linked: bool,
    /// A submit file or a DAG, and any of condor_submit's or condor_submit_dag's arguments
    #[arg(value_name = "FILE")]
    words: Vec<OsString>,
}

impl Submit {
    /// Agrees the submission with the broker, and has HTCondor queue it.
    pub fn run(self, format: Format) -> Result<ExitCode, Failure> {
        let mut line = Line::read(self.words);
        line.is_dag &= !self.linked;
        let mut work = Work::new(line);
        if !self.dry_run && (work.line.is_aside || (self.linked && work.line.is_dagmans())) {
            return Err(become_condor(&work, &Attributes::new(), &[]));
        }
        let zone = if self.wishes.has_deadline() { site_zone() } else { TimeZone::UTC };
        let application = self.wishes.application(&mut work, &zone, self.dry_run)?;
        if self.dry_run && work.line.dag().is_none() {
            note(format_args!("a dry run of {} job(s): nothing is submitted", work.jobs()?));
        }
        let (asked, finish_by) =
            (application.priority, application.deadline.as_ref().map(|it| it.finish_by));
        let unagreed = unagreed(&application);
        let answer = Call::open(&Request::Submit(Box::new(application)), finish_by.is_some())
            .and_then(|mut call| Ok((call.reply()?, call)));
        let (agreed, call) = match answer {
            Ok((Reply::Agreed(agreed), call)) => (agreed, call),
            Ok((Reply::Refused { why, counter }, _)) => {
                let offer =
                    finish_by.zip(counter).map(|(by, offer)| counter_offer(by, &offer, &zone));
                return Err(Failure::Denied(offer.unwrap_or(why)));
            }
            Ok((Reply::Elsewhere, _)) if self.wishes.is_plain() && !self.dry_run => {
                return Err(become_condor(&work, &Attributes::new(), &[]));
            }
            Ok((Reply::Elsewhere, _)) => {
                return Err(Failure::bad_input(
                    "another host's schedd takes no terms from here: run `roost submit` there",
                ));
            }
            Ok((other, _)) => return Err(unexpected(&other)),
            Err(Failure::Unavailable(why)) if !self.dry_run => {
                if !self.linked {
                    let deadline =
                        if finish_by.is_some() { ", and the deadline is not promised" } else { "" };
                    note(format_args!(
                        "{why}: the jobs go ahead with no agreement, to be adopted later{deadline}"
                    ));
                }
                return Err(become_condor(&work, &unagreed, &[]));
            }
            Err(failure) => return Err(failure),
        };
        if !self.linked {
            tell(&agreed, asked, &zone, self.dry_run);
        }
        if self.dry_run {
            changes(&agreed).print(format)?;
            return Ok(ExitCode::SUCCESS);
        }
        call.hand_on()?;
        Err(become_condor(&work, &agreed.attributes, &agreed.settings))
    }
}

/// What needs no broker's word.
fn unagreed(application: &Application) -> Attributes {
    let mut attributes = Attributes::new();
    if application.priority == Some(Priority::Low) {
        attributes.insert(PRIORITY.into(), quote(Priority::Low.name()));
    }
    if let Some(max_time) = application.max_time {
        attributes.extend(crate::attributes::max_time(max_time, application.is_dag));
    }
    attributes
}

/// Says only what differs from a plain submission.
fn tell(agreed: &Agreed, asked: Option<Priority>, zone: &TimeZone, is_dry_run: bool) {
    let terms = &agreed.agreement.terms;
    if agreed.is_provisional && asked.is_some_and(|asked| asked != terms.priority) {
        note(format_args!(
            "the collector cannot be reached, so the priority is {}",
            terms.priority
        ));
    }
    if terms.surcharge {
        note("what the faster workers cost beyond the efficient ones is billed to you");
    }
    let Some(deadline) = &terms.deadline else { return };
    let by = in_full(deadline.finish_by, zone);
    let name =
        if is_dry_run { "it".to_owned() } else { format!("agreement {}", agreed.agreement.id) };
    match &terms.plan {
        Some(plan) => note(format_args!("{name} is to finish by {by}: {}", describe(plan, zone))),
        None => note(format_args!(
            "the collector cannot be reached, so {name} starts at once, with no promise to finish by {by}"
        )),
    }
}

fn changes(agreed: &Agreed) -> Table {
    let mut table = Table::new(["party", "policy", "change"]);
    for step in &agreed.changes {
        let policy = step.policy.as_ref().map_or(Cell::Unknown, Cell::text);
        table.push([Cell::text(&step.party), policy, Cell::text(&step.change)]);
    }
    for (name, value) in agreed.attributes.iter().filter(|(name, _)| *name != AGREEMENT) {
        table.push([
            Cell::text("broker"),
            Cell::Unknown,
            Cell::Text(format!("set {name} = {value}")),
        ]);
    }
    table
}

/// Returns only if it could not.
fn become_condor(work: &Work, attributes: &Attributes, settings: &[(String, String)]) -> Failure {
    let command = match work.line.dag() {
        Some(_) => dag_command(work, attributes),
        None => {
            let own =
                attributes.contains_key(AGREEMENT).then(|| format!("MY.{CLUSTER} = $(ClusterId)"));
            let lines = attributes.iter().map(|(name, value)| format!("MY.{name} = {value}"));
            work.command(&lines.chain(own).collect::<Vec<_>>(), None)
        }
    };
    match command {
        Ok(mut command) => {
            let error = command
                .envs(settings.iter().map(|(name, value)| (format!("_CONDOR_{name}"), value)))
                .exec();
            Failure::failed(format!("cannot run {}: {error}", command.get_program().display()))
        }
        Err(failure) => failure,
    }
}

/// DAGMan's job takes `_CONDOR_*` from its submitter, so its nodes get the attributes as it does.
fn dag_command(work: &Work, attributes: &Attributes) -> Result<Command, Failure> {
    let mut command = Command::new("condor_submit_dag");
    command.args(work.line.with_dags_last());
    if !attributes.is_empty() {
        // A setting in the environment that refers to itself makes HTCondor's tools loop.
        let own = config_values(&["SUBMIT_ATTRS"]).map_err(Failure::failed)?.into_iter().flatten();
        let names: Vec<String> = own.chain(attributes.keys().cloned()).collect();
        command.env("_CONDOR_SUBMIT_ATTRS", names.join(" "));
        command.envs(attributes.iter().map(|(name, value)| (format!("_CONDOR_{name}"), value)));
    }
    Ok(command)
}
