//! The collector's decisions, with no I/O: the time and the facts go in, and answers come out.
//!
//! - [`accounts`] prices metered energy. [`accounts::Audit`] is the sum, [`accounts::Totals`]
//!   groups it for reports, and [`accounts::statement::Draft`] makes a month's bill. A new figure
//!   for reports starts in `Audit`.
//! - [`power`] decides which nodes sleep and which wake. Start at [`power::Planner`].
//! - [`agreements`] quotes and books deadlines. Start at [`agreements::sla::Pool`]. A new policy
//!   usually goes in [`roost_terms::policy`].
//!
//! [`NodePattern`] and [`Groups`] name sets of nodes for all three.

pub mod accounts;
pub mod agreements;
mod first_fit;
mod groups;
mod node_pattern;
pub mod power;
mod speeds;

pub use first_fit::{Bound, FirstFit};
pub use groups::{GroupName, Groups, Membership};
pub use node_pattern::NodePattern;
pub use speeds::{Score, Scores, Speeds};
