//! The flags that say what a report is about.

use jiff::tz::TimeZone;
use roost_core::NodePattern;
use roost_core::accounts::Filter;
use roost_model::{Outcome, Period, Timestamp};
use roost_program::table::Format;
use roost_program::{Failure, clock};
use roost_terms::{NamedPeriod, When};

use super::report::{By, Query};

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
    pub fn query(&self, zone: &TimeZone, format: Format) -> Result<Query, Failure> {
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

#[derive(Debug, clap::Args)]
pub struct NodeFlags {
    /// Only this node, or those that match a glob or a range, such as 'lab-*' or 'wn[02,10-12]'
    #[arg(long, value_name = "NODE-OR-GLOB")]
    node: Vec<NodePattern>,
}

impl NodeFlags {
    pub fn filter(&self) -> Filter {
        Filter { nodes: self.node.clone(), ..Filter::default() }
    }
}

#[derive(Debug, clap::Args)]
pub struct PeriodFlags {
    /// 2026, 2026-11, 2026-11-05, today, yesterday, this-month, last-month, this-year or last-year
    #[arg(long, conflicts_with_all = ["since", "until"])]
    period: Option<NamedPeriod>,
    /// The period's start: RFC 3339, or a date or date and time in the site's time zone
    #[arg(long, value_name = "TIME")]
    since: Option<When>,
    /// The period's end, which is not part of it
    #[arg(long, value_name = "TIME")]
    until: Option<When>,
}

impl PeriodFlags {
    pub fn in_zone(&self, zone: &TimeZone) -> Result<Period, Failure> {
        if let Some(period) = self.period {
            return Ok(period.period(clock::now(), zone));
        }
        let since = self.since.map_or(Ok(Timestamp::MIN), |since| since.in_zone(zone))?;
        let until = self.until.map_or(Ok(Timestamp::MAX), |until| until.in_zone(zone))?;
        if since > until {
            return Err(Failure::bad_input(format!("--since {since} is after --until {until}")));
        }
        Ok(Period::new(since, until))
    }
}
