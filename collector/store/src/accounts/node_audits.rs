//! Audits whole nodes, over the time that each has to account for.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::accounts::{Filter, Key, NodeAudit, Presence};
use roost_model::{Period, Timestamp, Watts};

use super::Snapshot;
use super::reader::NodeReader;
use crate::Node;
use crate::error::Result;

/// A node with the time that it has to account for, and the part of that which is estimated
/// asleep, with its draw.
pub(crate) type Accountable<'a> = (&'a Node, Period, Option<(Period, Watts)>);

/// Reading one node's quarter-hours takes about as long as reading the days' sums of so many.
const NODES_PER_NODE: usize = 50;

/// One node's audits in the making, for each step between the edges of some windows.
struct Stepped<'a> {
    accountable: Accountable<'a>,
    /// Parts of the period, in order.
    windows: Vec<Period>,
    steps: Vec<Period>,
    audits: Vec<NodeAudit>,
    /// What the days' sums have not covered, in order.
    gaps: Vec<Period>,
}

impl<'a> Stepped<'a> {
    fn new(accountable: Accountable<'a>, period: Period, windows: Vec<Period>) -> Self {
        let steps = period.cut_at(windows.iter().flat_map(|part| [part.since, part.until]));
        let audits = vec![NodeAudit::default(); steps.len()];
        Self { accountable, windows, steps, audits, gaps: vec![period] }
    }

    /// Takes the node's sum of a day that is later than any before, unless a step ends in it.
    fn take_day(&mut self, day: Period, sum: Option<&NodeAudit>) {
        let step = self.steps.partition_point(|step| step.until <= day.since);
        if day.until <= self.steps[step].until
            && let Some(last) = self.gaps.pop()
        {
            self.audits[step] += sum.copied().unwrap_or_default();
            self.gaps.extend(last.overlap(Period::new(last.since, day.since)));
            self.gaps.push(Period::new(day.until, last.until));
        }
    }

    /// Reads the gaps, and audits each window in which the node has time to account for.
    fn finish(mut self, snapshot: &Snapshot<'_>) -> Result<Vec<Option<NodeAudit>>> {
        let (node, extent, asleep) = self.accountable;
        for gap in self.gaps {
            let first = self.steps.partition_point(|step| step.until <= gap.since);
            let steps = Vec::from_iter(self.steps[first..].iter().map_while(|it| it.overlap(gap)));
            if !steps.is_empty() {
                let read = NodeReader::new(snapshot, node, gap).audit(&steps, None)?;
                self.audits[first..].iter_mut().zip(read).for_each(|(sum, more)| *sum += more);
            }
        }
        if let Some((time, _)) = asleep {
            NodeReader::new(snapshot, node, time).add_sleep(asleep, &self.steps, &mut self.audits);
        }
        let audit = |window: &Period| {
            let step = self.steps.partition_point(|step| step.since < window.since);
            Some(self.audits[step].lasting(extent.overlap(*window)?.length()))
        };
        Ok(self.windows.iter().map(audit).collect())
    }
}

impl Snapshot<'_> {
    /// Audits each node that has time to account for in `period`, in order of name.
    ///
    /// A silent node accounts for the time up to `now`, or in an open-ended period up to the
    /// pool's latest sample, so that a ledger at rest always gives the same report. A sleeping
    /// node is estimated up to `now`.
    pub fn node_audits(&self, period: Period, now: Timestamp) -> Result<Vec<(&Node, NodeAudit)>> {
        let all = self.accountable(period, now)?.into_iter();
        let whole = all.map(|one| Stepped::new(one, period, vec![period]));
        self.sums_of(whole.collect())
    }

    /// The same for the nodes that `filter` admits, for as long as it does. Unlike a statement, a
    /// report takes the days' sums where they stand.
    pub fn audits_of(
        &self,
        filter: &Filter,
        period: Period,
        now: Timestamp,
    ) -> Result<Vec<(&Node, NodeAudit)>> {
        let nodes = self.stepped(filter, period, now, |node| filter.windows(&node.name, period))?;
        self.sums_of(nodes)
    }

    /// The same, added up by the rows of a report by node group. `None` for a caller who may see
    /// only some of the attempts.
    pub fn audits_by_node_group(
        &self,
        filter: &Filter,
        period: Period,
        now: Timestamp,
    ) -> Result<Option<BTreeMap<Key, NodeAudit>>> {
        if !self.visible.admits_all() {
            return Ok(None);
        }
        let parts =
            |node: &Node| filter.node_groups_in((&node.name, &self.pue.of(&node.name)), period);
        let windows = |node: &Node| parts(node).into_iter().map(|(part, _)| part).collect();
        let mut sums = BTreeMap::<Key, NodeAudit>::new();
        for one in self.stepped(filter, period, now, windows)? {
            for ((_, groups), audit) in parts(one.accountable.0).into_iter().zip(one.finish(self)?)
            {
                if let Some(audit) = audit {
                    *sums.entry(groups.map_or(Key::Unknown, Key::Name)).or_default() += audit;
                }
            }
        }
        Ok(Some(sums))
    }

    fn sums_of<'a>(&self, nodes: Vec<Stepped<'a>>) -> Result<Vec<(&'a Node, NodeAudit)>> {
        let mut audits = Vec::new();
        for one in nodes {
            let node = one.accountable.0;
            let sum = one.finish(self)?.into_iter().flatten().reduce(|mut sum, part| {
                sum += part;
                sum
            });
            audits.extend(sum.map(|sum| (node, sum)));
        }
        Ok(audits)
    }

    /// The nodes that `filter` admits, with the days' sums that lie within one step of theirs.
    fn stepped(
        &self,
        filter: &Filter,
        period: Period,
        now: Timestamp,
        windows: impl Fn(&Node) -> Vec<Period>,
    ) -> Result<Vec<Stepped<'_>>> {
        let mut all = self.accountable(period, now)?;
        all.retain(|(node, ..)| filter.admits_node(&node.name));
        let mut all =
            Vec::from_iter(all.into_iter().map(|it| Stepped::new(it, period, windows(it.0))));
        if all.len() * NODES_PER_NODE > self.nodes.len() {
            self.each_day_by_node(period, |day, sums| {
                for one in &mut all {
                    let found = sums.binary_search_by_key(&one.accountable.0.id.0, |&(id, _)| id);
                    one.take_day(day, found.ok().map(|at| &sums[at].1));
                }
            })?;
        }
        Ok(all)
    }

    pub(crate) fn accountable(
        &self,
        period: Period,
        now: Timestamp,
    ) -> Result<Vec<Accountable<'_>>> {
        let latest = self.nodes.iter().filter_map(|node| Some(node.sampled?.until)).max();
        let moment =
            latest.filter(|_| period.until == Timestamp::MAX).map_or(now, |at| at.min(now));
        let mut nodes = Vec::new();
        for node in &self.nodes {
            let Some(sampled) = node.sampled else { continue };
            let behind = Duration::from_micros(node.skew_micros.unwrap_or(0).min(0).unsigned_abs());
            let presence = Presence { sampled, interval: node.interval(), behind };
            let asleep = self.estimated_sleep(node, period, now)?;
            let last = node.retired.map_or(moment, |retired| retired.min(moment));
            let awake = presence.extent(last).overlap(period);
            let extent = awake.into_iter().chain(asleep.map(|(part, _)| part)).reduce(Period::hull);
            nodes.extend(extent.map(|extent| (node, extent, asleep)));
        }
        Ok(nodes)
    }
}
