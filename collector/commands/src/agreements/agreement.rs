//! `roost agreement`.

use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::tz::TimeZone;
use roost_core::accounts::Filter;
use roost_model::{InvalidValue, JobId, NodeName, Period};
use roost_program::table::Format;
use roost_program::{Failure, clock, files};
use roost_store::agreements::{Agreement, AgreementBook, Scope};
use roost_store::{Ledger, LedgerError};
use roost_terms::Cost;
use roost_terms::agreement::{AgreementId, State};
use roost_terms::sla;
use roost_terms::sla::{Draft, Template};

use super::market;
use super::tables::AgreementTables;
use crate::Context;
use crate::flags::PeriodFlags;

/// How the pool is named in a WS-Agreement document.
const POOL: &str = "roost-collector";

/// Show the service agreements of submissions
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Examples:
  roost agreement list --at-risk
  roost agreement show 1234.0")]
pub enum AgreementCommand {
    /// List submissions by when they were made, with their priority, energy and deadline
    #[command(after_help = "\
Example:
  roost agreement list --user ann --period today")]
    List {
        #[command(flatten)]
        period: PeriodFlags,
        /// Only this user, with or without @domain. It may be given several times
        #[arg(long, value_name = "NAME")]
        user: Vec<String>,
        /// Only those that are proposed, refused, agreed, active, ended or abandoned
        #[arg(long, value_delimiter = ',')]
        state: Vec<State>,
        /// Only those whose deadline is in doubt
        #[arg(long)]
        at_risk: bool,
        /// Only this agreement, or that of this job
        #[arg(long, value_name = "ID")]
        id: Option<Named>,
    },
    /// Show a submission's whole history: every proposal, vote, event and trigger, and its energy
    #[command(after_help = "\
Example:
  roost agreement show c41f09a27be355")]
    Show(Which),
    /// Show the Job agreements of a submission, each with its energy and settlement
    #[command(after_help = "\
Example:
  roost agreement jobs c41f09a27be355 --format csv")]
    Jobs(Which),
    /// Write an agreement that has a deadline as a WS-Agreement offer
    #[command(after_help = "\
Example:
  roost agreement export c41f09a27be355 > offer.xml")]
    Export(Which),
    /// Write what the pool offers as a WS-Agreement template
    #[command(after_help = "\
Example:
  roost agreement template > template.xml")]
    Template,
    /// Check a WS-Agreement offer or filled-in template, and write it as a file of terms
    #[command(after_help = "\
Example:
  roost agreement import offer.xml > job.sla")]
    Import {
        /// The XML document
        file: PathBuf,
    },
}

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The agreement's id, or one of its jobs as CLUSTER or CLUSTER.PROC
    id: Named,
    /// Needed only if several schedds have a job of that number
    #[arg(long, value_name = "NAME")]
    schedd: Option<String>,
}

/// An agreement as users name it: by its id, or by a job's number.
#[derive(Debug, Clone, Copy)]
pub enum Named {
    Agreement(AgreementId),
    Cluster(u32),
}

impl FromStr for Named {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let job = text.parse().map(|job: JobId| job.cluster).ok();
        match job.or(text.trim().parse().ok()) {
            Some(cluster) => Ok(Self::Cluster(cluster)),
            None => text.parse().map(Self::Agreement).map_err(|error| InvalidValue {
                fix: "give its id as `roost agreement list` shows it, or a job such as 12.0",
                ..error
            }),
        }
    }
}

impl Named {
    /// Oldest first.
    fn all(self, book: &AgreementBook<'_>) -> Result<Vec<Agreement>, LedgerError> {
        match self {
            Self::Agreement(id) => Ok(Vec::from_iter(book.agreement(id)?)),
            Self::Cluster(cluster) => book.agreements_of(cluster),
        }
    }
}

impl Which {
    fn find(
        &self,
        book: &AgreementBook<'_>,
        host: Option<&NodeName>,
    ) -> Result<Agreement, Failure> {
        let mut found = self.id.all(book)?;
        found.retain(|one| {
            let is_schedd = |name: &String| name.eq_ignore_ascii_case(&one.submission.schedd);
            host.is_none_or(|host| *host == one.broker) && self.schedd.iter().all(is_schedd)
        });
        let latest = found.pop().ok_or_else(|| {
            Failure::Missing(match self.id {
                Named::Agreement(id) => format!("there is no agreement {id}"),
                Named::Cluster(cluster) => {
                    format!("no agreement has the jobs of cluster {cluster}")
                }
            })
        })?;
        let schedd = &latest.submission.schedd;
        match found.iter().find(|other| other.submission.schedd != *schedd) {
            Some(other) => Err(Failure::bad_input(format!(
                "several schedds have a job of that number, such as {schedd} and {}: add --schedd",
                other.submission.schedd
            ))),
            None => Ok(latest),
        }
    }
}

