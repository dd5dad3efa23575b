//! Sorts one job's events in one file into its runs, and dates each run.

use std::collections::BTreeMap;

use roost_model::matching::ROUNDING;
use roost_model::{Outcome, Timestamp};

use super::clock::{Calendar, Stamp};
use super::event::{Event, RunEnd};
use super::sighting::{Identity, OffWorkers, Origin, Place, Proof, Rank, Sighting, Usage};

/// The events that end a run: an eviction, say, and then the hold that it was for.
const MAX_ENDS: usize = 3;

/// A job's events from one execute event to the next, still with the file's own dates.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Run {
    pub submitted: Option<(Stamp, Place)>,
    owner: Identity,
    /// `None` before the job's first execute event in this file.
    pub start: Option<(Stamp, Place)>,
    pub off_workers: bool,
    usage: Usage,
    /// Those of a parallel job, by rank.
    nodes: BTreeMap<u32, Node>,
    checkpoint: Option<Stamp>,
    /// The last two transfers of output, the latest first.
    sent: [Option<Stamp>; 2],
    pub run_ends: Vec<(Stamp, RunEnd)>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Node {
    start: Stamp,
    place: Place,
    usage: Usage,
    exit: Option<Stamp>,
}

/// One job's runs, each with the line at which it began.
#[derive(Default)]
pub(super) struct Runs {
    pub current: Option<(Run, u64)>,
    /// A map, so that a log repeated within one input gives each run once.
    pub past: BTreeMap<Run, u64>,
}

impl Runs {
    pub fn apply(&mut self, stamp: Stamp, event: Event, line: u64) {
        let (run, first_line) = self.current.get_or_insert_with(|| (Run::default(), line));
        let is_parallel = !run.nodes.is_empty() && run.run_ends.is_empty();
        let next = match event {
            Event::Submitted(host) => Run { submitted: Some((stamp, host)), ..Run::default() },
            Event::Executing(place, usage) => Run {
                off_workers: place.is_none(),
                usage,
                ..run.next(stamp, place.unwrap_or_default())
            },
            Event::NodeExecuting(rank, place, usage) => {
                let node = Node { start: stamp, place, usage, exit: None };
                if is_parallel && !run.nodes.contains_key(&rank) {
                    run.nodes.insert(rank, node);
                    return;
                }
                Run { nodes: [(rank, node)].into(), ..run.next(stamp, Place::default()) }
            }
            // Without the submit event, the nodes' own events may be in an earlier file.
            Event::NodesExecuting if !is_parallel && run.submitted.is_some() => {
                run.next(stamp, Place::default())
            }
            Event::NodeExited(rank, usage) if is_parallel => {
                if let Some(node) = run.nodes.get_mut(&rank) {
                    node.exit = Some(stamp);
                    node.usage.fill_from(&usage);
                }
                return;
            }
            Event::Owned(owner) => return run.owner.fill_from(&owner),
            Event::Checkpointed if run.run_ends.is_empty() => return run.checkpoint = Some(stamp),
            Event::OutputSent if run.run_ends.is_empty() => {
                return run.sent = [Some(stamp), run.sent[0]];
            }
            Event::Ended(run_end) if run.run_ends.len() < MAX_ENDS => {
                run.run_ends.reserve_exact(1);
                return run.run_ends.push((stamp, run_end));
            }
            _ => return,
        };
        let (run, first_line) = (std::mem::replace(run, next), std::mem::replace(first_line, line));
        self.retire(run, first_line);
    }

    /// Keeps a run that began in this file, or may have begun in another.
    pub fn retire(&mut self, run: Run, line: u64) {
        if run.start.is_some() || (run.submitted.is_none() && !run.run_ends.is_empty()) {
            self.past.entry(run).or_insert(line);
        }
    }
}

/// In whole seconds, so that logs with and without fractions agree.
pub(super) fn origin((stamp, host): &(Stamp, Place), calendar: &Calendar) -> Origin {
    Origin {
        schedd: host.node.clone().or_else(|| host.address.clone()),
        submitted: calendar.moment(*stamp).map(|at| Timestamp::from_seconds(at.seconds())),
    }
}

impl Run {
    fn next(&self, start: Stamp, place: Place) -> Self {
        let (submitted, owner) = (self.submitted.clone(), self.owner.clone());
        Self { submitted, owner, start: Some((start, place)), ..Self::default() }
    }

    pub fn has_ambiguous_date(&self, calendar: &Calendar) -> bool {
        let end = self.run_ends.first().map(|&(stamp, _)| stamp);
        let mut edges = self.start.iter().map(|&(stamp, _)| stamp).chain(end);
        edges.any(|stamp| calendar.is_ambiguous(stamp))
    }

    /// Gives `take` its attempt, or one for each node of a parallel job.
    pub fn dated(
        self,
        start: Timestamp,
        run_ends: &[(Timestamp, RunEnd)],
        calendar: &Calendar,
        mut take: impl FnMut(Sighting),
    ) {
        let (_, place) = self.start.expect("the run has a start");
        let in_log = self.submitted.map(|submitted| origin(&submitted, calendar));
        let mut seen = Sighting::new(Identity { in_log, ..self.owner }, place, start);
        let close = |seen: &mut Sighting| {
            run_ends.iter().for_each(|&(at, run_end)| close(seen, at, run_end));
        };
        for (&number, node) in &self.nodes {
            let mut own = Sighting {
                place: node.place.clone(),
                rank: Some(Rank { number, run: start }),
                start: calendar.moment(node.start).unwrap_or(start),
                usage: node.usage,
                ..seen.clone()
            };
            close(&mut own);
            let exit = node.exit.and_then(|stamp| calendar.moment(stamp));
            own.end = own.end.map(|end| exit.unwrap_or(end).min(end));
            take(own);
        }
        if !self.nodes.is_empty() {
            return;
        }
        seen.usage = self.usage;
        seen.off_workers = self.off_workers.then_some(OffWorkers::Run);
        seen.checkpoint = self.checkpoint.and_then(|stamp| calendar.moment(stamp));
        close(&mut seen);
        // Output that a job outlives, or that is kept at its eviction, is a checkpoint.
        let evicted = seen.outcome.is_some_and(|(_, outcome)| outcome == Outcome::Evicted);
        let mut sent = self.sent.into_iter().flatten().filter_map(|stamp| calendar.moment(stamp));
        let saved = sent.find(|&at| evicted || seen.end.is_none_or(|end| end > at + ROUNDING));
        seen.checkpoint = seen.checkpoint.max(saved);
        take(seen);
    }
}

/// The first event that ends a run closes an attempt. A hold or a removal that follows an eviction at once is what
/// the eviction was for, and a later one befell an idle job.
pub(super) fn close(seen: &mut Sighting, at: Timestamp, run_end: RunEnd) {
    let end = *seen.end.get_or_insert(at.max(seen.start));
    if at.since(end) > ROUNDING {
        return;
    }
    if seen.outcome.is_none_or(|(proof, _)| proof < Proof::Stated && run_end.is_order) {
        seen.outcome = Some((run_end.proof, run_end.outcome));
    }
    seen.requeued |= run_end.requeued;
    // The CPU time of a parallel job's last event is that of all its nodes.
    let cpu = run_end.usage.cpu.filter(|_| seen.rank.is_none());
    seen.usage.fill_from(&Usage { cpu, ..run_end.usage });
    if run_end.checkpointed {
        seen.checkpoint = Some(end);
    }
}
