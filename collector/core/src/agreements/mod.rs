//! The pool's side of agreements: what it can promise, and what each job then owes.

pub mod policy;
pub mod sla;
