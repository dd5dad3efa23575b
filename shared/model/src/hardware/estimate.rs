//! A machine's idle and full-load watts from its CPU's rating, sockets, memory and generation.
//!
//! A server's draw is a sum of [`Terms`], whose coefficients are fitted to metered servers. Those
//! of SPECpower are stripped and tuned for the benchmark, so the servers that were metered in
//! service fit one term more: the disks, cards and spare supply of a working machine. Nobody
//! metered those at idle, where it is taken to be the same.

use super::cpu::{self, Cpu};
use super::{CpuName, Form};
use crate::Watts;

/// The watts for each of the [`Terms`].
pub(super) const FULL: Terms = [0.0, 1.047, 0.184, 9.38];
pub(super) const IDLE: Terms = [8.84, 0.143, 0.015, 8.94];
/// The watts that a machine in service adds for each rated watt.
pub(super) const IN_SERVICE: f64 = 0.121;
/// Before this year, each socket came with a chipset and memory that drew more with each year.
const FRUGAL_SINCE: u16 = 2012;
/// The median of the servers that were metered in service.
const GIB_PER_THREAD: f64 = 4.0;
/// Each socket of a host whose CPU its guest cannot tell.
const HOST_CORES: u32 = 32;

/// Sockets, rated watts, GiB of memory, and socket-years before [`FRUGAL_SINCE`].
pub(super) type Terms = [f64; 4];

/// What is known of a machine. What is left out is taken to be usual for its CPU.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Description<'a> {
    /// As `/proc/cpuinfo` or a person gives it.
    pub cpu: &'a str,
    pub sockets: Option<u32>,
    /// Of all sockets together.
    pub threads: Option<u32>,
    pub memory_gib: Option<f64>,
    /// Of one socket, where the CPU itself says.
    pub rated_watts: Option<f64>,
    /// The kind of case, where the firmware says.
    pub chassis: Option<Form>,
    /// If left out, it is told from the CPU's name and from threads that are too few for it.
    pub is_virtual: Option<bool>,
}

/// What a machine is taken to draw, without its GPUs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub idle: Watts,
    /// With every thread busy.
    pub full: Watts,
    /// The rated watts of all its CPUs.
    pub rated: f64,
    /// The part of `full` that goes to its memory.
    pub memory: f64,
    /// As given, or as assumed.
    pub threads: u32,
    /// Whether the rating is the CPU's own, and no guess from its size.
    pub is_rated: bool,
    /// It is then given its threads' share of a host.
    pub is_virtual: bool,
}

impl Estimate {
    /// Load from 0 to 1, and the part of the rise from idle to full load that is drawn there: the
    /// medians of the SPECpower servers.
    pub const SHAPE: [(f64, f64); 4] = [(0.0, 0.0), (0.1, 0.156), (0.5, 0.473), (1.0, 1.0)];

    /// What its reader should know of it, if anything.
    pub fn remark(&self) -> Option<&'static str> {
        match self {
            Self { is_virtual: true, .. } => {
                Some("it is taken for a virtual machine, and given its threads' share of a host")
            }
            Self { is_rated: false, .. } => {
                Some("Roost does not know this CPU, and rates it by its number of cores")
            }
            _ => None,
        }
    }
}

