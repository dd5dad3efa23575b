//! Checks that the startd is wired to this agent.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use roost_condor::{ToolError, config_values};
use roost_model::power::Hindrance;
use roost_program::Checkup;

use crate::condor::{drop_in, gate};

const INSTALL: &str = "roost-agent condor-config > /etc/condor/config.d/60-roost-agent.conf";
const SETTINGS: [&str; 5] = [
    "STARTD_CRON_JOBLIST",
    "STARTD_CRON_ROOST_EXECUTABLE",
    "STARTD_CRON_ROOST_ARGS",
    "STARTD_HISTORY",
    "EXECUTE",
];

pub fn examine(data_dir: &Path, checkup: &mut Checkup) {
    let values = match config_values(&SETTINGS) {
        Ok(values) => values,
        Err(error @ ToolError::NotInstalled { .. }) => {
            let found = format_args!("{error}, so the machine is metered but no job is");
            return checkup.warn("htcondor", found, "install HTCondor, or put its tools on PATH");
        }
        Err(error) => {
            return checkup.fault("htcondor", error, "mend its configuration, or CONDOR_CONFIG");
        }
    };
    let [jobs, program, arguments, history, execute] =
        std::array::from_fn(|n| values[n].as_deref().unwrap_or_default());
    if !jobs.split([' ', ',']).any(|job| job.eq_ignore_ascii_case("ROOST")) {
        let found = "the drop-in is missing, or a later file replaces STARTD_CRON_JOBLIST";
        checkup.fault("drop-in", found, format_args!("{INSTALL} && condor_reconfig"));
    } else if !Path::new(program).is_file() {
        checkup.fault("drop-in", format_args!("it runs {program}, which is not there"), INSTALL);
    } else if !drop_in::names(arguments, data_dir) {
        checkup.fault("drop-in", format_args!("it is for another agent: {arguments}"), INSTALL);
    } else {
        checkup.ok("drop-in", format_args!("it runs {program}"));
    }
    examine_files(history, execute, checkup);
    match gate::ask() {
        Ok(Some(_)) => checkup.ok("startd", "it answers, and Roost can close it to new jobs"),
        Err(Hindrance::CannotSleep(why)) => {
            checkup.fault("startd", why, "mend that, and run condor_reconfig");
        }
        Ok(None) | Err(_) => checkup.warn("startd", "none is running", "systemctl start condor"),
    }
}

fn examine_files(history: &str, execute: &str, checkup: &mut Checkup) {
    let fix = "let the agent's user read it";
    // The startd makes the history when the first job ends.
    let opened = File::open(history).or_else(|error| match Path::new(history).parent() {
        Some(folder) if error.kind() == ErrorKind::NotFound => File::open(folder),
        _ => Err(error),
    });
    match opened {
        _ if history.is_empty() => checkup.fault(
            "history",
            "STARTD_HISTORY is off, so short attempts and outcomes are missed",
            "set STARTD_HISTORY = $(LOG)/startd_history",
        ),
        Ok(_) => checkup.ok("history", format_args!("{history} can be read")),
        Err(error) => checkup.fault("history", format_args!("cannot read {history}: {error}"), fix),
    }
    match File::open(execute) {
        Ok(_) => checkup.ok("execute", format_args!("{execute} can be watched")),
        Err(error) => checkup.warn(
            "execute",
            format_args!("cannot watch {execute}, so starts are seen a sample late: {error}"),
            fix,
        ),
    }
}
