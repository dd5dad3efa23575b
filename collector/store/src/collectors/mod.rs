//! Several collectors on one ledger: who is there, who leads, and the mail between them.

mod mail;
mod membership;
mod running;

pub use mail::{Letter, Recipient};
pub use membership::{Registration, View};
pub(crate) use running::is_elsewhere;
pub use running::{CollectorId, Introduction, Member, Term};
