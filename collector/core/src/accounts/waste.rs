//! Prices failed attempts, and the cores, GPUs and memory that attempts held and did not use.
//!
//! A core draws its share of the machine's idle power whether or not it works. So an attempt that
//! leaves three quarters of its cores' time unused wastes three quarters of its idle share. Memory
//! draws next to nothing, but what is held beyond the node's memory for each core leaves other
//! cores with none, and costs their idle power.
//!
//! Each share is one figure for the attempt's whole life, and is folded into the PUE before that
//! multiplies the energy. Nothing is rounded after that, so adjacent periods add up exactly.

use std::ops::AddAssign;
use std::time::Duration;

use roost_model::{Energy, FacilityEnergy, Period};
use roost_terms::Cost;
use serde::{Deserialize, Serialize};

use super::audit::scaled_amount;
use super::{AttemptAccount, Audit, Evidence, Factors, Partial};

/// Energy that did no useful work, and its cost as far as a tariff covers it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    #[serde(with = "roost_model::picojoules")]
    pub facility: FacilityEnergy,
    pub cost: Option<Cost>,
}

impl Loss {
    /// All of the audit's energy, unless that is unknown.
    pub fn of(audit: &Audit) -> Option<Self> {
        audit.quality.map(|_| Self { facility: audit.facility, cost: audit.cost.amount })
    }

    fn share(share: f64, it: Energy, factors: Factors) -> Self {
        let millionths = (f64::from(factors.pue.millionths()) * share).round() as u128;
        let facility = FacilityEnergy::from_picojoules(it.microjoules() * millionths);
        Self { facility, cost: factors.price.map(|price| price * facility) }
    }
}

impl AddAssign for Loss {
    fn add_assign(&mut self, more: Self) {
        self.facility += more.facility;
        if let Some(cost) = more.cost {
            *self.cost.get_or_insert_default() += cost;
        }
    }
}

/// What some attempts wasted, by cause. The causes overlap: a failed attempt has unused cores too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waste {
    pub failed: Partial<Loss>,
    pub unused_cores: Partial<Loss>,
    pub idle_gpus: Partial<Loss>,
    /// This is part of the nodes' idle energy, and not of the attempts' own.
    pub unused_memory: Partial<Loss>,
    /// All of those and the work that was thrown away, with each joule counted once.
    pub all: Partial<Loss>,
}

impl Waste {
    /// That of an attempt in `period`, given its `audit` there and that of what it threw away.
    pub(super) fn of(
        account: &AttemptAccount,
        period: Period,
        audit: &Audit,
        thrown: Option<&Audit>,
    ) -> Self {
        let shares = Shares::of(account);
        let [unused_cores, idle_gpus, unused_memory] = shares.losses(account, period);
        let failed = match account.has_failed() {
            Some(false) => Partial::Nothing,
            Some(true) => Loss::of(audit).into(),
            None => Partial::Unknown,
        };
        let parts = match (failed, account.wasted_part(period).zip(thrown)) {
            (Partial::Known(_), _) => [failed, Partial::Nothing, Partial::Nothing],
            (_, None) => [Partial::Nothing, unused_cores, idle_gpus],
            (_, Some((lost, thrown))) => {
                let kept = Period::new(period.since, lost.since);
                let [cores, gpus, _] = shares.losses(account, kept);
                [Loss::of(thrown).into(), cores, gpus]
            }
        };
        let mut all = Loss::default();
        parts
            .into_iter()
            .chain([unused_memory])
            .filter_map(Partial::get)
            .for_each(|one| all += one);
        let all = audit.quality.map(|_| all).into();
        Self { failed, unused_cores, idle_gpus, unused_memory, all }
    }

    /// With `part` of each of its counts.
    pub(super) fn scaled(mut self, part: &impl Fn(u128) -> u128) -> Self {
        for loss in self.each() {
            *loss = loss.and_then(|Loss { facility, cost }| {
                let facility = FacilityEnergy::from_picojoules(part(facility.picojoules()));
                Some(Loss { facility, cost: cost.map(|cost| scaled_amount(cost, part)) })
            });
        }
        self
    }

    fn each(&mut self) -> [&mut Partial<Loss>; 5] {
        let Self { failed, unused_cores, idle_gpus, unused_memory, all } = self;
        [failed, unused_cores, idle_gpus, unused_memory, all]
    }
}

impl AddAssign for Waste {
    fn add_assign(&mut self, mut more: Self) {
        self.each().into_iter().zip(more.each()).for_each(|(sum, more)| *sum += *more);
    }
}

/// What each cause wastes of an attempt's idle energy, or of its GPUs' where those were metered.
struct Shares {
    cores: Partial<f64>,
    gpus: Partial<f64>,
    memory: Partial<f64>,
}

impl Shares {
    fn of(account: &AttemptAccount) -> Self {
        // A declared draw is all idle draw, that of the GPUs included.
        let (time, cpu, of_cores, of_gpus) = match &account.evidence {
            Evidence::Metered(pieces) => {
                let usages = pieces.iter().map(|piece| piece.usage);
                let time: Duration = usages.clone().map(|usage| usage.metered).sum();
                let has_gpu = usages.clone().any(|usage| usage.gpu > Energy::ZERO);
                (time, Some(usages.map(|usage| usage.cpu).sum()), 1.0, has_gpu.then_some(1.0))
            }
            Evidence::Logged(logged) => {
                let of_gpus = Some(logged.gpu_share).filter(|&share| share > 0.0);
                (account.extent().length(), logged.cpu, 1.0 - logged.gpu_share, of_gpus)
            }
        };
        let (cores, footprint) = (account.cores().map(f64::from), account.details.footprint);
        let unpaused = match account.paused.is_zero() {
            true => 1.0,
            false => (1.0 - account.paused.div_duration_f64(time)).max(0.0),
        };
        let unused = |used: f64, held: f64| (unpaused - used / held).max(0.0);
        let unused_cores = || Some(unused(cpu?.as_secs_f64(), cores? * time.as_secs_f64()));
        let idle_gpus = |gpus: u32| {
            Some(of_gpus? * unused(f64::from(footprint.gpus_used?) / 1000.0, gpus.into()))
        };
        let blocked_cores = || {
            let due = cores? * f64::from(footprint.node_mib_per_core.filter(|&mib| mib > 0)?);
            let held = f64::from(footprint.memory_mib?);
            let needed = if held > due { due.max(footprint.memory_used_mib?.into()) } else { held };
            Some((held - needed).max(0.0) / due * unpaused)
        };
        Self {
            cores: unused_cores().map(|share| share * of_cores).into(),
            gpus: match account.gpus() {
                Some(0) => Partial::Nothing,
                gpus => gpus.and_then(idle_gpus).into(),
            },
            memory: blocked_cores().map(|share| share * of_cores).into(),
        }
    }

    /// Those of cores, GPUs and memory in `period`.
    fn losses(&self, account: &AttemptAccount, period: Period) -> [Partial<Loss>; 3] {
        let shares = [self.cores, self.gpus, self.memory];
        let mut losses = shares.map(|share| share.and_then(|_| None));
        account.each_piece(period, |factors, piece| {
            let idle = piece.usage.idle;
            let energies = [idle, account.logged().map_or(piece.usage.gpu, |_| idle), idle];
            for ((loss, share), it) in losses.iter_mut().zip(shares).zip(energies) {
                *loss += share.and_then(|share| Some(Loss::share(share, it, factors)));
            }
        });
        losses
    }
}
