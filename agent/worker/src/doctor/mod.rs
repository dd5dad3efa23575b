//! `roost-agent doctor`: checks all that the agent depends on, and changes nothing.

mod account;
mod collector;
mod condor;

use roost_program::table::Format;
use roost_program::{Failure, Findings};

use crate::config::File;
use crate::{restrict, sleep};

pub fn run(file: File, format: Format) -> Result<(), Failure> {
    let (mut findings, mut as_root) = (Findings::default(), Findings::default());
    let (data_dir, sysfs) = (file.data_dir(), file.meters.sysfs());
    sleep::doctor::wake_on_lan(&file.sleep, sysfs, &mut as_root);
    account::assume(data_dir, &mut findings)?;
    roost_meters::examine(&file.meters, data_dir, &mut findings);
    condor::examine(data_dir, &mut findings);
    collector::examine(&file, &mut findings)?;
    findings.append(as_root);
    sleep::doctor::sleep_states(&file.sleep, sysfs, &mut findings);
    restrict::doctor::examine(&file, &mut findings);
    findings.table(format).print(format)?;
    findings.fail_on_fault()
}
