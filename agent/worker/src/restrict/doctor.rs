//! The restrictions' part of `roost-agent doctor`. A node that cannot be slowed is still metered,
//! so all that is amiss here is a warning.

use roost_meters::{clocks, hardware_model};
use roost_program::Findings;

use super::{Route, offer};
use crate::condor::obedience::{Startd, Unable};
use crate::config::File;

pub fn examine(file: &File, findings: &mut Findings) {
    let (meters, data_dir) = (&file.meters, file.data_dir());
    let route = Route::new(meters, file.sleep.run_dir(), Some(data_dir));
    match offer::settings(meters, &route) {
        Ok(settings) => {
            let (highest, lowest) = (settings[0], settings[settings.len() - 1]);
            let held = route.folder().and_then(clocks::held_clock);
            let held = held.map(|clock| format!(", and is held to {clock}")).unwrap_or_default();
            findings
                .ok("cpu-clock", format_args!("it can be set from {highest} to {lowest}{held}"));
        }
        Err(why) => findings.warn(
            "cpu-clock",
            format_args!("the node cannot be slowed: {why}"),
            match clocks::settings(meters.sysfs()) {
                Ok(_) => "mend that, or a power limit can only close the node and sleep it",
                Err(_) => "on a real machine, let the OS control the CPUs' power in the firmware",
            },
        ),
    }
    if let Err(why) = clocks::own_curve(data_dir, &hardware_model(meters.sysfs())) {
        findings.warn("clock-curve", why, "roost-agent calibrate --clocks");
    }
    match (clocks::gpu_ranges(meters).len(), route.check()) {
        (0, _) => {}
        (count, Ok(())) => findings.ok("gpu-limit", format_args!("it can be set on {count}")),
        (_, Err(why)) => findings.warn("gpu-limit", why, "mend that, or no GPU can be slowed"),
    }
    match Startd::default().ask().pauses {
        Ok(()) => findings.ok("pause", "the startd can pause jobs, if a limit is allowed to"),
        // The startd's own check has said so.
        Err(Unable::NoStartd | Unable::NotClosed) => {}
        Err(Unable::Overridden { slot, setting }) => findings.warn(
            "pause",
            format_args!("Roost cannot pause jobs on {slot}, whose {setting} is not the drop-in's"),
            "install what `roost-agent condor-config` prints after any file that sets it, wrap a \
             slot type's own as the drop-in does, and run condor_reconfig",
        ),
    }
}
