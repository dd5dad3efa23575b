//! The kinds of meter.

use serde::{Deserialize, Serialize};

/// A kind of meter. The whole-machine ones come first, best first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Command,
    Redfish,
    Hwmon,
    Ipmi,
    Rapl,
    Nvml,
    Amdgpu,
    Intelgpu,
    #[serde(skip)]
    Model,
}

impl Kind {
    pub(crate) const METERS: [Self; 8] = [
        Self::Command,
        Self::Redfish,
        Self::Hwmon,
        Self::Ipmi,
        Self::Rapl,
        Self::Nvml,
        Self::Amdgpu,
        Self::Intelgpu,
    ];

    /// As settings and `roost-agent probe` spell it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Redfish => "redfish",
            Self::Hwmon => "hwmon",
            Self::Ipmi => "ipmi",
            Self::Rapl => "rapl",
            Self::Nvml => "nvml",
            Self::Amdgpu => "amdgpu",
            Self::Intelgpu => "intelgpu",
            Self::Model => "model",
        }
    }

    pub(crate) fn is_whole_machine(self) -> bool {
        self < Self::Rapl
    }
}
