//! Reads a PDU or a smart plug through a command of the admin's.

use roost_program::{Failure, Subprocess};

use super::enclosure::Coverage;
use super::meter::{Answer, Meter, Search, TIMEOUT};
use super::process;
use crate::{MeterConfig, reading};

struct Shell(String);

pub(super) fn search(config: &MeterConfig) -> Result<Search, Failure> {
    let Some(script) = &config.command else {
        return Ok(Search::absent("`command` is not set in [meters]"));
    };
    roost_bmc::check_command(script)
        .map_err(|cause| Failure::bad_input(format!("[meters] command: {cause}")))?;
    Ok(Search::found(Shell(script.clone())))
}

impl Meter for Shell {
    fn ask(&mut self, closing: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        let shell = Subprocess::new("sh").args(["-c", &self.0]).timeout(TIMEOUT);
        let printed =
            process::output(shell, closing).map_err(|cause| format!("the command {cause}"))?;
        let coverage = Coverage { is_own: true, ..Coverage::default() };
        Ok(Answer::machine("the configured command", reading::parse(&printed)?, coverage))
    }
}
