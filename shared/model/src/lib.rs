//! Units, records and the energy split. Nothing here reads a clock, a file or a socket.
//!
//! Start at [`Splitter`]. It divides a node's readings ([`Draw`]) among its [`Attempt`]s and gives
//! the [`Record`]s that the agent sends. [`Energy`], [`Watts`], [`Pue`] and [`Timestamp`] are the
//! units, and [`Decimal`] reads exact numbers. [`matching`] says which records are of one attempt,
//! and [`power`] holds the agent's side of sleep and of restrictions.
//!
//! Add a type here only if both the agent and the collector need it. Records are sent and stored,
//! so a change to their fields is a change to the wire and the spool.

mod apportion;
mod attempt;
mod decimal;
mod details;
mod draw;
pub mod duration;
pub mod hardware;
mod labels;
pub mod matching;
mod node;
mod period;
pub mod picojoules;
pub mod power;
mod record;
mod split;
mod splitter;
mod text;
mod time;
mod units;
pub mod user;

pub use apportion::apportion;
pub use attempt::{Attempt, AttemptEnd, AttemptId, Exit, Job, JobId, Outcome, Sequel};
pub use decimal::Decimal;
pub use details::{Details, Footprint};
pub use draw::{Draw, GpuDraw, Inputs, Quality};
pub use labels::{CLOCK_TOLERANCE, Relabelling};
pub use node::{Interface, KflopsSource, MacAddress, NodeFacts, NodeName};
pub use period::Period;
pub use record::{Entry, Record, Restricted, Sample, Share, Split, StreamId, UnsoundRecord};
pub use split::Power;
pub use splitter::{Progress as SplitterProgress, Splitter};
pub use time::{Moment, QUARTER_HOUR, Timestamp};
pub use units::{Energy, FacilityEnergy, InvalidValue, Pue, Watts};
