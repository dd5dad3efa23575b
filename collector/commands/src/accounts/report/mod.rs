//! The reports of energy, cost and carbon.
//!
//! The columns of `roost report` and `roost audit` are in `columns.rs`, with a function for each
//! kind of row. To add one, add a `"name": value` line there: tables, CSV, JSON and the API follow.

mod columns;
mod command;
mod efficiency;
mod idle;
mod job;
mod job_arithmetic;
mod job_slowing;
mod job_summary;
mod jobs_page;
mod keys;
mod listing;
mod pool_power;
mod query;
mod ranking;
mod retire;
mod sieve;
mod submissions;
mod tally;
mod waste;

pub(crate) use columns::{Columns, presented};
pub(crate) use command::ReportCommand;
pub(crate) use efficiency::Efficiency;
pub(crate) use idle::Idle;
pub(crate) use job::Job;
pub use job::JobReport;
pub(crate) use pool_power::PoolPower;
pub(crate) use query::Selection;
pub(crate) use tally::Tally;