impl AgreementCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let host = context.host.as_ref().map(|host| &host.broker);
        let (command, mut ledger) = match self {
            Self::Import { file } => return import(context, &file),
            command => (command, context.open()?),
        };
        let book = ledger.read_agreements()?;
        let pricing = book.pricing_during(Period::NONE)?;
        let tables = AgreementTables { currency: pricing.currency };
        match command {
            Self::List { period, user, state, at_risk, id } => {
                let (period, users) = (period.in_zone(&pricing.zone)?, user);
                let scope = if at_risk { Scope::Watched } else { Scope::Made(period) };
                let all = id.map_or_else(|| book.agreements(scope), |id| id.all(&book));
                let (mut all, filter) = (all?, Filter { users, ..Filter::default() });
                all.retain(|Agreement { submission, broker, risk, .. }| {
                    host.is_none_or(|host| host == broker)
                        && period.contains(submission.made)
                        && filter.admits_owner(&submission.user, None)
                        && (state.is_empty() || state.contains(&submission.state))
                        && (risk.is_some() || !at_risk)
                });
                all.sort_by_key(|one| one.submission.made);
                drop(book);
                ledger.snapshot()?.audit_agreements(&mut all)?;
                context.rows(tables.list(&all))
            }
            Self::Show(which) => {
                let mut agreement = which.find(&book, host)?;
                let events = book.history(agreement.id())?;
                drop(book);
                ledger.snapshot()?.audit_agreement(&mut agreement)?;
                let history = tables.history(&agreement, &events);
                if !context.wants_page() {
                    return context.rows(history);
                }
                context.written(|out| {
                    writeln!(out, "{}", tables.summary(&agreement, &pricing.zone))?;
                    context.zoned(history).write(Format::Table, out)
                })
            }
            Self::Jobs(which) => {
                let mut agreement = which.find(&book, host)?;
                drop(book);
                let jobs = ledger.snapshot()?.audit_agreement(&mut agreement)?;
                context.rows(tables.jobs(&agreement, &jobs))
            }
            Self::Export(which) => context.value("xml", &offer(&which.find(&book, host)?, tables)?),
            Self::Template => context.value("xml", &template(&book)?),
            Self::Import { .. } => unreachable!("it was answered above"),
        }
    }
}

fn offer(agreement: &Agreement, tables: AgreementTables) -> Result<String, Failure> {
    let id = agreement.id().to_string();
    let booking = agreement.booking.as_ref().ok_or_else(|| {
        Failure::bad_input(format!("agreement {id} promises no deadline, so it has no offer"))
    })?;
    let money = tables.currency.and_then(|currency| {
        let rounded = |billionths| currency.round(Cost::from_billionths(billionths));
        Some((currency, rounded(booking.plan.price?), rounded(booking.penalty?)))
    });
    let (user, terms) = (&agreement.submission.user, &booking.terms);
    Ok(sla::offer_xml(&sla::Offer { id: &id, user, pool: POOL, terms, money }))
}

fn template(book: &AgreementBook<'_>) -> Result<String, LedgerError> {
    let workers = market::workers(book, &book.policies()?, clock::now())?;
    let most_cpus = workers.values().map(|worker| worker.size.cpus).max().unwrap_or(1);
    let prices = book.prices()?;
    let prices = book.pricing_during(Period::NONE)?.currency.zip(prices.as_ref());
    Ok(sla::template_xml(&Template { pool: POOL, most_cpus, prices }))
}

/// It needs no ledger. A time with no offset is then read in this machine's zone.
fn import(context: &Context, file: &std::path::Path) -> Result<(), Failure> {
    let site = Ledger::open(&context.data_dir).and_then(|ledger| ledger.time_zone());
    let (text, zone) = (files::read_text(file)?, site.unwrap_or_else(|_| TimeZone::system()));
    let terms = Draft::read(&text, clock::now(), &zone).and_then(Draft::finish);
    let named = |error| Failure::bad_input(format!("{}: {error}", context.file_name(file)));
    context.value("terms", &terms.map_err(named)?.to_string())
}
