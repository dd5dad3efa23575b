//! Decides which nodes sleep and which wake.
//!
//! Each node goes `awake → draining → asleep → waking → awake`, with `unreachable` and
//! `wake-failed` beside the cycle. The [`Planner`] proposes, and the node's agent has the last word.

mod clock_step;
mod command;
mod cover;
mod effects;
mod hours;
mod node;
mod pace;
mod pass;
mod planner;
mod policy;
mod pool;
mod reason;
mod record;
mod relays;
mod requests;
mod savings;
mod sleeping;
mod subnet;
mod waking;

pub use clock_step::ClockStep;
pub use command::{Command, Request, RequestId};
pub use effects::{Action, Effects, Event, Profile, Reply, Stage};
pub use hours::{Days, Hours};
pub use planner::Planner;
pub use policy::{Mode, Policy};
pub use pool::{PoolView, Waiting};
pub use reason::{Hold, Means, Stay, Trigger};
pub use record::{Record, Sleep, State};
pub use requests::REQUEST_LIFETIME;
pub use savings::Saving;
pub use subnet::Subnet;
