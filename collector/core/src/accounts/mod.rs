//! The audit, its prices and its statements: metered energy goes in, and sums come out.

mod attempt;
mod audit;
mod centres;
mod draw;
mod filter;
mod grouping;
mod job;
mod labels;
mod node;
mod occupancy;
mod partial;
pub mod past;
mod pricing;
mod pue;
mod quarter;
mod resources;
mod rollup;
mod row_lengths;
mod schedule;
mod series;
mod span;
pub mod statement;
mod surcharge;
mod total;
mod totals;
mod usage;
mod waste;

pub use attempt::{AttemptAccount, Evidence, Logged};
pub use audit::Audit;
pub use centres::{
    Assignment, Centre, CostCentres, Directory, KnownNames, Payer, Shares, UnevenShares,
};
pub use filter::Filter;
pub use grouping::{Grouping, Key};
pub use job::{JobKey, Namesake, Place, Standing, places, standings};
pub use node::{NodeAudit, Presence, silence_limit};
pub use occupancy::Portion;
pub use partial::Partial;
pub use pricing::{Factors, Pricing};
pub use pue::{NodePue, PueBook, PueSetting, Scope};
pub use quarter::Quarter;
pub use resources::{Held, Resources};
pub use rollup::Rollup;
pub use row_lengths::{row_ends, row_starts};
pub use schedule::{Plan, RateRows, RateSetting, Schedule};
pub use series::Series;
pub use span::{Contradiction, Span, growth};
pub use surcharge::{Surcharge, Surcharges};
pub use total::Total;
pub use totals::Totals;
pub use usage::{AttemptUsage, Metered, NodeUsage, Piece};
pub use waste::{Loss, Waste};
