//! The meters' part of `roost-agent doctor`.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use roost_model::{Energy, Quality};
use roost_program::{Failure, Findings};

use crate::probe::FIRST_ANSWER;
use crate::source::{Sources, zones};
use crate::stopwatch::Stopwatch;
use crate::{MeterConfig, Meters};

/// Long enough for a counter to move.
const READING: Duration = Duration::from_millis(300);

/// Finds what [`Meters::open`] would refuse in the settings and their files. No meter is asked.
pub fn check(config: &MeterConfig) -> Result<(), Failure> {
    Sources::check(config)?;
    Meters::over(Sources::open(config, &[], false, READING)?, config, None)?.never_save();
    Ok(())
}

/// Reads the meters once, with this process's rights.
pub fn examine(config: &MeterConfig, data_dir: &Path, findings: &mut Findings) {
    match reading(config, data_dir) {
        Ok((Quality::Modelled, found)) => findings.warn(
            "meters",
            format_args!("{found}, which is too rough to bill from"),
            "give it a whole-machine meter or a load curve, or run `roost-agent calibrate`; \
             `roost-agent probe` says why each meter was passed over",
        ),
        Ok((_, found)) => findings.ok("meters", found),
        Err(failure) => findings.fault("meters", failure, "mend [meters] in the settings"),
    }
    let is_denied = |file: &Path| {
        File::open(file).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    match zones::find(config.sysfs()).0.iter().find(|zone| is_denied(&zone.file)) {
        Some(zone) => findings.warn(
            "rights",
            format_args!("the agent may not read {}", zone.file.display()),
            "restart roost-agent.service, or run `roost-agent grant-meters --group GROUP` as root",
        ),
        None => findings.ok("rights", "no energy counter is closed to the agent"),
    }
}

fn reading(config: &MeterConfig, data_dir: &Path) -> Result<(Quality, String), Failure> {
    let mut meters = Meters::open(config, Some(data_dir).filter(|dir| dir.is_dir()), READING)?;
    meters.never_save();
    meters.sources.await_answers(FIRST_ANSWER);
    let mut last = None;
    let mut stopwatch = Stopwatch::start()?;
    for _ in 0..2 {
        stopwatch.run(READING, meters.longest_interval(), |lap| last = Some(meters.read(lap)))?;
    }
    let draw = last.expect("an interval has a draw");
    let watts = |energy: Energy| energy.mean_watts(draw.inputs.interval).map_or(0.0, f64::from);
    let (quality, meter) = (draw.quality, &draw.inputs.meter);
    Ok(match draw.inputs.machine.filter(|_| quality == Quality::Modelled).map(watts) {
        // The running agent watches it for longer than a check can.
        Some(mean) => {
            let found = format!("a slow mean of {mean:.0} W from {meter} corrects the estimate");
            (Quality::Calibrated, found)
        }
        None => (quality, format!("{:.0} W from {meter}, {quality}", watts(draw.total))),
    })
}
