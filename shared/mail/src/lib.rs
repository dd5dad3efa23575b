//! Letters, and their way to an SMTP relay (RFC 5321).
//!
//! Write a [`Letter`], and give it to [`Relay::send`]. A sender that must not repeat itself takes
//! the two steps apart: [`Relay::announce`] can be abandoned, and [`Announced::hand_over`] cannot.
//!
//! `sendmail` is no use here: it is set-gid, which the daemons' systemd units forbid.

mod letter;
mod relay;

pub use letter::{Attachment, Letter, address};
pub use relay::{Announced, MailError, Relay};
