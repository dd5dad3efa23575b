//! A node's name and what it is made of.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{InvalidValue, Pue, Watts};

/// A node's name in the pool: any short line of text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NodeName(String);

impl NodeName {
    /// The longest DNS name.
    pub const MAX_BYTES: usize = 253;

    /// The name as commands and reports show it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for NodeName {
    type Error = InvalidValue;
    fn try_from(name: String) -> Result<Self, InvalidValue> {
        let fits = (1..=Self::MAX_BYTES).contains(&name.len());
        if fits && name.trim() == name && !name.contains(char::is_control) {
            return Ok(Self(name));
        }
        let fix = "give 1 to 253 bytes, with no control characters and no spaces at either end";
        Err(InvalidValue::new("a node name", name, fix))
    }
}

impl FromStr for NodeName {
    type Err = InvalidValue;
    fn from_str(name: &str) -> Result<Self, InvalidValue> {
        name.to_owned().try_into()
    }
}

impl From<NodeName> for String {
    fn from(name: NodeName) -> String {
        name.0
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What an agent says of its node when it connects, and whenever it changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeFacts {
    pub agent_version: String,
    /// HTCondor's `Machine`, where the node is a worker.
    pub machine: Option<String>,
    /// The hardware model, such as `Dell Inc. PowerEdge R650, Xeon Gold 6338, 128 CPUs`.
    pub hardware: String,
    /// The cores over which idle draw is divided: HTCondor's, else the kernel's.
    pub cores: u32,
    /// The speed of one core on HTCondor's `KFlops` scale, once it is known.
    pub kflops: Option<(u64, KflopsSource)>,
    pub full_load: Watts,
    pub interfaces: Vec<Interface>,
    /// The longest time between two samples.
    pub interval: Duration,
    /// The HEPScore23 of one core, where the machine ad gives it.
    pub hs23: Option<f64>,
}

impl NodeFacts {
    /// The work of all its cores for each watt that the facility spends on it at full load.
    pub fn kflops_per_facility_watt(&self, pue: Pue) -> Option<f64> {
        self.per_facility_watt(self.kflops?.0 as f64, pue)
    }

    /// The same for any measure of one core's `speed`.
    pub fn per_facility_watt(&self, speed: f64, pue: Pue) -> Option<f64> {
        let work = speed * f64::from(self.cores);
        Some(work / (pue.get() * self.full_load.get())).filter(|ratio| ratio.is_finite())
    }
}

/// Who measured a node's speed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum KflopsSource {
    Condor,
    Benchmark,
}

/// A network card, through which the node may be woken or may wake others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    pub mac: MacAddress,
    /// Each address with its prefix length.
    pub networks: Vec<(IpAddr, u8)>,
}

/// Shown as six pairs of hexadecimal digits with colons.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MacAddress(pub [u8; 6]);

impl fmt::Display for MacAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}
