//! What the agent, the planner and the pool say to each other about sleeping and waking.

mod demand;
mod order;
mod signals;
mod sleeper;
mod status;

pub use demand::{Capacity, Demand, Resources};
pub use order::{MagicPacket, OrderId, SleepOrder};
pub use signals::{Gate, Inspection, SleepAction, SleepEvent, Ticket};
pub use sleeper::{LEASE, STEP_TIMEOUT, Sleeper};
pub use status::{Hindrance, Phase, PowerStatus, SleepKind};
