//! `roost limit`.

use std::time::Duration;

use roost_core::GroupName;
use roost_core::power::{Ceiling, Limit, LimitId, WeeklyHours};
use roost_model::{Period, Timestamp};
use roost_program::table::{Cell, Table};
use roost_program::{Failure, clock};
use roost_terms::{Intensity, Price};

use super::LimitState;
use super::order::Until;
use crate::rows::table_of;
use crate::text::one_line;
use crate::{Context, Warning, is_running};

/// So long a time has each hour of the week, even if a change of the clocks skips one.
const EVERY_WEEKLY_HOUR: Duration = Duration::from_secs(15 * 24 * 3600);

/// Hold the pool, or a group of nodes, below some watts. It is no protection for a breaker
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost limit set 90kW --group machine-room --hours 'mon-fri 13:00-18:00'")]
pub enum LimitCommand {
    /// Add a limit. It slows, closes and sleeps nodes in every mode, and never evicts a job
    #[command(after_help = "\
Example:
  roost limit set 90kW --until 2h")]
    Set(Box<Set>),
    /// List the limits that have not ended, with each one's draw and shortfall
    #[command(after_help = "\
Example:
  roost limit list")]
    List,
    /// Remove a limit, which lifts it
    #[command(after_help = "\
Example:
  roost limit remove 3")]
    Remove {
        /// As `roost limit list` gives it
        #[arg(required_unless_present = "all")]
        id: Option<u32>,
        /// Every limit
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// Why, for the log
        #[arg(long, value_name = "TEXT", value_parser = one_line)]
        reason: Option<String>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Set {
    /// The machines' draw before PUE, such as 90000 or 90kW
    watts: Ceiling,
    /// Only the nodes of this group [default: the pool]
    #[arg(long)]
    group: Option<GroupName>,
    /// When it begins: a time, or a duration from now [default: now]
    #[arg(long, value_name = "TIME")]
    from: Option<Until>,
    /// When it ends: a time, or a duration from now [default: when it is removed]
    #[arg(long, value_name = "TIME")]
    until: Option<Until>,
    /// Only in these hours of the site's week, such as 'mon-fri 13:00-18:00'
    #[arg(long)]
    hours: Option<WeeklyHours>,
    /// Only while a kWh costs more than this
    #[arg(long, value_name = "PRICE", allow_negative_numbers = true)]
    above_price: Option<Price>,
    /// Only while a kWh emits more grams of CO2e than this. With --above-price, either will do
    #[arg(long, value_name = "GRAMS")]
    above_carbon: Option<Intensity>,
    /// Only log what it would do
    #[arg(long)]
    observe: bool,
    /// Why, for the log
    #[arg(long, value_name = "TEXT", value_parser = one_line)]
    reason: Option<String>,
}

impl LimitCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set(set) => set.run(context),
            Self::List => {
                let runs = is_running(&context.data_dir);
                let limits = LimitState::all(&context.open()?, runs, clock::now())?;
                context.rows(table(&limits))?;
                context.warn(limits.iter().filter_map(LimitState::miss).map(Warning::LimitNotMet));
                context.warn((!runs && !limits.is_empty()).then_some(Warning::NoCollector));
                Ok(())
            }
            Self::Remove { id, reason, .. } => {
                let (id, by) = (id.map(|id| LimitId(id.into())), context.author());
                let removed = context.open()?.remove_limits(id, &by, reason.as_deref())?;
                if let Some(LimitId(id)) = id.filter(|_| removed.is_empty()) {
                    let cause = format!("there is no limit {id}: see `roost limit list`");
                    return Err(Failure::bad_input(cause));
                }
                context.note(format_args!("removed {} limit(s)", removed.len()));
                Ok(())
            }
        }
    }
}

impl Set {
    fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open_or_create()?;
        let since = self.from.map_or(Ok(Timestamp::MIN), |from| from.any_time(&ledger))?;
        let until = self.until.map_or(Ok(Timestamp::MAX), |until| until.time(&ledger))?;
        let mut limit = Limit {
            id: LimitId(0),
            ceiling: self.watts,
            group: self.group,
            period: Period::new(since, until),
            hours: self.hours,
            above_price: self.above_price,
            above_carbon: self.above_carbon,
            is_observed: self.observe,
        };
        let ahead = since.max(clock::now());
        let ahead = Period::new(ahead, ahead + EVERY_WEEKLY_HOUR);
        let by_hours = Limit { above_price: None, above_carbon: None, ..limit.clone() };
        if let Some(hours) = limit.hours.filter(|_| since < until)
            && by_hours.periods(ahead, &ledger.pricing_during(ahead)?).is_empty()
        {
            return Err(Failure::bad_input(format!(
                "it would never hold, since '{hours}' does not come before {until}: give a later \
                 --until, or other --hours"
            )));
        }
        limit.id = ledger.add_limit(&limit, &context.author(), self.reason.as_deref())?;
        let snapshot = ledger.snapshot()?;
        let pricing = snapshot.pricing();
        if limit.above_price.is_some() && pricing.tariff.settings().is_empty() {
            context.warn([Warning::LimitWithoutRate("tariff")]);
        }
        if limit.above_carbon.is_some() && pricing.carbon.settings().is_empty() {
            context.warn([Warning::LimitWithoutRate("carbon intensity")]);
        }
        context.warn((!is_running(&context.data_dir)).then_some(Warning::NoCollector));
        context.rows(table(&[LimitState { limit, standing: None }]))
    }
}

fn table(limits: &[LimitState]) -> Table {
    let decimal = |rate: Option<String>| rate.map(Cell::Decimal);
    let table = table_of! {
        for state in limits;
        let LimitState { limit, standing } = state;
        let standing = standing.as_ref();
        let period = standing.and_then(|it| it.period);
        "id": limit.id.0,
        "watts": limit.ceiling.watts(),
        "group": limit.group.as_ref().map(GroupName::as_str),
        "state": state.name(),
        "draw_watts": standing.map(|it| it.draw_watts),
        "shortfall_watts": standing.map(|it| it.shortfall_watts),
        "lasting_shortfall_watts": standing.map(|it| it.lasting_shortfall_watts),
        "from": Some(limit.period.since).filter(|&since| since != Timestamp::MIN),
        "until": Some(limit.period.until).filter(|&until| until != Timestamp::MAX),
        "hours": limit.hours.as_ref().map(Cell::text),
        "above_price": decimal(limit.above_price.map(|price| price.to_string())),
        "above_carbon": decimal(limit.above_carbon.map(|grams| grams.to_string())),
        "mode": state.mode(),
        "next_start": period.map(|it| it.since).filter(|_| !state.is_in_force()),
        "nodes": standing.map(|it| u64::from(it.nodes)),
        "slowed": standing.map(|it| u64::from(it.slowed)),
        "closed": standing.map(|it| u64::from(it.closed)),
        "paused": standing.map(|it| u64::from(it.paused)),
        "asleep": standing.map(|it| u64::from(it.asleep)),
        "unmetered": standing.map(|it| u64::from(it.unmetered)),
    };
    table.brief("id watts group state mode draw_watts shortfall_watts until? hours? from? above_price? above_carbon? slowed? closed?")
}
