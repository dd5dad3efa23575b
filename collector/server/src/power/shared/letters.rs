//! What collectors and the planner write to each other through the ledger.

use std::time::{Duration, Instant};

use roost_core::power::Reading;
use roost_link::CollectorMessage;
use roost_model::power::{PowerStatus, RestrictionStatus};
use roost_model::{NodeFacts, NodeName};
use roost_store::collectors::{CollectorId, Recipient, Term};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::writer::WriterHandle;

/// How long a letter may wait to be posted, and again to be found.
pub(super) const ROUND: Duration = Duration::from_millis(100);

/// From a collector to the planner. A connection's number is that collector's own.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    /// Voids all that it said before.
    Afresh,
    Connected(NodeName, u64, NodeFacts),
    Facts(NodeName, u64, NodeFacts),
    Status(NodeName, u64, PowerStatus),
    Restricted(NodeName, u64, RestrictionStatus),
    Reading(NodeName, u64, Reading),
    Disconnected(NodeName, u64),
}

/// From the planner, for one connection and no later one.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Order(pub NodeName, pub u64, pub CollectorMessage);

/// A node's status, whose times run on after it was sent.
pub(super) struct Heard<T>(pub T, pub Instant);

impl Heard<RestrictionStatus> {
    pub(super) fn now(&self) -> RestrictionStatus {
        RestrictionStatus { lasts: self.0.lasts.saturating_sub(self.1.elapsed()), ..self.0.clone() }
    }
}

impl Heard<PowerStatus> {
    pub(super) fn now(&self) -> PowerStatus {
        PowerStatus { idle_for: self.0.idle_for.saturating_add(self.1.elapsed()), ..self.0.clone() }
    }
}

/// False if the letters may not have been posted.
pub(super) async fn post<T: Serialize>(
    writer: &WriterHandle,
    term: Term,
    letters: Vec<(Recipient, T)>,
) -> bool {
    let write = |(to, letter)| (to, serde_json::to_string(&letter).expect("it is plain data"));
    let letters: Vec<_> = letters.into_iter().map(write).collect();
    letters.is_empty()
        || writer.fault().is_none()
            && writer.call(move |ledger| ledger.post(term, &letters)).await.is_ok()
}

/// The letters that have come since number `read`, which moves on. `None` is a sender's farewell.
pub(super) async fn collect<T: DeserializeOwned>(
    writer: &WriterHandle,
    term: Term,
    recipient: Recipient,
    read: &mut i64,
) -> Vec<(CollectorId, Option<T>)> {
    if writer.fault().is_some() {
        return Vec::new();
    }
    let after = *read;
    let letters = writer.call(move |ledger| ledger.mail(term, recipient, after)).await;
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
