//! Reads NVIDIA GPUs through the driver's NVML library, which is loaded at run time.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};
use roost_model::{Energy, Watts};

use super::meter::{Answer, Meter, Search, Slices};
use crate::MeterConfig;
use crate::math::Counter;
use crate::reading::{GPU_CEILING, gpu_watts};

const LIBRARY: &str = "libnvidia-ml.so.1";
pub const NO_DRIVER: &str = "the NVIDIA driver is not loaded";
/// Admins repartition MIG devices while the node runs.
const RENAME_EVERY: Duration = Duration::from_secs(60);
/// `condor_gpu_discovery` shortens a UUID to `GPU-` and eight digits.
const SHORT_UUID: usize = 12;

struct Gpu {
    names: Vec<String>,
    slices: Slices,
    counter: Counter,
    read_at: Instant,
}

struct Gpus {
    library: PathBuf,
    nvml: Option<Nvml>,
    /// By NVML's index.
    gpus: Vec<Gpu>,
    named_at: Option<Instant>,
}

/// The library to load, where there is a driver for it or the caller insists.
pub fn library(config: &MeterConfig, insist: bool) -> Option<PathBuf> {
    // Containers and WSL have the device without the module.
    let has_device = ["/dev/nvidiactl", "/dev/dxg"].iter().any(|file| Path::new(file).exists());
    let has_driver =
        config.sysfs().join("module/nvidia").exists() || config.sysfs.is_none() && has_device;
    config.nvml_library.clone().or((has_driver || insist).then(|| LIBRARY.into()))
}

pub fn start(library: &Path) -> Result<Nvml, String> {
    let nvml = Nvml::builder().lib_path(library.as_os_str()).init();
    nvml.map_err(|error| format!("cannot start NVML: {error}"))
}

pub(super) fn search(config: &MeterConfig, insist: bool) -> Search {
    let Some(library) = library(config, insist) else { return Search::absent(NO_DRIVER) };
    Search::found(Gpus { library, nvml: None, gpus: Vec::new(), named_at: None })
}

impl Meter for Gpus {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        let nvml = self.nvml.take().map_or_else(|| start(&self.library), Ok)?;
        let count =
            nvml.device_count().map_err(|error| format!("cannot list the GPUs: {error}"))?;
        if count == 0 {
            return Err("NVML lists no GPU".into());
        }
        let devices: Vec<_> = (0..count).map(|index| nvml.device_by_index(index)).collect();
        if self.gpus.len() != devices.len()
            || self.named_at.is_none_or(|at| at.elapsed() >= RENAME_EVERY)
        {
            self.rename(&devices);
        }
        let answer = |(gpu, device): (&mut Gpu, &Result<Device, NvmlError>)| {
            let watts = device.as_ref().map_err(ToString::to_string).and_then(|d| gpu.watts(d));
            let mut answer = Answer::gpu(gpu.names.clone(), watts);
            for (name, size) in &gpu.slices.devices {
                answer.label += &format!(", with {name} as {size}/{}", gpu.slices.card);
            }
            Answer { slices: gpu.slices.clone(), ..answer }
        };
        let answers: Vec<Answer> = self.gpus.iter_mut().zip(&devices).map(answer).collect();
        // With no GPU to read, NVML is let go, so that the driver can be reloaded.
        if answers.iter().any(|answer| answer.watts.is_ok()) {
            self.nvml = Some(nvml);
        } else {
            self.named_at = None;
        }
        Ok(answers)
    }
}

impl Gpus {
    fn rename(&mut self, devices: &[Result<Device, NvmlError>]) {
        let devices: Vec<Option<&Device>> = devices.iter().map(|d| d.as_ref().ok()).collect();
        let slices: Vec<Slices> =
            devices.iter().map(|d| d.map(mig_slices).unwrap_or_default()).collect();
        // CUDA numbers the fastest GPU first and then goes by PCI address, as NVML always does. So
        // the two agree only among GPUs of one model, none of which is hidden by MIG.
        let models: Vec<Option<String>> = devices.iter().map(|&d| d?.name().ok()).collect();
        let numbered_alike = slices.iter().all(|slices| slices.devices.is_empty())
            && models[1..].iter().all(|model| model.is_some() && *model == models[0]);
        self.gpus.resize_with(devices.len(), || Gpu {
            names: Vec::new(),
            slices: Slices::default(),
            counter: Counter::new(None, GPU_CEILING),
            read_at: Instant::now(),
        });
        for (index, (gpu, slices)) in self.gpus.iter_mut().zip(slices).enumerate() {
            let uuid = devices[index].and_then(|device| device.uuid().ok());
            // A GPU that has fallen off the bus keeps the names that it had.
            let Some(uuid) = uuid.or(gpu.names.is_empty().then(|| format!("nvml:{index}"))) else {
                continue;
            };
            if gpu.names.first() != Some(&uuid) {
                gpu.counter.forget();
            }
            let short = uuid.get(..SHORT_UUID).filter(|short| *short != uuid).map(str::to_owned);
            gpu.names = [uuid].into_iter().chain(short).collect();
            gpu.slices = slices;
            gpu.names.extend(numbered_alike.then(|| format!("CUDA{index}")));
            gpu.names.extend((devices.len() == 1).then(|| "OCL0".to_owned()));
        }
        self.named_at = Some(Instant::now());
    }
}

/// `condor_gpu_discovery` names a MIG device by its whole UUID, as NVML gives it.
fn mig_slices(card: &Device) -> Slices {
    // The most devices that a card can be cut into is one for each compute slice.
    let places = card.mig_device_count().unwrap_or(0);
    let device = |place| {
        let device = card.mig_device_by_index(place).ok()?;
        // Several devices can share one GPU instance, so the compute instance is the size.
        let size = device.attributes().map_or(1, |sizes| sizes.compute_instance_slice_count.max(1));
        Some((device.uuid().ok()?, size))
    };
    Slices { devices: (0..places).filter_map(device).collect(), card: places }
}

impl Gpu {
    /// The mean since the last question where the GPU counts energy, else its draw now.
    fn watts(&mut self, device: &Device) -> Result<Watts, String> {
        let counted = device.total_energy_consumption().ok().and_then(|millijoules| {
            let elapsed = std::mem::replace(&mut self.read_at, Instant::now()).elapsed();
            let value = Energy::from_microjoules(u128::from(millijoules) * 1000);
            let energy = self.counter.step(value, elapsed).energy()?;
            energy.mean_watts(elapsed).filter(|_| energy > Energy::ZERO)
        });
        if let Some(watts) = counted {
            return Ok(watts);
        }
        gpu_watts(f64::from(device.power_usage().map_err(|error| error.to_string())?) / 1000.0)
    }
}
