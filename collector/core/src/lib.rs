//! The audit, with no I/O: metered energy and dated PUEs and rates go in, sums come out.

pub mod accounts;
pub mod agreements;
mod first_fit;
mod groups;
mod node_pattern;
pub mod power;

pub use first_fit::{Bound, FirstFit};
pub use groups::{GroupName, Groups, Membership};
pub use node_pattern::NodePattern;
