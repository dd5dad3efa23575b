//! The audit, with no I/O: metered energy and dated PUEs go in, sums come out.

mod attempt;
mod audit;
mod calendar;
mod groups;
mod job;
mod node;
pub mod past;
mod period;
pub mod power;
mod pue;
mod quarter;
mod series;
mod span;
mod totals;
mod usage;

pub use attempt::AttemptAccount;
pub use audit::Audit;
pub use calendar::{Calendar, Month, NamedPeriod, When};
pub use groups::{GroupName, Groups, NodePattern};
pub use job::{JobKey, Namesake, Place, places};
pub use node::{NodeAudit, Presence, silence_limit};
pub use period::Period;
pub use pue::{NodePue, PueBook, PueSetting, Scope};
pub use quarter::Quarter;
pub use series::Series;
pub use span::{Contradiction, Span, growth};
pub use totals::{Grouping, Key, Total, Totals};
pub use usage::{AttemptUsage, Metered, NodeUsage, Piece};
