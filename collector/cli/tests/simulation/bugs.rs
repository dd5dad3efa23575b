//! Mistakes that can be put into the simulated pool, to show that the checker catches them.

use roost_model::{Entry, StreamId};
use roost_store::accounts::{Delivery, News, Receipt};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bug {
    /// The collector answers records as soon as it has queued them.
    AcknowledgeBeforeCommit,
    /// Its commits reach the kernel, but are not synced.
    NoSync,
    /// It does not know a record that it has seen before.
    NoDeduplication,
    /// It tells an agent that none of its time has been counted.
    ForgetOverlap,
    /// It stores no attempt's end.
    DropEnds,
    /// It charges each attempt's energy above idle to its neighbour.
    SwapShares,
}

impl Bug {
    pub fn before_store(self, delivery: &mut Delivery) {
        let News::Records(records) = &mut delivery.news else { return };
        for record in records.iter_mut() {
            match (self, &mut record.entry) {
                (Self::DropEnds, Entry::Attempt(attempt)) => attempt.end = None,
                (Self::SwapShares, Entry::Sample(sample)) => {
                    if let [a, b, ..] = &mut sample.shares[..] {
                        std::mem::swap(&mut a.active, &mut b.active);
                    }
                }
                _ => {}
            }
        }
    }

    /// Has a late or repeated message taken for news.
    pub fn on_stray(self, stream: StreamId) -> StreamId {
        if self == Self::NoDeduplication { StreamId(!stream.0) } else { stream }
    }

    pub fn after_store(self, receipt: &mut Receipt) {
        if self == Self::ForgetOverlap {
            receipt.sampled_until = receipt.sampled_until.map(|_| roost_model::Timestamp::MIN);
        }
    }
}
