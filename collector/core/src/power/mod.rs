//! Decides which nodes sleep and which wake, and what the others are held to under a power limit.
//!
//! Each node goes `awake → draining → asleep → waking → awake`, with `unreachable` and
//! `wake-failed` beside the cycle. The [`Planner`] proposes, and the node's agent has the last word.

mod choice;
mod clock_step;
mod command;
mod cover;
mod effects;
mod hours;
mod limits;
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
mod roster;
mod savings;
mod sleeping;
mod slowdown;
mod subnet;
mod waking;

pub use choice::{Menu, Step, choose};
pub use clock_step::ClockStep;
pub use command::{Command, Request, RequestId};
pub use effects::{Action, Effects, Event, Profile, Reply, Stage};
pub use hours::{Days, Hours};
pub use limits::{Ceiling, Limit, LimitId, LimitStage, Reading, Standing};
pub use planner::Planner;
pub use policy::{Mode, Policy};
pub use pool::{PoolView, Waiting};
pub use reason::{Hold, Means, Stay, Trigger};
pub use record::{Record, Sleep, State};
pub use requests::REQUEST_LIFETIME;
pub use roost_terms::WeeklyHours;
pub use savings::Saving;
pub use slowdown::Slowdown;
pub use subnet::Subnet;
