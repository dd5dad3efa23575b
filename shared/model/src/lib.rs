//! Units, ledger records and the energy split. Nothing here reads a clock, a file or a socket.

mod apportion;
mod attempt;
mod draw;
pub mod duration;
mod labels;
pub mod matching;
mod node;
mod period;
pub mod picojoules;
pub mod power;
mod record;
mod split;
mod splitter;
mod time;
mod units;
pub mod user;

pub use apportion::apportion;
pub use attempt::{Attempt, AttemptEnd, AttemptId, Exit, Job, JobId, Outcome, Sequel};
pub use draw::{Draw, GpuDraw, Inputs, Quality};
pub use labels::{CLOCK_TOLERANCE, Relabelling};
pub use node::{Interface, KflopsSource, MacAddress, NodeFacts, NodeName};
pub use period::Period;
pub use record::{Entry, Record, Sample, Share, Split, StreamId, UnsoundRecord};
pub use split::Power;
pub use splitter::Splitter;
pub use time::{Moment, QUARTER_HOUR, Timestamp};
pub use units::{Energy, FacilityEnergy, InvalidValue, Pue, Watts};
