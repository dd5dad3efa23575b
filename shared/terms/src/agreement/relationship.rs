//! The standing agreement under which some users of some submit hosts may submit.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Priority;

/// Whom a relationship is with, the least particular first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Everyone,
    /// A Unix group on the submit host.
    Group(String),
    /// `ada@example.org`, or `ada` in any domain.
    User(String),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everyone => f.write_str("everyone"),
            Self::Group(group) => write!(f, "group {group}"),
            Self::User(user) => write!(f, "user {user}"),
        }
    }
}

/// The priorities that the admin allows some users on some submit hosts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relationship {
    pub name: String,
    pub version: u32,
    pub subject: Subject,
    /// A glob over the brokers' names.
    pub hosts: String,
    /// Empty if they may not submit at all.
    pub priorities: Vec<Priority>,
    /// For a submission that names none, and for adopted jobs.
    pub default: Priority,
}
