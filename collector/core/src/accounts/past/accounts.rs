//! Turns a recorded attempt and its machine's declared draw into what the audit adds up.

use std::collections::BTreeMap;
use std::sync::Arc;

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Exit, Job, NodeName, Outcome, Period, Quality, Split,
    Timestamp, Watts,
};

use super::{Draw, Recorded};
use crate::accounts::occupancy::{Hold, Occupancy, Portion, Size};
use crate::accounts::{AttemptAccount, Evidence, Logged, NodePue, Place, Pricing};

/// Stands for the node where no record names one. No host can have this name.
const UNKNOWN_NODE: &str = "(unknown)";

/// An account's schedd, user or node, unless it is one that the records do not give.
pub fn known(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty() && *name != UNKNOWN_NODE)
}

/// What bears on the attempts of one machine. `node` and `pue` go with the name in the attempt.
#[derive(Debug, Clone)]
pub struct Site {
    pub node: NodeName,
    pub pue: NodePue,
    pub pricing: Arc<Pricing>,
    /// The HEPScore23 of one of its cores.
    pub hs23: Option<f64>,
    /// When several attempts that are each charged the whole machine ran at once. In order.
    shared: Vec<Period>,
    /// For each size that its attempts declare it to have.
    occupancy: BTreeMap<Size, Arc<Occupancy>>,
}

impl Site {
    /// Those of the node's `attempts` that [depend on the others](Recorded::depends_on_others)
    /// must come together.
    pub fn new<'a>(
        node: NodeName,
        pue: NodePue,
        pricing: Arc<Pricing>,
        attempts: impl IntoIterator<Item = &'a Recorded, IntoIter: Clone> + Clone,
    ) -> Self {
        let charged = attempts.clone().into_iter().filter(|one| one.draw.is_some());
        let dividing =
            charged.clone().filter(|one| one.depends_on_others() && !one.takes_whole_machine());
        let mut occupancy = BTreeMap::new();
        for size in dividing.filter_map(|one| one.draw).map(Size::of) {
            let holds = charged.clone().filter_map(Recorded::hold);
            occupancy.entry(size).or_insert_with(|| Arc::new(Occupancy::new(holds, size)));
        }
        Self { node, pue, pricing, hs23: None, shared: shared_time(attempts), occupancy }
    }

    /// Whether some of its energy is charged to more than one attempt.
    pub fn is_charged_twice(&self) -> bool {
        !self.shared.is_empty()
    }
}

/// What an attempt is charged.
enum Charge {
    Steady(Watts),
    Divided(Portion),
    /// It held GPUs, and it is not known how much of the machine's draw is theirs.
    LacksGpuWatts,
    /// It is not known how many GPUs it held.
    LacksGpuCount,
    /// Neither the machine's size is known, nor what else ran on it.
    LacksCores,
    Unknown,
}

