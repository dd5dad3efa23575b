//! The `[meters]` table of the agent's configuration file.

use std::path::{Path, PathBuf};

use roost_model::Watts;
use serde::Deserialize;

use crate::Kind;
use crate::math::LoadCurve;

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
}

impl MeterConfig {
    pub(crate) fn sysfs(&self) -> &Path {
        self.sysfs.as_deref().unwrap_or(Path::new("/sys"))
    }
}
