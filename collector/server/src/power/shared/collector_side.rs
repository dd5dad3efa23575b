//! A collector's side: tells the planner of the connections that it holds, and hands them orders.

use std::collections::HashMap;
use std::time::Instant;

use roost_model::power::{PowerStatus, RestrictionStatus};
use roost_model::{NodeFacts, NodeName};
use roost_store::collectors::{CollectorId, Recipient};
use tokio::sync::mpsc;

use super::letters::{Heard, Order, ROUND, Report, collect, post};
use crate::leader::Lead;
use crate::power::{ConnectionId, News, Outbox};
use crate::writer::WriterHandle;

struct Held {
    connection: u64,
    facts: NodeFacts,
    status: Option<Heard<PowerStatus>>,
    restricted: Option<Heard<RestrictionStatus>>,
    outbox: Outbox,
}

#[derive(Default)]
struct Connections(HashMap<NodeName, Held>);

pub(super) async fn run(
    id: CollectorId,
    lead: Lead,
    writer: WriterHandle,
    mut news: mpsc::Receiver<News>,
) {
    let (mut connections, mut term, mut read) = (Connections::default(), None, 0);
    // The view in which the planner was told everything. In any other it may have missed some.
    let mut told = None;
    loop {
        tokio::time::sleep(ROUND).await;
        let waiting = (0..news.len()).filter_map(|_| news.try_recv().ok());
        let mut reports: Vec<_> = waiting.filter_map(|news| connections.take(news)).collect();
        let Some(view) = *lead.0.borrow() else {
            told = None;
            continue;
        };
        if term.replace(view.term) != Some(view.term) {
            read = 0;
        }
        if told != Some(view) {
            reports = connections.everything();
        }
        let letters = reports.into_iter().map(|report| (Recipient::Planner, report)).collect();
        told = post(&writer, view.term, letters).await.then_some(view);
        for (_, order) in collect(&writer, view.term, Recipient::Collector(id), &mut read).await {
            let Some(Order(node, connection, message)) = order else { continue };
            // A full outbox belongs to a dead connection, and both sides' timeouts cover a loss.
            connections.on(&node, connection).map(|held| held.outbox.try_send(Box::new(message)));
        }
    }
}

impl Connections {
    fn on(&mut self, node: &NodeName, connection: u64) -> Option<&mut Held> {
        self.0.get_mut(node).filter(|held| held.connection == connection)
    }

    /// `None` for news of a connection that a newer one has replaced.
    fn take(&mut self, news: News) -> Option<Report> {
        match news {
            News::Connected { node, connection: ConnectionId(connection), facts, outbox } => {
                if self.0.get(&node).is_some_and(|held| held.connection > connection) {
                    return None;
                }
                let held = Held {
                    connection,
                    facts: facts.clone(),
                    status: None,
                    restricted: None,
                    outbox,
                };
                self.0.insert(node.clone(), held);
                Some(Report::Connected(node, connection, facts))
            }
            News::Facts(node, ConnectionId(connection), facts) => {
                self.on(&node, connection)?.facts = facts.clone();
                Some(Report::Facts(node, connection, facts))
            }
            News::Status(node, ConnectionId(connection), status) => {
                self.on(&node, connection)?.status = Some(Heard(status.clone(), Instant::now()));
                Some(Report::Status(node, connection, status))
            }
            News::Restricted(node, ConnectionId(connection), status) => {
                self.on(&node, connection)?.restricted =
                    Some(Heard(status.clone(), Instant::now()));
                Some(Report::Restricted(node, connection, status))
            }
            News::Reading(node, ConnectionId(connection), reading) => {
                self.on(&node, connection)?;
                Some(Report::Reading(node, connection, reading))
            }
            News::Disconnected(node, ConnectionId(connection)) => {
                self.on(&node, connection)?;
                self.0.remove(&node);
                Some(Report::Disconnected(node, connection))
            }
            News::Pool(..) | News::Ads(..) | News::Failed(..) => None,
        }
    }

    fn everything(&self) -> Vec<Report> {
        let mut reports = vec![Report::Afresh];
        for (node, Held { connection, facts, status, restricted, .. }) in &self.0 {
            reports.push(Report::Connected(node.clone(), *connection, facts.clone()));
            let status = status.as_ref().map(|heard| heard.now());
            reports.extend(status.map(|status| Report::Status(node.clone(), *connection, status)));
            let restricted = restricted.as_ref().map(|heard| heard.now());
            reports.extend(restricted.map(|it| Report::Restricted(node.clone(), *connection, it)));
        }
        reports
    }
}
