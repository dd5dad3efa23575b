//! The audit, with no I/O.
