//! The `[meters]` table of the agent's configuration file.

use std::path::{Path, PathBuf};

use roost_bmc::redfish::{Fingerprint, Origin};
use roost_model::Watts;
use serde::Deserialize;

use crate::Kind;
use crate::math::LoadCurve;

/// Which meters to use, and what the admin knows of the machine. The default finds all by itself.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeterConfig {
    /// A constant draw for the machine, which overrides every meter.
    pub watts: Option<Watts>,
    /// The draw while asleep.
    pub sleep_watts: Option<Watts>,
    /// Stands for `/sys`.
    pub sysfs: Option<PathBuf>,
    /// Watts by load, as on a SPECpower sheet.
    pub curve: Option<LoadCurve>,
    /// A calibration file, or a folder with one for each hardware model.
    pub calibration: Option<PathBuf>,
    /// Meters that are known to be wrong on this node.
    pub ignore: Vec<Kind>,
    /// Meters that are known to measure this node alone, where they look like an enclosure's.
    pub trust: Vec<Kind>,
    /// A shell command that prints the machine's watts.
    pub command: Option<String>,
    /// Sensors, as `chip/channel`, whose sum is the machine's draw.
    pub hwmon: Vec<String>,
    /// A program and its arguments, which prints a DCMI reading as ipmitool or FreeIPMI does.
    pub ipmi_command: Vec<String>,
    /// For a driver whose library is not on the loader's path.
    pub nvml_library: Option<PathBuf>,
    pub redfish: Option<RedfishConfig>,
}

/// The `[meters.redfish]` table.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RedfishConfig {
    pub url: Origin,
    /// A file that holds `user:password`.
    pub credentials: Option<PathBuf>,
    /// A PEM or DER file with the BMC's own certificate, or its issuer's.
    pub certificate: Option<PathBuf>,
    /// The SHA-256 of the BMC's own certificate.
    pub fingerprint: Option<Fingerprint>,
    /// The `Id` of the node's chassis, where the BMC leaves that unclear.
    pub chassis: Option<String>,
}

impl MeterConfig {
    /// The folder that stands for `/sys`, which is `/sys` unless one is set.
    pub fn sysfs(&self) -> &Path {
        self.sysfs.as_deref().unwrap_or(Path::new("/sys"))
    }
}
