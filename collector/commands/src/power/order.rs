//! Gives an order through the ledger, and waits for the collector's replies.

use std::str::FromStr;
use std::time::{Duration, Instant};

use roost_core::power::{Command, REQUEST_LIFETIME, RequestId, Stage};
use roost_model::{InvalidValue, Timestamp};
use roost_program::table::{Cell, Table};
use roost_program::{Failure, clock, duration};
use roost_store::power::Order;
use roost_store::{Ledger, LedgerError, Node};
use roost_terms::When;

use super::standing::Standing;
use crate::{Context, is_running};

const POLL: Duration = Duration::from_millis(50);
/// Room for a sentence and a ticket's address. It is kept with every node that the order names.
const MAX_REASON_CHARS: usize = 500;

#[derive(Debug, clap::Args)]
pub struct OrderFlags {
    /// Say what would be done, and do nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Why, for the nodes' history
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    pub reason: Option<String>,
}

/// Reads `--reason`.
pub(crate) fn reason(text: &str) -> Result<String, String> {
    let fits = text.chars().count() <= MAX_REASON_CHARS;
    fits.then(|| text.to_owned()).ok_or(format!("give at most {MAX_REASON_CHARS} characters"))
}

/// The end of a hold, or either end of a limit.
#[derive(Debug, Clone, Copy)]
pub enum Until {
    At(When),
    After(Duration),
}

impl FromStr for Until {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give a duration such as 2h, or '2026-11-01 08:30' in the site's time zone, or \
                   2026-11-01T08:30:00+01:00";
        // A duration may be written as 18:00:00, which here would be meant as a time of day.
        let after = || duration::parse(text).ok().filter(|_| !text.contains(':')).map(Self::After);
        (text.parse().ok().map(Self::At).or_else(after))
            .ok_or_else(|| InvalidValue::new("a time", text, fix))
    }
}

impl Until {
    pub(crate) fn any_time(self, ledger: &Ledger) -> Result<Timestamp, Failure> {
        Ok(match self {
            Self::At(when) => when.in_zone(&ledger.time_zone()?)?,
            Self::After(duration) => (clock::now() + duration).min(Timestamp::MAX),
        })
    }

    /// Fails unless it is in the future.
    pub(crate) fn time(self, ledger: &Ledger) -> Result<Timestamp, Failure> {
        let (time, now) = (self.any_time(ledger)?, clock::now());
        match time > now {
            true => Ok(time),
            false => Err(Failure::bad_input(format!("--until {time} is not in the future"))),
        }
    }
}

impl OrderFlags {
    /// The caller's order to carry out `command`.
    pub(crate) fn order(&self, context: &Context, command: Command) -> Order {
        Order { command, by: context.author(), reason: self.reason.clone(), dry_run: self.dry_run }
    }
}

/// Returns once every node has reached `goal` or failed, and prints how each fared.
pub(crate) fn give(
    context: &Context,
    ledger: &mut Ledger,
    nodes: &[Node],
    order: &Order,
    goal: Stage,
) -> Result<(), Failure> {
    if !is_running(&context.data_dir) {
        let dir = context.data_dir.display();
        return Err(Failure::failed(format!("no collector is running on {dir} to take the order")));
    }
    let ids: Vec<_> = nodes.iter().map(|node| node.id).collect();
    let requests = ledger.add_requests(&ids, order)?;
    let given = Instant::now();
    let results = requests.iter().map(|&request| wait(context, ledger, request, goal, given));
    let results: Vec<_> = results.collect::<Result<_, _>>()?;
    context.rows(table(context, ledger, nodes, &results)?)?;

    let failures = nodes.iter().zip(&results).filter_map(|(node, result)| {
        Some(format!("{}: {}", node.name, Cell::text(result.as_ref().err()?).for_people()))
    });
    match &failures.collect::<Vec<_>>()[..] {
        [] => Ok(()),
        [only] => Err(Failure::failed(only)),
        all => {
            all.iter().for_each(|note| context.note(note));
            Err(Failure::failed(format!("{} of {} nodes failed", all.len(), nodes.len())))
        }
    }
}

fn wait(
    context: &Context,
    ledger: &mut Ledger,
    request: RequestId,
    goal: Stage,
    given: Instant,
) -> Result<Result<String, String>, LedgerError> {
    loop {
        let runs = is_running(&context.data_dir);
        match ledger.reply(request)? {
            Some(reply) if reply.stage == Stage::Failed => return Ok(Err(reply.text)),
            Some(reply) if reply.stage >= goal => return Ok(Ok(reply.text)),
            Some(_) if !runs => return Ok(Err("the collector stopped before it was done".into())),
            None if !runs || given.elapsed() > REQUEST_LIFETIME => {
                ledger.cancel_request(request)?;
                return Ok(Err("no collector took the order".into()));
            }
            _ if context.is_abandoned() => return Ok(Err("nobody waits for it any more".into())),
            _ => std::thread::sleep(POLL),
        }
    }
}

fn table(
    context: &Context,
    ledger: &Ledger,
    nodes: &[Node],
    results: &[Result<String, String>],
) -> Result<Table, LedgerError> {
    let (mut records, latest) = (ledger.power_records()?, ledger.nodes()?);
    let runs = is_running(&context.data_dir);
    let mut table = Table::new(["node", "state", "result"]);
    for (node, Ok(text) | Err(text)) in nodes.iter().zip(results) {
        let place = latest.binary_search_by(|other| other.name.cmp(&node.name));
        let node = place.map_or(node, |place| &latest[place]);
        let record = records.remove(&node.name).unwrap_or_default();
        let state = Standing::of(node, &record, runs, clock::now()).state;
        table.push([node.name.as_str().into(), Cell::text(state), text.as_str().into()]);
    }
    Ok(table)
}
