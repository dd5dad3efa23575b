//! `roost sleep` and `roost maintenance`.

use roost_core::power::{Command, Stage};
use roost_program::Failure;

use super::order::{self, OrderFlags, Until};
use super::targets::Targets;
use crate::{Context, is_running};

/// Put nodes to sleep. A node's agent refuses while a job, a person or an inhibitor is there
#[derive(Debug, clap::Args)]
#[command(
    mut_group("targets", |group| group.required(true)),
    after_help = "\
Examples:
  roost sleep w1 'lab-*'
  roost sleep --drain --group rack4 --until '2026-12-28 08:00' --reason 'cooling is off'"
)]
pub struct Sleep {
    #[command(flatten)]
    targets: Targets,
    /// Whatever its timers, its outside load or the means of waking it
    #[arg(long)]
    force: bool,
    /// Close it to new jobs, and let those that are running finish first
    #[arg(long)]
    drain: bool,
    /// Return only when it has gone to sleep, and stayed so for a few seconds
    #[arg(long)]
    wait: bool,
    /// Keep it asleep until this time, or for this long, and then wake it. A drain ends then too
    #[arg(long, value_name = "TIME")]
    until: Option<Until>,
    #[command(flatten)]
    flags: OrderFlags,
}

impl Sleep {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let Self { force, drain, .. } = self;
        let mut ledger = context.open()?;
        let until = self.until.map(|until| until.time(&ledger)).transpose()?;
        let nodes = self.targets.find(&ledger)?;
        let goal = match (self.wait, drain) {
            (true, _) => Stage::Done,
            (false, true) => Stage::Begun,
            (false, false) => Stage::Cleared,
        };
        let order = self.flags.order(context, Command::Sleep { force, drain, until });
        order::give(context, &mut ledger, &nodes, &order, goal)
    }
}

/// Mark nodes as in maintenance: they are never woken, and sleep only when told to
#[derive(Debug, clap::Args)]
#[command(
    mut_group("targets", |group| group.required(true)),
    after_help = "\
Examples:
  roost maintenance on w7 --reason 'new power supply'
  roost maintenance off w7"
)]
pub struct Maintenance {
    #[arg(value_enum, value_name = "on|off", hide_possible_values = true)]
    switch: Switch,
    #[command(flatten)]
    targets: Targets,
    /// Why, for the nodes' history
    #[arg(long, value_name = "TEXT", value_parser = order::reason)]
    reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

impl Maintenance {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        let nodes = self.targets.find(&ledger)?;
        let flags = OrderFlags { dry_run: false, reason: self.reason };
        let order = flags.order(context, Command::Maintenance(self.switch == Switch::On));
        if is_running(&context.data_dir) {
            return order::give(context, &mut ledger, &nodes, &order, Stage::Done);
        }
        let ids: Vec<_> = nodes.iter().map(|node| node.id).collect();
        ledger.add_requests(&ids, &order)?;
        context.note("no collector is running; the next takes this order before it wakes anything");
        Ok(())
    }
}
