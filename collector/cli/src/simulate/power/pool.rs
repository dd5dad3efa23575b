//! The flags that say what the simulated pool is made of.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use roost_model::hardware::Description;
use roost_model::{InvalidValue, Watts};
use roost_program::{Failure, duration, note};
use roost_sim::clocks::{self, Model};
use roost_sim::trace::Trace;
use roost_sim::trace::power::{Fault, Figures, Kind, MAX_NODES, Machines, read_machines};

use crate::context::Context;
use crate::simulate::Source;

/// No machine is slower to wake or to go to sleep.
const LONGEST_TRANSITION: Duration = Duration::from_secs(3600);

#[derive(Debug, clap::Args)]
pub struct Pool {
    /// The pool's size, which is rounded up to whole nodes [default: the trace's MaxProcs]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    cpus: Option<u32>,
    /// Every node has this many
    #[arg(long, value_name = "C", value_parser = value_parser!(u32).range(1..))]
    cores_per_node: Option<u32>,
    /// A node's draw with no job, and while it wakes or goes to sleep
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    idle_watts: Option<Watts>,
    /// A node's draw with every core busy
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    max_watts: Option<Watts>,
    /// A node's draw asleep
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    sleep_watts: Option<Watts>,
    /// Estimate the idle and full watts from the nodes' CPU, such as 'EPYC 7452'
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// For --cpu: how many each node has
    #[arg(long, value_name = "N", requires = "cpu")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Description::MOST.0)))]
    sockets: Option<u32>,
    /// For --cpu: each node's memory
    #[arg(long, value_name = "N", requires = "cpu")]
    #[arg(value_parser = value_parser!(u32).range(1..=Description::MOST.2 as i64))]
    memory_gib: Option<u32>,
    /// A mixed pool: a table of node, count, cores, idle_watts, watts, sleep_watts, cpu and model.
    /// The flags above fill its empty cells
    #[arg(long, value_name = "FILE", conflicts_with = "cpus")]
    machines: Option<PathBuf>,
    /// The watts and work of each model at each clock, as for `roost simulate clocks`
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    /// From a magic packet until the node takes jobs
    #[arg(long, value_name = "D", default_value = "60s", value_parser = transition)]
    wake_time: Duration,
    /// From the order to sleep until the node is down
    #[arg(long, value_name = "D", default_value = "10s", value_parser = transition)]
    sleep_time: Duration,
}

fn transition(text: &str) -> Result<Duration, InvalidValue> {
    within(text, LONGEST_TRANSITION, "give at most 1h")
}

impl Pool {
    /// The pool, and the trace's jobs that fit on it.
    pub fn load(&self, source: &Source, context: &Context) -> Result<(Trace, Machines), Failure> {
        let curves = self.curves.as_deref().map(clocks::read).transpose()?;
        curves.iter().flat_map(|curves| &curves.notes).for_each(note);
        let models = curves.map(|curves| curves.models).unwrap_or_default();
        let Some(path) = &self.machines else {
            let kind = self.only_kind(&models)?;
            let (trace, cpus) = source.load_for(self.cpus, context)?;
            let kind = Kind { nodes: cpus.div_ceil(kind.cores), ..kind };
            return Ok((trace, self.of(vec![kind])?));
        };
        let (kinds, notes) = read_machines(path, &models, self.figures(Figures::default())?)?;
        notes.iter().for_each(note);
        let machines = self.of(kinds)?;
        let cpus = u32::try_from(machines.cores()).unwrap_or(u32::MAX);
        Ok((source.load_for(Some(cpus), context)?.0, machines))
    }

    /// The flags' figures, or else those `measured`, or else the estimate's.
    fn figures(&self, measured: Figures) -> Result<Figures, Failure> {
        let (cores, idle) = (self.cores_per_node, self.idle_watts);
        let known =
            Figures { cores, idle, full: self.max_watts, asleep: self.sleep_watts }.or(measured);
        let Some(cpu) = &self.cpu else { return Ok(known) };
        let (sockets, memory_gib) = (self.sockets, self.memory_gib.map(f64::from));
        let threads = known.cores.map(|cores| cores.min(Description::MOST.1));
        let described = Description { cpu, sockets, threads, memory_gib, ..Description::default() };
        let estimate = described.estimate().ok_or_else(|| {
            let cpu = cpu.escape_debug();
            Failure::bad_input(format!(
                "Roost does not know the CPU `{cpu}`: give --cores-per-node"
            ))
        })?;
        estimate.remark().into_iter().for_each(|remark| note(format_args!("warning: {remark}")));
        Ok(known.or(estimate.into()))
    }

    fn only_kind(&self, models: &[Model]) -> Result<Kind, Failure> {
        if models.len() > 1 {
            let fault = "--curves has several machines: give --machines, to say how many of each";
            return Err(Failure::bad_input(fault));
        }
        let figures = self.figures(models.first().map(Figures::from).unwrap_or_default())?;
        figures.kind(models.first()).map_err(|fault| {
            Failure::bad_input(match fault {
                Fault::NoCores => "give --cores-per-node, --cpu or --machines",
                Fault::NoIdle => "give --idle-watts, --cpu or --machines",
                Fault::NoFull => "give --max-watts, --cpu or --machines",
                Fault::NoAsleep => "give --sleep-watts",
                Fault::IdleIsZero => "--idle-watts must be more than 0",
                Fault::AsleepOverIdle => "--sleep-watts must not be more than --idle-watts",
                Fault::IdleOverFull => "--idle-watts must not be more than --max-watts",
            })
        })
    }

    fn of(&self, kinds: Vec<Kind>) -> Result<Machines, Failure> {
        let machines = Machines { kinds, wake_time: self.wake_time, sleep_time: self.sleep_time };
        match machines.nodes() {
            nodes if nodes > MAX_NODES.into() => {
                Err(Failure::bad_input(format!("{nodes} nodes are over the limit of {MAX_NODES}")))
            }
            _ => Ok(machines),
        }
    }
}

pub(super) fn within(
    text: &str,
    longest: Duration,
    fix: &'static str,
) -> Result<Duration, InvalidValue> {
    Some(duration::parse(text)?)
        .filter(|&duration| duration <= longest)
        .ok_or_else(|| InvalidValue::new("this duration", text, fix))
}
