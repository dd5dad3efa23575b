//! The audit of attempts that no agent metered.
