//! Reads AMD GPUs through their hwmon sensors.

use std::path::Path;

use roost_model::Watts;

use super::meter::{Answer, Meter, Search};
use super::sensor::{self, Sensor};
use crate::reading::gpu_watts;
use crate::sysfs;

/// The PCI device id of the Instinct MI300A, an APU with no north bridge sensor.
const MI300A: &str = "0x74a0";

struct Gpus(Vec<(Sensor, Vec<String>)>);

pub(super) fn search(sysfs: &Path) -> Search {
    let mut all = sensor::sensors(sysfs);
    all.retain(|sensor| sensor.chip == "amdgpu" && sensor.channel == "power1");
    if all.is_empty() {
        return Search::absent("no amdgpu power sensor");
    }
    let compute_order = compute_order(sysfs);
    let (mut gpus, mut notes) = (Vec::new(), Vec::new());
    for sensor in &all {
        let (hwmon, pci) = (sysfs::file_name(&sensor.device), sensor.device.join("device"));
        let is_apu = sysfs::text(&sensor.device.join("in1_label")).is_some_and(|l| l == "vddnb")
            || sysfs::text(&pci.join("device")).is_some_and(|id| id == MI300A);
        if is_apu {
            notes.push(format!("passed over {hwmon}: an APU's sensor includes the CPU"));
            continue;
        }
        let is_ours = |minor: &String| pci.join(format!("drm/renderD{minor}")).exists();
        let indexes = (0..compute_order.len()).filter(|&index| is_ours(&compute_order[index]));
        let only_one = (compute_order.is_empty() && all.len() == 1).then_some(0);
        let mut names = vec![format!("amdgpu:{hwmon}")];
        names.extend(indexes.chain(only_one).flat_map(|n| [format!("GPU{n}"), format!("OCL{n}")]));
        names.extend(uuid_names(&pci).into_iter().flatten());
        gpus.push((sensor.clone(), names));
    }
    let search = if gpus.is_empty() { Search::default() } else { Search::found(Gpus(gpus)) };
    Search { notes, ..search }
}

/// The render node of each compute device, in the order in which ROCm numbers them.
fn compute_order(sysfs: &Path) -> Vec<String> {
    let nodes = sysfs.join("class/kfd/kfd/topology/nodes");
    let minor = |node: usize| {
        let properties = sysfs::text(&nodes.join(format!("{node}/properties")))?;
        let value = |key: &str| properties.lines().find_map(|line| line.strip_prefix(key));
        value("simd_count ").filter(|&count| count != "0")?;
        value("drm_render_minor ").map(str::to_owned)
    };
    (0..sysfs::entries(&nodes).len()).filter_map(minor).collect()
}

/// The UUID that `condor_gpu_discovery` builds from the serial number and the PCI device id.
fn uuid_names(pci: &Path) -> Option<[String; 2]> {
    let serial = u64::from_str_radix(&sysfs::text(&pci.join("unique_id"))?, 16).ok()?;
    let (serial, device) = (format!("{serial:016x}"), sysfs::text(&pci.join("device"))?);
    let short = format!("GPU-{}ff{}", &serial[..2], device.strip_prefix("0x")?);
    let full = format!("{short}-0000-1000-80{}-{}", &serial[2..4], &serial[4..]);
    Some([full, short])
}

impl Meter for Gpus {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        let answer =
            |(sensor, names): &(Sensor, Vec<String>)| Answer::gpu(names.clone(), watts(sensor));
        Ok(self.0.iter().map(answer).collect())
    }
}

fn watts(sensor: &Sensor) -> Result<Watts, String> {
    if sensor::is_powered_down(&sensor.device) {
        return Ok(Watts::whole(0));
    }
    gpu_watts(sensor.watts()?)
}
