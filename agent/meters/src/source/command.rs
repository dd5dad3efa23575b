//! Reads a PDU or a smart plug through a command of the admin's.

use std::process::Command;

use super::polled::{Answer, Meter, TIMEOUT};
use super::{Search, process};
use crate::{MeterConfig, reading};

struct Shell(String);

pub(super) fn search(config: &MeterConfig) -> Search {
    match &config.command {
        Some(script) => Search::found(Shell(script.clone())),
        None => Search::absent("`command` is not set in [meters]"),
    }
}

impl Meter for Shell {
    fn ask(&mut self, closing: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        let printed = process::output(Command::new("sh").args(["-c", &self.0]), TIMEOUT, closing)
            .map_err(|cause| format!("the command {cause}"))?;
        Ok(Answer::machine("the configured command", reading::parse(&printed)?))
    }
}
