//! `roost simulate`: what would have happened under another policy.

mod clocks;
mod html;
mod power;
mod schedule;
mod sla;
mod slides;
mod source;
mod workload;

use roost_program::Failure;

use crate::context::Context;
pub use html::Html;
use source::Source;
pub use workload::Workload;

/// Replay past or generated jobs under another policy
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Examples:
  roost simulate schedule trace.swf.gz --cpus 100 --policy easy
  condor_history -long | roost simulate power - --cpus 512 --cores-per-node 32 \\
      --idle-watts 120 --max-watts 450 --sleep-watts 8")]
pub enum Simulate {
    Schedule(schedule::Schedule),
    Power(Box<power::Power>),
    Clocks(clocks::Clocks),
    Sla(sla::Sla),
    Slides(slides::Slides),
}

impl Simulate {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Schedule(command) => command.run(context),
            Self::Power(command) => command.run(context),
            Self::Clocks(command) => command.run(context),
            Self::Sla(command) => command.run(context),
            Self::Slides(command) => command.run(context),
        }
    }
}
