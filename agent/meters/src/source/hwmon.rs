//! Reads the kernel's hwmon power sensors that cover the whole machine, ACPI's among them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use roost_program::Failure;

use super::polled::{Answer, Meter};
use super::{Search, sysfs};
use crate::MeterConfig;
use crate::reading::machine_watts;

/// The labels that IBM POWER's and Apple's drivers give to the machine's own sensor.
const WHOLE_LABELS: [&str; 2] = ["system", "total system power"];
/// NVIDIA Grace has an ACPI meter for each of these, and says so only in `oem_info`.
const PART_WORDS: [&str; 4] = ["socket", "module", "cpu", "gpu"];

#[derive(Debug, Clone)]
pub struct Sensor {
    /// The `hwmonN` folder.
    pub device: PathBuf,
    pub chip: String,
    /// Such as `power1`.
    pub channel: String,
    folder: PathBuf,
}

impl Sensor {
    fn label(&self) -> String {
        format!("{}/{} ({})", self.chip, self.channel, sysfs::file_name(&self.device))
    }

    fn file(&self, attribute: &str) -> PathBuf {
        self.folder.join(format!("{}_{attribute}", self.channel))
    }

    fn attribute(&self, name: &str) -> String {
        sysfs::text(&self.file(name)).unwrap_or_default().to_lowercase()
    }

    pub fn watts(&self) -> Result<f64, String> {
        let microwatts = match (self.file("average"), self.file("input")) {
            (average, input) if !input.exists() => sysfs::number(&average),
            (average, input) => sysfs::number(&average).or_else(|_| sysfs::number(&input)),
        };
        Ok(microwatts? as f64 / 1e6)
    }

    /// Why it is not the whole machine's meter, if it is not.
    fn fault(&self) -> Option<&'static str> {
        if !["power_meter", "acpi_power_meter"].contains(&self.chip.as_str()) {
            let whole = WHOLE_LABELS.contains(&self.attribute("label").as_str());
            return (!whole)
                .then_some("not known to cover the machine; if it does, list it in `hwmon`");
        }
        let covers = self.attribute("oem_info");
        if self.attribute("is_battery") == "1" {
            Some("it measures a battery")
        } else {
            PART_WORDS.iter().any(|word| covers.contains(word)).then_some("it measures one part")
        }
    }
}

/// Every power sensor. Older drivers keep their files under `device/`.
pub fn sensors(sysfs: &Path) -> Vec<Sensor> {
    let mut sensors = Vec::new();
    for device in sysfs::entries(&sysfs.join("class/hwmon")) {
        let folders = [device.clone(), device.join("device")];
        let chip = folders.iter().find_map(|folder| sysfs::text(&folder.join("name")));
        let chip = chip.unwrap_or_else(|| "unnamed".to_owned());
        let mut channels = BTreeSet::new();
        for folder in folders {
            for file in sysfs::entries(&folder) {
                if let Some((channel, "average" | "input")) =
                    sysfs::file_name(&file).split_once('_')
                    && channel.starts_with("power")
                    && channels.insert(channel.to_owned())
                {
                    let (device, chip, folder) = (device.clone(), chip.clone(), folder.clone());
                    sensors.push(Sensor { device, chip, channel: channel.to_owned(), folder });
                }
            }
        }
    }
    sensors
}

struct Hwmon {
    sensors: Vec<Sensor>,
    /// The admin listed them as the machine's feeds. Otherwise each claims to be the whole.
    add_up: bool,
}

pub(super) fn search(config: &MeterConfig) -> Result<Search, Failure> {
    if let Some(name) = config.hwmon.iter().find(|name| !name.contains("/power")) {
        let fix = "give a chip and a channel, such as \"corsairpsu/power1\"";
        return Err(Failure::bad_input(format!("[meters] hwmon: {name:?} is not a sensor: {fix}")));
    }
    let mut all = sensors(config.sysfs());
    all.retain(|sensor| sensor.chip != "amdgpu");
    let id = |sensor: &Sensor| format!("{}/{}", sensor.chip, sensor.channel);
    if let Some(name) = config.hwmon.iter().find(|&name| !all.iter().any(|s| id(s) == *name)) {
        return Ok(Search::absent(format!("no sensor {name:?}")));
    }
    let add_up = !config.hwmon.is_empty();
    let (mut sensors, mut notes) = (Vec::new(), Vec::new());
    for sensor in all {
        let unlisted = (!config.hwmon.contains(&id(&sensor))).then_some("not listed in `hwmon`");
        match if add_up { unlisted } else { sensor.fault() } {
            Some(why) => notes.push(format!("passed over {}: {why}", sensor.label())),
            None => sensors.push(sensor),
        }
    }
    let mut search = if sensors.is_empty() {
        let class = config.sysfs().join("class/hwmon");
        Search::absent(format!("no whole-machine power sensor in {}", class.display()))
    } else {
        Search::found(Hwmon { sensors, add_up })
    };
    search.notes.extend(notes);
    Ok(search)
}

impl Meter for Hwmon {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        if self.add_up {
            let watts = self.sensors.iter().map(Sensor::watts).sum::<Result<f64, _>>()?;
            let labels: Vec<String> = self.sensors.iter().map(Sensor::label).collect();
            return Ok(Answer::machine(labels.join(" + "), machine_watts(watts)?));
        }
        let read = |sensor: &Sensor| {
            let watts = sensor.watts().and_then(machine_watts);
            watts.map_err(|cause| format!("{}: {cause}", sensor.label()))
        };
        if self.sensors.len() > 1 {
            // The others can only be parts or copies of the greatest, and never stand in for it.
            let readings =
                self.sensors.iter().filter_map(|s| Some((s.clone(), read(s).ok()?.get())));
            if let Some((greatest, _)) = readings.max_by(|a, b| a.1.total_cmp(&b.1)) {
                self.sensors = vec![greatest];
            }
        }
        Ok(Answer::machine(self.sensors[0].label(), read(&self.sensors[0])?))
    }
}
