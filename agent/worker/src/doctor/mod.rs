//! `roost-agent doctor`: checks all that the agent depends on, and changes nothing.

mod account;
mod collector;
mod condor;

use roost_program::table::Format;
use roost_program::{Checkup, Failure};

use crate::config::{self, File};
use crate::sleep;

pub fn run(file: File, format: Format) -> Result<(), Failure> {
    let (mut checkup, mut as_root) = (Checkup::default(), Checkup::default());
    let (data_dir, sysfs) = (file.data_dir(), config::sysfs(&file.meters));
    sleep::doctor::wake_on_lan(&file.sleep, sysfs, &mut as_root);
    account::assume(data_dir, &mut checkup)?;
    roost_meters::examine(&file.meters, data_dir, &mut checkup);
    condor::examine(data_dir, &mut checkup);
    collector::examine(&file, &mut checkup)?;
    checkup.append(as_root);
    sleep::doctor::sleep_states(&file.sleep, sysfs, &mut checkup);
    checkup.table(format).print(format)?;
    checkup.verdict()
}
