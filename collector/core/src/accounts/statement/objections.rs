//! What speaks against billing a month as it stands. An admin closes it only by accepting each.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::{NodeName, Timestamp};
use serde::{Deserialize, Serialize};

use crate::accounts::Firmness;

/// Of the jobs' energy or time. A few machines without meters, or a few visitors, hold up no bill.
const TOLERATED_PERCENT: u128 = 5;

/// A reason to doubt a statement, which the admin must accept to close it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ground {
    NoPue,
    Modelled,
    Unassigned,
    BeforeFirstSample,
    UnfinishedImport,
    Unmetered,
    UndoneChanges,
    Unsettled,
}

roost_model::named!(Ground {
    NoPue = "no-pue",
    Modelled = "modelled",
    Unassigned = "unassigned",
    BeforeFirstSample = "before-first-sample",
    UnfinishedImport = "unfinished-import",
    Unmetered = "unmetered",
    UndoneChanges = "undone-changes",
    Unsettled = "unsettled",
});

impl Ground {
    /// What the admin can do about it, as a clause to go in a message.
    pub const fn remedy(self) -> &'static str {
        match self {
            Self::NoPue => "set one with `roost pue set`",
            Self::Modelled => "give the nodes meters or calibrate them",
            Self::Unassigned => "load a table that has its users",
            Self::BeforeFirstSample => "check the year",
            Self::Unmetered => {
                "import those that `--part unmetered` lists, with their watts and cores"
            }
            Self::UndoneChanges => {
                "repeat those that `roost changes --undone` lists and then accept this"
            }
            Self::Unsettled => "wait for the service's own figures, or fetch or load them",
            Self::UnfinishedImport => "let it finish, or repeat the one that `roost verify` names",
        }
    }
}

/// One reason not to close a month, with what was found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub ground: Ground,
    /// As the statement says it.
    pub finding: String,
}

impl Objection {
    pub(super) fn no_pue(nodes: &BTreeSet<NodeName>) -> Option<Self> {
        let first = nodes.first()?;
        let whose = match nodes.len() - 1 {
            0 => format!("node {first}"),
            more => format!("node {first} and {more} more"),
        };
        let finding = format!("no PUE is set for energy of {whose}, so its cooling is not billed");
        Some(Self { ground: Ground::NoPue, finding })
    }

    pub(super) fn modelled(part: u128, jobs: u128) -> Option<Self> {
        let finding = format!("{} is modelled, and so only an estimate", excess(part, jobs)?);
        Some(Self { ground: Ground::Modelled, finding })
    }

    pub(super) fn unassigned(part: u128, jobs: u128) -> Option<Self> {
        let finding = format!("{} is assigned to no cost centre", excess(part, jobs)?);
        Some(Self { ground: Ground::Unassigned, finding })
    }

    pub(super) fn unmetered(unpaid: Duration, all: Duration) -> Option<Self> {
        let part = percent(unpaid.as_micros(), all.as_micros())?;
        let finding =
            format!("{part:.1}% of the jobs' run time was not metered, and no user pays for it");
        Some(Self { ground: Ground::Unmetered, finding })
    }

    /// A restore has undone so many logged changes since a month was last closed.
    pub fn undone_changes(count: u64) -> Option<Self> {
        let finding =
            format!("a restore undid {count} logged change(s), which may have set prices");
        (count > 0).then_some(Self { ground: Ground::UndoneChanges, finding })
    }

    /// Takes the name of each rate that is not settled, from when, and what there is of it then.
    pub fn unsettled(rates: impl Iterator<Item = (String, Timestamp, Firmness)>) -> Option<Self> {
        let each = rates.map(|(name, from, firmness)| match firmness {
            Firmness::Forecast => format!("the {name} at {from} is only a forecast"),
            _ => format!("the {name} at {from} has not come from its feed"),
        });
        let finding = each.collect::<Vec<_>>().join(", and ");
        (!finding.is_empty()).then_some(Self { ground: Ground::Unsettled, finding })
    }

    pub(super) fn before_first_sample() -> Self {
        let finding = "the month ends before any node's first sample".to_owned();
        Self { ground: Ground::BeforeFirstSample, finding }
    }

    /// The ledger holds only a part of some files' attempts.
    pub fn unfinished_import() -> Self {
        let finding = "an import or its removal has not finished".to_owned();
        Self { ground: Ground::UnfinishedImport, finding }
    }
}

fn excess(part: u128, whole: u128) -> Option<String> {
    Some(format!("{:.1}% of the jobs' energy", percent(part, whole)?))
}

/// `None` if so small a part is tolerated.
fn percent(part: u128, whole: u128) -> Option<f64> {
    (part * 100 > whole * TOLERATED_PERCENT).then(|| 100.0 * part as f64 / whole as f64)
}
