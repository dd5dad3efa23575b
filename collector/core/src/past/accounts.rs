//! Turns a recorded attempt and its machine's declared draw into what the audit adds up.

use std::sync::Arc;

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Exit, Job, NodeName, Outcome, Split, Timestamp, Watts,
};

use super::Recorded;
use crate::{AttemptAccount, Evidence, Logged, NodePue, Period, Place, Pricing};

/// Stands for the node where no record names one. No host can have this name.
const UNKNOWN_NODE: &str = "(unknown)";

/// An account's schedd, user or node, unless it is one that the records do not give.
pub fn known(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty() && *name != UNKNOWN_NODE)
}

/// What bears on the attempts of one node.
#[derive(Debug, Clone)]
pub struct Site {
    pub node: NodeName,
    pub pue: NodePue,
    pub pricing: Arc<Pricing>,
    /// See [`shared_time`].
    pub shared: Vec<Period>,
}

/// When several of one node's `attempts` ran at once, each charged the whole machine. In order.
pub fn shared_time<'a>(attempts: impl IntoIterator<Item = &'a Recorded>) -> Vec<Period> {
    let whole = attempts.into_iter().filter(|one| one.takes_whole_machine());
    let mut extents: Vec<Period> = whole.filter_map(Recorded::extent).collect();
    extents.sort_by_key(|extent| extent.since);
    let (mut busy_until, mut shared) = (Timestamp::MIN, Vec::<Period>::new());
    for extent in extents {
        match (extent.overlap(Period::new(Timestamp::MIN, busy_until)), shared.last_mut()) {
            (Some(both), Some(last)) if both.since <= last.until => *last = last.hull(both),
            (both, _) => shared.extend(both),
        }
        busy_until = busy_until.max(extent.until);
    }
    shared
}

impl Recorded {
    /// Its node's name, else its address, else a stand-in that is not [`known`].
    pub fn node_name(&self) -> NodeName {
        let name = self.node.as_deref().and_then(|name| name.parse().ok());
        name.or_else(|| self.host_address()?.parse().ok())
            .unwrap_or_else(|| UNKNOWN_NODE.parse().expect("it is a short line of text"))
    }

    /// Only such attempts have [`shared_time`].
    pub fn takes_whole_machine(&self) -> bool {
        self.draw.is_some_and(|draw| draw.cores.is_none())
            && (self.node.is_some() || self.address.is_some())
    }

    /// Whether it is charged one core, which is what HTCondor gives a job that asks for none.
    pub fn has_assumed_cores(&self) -> bool {
        self.cores.is_none() && self.end.is_some() && self.draw.is_some_and(|d| d.cores > Some(1))
    }

    /// The draw that it is charged. With no end, no energy is known.
    fn watts(&self) -> Option<Watts> {
        let draw = self.draw.filter(|_| self.end.is_some())?;
        let cores = draw.cores.unwrap_or(1).max(1);
        let held = self.cores.unwrap_or(1).clamp(1, cores);
        Watts::new(draw.watts.get() * f64::from(held) / f64::from(cores)).ok()
    }

    /// In the account, an empty schedd or user and zero cores are unknown ones.
    pub fn account(&self, site: &Site) -> AttemptAccount {
        let extent = self.extent().filter(|_| self.takes_whole_machine());
        let first = site.shared.partition_point(|shared| shared.until <= self.start);
        let logged = Logged {
            watts: self.watts(),
            seen_until: self.start,
            cpu: self.cpu,
            note: self.note(),
            untold: self.untold.map(|untold| untold.attempts),
            shared: site.shared[first..].iter().map_while(|both| both.overlap(extent?)).collect(),
        };
        AttemptAccount {
            node: site.node.clone(),
            attempt: self.attempt(),
            place: Some(Place { submitted: self.submitted, number: self.number.into() }),
            verdict: Some(self.outcome),
            checkpoint: self.checkpoint,
            is_retried: false,
            is_extra_rank: false,
            evidence: Evidence::Logged(logged),
            pue: self.pue.map_or_else(|| site.pue.clone(), NodePue::constant),
            pricing: site.pricing.clone(),
            split: if self.takes_whole_machine() { Split::WholeNode } else { Split::Share },
        }
    }

    fn note(&self) -> Option<String> {
        let untold = self.untold.map(|untold| {
            format!("earlier runs ({}), of which only the total time is recorded", untold.attempts)
        });
        let gaps = [
            (self.end.is_none() && self.outcome != Outcome::Running, "its end is not recorded"),
            (!self.is_certain && untold.is_none(), "why it ended is not recorded"),
            (self.has_assumed_cores(), "its cores are not recorded, and it is charged one"),
            (self.draw.is_none(), "no watts are known for it"),
        ];
        let gaps = gaps.iter().filter(|(holds, _)| *holds).map(|(_, gap)| *gap);
        let notes: Vec<&str> = untold.as_deref().into_iter().chain(gaps).collect();
        (!notes.is_empty()).then(|| notes.join("; "))
    }

    fn attempt(&self) -> Attempt {
        let text = |text: &Option<Arc<str>>| text.as_deref().unwrap_or("").to_owned();
        let job = Job {
            schedd: text(&self.schedd),
            id: self.job,
            submitted: self.submitted,
            user: text(&self.user),
            group: self.group.as_deref().map(str::to_owned),
            cores: self.cores.unwrap_or(0),
            gpus: Vec::new(),
        };
        // The verdict gives the outcome. This exit is one that claims no code.
        let end = |at: Timestamp| AttemptEnd {
            at,
            duration: at.since(self.start),
            exit: Exit::Interrupted,
        };
        let (slot, start) = (text(&self.slot), self.start);
        Attempt { id: AttemptId(0), slot, start, job: Some(job), end: self.end.map(end) }
    }
}
