//! What every source of attempts is shown of the machine.

use std::path::Path;

use roost_model::Moment;

use crate::clock::Clock;
use crate::cpu::Processes;

/// The machine at one moment.
pub struct View<'a> {
    pub processes: &'a Processes,
    pub sysfs: &'a Path,
    pub clock: &'a Clock,
    pub now: Moment,
}
