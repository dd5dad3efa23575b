//! The flags that name a period, some nodes or a choice, which commands of every subject share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use roost_core::accounts::Filter;
use roost_core::{GroupName, Groups, NodePattern};
use roost_model::{Period, Timestamp};
use roost_program::{Failure, clock};
use roost_terms::{NamedPeriod, When};

/// Parses the `name` of one of `all`, and lists them in the help.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .map(move |word| all.into_iter().find(|&one| name(one) == word).expect("it is possible"))
}

#[derive(Debug, clap::Args)]
pub struct NodeFlags {
    /// Only this node, or those that match a glob or a range, such as 'lab-*' or 'wn[02,10-12]'
    #[arg(long, value_name = "NODE-OR-GLOB")]
    node: Vec<NodePattern>,
}

impl NodeFlags {
    /// Admits every node if none is named.
    pub(crate) fn filter(&self) -> Filter {
        Filter { nodes: self.node.clone(), ..Filter::default() }
    }
}

#[derive(Debug, clap::Args)]
pub struct NodeAndGroupFlags {
    #[command(flatten)]
    nodes: NodeFlags,
    /// Only the nodes of this node group, while they were in it
    #[arg(long, value_name = "NAME")]
    node_group: Vec<GroupName>,
}

impl NodeAndGroupFlags {
    /// Admits every node if none is named. A node group must be one of `groups`.
    pub(crate) fn filter(&self, groups: &Groups) -> Result<Filter, Failure> {
        let mut filter = self.nodes.filter();
        match self.node_group.iter().find(|name| !filter.add_node_group(name, groups)) {
            None => Ok(filter),
            Some(name) => Err(Failure::bad_input(format!(
                "there is no node group {name}: `roost group list` shows a ledger's groups"
            ))),
        }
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
    /// The period asked for. An end that is not given is open.
    pub(crate) fn in_zone(&self, zone: &TimeZone) -> Result<Period, Failure> {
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
