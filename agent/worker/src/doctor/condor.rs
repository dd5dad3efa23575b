//! Checks that the startd is wired to this agent.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use roost_condor::{ToolError, config_values};
use roost_model::power::Hindrance;
use roost_program::Findings;

use crate::condor::{drop_in, gate};

const INSTALL: &str = "roost-agent condor-config > /etc/condor/config.d/60-roost-agent.conf";
const PROGRAM: &str = "STARTD_CRON_ROOST_EXECUTABLE";
const ARGUMENTS: &str = "STARTD_CRON_ROOST_ARGS";
const SETTINGS: [&str; 9] = [
    "ROOST_OPEN",
    "ROOST_KEEP_CLAIM",
    "STARTD_CRON_JOBLIST",
    PROGRAM,
    ARGUMENTS,
    "STARTD_HISTORY",
    "EXECUTE",
    "HIBERNATE",
    "HIBERNATE_CHECK_INTERVAL",
];

pub fn examine(data_dir: &Path, findings: &mut Findings) {
    let values = match config_values(&SETTINGS) {
        Ok(values) => values,
        Err(error @ ToolError::NotInstalled { .. }) => {
            let found = format_args!("{error}, so the machine is metered but no job is");
            return findings.warn("htcondor", found, "install HTCondor, or put its tools on PATH");
        }
        Err(error) => {
            return findings.fault("htcondor", error, "mend its configuration, or CONDOR_CONFIG");
        }
    };
    let [open, keep_claim, jobs, program, arguments, history, execute, hibernate, interval] =
        std::array::from_fn(|n| values[n].as_deref().unwrap_or_default());
    if open.is_empty() {
        findings.fault("drop-in", "it is missing", format_args!("{INSTALL} && condor_reconfig"));
    } else if keep_claim.is_empty() {
        let found = "it is a copy of an older one, with which a long sleep kills the startd";
        findings.fault("drop-in", found, format_args!("{INSTALL} && condor_reconfig"));
    } else if !jobs.split([' ', ',']).any(|job| job.eq_ignore_ascii_case("ROOST")) {
        findings.fault(
            "drop-in",
            "a later file replaces STARTD_CRON_JOBLIST",
            "keep $(STARTD_CRON_JOBLIST) in the line that `condor_config_val -v \
             STARTD_CRON_JOBLIST` shows, and run condor_reconfig",
        );
    } else if !Path::new(program).is_file() {
        let found = format_args!("it runs {program}, which is not there");
        findings.fault("drop-in", found, overriding(PROGRAM, data_dir));
    } else if !drop_in::names(arguments, data_dir) {
        let found = format_args!("it is for another agent: {arguments}");
        findings.fault("drop-in", found, overriding(ARGUMENTS, data_dir));
    } else {
        findings.ok("drop-in", format_args!("it runs {program}"));
    }
    examine_files(history, execute, findings);
    if !hibernate.is_empty() && !["", "0"].contains(&interval) {
        findings.warn(
            "hibernate",
            "HTCondor's own HIBERNATE is on, and Roost wakes no node that it has put to sleep",
            "set HIBERNATE_CHECK_INTERVAL = 0 and run condor_reconfig",
        );
    }
    match gate::ask() {
        Ok(Some(_)) => findings.ok("startd", "it answers, and Roost can close it to new jobs"),
        Err(Hindrance::CannotSleep(why)) => {
            findings.fault("startd", why, "mend that, and run condor_reconfig");
        }
        Ok(None) | Err(_) => findings.warn("startd", "none is running", "systemctl start condor"),
    }
}

/// A later file, since the drop-in may be a package's, which the next upgrade puts back.
fn overriding(setting: &str, data_dir: &Path) -> String {
    match drop_in::for_this_program(data_dir) {
        Ok(text) => format!(
            "add this line to /etc/condor/config.d/61-roost-agent.conf and run condor_reconfig: {}",
            text.lines().find(|line| line.starts_with(setting)).expect("the drop-in sets it")
        ),
        Err(unfit) => unfit.to_string(),
    }
}

fn examine_files(history: &str, execute: &str, findings: &mut Findings) {
    let fix = "let the agent's user read it";
    // The startd makes the history when the first job ends.
    let opened = File::open(history).or_else(|error| match Path::new(history).parent() {
        Some(folder) if error.kind() == ErrorKind::NotFound => File::open(folder),
        _ => Err(error),
    });
    match opened {
        _ if history.is_empty() => findings.fault(
            "history",
            "STARTD_HISTORY is off, so short attempts and outcomes are missed",
            "set STARTD_HISTORY = $(LOG)/startd_history",
        ),
        Ok(_) => findings.ok("history", format_args!("{history} can be read")),
        Err(error) => {
            findings.fault("history", format_args!("cannot read {history}: {error}"), fix)
        }
    }
    match File::open(execute) {
        Ok(_) => findings.ok("execute", format_args!("{execute} can be watched")),
        Err(error) => findings.warn(
            "execute",
            format_args!("cannot watch {execute}, so starts are seen a sample late: {error}"),
            fix,
        ),
    }
}
