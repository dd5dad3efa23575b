//! What the agent, the planner and the pool say to each other about sleep, waking and clocks.

mod clock_curve;
mod demand;
mod frequency;
mod order;
mod restriction;
mod signals;
mod sleeper;
mod status;

pub use clock_curve::{ClockCurve, ClockPoint, CurveError};
pub use demand::{Capacity, Demand, Resources};
pub use frequency::Frequency;
pub use order::{MagicPacket, OrderId, SleepOrder};
pub use restriction::{
    GpuRange, MAX_RESTRICTION, Offer, Restriction, RestrictionLease, RestrictionOrder,
    RestrictionStatus,
};
pub use signals::{Gate, Inspection, SleepAction, SleepEvent, Ticket};
pub use sleeper::{LEASE, STEP_TIMEOUT, Sleeper};
pub use status::{Hindrance, Phase, PowerStatus, SleepKind};