fn shared_time<'a>(attempts: impl IntoIterator<Item = &'a Recorded>) -> Vec<Period> {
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

    /// Whether its account needs those of the other attempts on its node.
    pub fn depends_on_others(&self) -> bool {
        self.draw.is_some() && (self.node.is_some() || self.address.is_some())
    }

    fn takes_whole_machine(&self) -> bool {
        self.depends_on_others() && self.draw.is_some_and(|draw| draw.split == Split::WholeNode)
    }

    /// Whether it is charged one core, which is what HTCondor gives a job that asks for none.
    pub fn has_assumed_cores(&self, site: &Site) -> bool {
        let is_shared = |draw: Draw| match draw.cores {
            Some(cores) => cores > 1,
            None => self.crowd(site).is_some(),
        };
        self.cores.is_none()
            && self.end.is_some()
            && self.draw.is_some_and(|draw| draw.split == Split::Share && is_shared(draw))
    }

    /// Whether it had only a part of its machine.
    pub(super) fn shares_machine(&self, site: &Site) -> bool {
        self.crowd(site).is_some() || self.has_part_of_machine()
    }

    /// Gives summed earlier runs whole machines, unless their cores are known. It is for files in
    /// which no machine [is shared](super::Host::is_shared).
    pub fn assume_alone(&mut self) {
        let declared = self.sources.iter_mut().map(|source| &mut source.draw);
        for draw in declared.chain([&mut self.draw]).flatten() {
            if self.untold.is_some() && draw.cores.is_none() {
                draw.split = Split::WholeNode;
            }
        }
    }

    /// Whether its energy is unknown because that of its GPUs is.
    pub fn lacks_gpu_watts(&self, site: &Site) -> bool {
        self.gpus > Some(0) && matches!(self.charge(site), Charge::LacksGpuWatts)
    }

    /// Whether its energy is unknown because no record says what its request for GPUs came to.
    pub fn lacks_gpu_count(&self, site: &Site) -> bool {
        self.has_computed_gpus && matches!(self.charge(site), Charge::LacksGpuCount)
    }

    /// Whether it sums runs whose energy is unknown because their machines' cores are.
    pub fn lacks_cores(&self, site: &Site) -> bool {
        self.untold.is_some() && matches!(self.charge(site), Charge::LacksCores)
    }

    fn hold(&self) -> Option<Hold> {
        let gpus = self.gpus.filter(|_| !self.is_untracked()).unwrap_or(0);
        Some(Hold { extent: self.extent()?, cores: self.cores.unwrap_or(1).max(1), gpus })
    }

    /// The node's attempts, if they divide it with this one. An untracked import keeps its charge.
    fn crowd<'a>(&self, site: &'a Site) -> Option<&'a Arc<Occupancy>> {
        let extent = self.extent().filter(|_| self.depends_on_others() && !self.is_untracked())?;
        site.occupancy.get(&Size::of(self.draw?)).filter(|occupancy| occupancy.is_crowded(extent))
    }

    /// With no end, no energy is known.
    fn charge(&self, site: &Site) -> Charge {
        let Some((draw, hold)) = self.draw.zip(self.hold()) else { return Charge::Unknown };
        let lacks_gpus = hold.gpus > 0 && draw.gpus.is_none();
        let is_uncounted = self.has_computed_gpus && self.gpus.is_none() && !self.is_untracked();
        match (draw.split, draw.cores, self.crowd(site)) {
            (Split::Share, None, _) if self.untold.is_some() => Charge::LacksCores,
            (Split::WholeNode, ..) | (_, None, None) => Charge::Steady(draw.watts),
            _ if is_uncounted => Charge::LacksGpuCount,
            (_, Some(all), None) if hold.cores >= all || !lacks_gpus => {
                Charge::Steady(draw.share(hold.cores, all, hold.gpus))
            }
            (.., Some(occupancy)) if !lacks_gpus => {
                Charge::Divided(Portion { occupancy: occupancy.clone(), hold, draw })
            }
            _ => Charge::LacksGpuWatts,
        }
    }

    /// In the account, an empty schedd or user and zero cores are unknown ones.
    pub fn account(&self, site: &Site) -> AttemptAccount {
        let extent = self.extent().filter(|_| self.takes_whole_machine());
        let first = site.shared.partition_point(|shared| shared.until <= self.start);
        let (watts, portion) = match self.charge(site) {
            Charge::Steady(watts) => (Some(watts), None),
            Charge::Divided(portion) => (Some(portion.draw.watts), Some(Box::new(portion))),
            _ => (None, None),
        };
        let is_uncounted = self.is_untracked() || self.has_computed_gpus;
        let logged = Logged {
            machine: self.node.as_ref().or(self.address.as_ref()).cloned(),
            gpus: self.gpus.or((!is_uncounted).then_some(0)),
            gpu_share: self.gpu_share(watts, portion.as_deref()),
            watts,
            quality: self.draw.map_or(Quality::Declared, Draw::quality),
            portion,
            seen_until: self.start,
            cpu: self.cpu,
            note: self.note(site),
            untold: self.untold.map(|untold| untold.attempts),
            shared: site.shared[first..].iter().map_while(|both| both.overlap(extent?)).collect(),
        };
        AttemptAccount {
            node: site.node.clone(),
            attempt: self.attempt(),
            details: self.details.clone(),
            hs23: self.hs23.or(site.hs23),
            place: Some(Place { submitted: self.submitted, number: self.number.into() }),
            verdict: Some(self.outcome),
            checkpoint: self.checkpoint,
            paused: Default::default(),
            is_retried: self.is_retried,
            is_extra_rank: self.is_extra_rank,
            evidence: Evidence::Logged(logged),
            pue: self.pue.map_or_else(|| site.pue.clone(), |own| site.pue.with_constant(own)),
            pricing: site.pricing.clone(),
            split: if self.takes_whole_machine() { Split::WholeNode } else { Split::Share },
        }
    }

    /// The part of its charge that is for the GPUs that it holds.
    fn gpu_share(&self, watts: Option<Watts>, portion: Option<&Portion>) -> f64 {
        let of_gpus = || {
            let (draw, held) = (self.draw?, self.hold()?.gpus);
            Some(draw.share(0, 1, held).get() / watts?.get())
        };
        let share = portion.map(Portion::gpu_share).or_else(of_gpus);
        share.filter(|share| share.is_finite()).unwrap_or(0.0)
    }

    fn note(&self, site: &Site) -> Option<String> {
        let untold = self.untold.map(|untold| {
            format!("earlier runs ({}), of which only the total time is recorded", untold.attempts)
        });
        let gaps = [
            (self.end.is_none() && self.outcome != Outcome::Running, "its end is not recorded"),
            (!self.is_certain && untold.is_none(), "why it ended is not recorded"),
            (self.has_assumed_cores(site), "its cores are not recorded, and it is charged one"),
            (self.draw.is_none(), "no watts are known for it"),
            (self.lacks_gpu_watts(site), "no watts are known for its GPUs"),
            (self.lacks_gpu_count(site), "how many GPUs it held is not recorded"),
            (self.lacks_cores(site), "its share of a machine is not known"),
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
        // The verdict gives the outcome. An interruption is the exit that claims no code.
        let exit = self.exit.filter(|_| self.outcome == Outcome::Completed);
        let end = |at: Timestamp| AttemptEnd {
            at,
            duration: at.since(self.start),
            exit: exit.unwrap_or(Exit::Interrupted),
        };
        let (slot, start) = (text(&self.slot), self.start);
        Attempt { id: AttemptId(0), slot, start, job: Some(job), end: self.end.map(end) }
    }
}
