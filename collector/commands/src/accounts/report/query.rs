//! What a report is about, and the flags that say so.

use jiff::tz::TimeZone;
use roost_core::accounts::Filter;
use roost_model::{Outcome, Period};
use roost_program::Failure;
use roost_program::table::Format;

use crate::flags::{NodeFlags, PeriodFlags};

/// What each row of a report stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Attempt,
    #[default]
    Job,
    /// The jobs of one cluster
    Submission,
    User,
    /// The accounting group
    Group,
    Node,
    Schedd,
    Outcome,
    /// Like months and years, in the site's time zone
    Day,
    Month,
    Year,
}

/// What a report is to show.
#[derive(Debug, Clone)]
pub struct Query {
    pub by: By,
    pub period: Period,
    pub filter: Filter,
    /// Only the energy whose work was thrown away, the most first.
    pub wasted: bool,
    /// A table shows fewer decimals of cost and carbon.
    pub format: Format,
}

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// What each row stands for
    #[arg(long, value_enum, default_value_t)]
    pub by: By,
    #[command(flatten)]
    period: PeriodFlags,
    /// Only this user, with or without @domain. Each filter may be given several times
    #[arg(long, value_name = "NAME")]
    user: Vec<String>,
    /// Only this accounting group and its subgroups
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    #[command(flatten)]
    nodes: NodeFlags,
    /// Only the jobs of this schedd
    #[arg(long, value_name = "NAME")]
    schedd: Vec<String>,
    /// Only attempts that are completed, evicted, held, removed, lost or running
    #[arg(long, value_delimiter = ',')]
    outcome: Vec<Outcome>,
    /// Show the energy whose work was thrown away, the most first
    #[arg(long)]
    wasted: bool,
}

impl Selection {
    /// Reads dates in `zone`.
    pub(crate) fn query(&self, zone: &TimeZone, format: Format) -> Result<Query, Failure> {
        let filter = Filter {
            users: self.user.clone(),
            groups: self.group.clone(),
            schedds: self.schedd.clone(),
            outcomes: self.outcome.clone(),
            ..self.nodes.filter()
        };
        let period = self.period.in_zone(zone)?;
        Ok(Query { by: self.by, period, filter, wasted: self.wasted, format })
    }
}
