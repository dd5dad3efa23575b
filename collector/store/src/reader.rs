//! Reads one node's energy in pieces that cross no edge of a period and no change of a factor.

use std::collections::btree_map::{BTreeMap, Entry};

use roost_core::past::Learnt;
use roost_core::{AttemptAccount, Evidence, Metered, NodeAudit, NodePue, Period, Piece, Place};
use roost_model::{QUARTER_HOUR, Timestamp, Watts};

use crate::error::Result;
use crate::{Node, Snapshot, attempts, energy, past};

pub(crate) struct NodeReader<'a> {
    ledger: &'a Snapshot<'a>,
    node: &'a Node,
    period: Period,
    pue: NodePue,
    /// The quarter-hours that hold a cut, by their cuts, as far as they have been needed.
    quarters: BTreeMap<Vec<Timestamp>, Metered>,
}

impl<'a> NodeReader<'a> {
    pub(crate) fn new(ledger: &'a Snapshot<'a>, node: &'a Node, period: Period) -> Self {
        Self { ledger, node, period, pue: ledger.pue.of(&node.name), quarters: BTreeMap::new() }
    }

    /// The pieces that stand in for those of `piece`'s quarter-hour, if a cut falls inside it.
    fn cut_quarter<U>(
        &mut self,
        piece: &Piece<U>,
        checkpoint: Option<Timestamp>,
    ) -> Result<Option<&Metered>> {
        let start = piece.extent.since.quarter_hour();
        let quarter = Period::new(start, start + QUARTER_HOUR);
        let parts = self.ledger.pricing.steady_parts(&self.pue, quarter);
        let edges = [self.period.since, self.period.until].into_iter().chain(checkpoint);
        let mut cuts: Vec<_> = (parts.iter().map(|(part, _)| part.since).chain(edges))
            .filter(|&cut| start < cut && cut < quarter.until)
            .collect();
        if cuts.is_empty() {
            return Ok(None);
        }
        cuts.sort_unstable();
        Ok(Some(match self.quarters.entry(cuts) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let windows = quarter.cut_at(place.key().iter().copied());
                place.insert(energy::quarter(&self.ledger.db, self.node.id, start)?.cut(&windows))
            }
        }))
    }

    pub(crate) fn account(&mut self, stored: attempts::Stored) -> Result<AttemptAccount> {
        let attempts::Stored { row, attempt, verdict, .. } = stored;
        let learnt = attempt.job.as_ref().map(|job| past::learnt(self.ledger, row, job.id));
        let Learnt { number, checkpoint } = learnt.transpose()?.unwrap_or_default();
        let mut pieces = Vec::new();
        for whole in energy::of_attempt(&self.ledger.db, row)? {
            match self.cut_quarter(&whole, checkpoint)? {
                None => pieces.push(whole),
                Some(cut) => pieces.extend(cut.attempts.iter().filter_map(|&(id, part)| {
                    (id == attempt.id && part.quality == whole.quality).then_some(part)
                })),
            }
        }
        let place = match &attempt.job {
            Some(job) => attempts::place(&self.ledger.db, row, job)?,
            None => None,
        };
        let place = place.map(|own| Place { number: number.map_or(own.number, u64::from), ..own });
        Ok(AttemptAccount {
            node: self.node.name.clone(),
            attempt,
            place,
            verdict,
            checkpoint,
            evidence: Evidence::Metered(pieces),
            pue: self.pue.clone(),
            pricing: self.ledger.pricing.clone(),
            split: self.ledger.split,
        })
    }

    /// Audits each of `steps`, which make up the period and meet on quarter-hours.
    /// `asleep` is time in the period that the agent has yet to report, with its draw.
    pub(crate) fn audit(
        mut self,
        steps: &[Period],
        asleep: Option<(Period, Watts)>,
    ) -> Result<Vec<NodeAudit>> {
        let (ledger, period, pue) = (self.ledger, self.period, self.pue.clone());
        let mut audits = vec![NodeAudit::default(); steps.len()];
        let quarters = Period::new(period.since.quarter_hour(), period.until);
        energy::each_of_node(&ledger.db, self.node.id, quarters, |whole| {
            let cut = self.cut_quarter(&whole, None)?;
            for piece in cut.map_or(std::slice::from_ref(&whole), |cut| &cut.node) {
                if piece.quality == whole.quality && period.contains(piece.extent.since) {
                    let step = steps.partition_point(|step| step.until <= piece.extent.since);
                    audits[step].add(ledger.pricing.at(&pue, piece.extent.since), piece);
                }
            }
            Ok(())
        })?;
        for (step, audit) in steps.iter().zip(&mut audits) {
            let part = asleep.and_then(|(all, watts)| Some((all.overlap(*step)?, watts)));
            let Some((asleep, watts)) = part else { continue };
            for (part, factors) in ledger.pricing.steady_parts(&pue, asleep) {
                audit.add_sleep(factors, part, watts);
            }
        }
        Ok(audits)
    }
}
