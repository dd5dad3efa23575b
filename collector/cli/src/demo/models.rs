//! The kinds of machine in the simulated pool.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use roost_model::power::{ClockCurve, ClockPoint, Frequency, MagicPacket};
use roost_model::{KflopsSource, MacAddress, NodeFacts, Quality, Watts};

/// By this the dashboard knows that a pool is simulated.
const AGENT_VERSION: &str = "simulated";

#[derive(Debug, PartialEq)]
pub struct Model {
    /// Its nodes' group, and the middle of their names.
    pub group: &'static str,
    hardware: &'static str,
    /// Its part of the pool.
    percent: usize,
    pub cores: u32,
    kflops: u64,
    pub idle: Watts,
    pub full_load: Watts,
    pub asleep: Watts,
    pub quality: Quality,
    pub pue: f64,
}

pub const DESKTOP: &Model = &MODELS[2];

/// The most efficient first, which is the order in which jobs fill them.
pub const MODELS: [Model; 3] = [
    Model {
        group: "rack",
        hardware: "Simulated server with a BMC",
        percent: 35,
        cores: 32,
        kflops: 2_900_000,
        idle: Watts::whole(110),
        full_load: Watts::whole(390),
        asleep: Watts::whole(9),
        quality: Quality::Measured,
        pue: 1.3,
    },
    Model {
        group: "blade",
        hardware: "Simulated older blade",
        percent: 35,
        cores: 16,
        kflops: 1_600_000,
        idle: Watts::whole(125),
        full_load: Watts::whole(290),
        asleep: Watts::whole(11),
        quality: Quality::Calibrated,
        pue: 1.6,
    },
    Model {
        group: "desk",
        hardware: "Simulated desktop",
        percent: 30,
        cores: 8,
        kflops: 1_400_000,
        idle: Watts::whole(45),
        full_load: Watts::whole(130),
        asleep: Watts::whole(2),
        quality: Quality::Modelled,
        pue: 1.05,
    },
];

/// A model and a name for each of `nodes` nodes.
pub fn fleet(nodes: usize) -> Vec<(&'static Model, String)> {
    let digits = nodes.to_string().len().max(2);
    let (mut fleet, mut percent) = (Vec::new(), 0);
    for model in &MODELS {
        percent += model.percent;
        let numbers = 1..=(nodes * percent).div_ceil(100) - fleet.len();
        fleet.extend(numbers.map(|n| (model, format!("sim-{}-{n:0digits$}", model.group))));
    }
    fleet
}

/// Each model's clock curve, on which the draw above idle falls faster than the work.
pub fn curves() -> BTreeMap<String, ClockCurve> {
    let curve = |model: &Model| {
        let point = |mhz: u32| {
            let (part, idle) = (f64::from(mhz) / 3000.0, model.idle.get());
            let watts = idle + (model.full_load.get() - idle) * part.powf(2.5);
            let (watts, work) = (Watts::new(watts.round()).ok()?, 100.0 * part.powf(0.8));
            Some(ClockPoint { clock: Frequency::from_khz(mhz * 1000), watts, work })
        };
        let points = [3000, 2600, 2200, 1800].into_iter().filter_map(point).collect();
        Some((model.hardware.to_owned(), ClockCurve::new(points).ok()?))
    };
    MODELS.iter().filter_map(curve).collect()
}

impl Model {
    /// It names no HTCondor machine, so the collector never asks HTCondor about it.
    pub fn facts(&self, interval: Duration) -> NodeFacts {
        NodeFacts {
            agent_version: AGENT_VERSION.to_owned(),
            machine: None,
            hardware: self.hardware.to_owned(),
            cores: self.cores,
            kflops: Some((self.kflops, KflopsSource::Benchmark)),
            full_load: self.full_load,
            interfaces: Vec::new(),
            interval,
            hs23: None,
        }
    }
}

/// What wakes the node at `index`: a locally administered address, on loopback.
pub fn wake_on_lan(index: usize) -> MagicPacket {
    let [a, b, c, d] = (index as u32).to_be_bytes();
    let network = (Ipv4Addr::LOCALHOST.into(), 8);
    MagicPacket { mac: MacAddress([2, 0, a, b, c, d]), secure_on: None, network }
}

/// The index of the node that a magic packet is for.
pub fn addressee(packet: &[u8]) -> Option<usize> {
    let index = packet.strip_prefix(&[0xff; 6])?.strip_prefix(&[2, 0])?.first_chunk()?;
    Some(u32::from_be_bytes(*index) as usize)
}
