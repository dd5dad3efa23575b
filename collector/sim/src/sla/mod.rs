//! Workloads of service-level agreements, and their simulation through the core's allocator.

mod agreement;
pub mod experiments;
mod machine;
mod outcome;
mod simulation;
mod site;
pub mod table;
pub mod workload;

pub use agreement::Agreement;
pub use outcome::{Fate, Goal, Outcome};
pub use simulation::{Order, Setup, SimulationError, Trust};
pub use site::Site;
pub use workload::{Style, Tightness, Workload};
