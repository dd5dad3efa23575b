//! The commands that sleep, wake and limit nodes, and that show their state.

pub(crate) mod curve;
pub(crate) mod history;
pub(crate) mod hs23;
pub(crate) mod limit;
mod limit_state;
pub(crate) mod nodes;
mod order;
pub(crate) mod savings;
pub(crate) mod sleep;
mod standing;
mod targets;
pub(crate) mod wake;

pub use limit_state::LimitState;
pub use standing::Standing;
