//! Cuts one node's quarter-hour where a period ends or a PUE changes inside it.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{AttemptId, Energy, Period, Split};

use super::span::Fraction;
use super::{AttemptUsage, Metered, NodeUsage, Piece, Span};

/// All that the ledger holds of one node in one quarter-hour.
#[derive(Debug, Clone, Default)]
pub struct Quarter {
    /// One piece for each quality, and for each attempt and quality.
    pub sums: Metered,
    /// The raw samples, as far as they are kept.
    pub spans: Vec<Span>,
}

impl Quarter {
    /// The usage in each of `windows`: from the raw samples if all are there, else prorated.
    pub fn cut(&self, windows: &[Period]) -> Metered {
        let exact = total(&self.raw(Period::ALL)) == total(&self.sums);
        let mut all = Metered::default();
        for &window in windows {
            all.extend(if exact { self.raw(window) } else { self.prorated(window) });
        }
        all
    }

    /// The usage inside `window` by the raw samples alone.
    pub fn raw(&self, window: Period) -> Metered {
        let mut all = Metered::default();
        self.spans.iter().for_each(|span| all.extend(span.within(window)));
        all
    }

    /// Qualities may have taken turns, so each is spread over the time of all. Spread over its own,
    /// they could together fill a window with more time than it has.
    fn prorated(&self, window: Period) -> Metered {
        let mut extents = BTreeMap::<AttemptId, Period>::new();
        for &(attempt, Piece { extent, .. }) in &self.sums.attempts {
            extents.entry(attempt).and_modify(|all| *all = all.hull(extent)).or_insert(extent);
        }
        let attempts = self.sums.attempts.iter().filter_map(|&(attempt, piece)| {
            let extent = extents[&attempt];
            let (part, whole) = (Part::of(extent, window), piece.usage);
            let usage = AttemptUsage {
                metered: part.duration(whole.metered),
                idle: part.energy(whole.idle),
                active: part.energy(whole.active),
                gpu: part.energy(whole.gpu),
                cpu: part.duration(whole.cpu),
                node_alone: part.energy(whole.node_alone),
                node_shared: part.energy(whole.node_shared),
            };
            Some((attempt, Piece { extent: extent.overlap(window)?, usage, ..piece }))
        });
        let attempts: Vec<_> = attempts.collect();
        let extent = self.sums.node.iter().map(|piece| piece.extent).reduce(Period::hull);
        let node = self.sums.node.iter().filter_map(|piece| {
            let extent = extent?;
            let (part, whole) = (Part::of(extent, window), piece.usage);
            let shares = attempts.iter().filter(|(_, share)| share.quality == piece.quality);
            let usage = NodeUsage {
                metered: part.duration(whole.metered),
                jobs: shares.map(|(_, share)| share.usage.charged(Split::Share)).sum(),
                idle: part.energy(whole.idle),
                other: part.energy(whole.other),
                sleep: part.energy(whole.sleep),
            };
            Some(Piece { extent: extent.overlap(window)?, quality: piece.quality, usage })
        });
        Metered { node: node.collect(), attempts }
    }
}

fn total(metered: &Metered) -> NodeUsage {
    let mut total = NodeUsage::default();
    metered.node.iter().for_each(|piece| total += piece.usage);
    total
}

/// The part of an extent that lies in a window.
struct Part(Fraction, Fraction);

impl Part {
    fn of(extent: Period, window: Period) -> Self {
        Self(Fraction::of(extent, window.since), Fraction::of(extent, window.until))
    }

    fn energy(&self, whole: Energy) -> Energy {
        self.1.energy(whole).saturating_sub(self.0.energy(whole))
    }

    fn duration(&self, whole: Duration) -> Duration {
        self.1.duration(whole).saturating_sub(self.0.duration(whole))
    }
}
