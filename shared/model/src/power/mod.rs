//! What the agent, the planner and the pool say to each other about sleeping and waking.

mod demand;
mod order;
mod status;

pub use demand::{Capacity, Demand, Resources};
pub use order::{MagicPacket, OrderId, SleepOrder};
pub use status::{Hindrance, Phase, PowerStatus, SleepKind};
