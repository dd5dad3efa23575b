//! What a report is about, and the flags that say so.

use jiff::tz::TimeZone;
use roost_core::Groups;
use roost_core::accounts::{Filter, Grouping};
use roost_model::{JobId, Outcome, Period};
use roost_program::Failure;
use roost_terms::Calendar;

use crate::flags::{NodeAndGroupFlags, PeriodFlags};

/// What each row of a report stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Attempt,
    Job,
    /// The jobs of one cluster
    Submission,
    User,
    /// The accounting group, with its subgroups
    Group,
    /// The accounting group that a job names, without those below it
    Subgroup,
    /// The person behind a portal or a shared account
    GroupUser,
    Project,
    CostCentre,
    Node,
    NodeGroup,
    Schedd,
    Outcome,
    /// Like months and years, in the site's time zone
    Day,
    Month,
    Year,
}

impl By {
    fn grouping(self) -> Option<Grouping> {
        Some(match self {
            Self::Attempt => return None,
            Self::Job => Grouping::Job,
            Self::Submission => Grouping::Submission,
            Self::User => Grouping::User,
            Self::Group => Grouping::Group,
            Self::Subgroup => Grouping::Subgroup,
            Self::GroupUser => Grouping::GroupUser,
            Self::Project => Grouping::Project,
            Self::CostCentre => Grouping::CostCentre,
            Self::Node => Grouping::Node,
            Self::NodeGroup => Grouping::NodeGroup,
            Self::Schedd => Grouping::Schedd,
            Self::Outcome => Grouping::Outcome,
            Self::Day => Grouping::Calendar(Calendar::Day),
            Self::Month => Grouping::Calendar(Calendar::Month),
            Self::Year => Grouping::Calendar(Calendar::Year),
        })
    }
}

/// What a report is to show.
#[derive(Debug, Clone)]
pub struct Query {
    /// One key or two. With none, it lists attempts.
    pub by: Vec<Grouping>,
    pub period: Period,
    pub filter: Filter,
    /// Only the rows that wasted energy, the most first.
    pub wasted: bool,
}

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// What each row stands for: one key, or two with a comma between them
    #[arg(long, value_name = "KEY", value_enum, value_delimiter = ',', default_value = "job")]
    pub by: Vec<By>,
    #[command(flatten)]
    period: PeriodFlags,
    /// Only this user, with or without @domain. Each filter may be given several times
    #[arg(long, value_name = "NAME")]
    user: Vec<String>,
    /// Only this accounting group and its subgroups
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    #[command(flatten)]
    nodes: NodeAndGroupFlags,
    /// Only the jobs of this schedd
    #[arg(long, value_name = "NAME")]
    schedd: Vec<String>,
    /// Only the jobs with this number
    #[arg(long, value_name = "CLUSTER.PROC")]
    job: Vec<JobId>,
    /// Only attempts that are completed, evicted, held, removed, lost or running
    #[arg(long, value_delimiter = ',')]
    outcome: Vec<Outcome>,
    /// Rank by waste: work thrown away, failed jobs, and unused cores, GPUs and memory
    #[arg(long)]
    pub wasted: bool,
}

impl Selection {
    /// Reads dates in `zone`, and finds node groups among `groups`.
    pub(crate) fn query(&self, zone: &TimeZone, groups: &Groups) -> Result<Query, Failure> {
        let filter = Filter {
            users: self.user.clone(),
            groups: self.group.clone(),
            schedds: self.schedd.clone(),
            jobs: self.job.clone(),
            outcomes: self.outcome.clone(),
            ..self.nodes.filter(groups)?
        };
        let (by, period) = (self.keys()?, self.period.in_zone(zone)?);
        Ok(Query { by, period, filter, wasted: self.wasted })
    }

    fn keys(&self) -> Result<Vec<Grouping>, Failure> {
        let fault = match self.by[..] {
            [By::Attempt, _] | [_, By::Attempt] => {
                "a row by attempt is one attempt, and takes no second key: give --by attempt alone"
            }
            [first, second] if first == second => "--by names one key twice: give it once",
            [_] | [_, _] => return Ok(self.by.iter().filter_map(|by| by.grouping()).collect()),
            _ => "--by takes one key or two, such as user,month: narrow the rest with a filter",
        };
        Err(Failure::bad_input(fault))
    }
}
