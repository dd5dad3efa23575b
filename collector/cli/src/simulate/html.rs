//! The flag that asks for a report.

use std::path::PathBuf;

use roost_program::Failure;
use roost_sim::report::Report;

#[derive(Debug, clap::Args)]
pub struct Html {
    /// Also write a report with plots: one HTML file that needs no other
    #[arg(long, value_name = "FILE", display_order = 90)]
    html: Option<PathBuf>,
}

impl Html {
    pub fn write(&self, report: impl FnOnce() -> Report) -> Result<(), Failure> {
        let Some(path) = &self.html else { return Ok(()) };
        std::fs::write(path, report().html())
            .map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))
    }
}
