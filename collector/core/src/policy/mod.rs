//! The policies that vote on agreements.
