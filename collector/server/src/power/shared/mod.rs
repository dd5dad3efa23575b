//! Lets one planner order nodes that are connected to any of the collectors that share a ledger.
//!
//! Every collector, the planning one too, posts its nodes' news in the ledger and finds their
//! orders there. Collectors need no way to reach each other, and one that has lost the lead can
//! give no order, since the ledger takes no letter of a term that is over.

mod exchange;
mod lines;
mod switchboard;

use std::time::{Duration, Instant};

use roost_core::accounts::PueBook;
use roost_link::CollectorMessage;
use roost_model::power::PowerStatus;
use roost_model::{NodeFacts, NodeName};
use roost_store::collectors::{CollectorId, Recipient, Term};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::control::insist;
use super::{Control, NEWS_QUEUE, Power, PowerOptions};
use crate::leader::Lead;
use crate::writer::WriterHandle;

/// How long a letter may wait to be posted, and again to be found.
const ROUND: Duration = Duration::from_millis(100);
/// A new planner first hears from every collector, or it would take their relays to be away.
const ROLL_CALL: Duration = Duration::from_millis(1200);

/// From a collector to the planner. A connection's number is that collector's own.
#[derive(Debug, Serialize, Deserialize)]
enum Report {
    /// Voids all that it said before.
    Afresh,
    Connected(NodeName, u64, NodeFacts),
    Facts(NodeName, u64, NodeFacts),
    Status(NodeName, u64, PowerStatus),
    Disconnected(NodeName, u64),
}

/// From the planner, for one connection and no later one.
#[derive(Debug, Serialize, Deserialize)]
struct Order(NodeName, u64, CollectorMessage);

/// A node's status, whose idle time goes on growing after it was sent.
struct Heard(PowerStatus, Instant);

impl Heard {
    fn now(&self) -> PowerStatus {
        PowerStatus { idle_for: self.0.idle_for.saturating_add(self.1.elapsed()), ..self.0.clone() }
    }
}

/// Gives the way for this collector's sessions to reach whichever collector plans.
pub(crate) fn start(
    tasks: &mut JoinSet<()>,
    (id, lead): (CollectorId, Lead),
    options: PowerOptions,
    ledger: WriterHandle,
    book: watch::Receiver<PueBook>,
) -> Power {
    let (sender, news) = mpsc::channel(NEWS_QUEUE);
    tasks.spawn(switchboard::run(id, lead.clone(), ledger.clone(), news));
    tasks.spawn(
        lead.in_each_term(move |term| plan(term, options.clone(), ledger.clone(), book.clone())),
    );
    Power(sender)
}

async fn plan(
    term: Term,
    options: PowerOptions,
    ledger: WriterHandle,
    book: watch::Receiver<PueBook>,
) {
    let load = move |store: &mut _| Control::load(store, options.clone(), term);
    let (control, power) = insist(&ledger, load).await;
    let planning = control.run(ledger.clone(), book);
    tokio::select! {
        () = async { tokio::time::sleep(ROLL_CALL).await; planning.await } => {}
        () = exchange::run(term, ledger, power) => {}
    }
}

/// False if the letters may not have been posted.
async fn post<T: Serialize>(
    ledger: &WriterHandle,
    term: Term,
    letters: Vec<(Recipient, T)>,
) -> bool {
    let write = |(to, letter)| (to, serde_json::to_string(&letter).expect("it is plain data"));
    let letters: Vec<_> = letters.into_iter().map(write).collect();
    letters.is_empty()
        || ledger.fault().is_none()
            && ledger.call(move |store| store.post(term, &letters)).await.is_ok()
}

/// The letters that have come since number `read`, which moves on. `None` is a sender's farewell.
async fn collect<T: DeserializeOwned>(
    ledger: &WriterHandle,
    term: Term,
    recipient: Recipient,
    read: &mut i64,
) -> Vec<(CollectorId, Option<T>)> {
    if ledger.fault().is_some() {
        return Vec::new();
    }
    let after = *read;
    let letters = ledger.call(move |store| store.mail(term, recipient, after)).await;
    let letters = letters.unwrap_or_default();
    *read = letters.last().map_or(after, |last| last.number);
    let opened = letters.into_iter().filter_map(|letter| {
        let body = letter.body.as_deref().map(serde_json::from_str).transpose();
        let body = body.inspect_err(|error| {
            tracing::error!("cannot read another collector's message ({error}): run one release");
        });
        Some((letter.sender, body.ok()?))
    });
    opened.collect()
}
