//! NVIDIA GPUs' power limits, through NVML. Setting one takes `CAP_SYS_ADMIN`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};
use roost_model::Watts;
use roost_model::power::GpuRange;

use crate::MeterConfig;
use crate::source::nvml;

/// The milliwatts to go back to, by the GPU's UUID.
pub(super) type Originals = BTreeMap<String, u32>;

pub(super) struct Gpus {
    library: Option<PathBuf>,
    /// Kept while a limit holds, since an unused driver may unload and forget it.
    nvml: Option<Nvml>,
}

/// The range of each GPU whose power limit can be lowered.
pub fn gpu_ranges(config: &MeterConfig) -> Vec<GpuRange> {
    let watts = |milliwatts| Watts::new(f64::from(milliwatts) / 1000.0).ok();
    let range = |device: &Device| {
        let least = watts(device.power_management_limit_constraints().ok()?.min_limit)?;
        let default = watts(device.power_management_limit_default().ok()?)?;
        (least < default).then_some(GpuRange { least, default })
    };
    let mut gpus = Gpus::new(config);
    gpus.devices().unwrap_or_default().values().filter_map(range).collect()
}

impl Gpus {
    pub(super) fn new(config: &MeterConfig) -> Self {
        Self { library: nvml::library(config, false), nvml: None }
    }

    fn devices(&mut self) -> Result<BTreeMap<String, Device<'_>>, String> {
        let library = self.library.as_deref().ok_or(nvml::NO_DRIVER)?;
        let nvml = self.nvml.take().map_or_else(|| nvml::start(library), Ok)?;
        let nvml = &*self.nvml.insert(nvml);
        let count =
            nvml.device_count().map_err(|error| format!("cannot list the GPUs: {error}"))?;
        let named = |index| {
            let device = nvml.device_by_index(index).ok()?;
            Some((device.uuid().ok()?, device))
        };
        Ok((0..count).filter_map(named).collect())
    }

    /// Adds the GPUs that `originals` lacks, with the limit that the site or the driver gave them.
    pub(super) fn note_originals(&mut self, originals: &mut Originals) {
        for (uuid, device) in self.devices().unwrap_or_default() {
            if let Ok(limit) = device.power_management_limit() {
                originals.entry(uuid).or_insert(limit);
            }
        }
    }

    /// Limits every GPU, or with no `limit` puts each back and forgets it. One fault stops no other.
    pub(super) fn set(
        &mut self,
        limit: Option<Watts>,
        originals: &mut Originals,
    ) -> Result<(), String> {
        if limit.is_none() && originals.is_empty() {
            self.nvml = None;
            return Ok(());
        }
        let (mut devices, mut outcome) = (self.devices()?, Ok(()));
        if originals.is_empty() {
            return Err("no GPU has a power limit to set".to_owned());
        }
        originals.retain(|uuid, &mut original| {
            // One that has fallen off the bus comes back with its default.
            let Some(device) = devices.get_mut(uuid) else { return false };
            let changed = change(device, limit, original).map_err(|error| {
                outcome = Err(format!("cannot set the power limit of {uuid}: {error}"));
            });
            limit.is_some() || changed.is_err()
        });
        outcome
    }
}

fn change(device: &mut Device, limit: Option<Watts>, original: u32) -> Result<(), NvmlError> {
    let least = device.power_management_limit_constraints()?.min_limit;
    let asked = limit.map_or(original, |watts| (watts.get() * 1000.0).round() as u32);
    let wanted = asked.max(least).min(original);
    if device.power_management_limit()? == wanted {
        return Ok(());
    }
    device.set_power_management_limit(wanted)
}
