//! `roost why` and `roost history`: why nodes slept and woke.

use roost_program::table::Cell;
use roost_program::{Failure, clock};

use super::standing::Standing;
use super::targets::Targets;
use crate::flags::PeriodFlags;
use crate::rows::table_of;
use crate::{Context, is_running};

/// Say why nodes are in the state that they are in
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost why w1")]
pub struct Why {
    #[command(flatten)]
    targets: Targets,
}

impl Why {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (ledger, runs) = (context.open()?, is_running(&context.data_dir));
        let (nodes, now) = (self.targets.find(&ledger)?, clock::now());
        let (mut records, controls) = (ledger.power_records()?, ledger.controls()?);
        context.rows(
            table_of! {
                for node in &nodes;
                let record = records.remove(&node.name).unwrap_or_default();
                let standing = Standing::of(node, &record, runs, now);
                let controls = controls.get(&node.name);
                let held = standing.restriction(controls).filter(|it| !it.is_none());
                let offer = controls.and_then(|it| Some(&it.status.as_ref()?.offer));
                "node": node.name.as_str(),
                "state": Cell::text(standing.state),
                "since": standing.since,
                "reason": standing.reason,
                "trigger": (standing.state == record.state).then(|| record.trigger.to_string()),
                "hold": Standing::hold(&record),
                "quarantine_until": record.quarantine,
                "sleeps_24h": u64::from(record.sleeps_in_day(now)),
                "wake_seconds": record.wake_time,
                "wake_on_lan": record.wake_on_lan.map(|packet| packet.mac.to_string()),
                "restriction": held.map(Cell::text),
                "limit": record.limit.map(|id| id.0),
                "cannot_be_slowed": offer.and_then(|it| it.clocks.as_ref().err()).map(Cell::text),
            }
            .brief("node state since? restriction? reason hold?"),
        )
    }
}

/// Show each sleep, wake and refusal, with who asked and why
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost history w1 --period today")]
pub struct History {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    period: PeriodFlags,
}

impl History {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let ledger = context.open()?;
        let period = self.period.in_zone(&ledger.time_zone()?)?;
        let nodes = self.targets.find(&ledger)?;
        let mut events = Vec::new();
        for node in &nodes {
            let own = ledger.power_history(node.id, period)?;
            events.extend(own.into_iter().map(|event| (node, event)));
        }
        events.sort_by_key(|(_, event)| event.number);
        context.rows(
            table_of! {
                for (node, event) in events;
                "time": event.at,
                "node": node.name.as_str(),
                "state": event.state,
                "by": event.by,
                "event": event.what,
            }
            .brief("time node state by? event"),
        )
    }
}
