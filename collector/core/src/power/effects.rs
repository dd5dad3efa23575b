//! What goes into the planner from people and the configuration, and what comes out.

use std::collections::BTreeSet;
use std::sync::Arc;

use roost_model::power::{ClockCurve, MagicPacket, OrderId, RestrictionOrder, SleepOrder};
use roost_model::{NodeName, Timestamp, Watts};

use super::{Record, RequestId, Slowdown, State, Subnet};
use crate::GroupName;

/// What the ledger and the configuration say of a node.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    /// HTCondor's `Machine`, where the node is a worker.
    pub machine: Option<String>,
    /// Its speed at its highest clock, in one unit for the whole pool: HS23 or kflops.
    pub work: Option<f64>,
    /// In the same unit.
    pub work_per_facility_watt: Option<f64>,
    /// Its model's, if that has been measured. Only its shape counts, beside `work` and the meter.
    pub curve: Option<Arc<ClockCurve>>,
    /// What it is thought to draw at full load without GPUs, for want of a curve.
    pub full_watts: Option<Watts>,
    /// With this, it runs at its efficient clock.
    pub max_slowdown: Option<Slowdown>,
    pub groups: Vec<GroupName>,
    /// Where it could send a magic packet for another node.
    pub subnets: BTreeSet<Subnet>,
    /// Whether the collector's own magic packets reach it.
    pub is_on_collectors_subnet: bool,
    pub has_bmc: bool,
    pub has_command: bool,
}

/// How far a request has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The planner has it.
    Taken,
    /// The node is closed to new jobs, or is being woken.
    Begun,
    /// The agent was cleared, made its last check and hung up. The suspend may still fail.
    Cleared,
    Done,
    Failed,
}

/// Tells whoever made a request how far it has got.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    pub request: RequestId,
    pub stage: Stage,
    pub text: String,
}

/// A line of a node's history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub at: Timestamp,
    pub node: NodeName,
    /// After the event.
    pub state: State,
    pub by: String,
    pub what: String,
}

/// What the collector must do for the planner.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    /// These five are messages to the node's agent.
    Sleep(SleepOrder),
    Clear(OrderId),
    StayAwake,
    Relay(MagicPacket),
    Restrict(RestrictionOrder),
    /// These three wake the node from the collector.
    Packet(MagicPacket),
    Bmc,
    Command,
    /// Keep the worker's ads for it while it sleeps, and answer with [`super::Planner::ads_kept`].
    KeepAds(OrderId),
}

/// `records`, `events` and `replies` must be durable before any of `actions` is carried out.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Effects {
    pub records: Vec<(NodeName, Record)>,
    pub events: Vec<Event>,
    pub replies: Vec<Reply>,
    pub actions: Vec<(NodeName, Action)>,
}
