//! What the agent asks of systemd itself. Everything here blocks.

use std::path::Path;
use std::time::Duration;

use roost_program::{Subprocess, SubprocessError};

use crate::rest::Absence;

const START_TIMEOUT: Duration = Duration::from_secs(40);
/// A machine that is stopping all its services answers slowly, and with no answer its time off
/// is unknown. This is well inside the 90 s that systemd gives a service to stop.
const LIST_TIMEOUT: Duration = Duration::from_secs(20);

/// Returns when the one-shot unit has run.
pub fn run_unit(unit: &str) -> Result<(), SubprocessError> {
    let start = Subprocess::new("systemctl").args(["--no-ask-password", "start", unit]);
    start.timeout(START_TIMEOUT).run().map(drop)
}

/// Where the machine is going, if it is shutting down and not merely stopping the agent.
pub fn shutdown(run_dir: &Path) -> Option<Absence> {
    run_dir.join("systemd/system").exists().then_some(())?;
    let list = Subprocess::new("systemctl").args(["--no-legend", "--full", "list-jobs"]);
    let jobs = list.timeout(LIST_TIMEOUT).run();
    let jobs =
        jobs.inspect_err(|error| tracing::warn!("cannot tell whether this is a shutdown: {error}"));
    jobs.ok()?.split_whitespace().find_map(|unit| match unit {
        "poweroff.target" => Some(Absence::Off),
        "reboot.target" | "kexec.target" => Some(Absence::Rebooting),
        _ => None,
    })
}
