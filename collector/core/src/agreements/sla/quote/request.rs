//! The work that a quote is asked for, and the pool that would run it.

use std::time::Duration;

use roost_model::{Period, Timestamp};
use roost_terms::agreement::Limits;
use roost_terms::sla::{Confidence, Lengths, PriceList, Terms};
use serde::{Deserialize, Serialize};

use super::Slowing;
use super::capacity::{Node, Reservation, Size};
use crate::accounts::Pricing;
use crate::agreements::sla::Margin;

/// Jobs that are alike and can run side by side: a cluster, or a node of a workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    pub count: u32,
    pub size: Size,
    /// `None` for the terms' own, as with the maximum.
    pub estimate: Option<Duration>,
    pub maximum: Option<Duration>,
    /// Indexes of the tasks that must end first.
    pub parents: Vec<usize>,
}

impl Task {
    /// So many like jobs, with no name, run times or parents yet.
    pub fn jobs(count: u32, size: Size) -> Self {
        Self { name: String::new(), count, size, estimate: None, maximum: None, parents: vec![] }
    }
}

/// Work for which a quote is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub terms: &'a Terms,
    pub tasks: &'a [Task],
    /// The nodes that the jobs match. Empty is all.
    pub only_on: &'a [String],
    pub limits: &'a Limits,
    pub confidence: Confidence,
}

/// The nodes, promises and prices from which a quote is made.
#[derive(Debug, Clone, Copy)]
pub struct Pool<'a> {
    pub now: Timestamp,
    /// Those asleep too, if they can be woken.
    pub nodes: &'a [Node],
    pub reservations: &'a [Reservation],
    pub holds: &'a [Hold],
    pub slowing: &'a Slowing,
    pub pricing: &'a Pricing,
    pub prices: Option<&'a PriceList>,
    pub margin: Margin,
}

/// Where one task lies in a quote's plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Booked {
    /// From its first job's start to its last one's end.
    pub period: Period,
    pub cpus: u32,
    pub lengths: Lengths,
    /// The run time planned for each of its jobs, at full speed.
    pub allowed: Duration,
}

/// A part of a [`Cap`] that an agreement has booked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub cap: String,
    pub period: Period,
    pub amount: u64,
}
