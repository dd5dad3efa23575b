//! Who may connect: certificates, tokens and revocations.

mod enrolment;
pub(crate) mod revocations;
mod tokens;

pub use enrolment::{Applicant, AuthorityKeys, Cause, Dismissal, Enrolment, KeyHolder, Member};
pub use tokens::{Owner, Role, Token};
