//! Arms wake-on-LAN and the RTC's alarm. That takes root, so the agent starts a one-shot unit and
//! reads its report. All that the agent can tell the unit is a number of seconds, in its name.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_program::{Failure, files};
use serde::{Deserialize, Serialize};

use super::ports::{self, Port};
use super::{ethtool, systemd};
use crate::config::SleepConfig;
use crate::facts;

/// A sooner alarm could ring before the suspend. Few clocks can count further than a month.
pub const ALARM_SECONDS: RangeInclusive<u64> = 30..=28 * 86_400;
/// What a clock whose alarm has no date can still manage.
const WITHIN_A_DAY: u64 = 86_000;

#[derive(Serialize, Deserialize)]
struct Report {
    cards: BTreeMap<String, Result<(), String>>,
    alarm: Result<(), String>,
}

fn report_file(config: &SleepConfig) -> PathBuf {
    config.run_dir().join("roost-arm/report")
}

/// Root's side. With 0 seconds it only clears the alarm.
pub fn run(seconds: u64, sysfs: &Path, config: &SleepConfig) -> Result<(), Failure> {
    let mut cards = BTreeMap::new();
    if seconds > 0 {
        let secure_on = config.secure_on().map_err(|failure| failure.to_string());
        for port in ports::find(&facts::interfaces(), sysfs, config).unwrap_or_default() {
            let armed = secure_on.clone().and_then(|password| ethtool::arm(&port.name, password));
            cards.insert(port.name, armed);
        }
    }
    let report = Report { cards, alarm: set_alarm(sysfs, seconds) };
    let (file, json) = (report_file(config), serde_json::to_vec(&report).map_err(Failure::failed)?);
    files::replace(&file, &json, 0o644)
        .map_err(|error| Failure::failed(format!("cannot write {}: {error}", file.display())))
}

pub(super) fn alarm_file(sysfs: &Path) -> Result<PathBuf, &'static str> {
    let clocks = fs::read_dir(sysfs.join("class/rtc")).into_iter().flatten().flatten();
    let alarms = clocks.map(|clock| clock.path().join("wakealarm"));
    alarms.filter(|file| file.exists()).min().ok_or("no clock can wake the machine")
}

fn set_alarm(sysfs: &Path, seconds: u64) -> Result<(), String> {
    let alarm = alarm_file(sysfs)?;
    // A time from now is right even on a clock that keeps local time.
    let set = |seconds| fs::write(&alarm, format!("+{seconds}\n"));
    // The kernel refuses a new alarm while one is set.
    let written = fs::write(&alarm, "0\n").and_then(|()| match seconds {
        0 => Ok(()),
        _ => set(seconds).or_else(|_| set(seconds.min(WITHIN_A_DAY))),
    });
    written.map_err(|error| format!("cannot write {}: {error}", alarm.display()))
}

/// The agent's side: gives the first of `ports` that is now armed. Blocks.
pub fn request(
    alarm: Duration,
    ports: Result<Vec<Port>, String>,
    config: &SleepConfig,
) -> Result<Port, String> {
    let seconds = alarm.as_secs().clamp(*ALARM_SECONDS.start(), *ALARM_SECONDS.end());
    start(seconds)?;
    let file = report_file(config);
    let read = || Ok::<Report, std::io::Error>(serde_json::from_slice(&fs::read(&file)?)?);
    let mut report = read().map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    if let Err(why) = report.alarm {
        tracing::warn!("the node has no alarm to fall back on: {why}");
    }
    let mut faults = Vec::new();
    for port in ports? {
        match report.cards.remove(&port.name) {
            Some(Ok(())) => return Ok(port),
            Some(Err(why)) => faults.push(why),
            None => faults.push(format!("roost-arm@.service did not arm {}", port.name)),
        }
    }
    Err(faults.join("; "))
}

/// An alarm left set would switch on a machine that someone has since shut down. Blocks.
pub fn clear_alarm() {
    if let Err(why) = start(0) {
        tracing::warn!("cannot clear the alarm: {why}");
    }
}

fn start(seconds: u64) -> Result<(), String> {
    systemd::run_unit(&format!("roost-arm@{seconds}.service"))
        .map_err(|error| format!("roost-arm@.service did not run: {error}"))
}
