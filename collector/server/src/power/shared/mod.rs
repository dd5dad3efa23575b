//! Lets one planner order nodes that are connected to any of the collectors that share a ledger.
//!
//! Every collector, the planning one too, posts its nodes' news in the ledger and finds their
//! orders there. Collectors need no way to reach each other, and one that has lost the lead can
//! give no order, since the ledger takes no letter of a term that is over.

mod collector_side;
mod letters;
mod lines;
mod planner_side;

use std::time::Duration;

use roost_core::accounts::PueBook;
use roost_store::collectors::{CollectorId, Term};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::retry::insist;
use super::{Control, NEWS_QUEUE, Power, PowerOptions};
use crate::leader::Lead;
use crate::writer::WriterHandle;

/// A new planner first hears from every collector, or it would take their relays to be away.
const ROLL_CALL: Duration = Duration::from_millis(1200);

/// Gives the way for this collector's sessions to reach whichever collector plans.
pub(crate) fn start(
    tasks: &mut JoinSet<()>,
    (id, lead): (CollectorId, Lead),
    options: PowerOptions,
    writer: WriterHandle,
    book: watch::Receiver<PueBook>,
) -> Power {
    let (sender, news) = mpsc::channel(NEWS_QUEUE);
    tasks.spawn(collector_side::run(id, lead.clone(), writer.clone(), news));
    tasks.spawn(
        lead.in_each_term(move |term| plan(term, options.clone(), writer.clone(), book.clone())),
    );
    Power::new(sender)
}

async fn plan(
    term: Term,
    options: PowerOptions,
    writer: WriterHandle,
    book: watch::Receiver<PueBook>,
) {
    let load = move |ledger: &mut _| Control::load(ledger, options.clone(), term);
    let (control, power) = insist(&writer, load).await;
    let planning = control.run(writer.clone(), book);
    tokio::select! {
        () = async { tokio::time::sleep(ROLL_CALL).await; planning.await } => {}
        () = planner_side::run(term, writer, power) => {}
    }
}