impl Description<'_> {
    /// More sockets, threads or GiB than one machine has.
    pub const MOST: (u32, u32, f64) = (64, 1 << 16, 131_072.0);

    /// `None` if neither the CPU nor the number of threads is known.
    pub fn estimate(&self) -> Option<Estimate> {
        let name = CpuName::new(self.cpu);
        let threads = self.threads.map(|threads| threads.max(1));
        let sockets = self.sockets.or(name.sockets).map(|sockets| sockets.max(1));
        let listed = cpu::listed(&name, threads.map(|threads| threads / sockets.unwrap_or(1)));
        let is_part = |(cpu, threads): (Cpu, u32)| {
            f64::from(threads) < 0.75 * f64::from(cpu.cores) * f64::from(sockets.unwrap_or(1))
        };
        let seems_virtual = || name.is_a_hypervisors() || listed.zip(threads).is_some_and(is_part);
        if self.is_virtual.unwrap_or_else(|| threads.is_some() && seems_virtual()) {
            return self.as_guest(&name, listed, threads?);
        }
        let personal = cpu::personal(&name);
        let per_core = if name.is_arm() { 1 } else { 2 };
        let sockets = sockets.unwrap_or_else(|| match (listed, threads) {
            (Some(cpu), Some(threads)) => threads.div_ceil(cpu.threads()),
            (Some(cpu), None) => cpu.usual_sockets(),
            (None, Some(threads)) if personal.is_none() && threads > 32 => 2,
            (None, _) => 1,
        });
        let usual = listed.map(|cpu| cpu.threads().saturating_mul(sockets));
        let threads = threads.or(usual).or(personal.map(|_| 8))?;
        let form = match (personal, self.chassis) {
            (_, Some(Form::Laptop)) => Form::Laptop,
            (Some((form, _)), _) => form,
            (None, Some(form)) if listed.is_none() && sockets == 1 => form,
            (None, _) => Form::Server,
        };
        let known = self.rated_watts.or(listed.map(|cpu| cpu.watts)).or(personal.map(|cpu| cpu.1));
        let each = known.unwrap_or_else(|| match form {
            Form::Server => {
                cpu::usual_watts(f64::from(threads) / f64::from(sockets) / f64::from(per_core))
            }
            Form::Desktop => 65.0,
            Form::Laptop => 28.0,
        });
        let gib = self.memory_gib.unwrap_or(GIB_PER_THREAD * f64::from(threads));
        let terms = terms(sockets, each, gib, listed.map(|cpu| cpu.year));
        let (rated, memory) = (terms[1], FULL[2] * gib);
        // Desktops and laptops are set by rule of thumb: there were none to fit to.
        let [idle, full] = match form {
            Form::Server => [IDLE, FULL].map(|watts| sum(watts, terms) + IN_SERVICE * rated),
            Form::Desktop => [20.0 + 0.15 * rated, 25.0 + 1.2 * rated + memory],
            Form::Laptop => [3.0 + 0.15 * rated, 5.0 + 1.4 * rated + memory],
        };
        let (idle, full, is_rated) = (watts(idle.min(full)), watts(full), known.is_some());
        Some(Estimate { idle, full, rated, memory, threads, is_rated, is_virtual: false })
    }

    /// A guest's sockets are whatever its hypervisor likes, so its host is the usual one.
    fn as_guest(&self, name: &CpuName, listed: Option<Cpu>, threads: u32) -> Option<Estimate> {
        let host_threads = match (listed, cpu::personal(name)) {
            (Some(cpu), _) => cpu.threads() * cpu.usual_sockets(),
            (None, Some(_)) => 16,
            (None, None) => 2 * HOST_CORES * if name.is_arm() { 1 } else { 2 },
        };
        let host = Description {
            cpu: self.cpu,
            threads: Some(host_threads.max(threads)),
            is_virtual: Some(false),
            ..Description::default()
        };
        let host = host.estimate()?;
        let share = f64::from(threads) / f64::from(host.threads);
        Some(Estimate {
            idle: watts(share * host.idle.get()),
            full: watts(share * host.full.get()),
            rated: share * host.rated,
            memory: share * host.memory,
            threads,
            is_virtual: true,
            ..host
        })
    }
}

pub(super) fn terms(sockets: u32, rated_each: f64, gib: f64, year: Option<u16>) -> Terms {
    let (sockets, years) =
        (f64::from(sockets), FRUGAL_SINCE - year.unwrap_or(u16::MAX).min(FRUGAL_SINCE));
    [sockets, sockets * rated_each, gib, sockets * f64::from(years)]
}

pub(super) fn sum<const N: usize>(watts: [f64; N], terms: [f64; N]) -> f64 {
    watts.iter().zip(terms).map(|(watts, term)| watts * term).sum()
}

/// To a tenth, which is finer than the estimate is good for.
fn watts(watts: f64) -> Watts {
    Watts::new((watts * 10.0).round() / 10.0).unwrap_or(Watts::MAX)
}
