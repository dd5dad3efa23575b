//! The planner's side: takes in every collector's news, and posts the orders to the right one.

use roost_link::CollectorMessage;
use roost_model::NodeName;
use roost_store::collectors::{CollectorId, Recipient, Term};
use tokio::sync::mpsc;

use super::letters::{Order, ROUND, Report, collect, post};
use super::lines::{Change, Lines};
use crate::power::{ConnectionId, NEWS_QUEUE, News, Power};
use crate::writer::WriterHandle;

type Outgoing = mpsc::UnboundedSender<(Recipient, Order)>;

pub(super) async fn run(term: Term, writer: WriterHandle, power: Power) {
    let ((outgoing, mut orders), mut lines, mut read) =
        (mpsc::unbounded_channel(), Lines::new(), 0);
    loop {
        tokio::time::sleep(ROUND).await;
        // The timeouts on both sides cover an order that is lost, and a late one would be worse.
        post(&writer, term, std::iter::from_fn(|| orders.try_recv().ok()).collect()).await;
        for (from, report) in collect(&writer, term, Recipient::Planner, &mut read).await {
            lines.take(from, report.unwrap_or(Report::Afresh));
        }
        let nodes = lines.in_doubt();
        if !nodes.is_empty() && writer.fault().is_none() {
            let found = writer.call(move |ledger| ledger.collectors_of(&nodes)).await;
            found.into_iter().flatten().for_each(|(node, on)| lines.confirm(node, on));
        }
        for change in std::mem::take(&mut lines.changes) {
            power.tell(news(change, &outgoing)).await;
        }
    }
}

fn news(change: Change<CollectorId>, outgoing: &Outgoing) -> News {
    match change {
        Change::Connected { node, number, facts, via } => {
            let (outbox, messages) = mpsc::channel(NEWS_QUEUE);
            tokio::spawn(address(messages, node.clone(), via, outgoing.clone()));
            News::Connected { node, connection: ConnectionId(number), facts, outbox }
        }
        Change::Facts(node, number, facts) => News::Facts(node, ConnectionId(number), facts),
        Change::Status(node, number, status) => News::Status(node, ConnectionId(number), status),
        Change::Restricted(node, number, it) => News::Restricted(node, ConnectionId(number), it),
        Change::Reading(node, number, it) => News::Reading(node, ConnectionId(number), it),
        Change::Disconnected(node, number) => News::Disconnected(node, ConnectionId(number)),
    }
}

/// Ends when the planner lets go of the connection.
async fn address(
    mut messages: mpsc::Receiver<Box<CollectorMessage>>,
    node: NodeName,
    (collector, connection): (CollectorId, u64),
    outgoing: Outgoing,
) {
    while let Some(message) = messages.recv().await {
        let order = Order(node.clone(), connection, *message);
        let _ = outgoing.send((Recipient::Collector(collector), order));
    }
}
