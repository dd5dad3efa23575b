//! Agreements and their logs.
