//! Reads the kernel's hwmon power sensors that cover the whole machine, ACPI's among them.

use roost_program::Failure;

use super::enclosure::Coverage;
use super::meter::{Answer, Meter, Search};
use super::sensor::{Sensor, sensors};
use crate::MeterConfig;
use crate::reading::machine_watts;

struct Hwmon {
    sensors: Vec<Sensor>,
    /// The admin listed them as the machine's feeds. Otherwise each claims to be the whole.
    add_up: bool,
}

pub(super) fn search(config: &MeterConfig) -> Result<Search, Failure> {
    if let Some(name) = config.hwmon.iter().find(|name| !name.contains('/')) {
        let fix = "give a chip and a channel, such as \"corsairpsu/power1\"";
        return Err(Failure::bad_input(format!("[meters] hwmon: {name:?} is not a sensor: {fix}")));
    }
    let mut all = sensors(config.sysfs());
    all.retain(|sensor| sensor.chip != "amdgpu");
    if let Some(name) = config.hwmon.iter().find(|&name| !all.iter().any(|s| s.is_named(name))) {
        return Ok(Search::absent(format!("no sensor {name:?}")));
    }
    let add_up = !config.hwmon.is_empty();
    let (mut sensors, mut notes) = (Vec::new(), Vec::new());
    for sensor in &all {
        match if add_up { left_out(sensor, &config.hwmon, &all) } else { sensor.fault() } {
            Some(why) => notes.push(format!("passed over {}: {why}", sensor.label())),
            None => sensors.push(sensor.clone()),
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

/// Why `sensor` is not among those to add up. A name that fits nested meters means the outermost.
fn left_out(sensor: &Sensor, names: &[String], all: &[Sensor]) -> Option<&'static str> {
    let names: Vec<&String> = names.iter().filter(|name| sensor.is_named(name)).collect();
    let is_inner =
        |name: &&String| all.iter().any(|s| s.is_named(name) && s.depth() < sensor.depth());
    match names.is_empty() {
        true => Some("not listed in `hwmon`"),
        false => names.iter().all(is_inner).then_some("already inside another of that name"),
    }
}

impl Meter for Hwmon {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        if !self.add_up && self.sensors.len() > 1 {
            // The others can only be parts or copies of the greatest, and never stand in for it.
            let reading =
                |s: &Sensor| Some((s.clone(), s.watts().and_then(machine_watts).ok()?.get()));
            let readings = self.sensors.iter().filter_map(reading);
            if let Some((greatest, _)) = readings.max_by(|a, b| a.1.total_cmp(&b.1)) {
                self.sensors = vec![greatest];
            }
        }
        let counted = if self.add_up { &self.sensors[..] } else { &self.sensors[..1] };
        let label = counted.iter().map(Sensor::label).collect::<Vec<_>>().join(" + ");
        let explain = |cause| format!("{label}: {cause}");
        // ACPI's whole-machine meter is the BMC's, whoever lists it.
        let is_own = self.add_up && counted.iter().all(|s| !s.is_acpi() || s.depth() > 0);
        let (mut watts, mut coverage) = (0.0, Coverage { is_own, ..Coverage::default() });
        for sensor in counted {
            let (more, over) = sensor.read().map_err(explain)?;
            (watts, coverage.mean_over) = (watts + more, coverage.mean_over.max(over));
        }
        let watts = machine_watts(watts).map_err(explain)?;
        Ok(Answer::machine(label, watts, coverage))
    }
}
