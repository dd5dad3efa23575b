//! The commands that sleep and wake nodes, and that show their state.

pub(crate) mod history;
pub(crate) mod hs23;
pub(crate) mod nodes;
mod order;
pub(crate) mod savings;
pub(crate) mod sleep;
mod standing;
mod targets;
pub(crate) mod wake;

pub use standing::Standing;
