//! Finds the kernel's power sensors, and reads one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::machine::SLOW;
use crate::sysfs;

/// The labels that IBM POWER's and Apple's drivers give to the machine's own sensor.
const WHOLE_LABELS: [&str; 2] = ["system", "total system power"];
const ACPI_CHIPS: [&str; 2] = ["power_meter", "acpi_power_meter"];
/// Where a kernel that registers no hwmon chip for an ACPI meter still has its files.
const ACPI_DRIVER: &str = "bus/acpi/drivers/power_meter";
/// NVIDIA Grace has an ACPI meter for each of these, and says so only in `oem_info`.
const PART_WORDS: [&str; 4] = ["socket", "module", "cpu", "gpu"];
/// Of those, each of these includes the next, and the last includes the rest.
const NESTED: [&str; 2] = ["module", "grace"];

#[derive(Debug, Clone)]
pub struct Sensor {
    /// The `hwmonN` folder, or the ACPI device's.
    pub device: PathBuf,
    pub chip: String,
    /// Such as `power1`.
    pub channel: String,
    folder: PathBuf,
}

impl Sensor {
    pub fn label(&self) -> String {
        let title = self.title().map(|title| format!(", \"{title}\"")).unwrap_or_default();
        format!("{}/{} ({}{title})", self.chip, self.channel, sysfs::file_name(&self.device))
    }

    /// What the driver or the firmware calls it.
    fn title(&self) -> Option<String> {
        ["label", "oem_info"].iter().find_map(|attribute| sysfs::text(&self.file(attribute)))
    }

    /// A name is its chip or its folder, a slash, and its channel or its title.
    pub fn is_named(&self, name: &str) -> bool {
        let Some((chip, channel)) = name.split_once('/') else { return false };
        let is_title = || self.title().is_some_and(|title| title.eq_ignore_ascii_case(channel));
        [self.chip.as_str(), sysfs::file_name(&self.device)].contains(&chip)
            && (channel == self.channel || is_title())
    }

    pub fn is_acpi(&self) -> bool {
        ACPI_CHIPS.contains(&self.chip.as_str())
    }

    /// How many of NVIDIA Grace's meters, and the machine's, lie round this one.
    pub fn depth(&self) -> usize {
        let covers = self.attribute("oem_info");
        if !self.is_acpi() || !PART_WORDS.iter().any(|word| covers.contains(word)) {
            return 0;
        }
        1 + NESTED.iter().position(|word| covers.contains(word)).unwrap_or(NESTED.len())
    }

    fn file(&self, attribute: &str) -> PathBuf {
        self.folder.join(format!("{}_{attribute}", self.channel))
    }

    fn attribute(&self, name: &str) -> String {
        sysfs::text(&self.file(name)).unwrap_or_default().to_lowercase()
    }

    pub fn watts(&self) -> Result<f64, String> {
        self.read().map(|(watts, _)| watts)
    }

    /// The watts, and the time that they are a mean over. A slow mean is the last resort.
    pub fn read(&self) -> Result<(f64, Duration), String> {
        let over = sysfs::number(&self.file("average_interval")).map(Duration::from_millis);
        let over = over.unwrap_or_default();
        let average = || sysfs::number(&self.file("average")).map(|value| (value, over));
        let input = || sysfs::number(&self.file("input")).map(|value| (value, Duration::ZERO));
        let (microwatts, over) = match self.file("input").exists() {
            false => average(),
            true if over > SLOW => input().or_else(|_| average()),
            true => average().or_else(|_| input()),
        }?;
        Ok((microwatts as f64 / 1e6, over))
    }

    /// Why it is not the whole machine's meter, if it is not.
    pub fn fault(&self) -> Option<&'static str> {
        if !self.is_acpi() {
            let whole = WHOLE_LABELS.contains(&self.attribute("label").as_str());
            return (!whole)
                .then_some("not known to cover the machine; if it does, list it in `hwmon`");
        }
        if self.attribute("is_battery") == "1" {
            Some("it measures a battery")
        } else {
            (self.depth() > 0).then_some("it measures one part")
        }
    }
}

/// Reading the sensor of a card that is powered down would wake it, or fail.
pub fn is_powered_down(device: &Path) -> bool {
    let status = sysfs::text(&device.join("device/power/runtime_status"));
    status.is_some_and(|status| status == "suspended")
}

/// Every power sensor.
pub fn sensors(sysfs: &Path) -> Vec<Sensor> {
    let all_in = |folder: &str, unnamed: &str| -> Vec<Sensor> {
        let mut devices = sysfs::entries(&sysfs.join(folder));
        devices.retain(|device| device.is_dir());
        devices.iter().flat_map(|device| sensors_of(device, unnamed)).collect()
    };
    let mut sensors = all_in("class/hwmon", "unnamed");
    if !sensors.iter().any(Sensor::is_acpi) {
        sensors.extend(all_in(ACPI_DRIVER, ACPI_CHIPS[0]));
    }
    sensors
}

/// Older drivers keep their files under `device/`.
fn sensors_of(device: &Path, unnamed: &str) -> Vec<Sensor> {
    let folders = [device.to_owned(), device.join("device")];
    let chip = folders.iter().find_map(|folder| sysfs::text(&folder.join("name")));
    let chip = chip.unwrap_or_else(|| unnamed.to_owned());
    let (mut sensors, mut channels) = (Vec::new(), BTreeSet::new());
    for folder in folders {
        for file in sysfs::entries(&folder) {
            if let Some((channel, "average" | "input")) = sysfs::file_name(&file).split_once('_')
                && channel.starts_with("power")
                && channels.insert(channel.to_owned())
            {
                let (device, chip, folder) = (device.to_owned(), chip.clone(), folder.clone());
                sensors.push(Sensor { device, chip, channel: channel.to_owned(), folder });
            }
        }
    }
    sensors
}
