//! What agents and the collector say to each other.
//!
//! bincode writes fields and variants by position. Within one protocol version, variants may be
//! added at the end of an enum only if both sides know of them; nothing else may change.

use roost_model::hardware::{NodeReadings, Point};
use roost_model::power::{
    ClockCurve, MagicPacket, OrderId, PowerStatus, RestrictionOrder, RestrictionStatus, SleepOrder,
};
use roost_model::{NodeFacts, NodeName, Pue, Record, StreamId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{PublicKey, Secret};

/// A calibration takes about 1 kB.
pub const MAX_CALIBRATION_BYTES: usize = 64 << 10;

/// What an agent sends to the collector.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum AgentMessage {
    /// First on every connection, and answered by [`CollectorMessage::Welcome`].
    Hello(Hello),
    /// In rising order of number.
    Records(Vec<Record>),
    Facts(NodeFacts),
    Power(PowerStatus),
    /// The text of the node's own calibration file, of which the collector keeps a copy.
    Calibration(Option<String>),
    Restriction(RestrictionStatus),
    /// The curve that was measured on this node, for the others of its model.
    ClockCurve(ClockCurve),
    /// What its meter has read, for the others of its model. A node with none asks for theirs.
    Readings(Vec<Point>),
}

/// What the collector sends to an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum CollectorMessage {
    Welcome(Welcome),
    /// Every record up to this number is durable.
    Stored(u64),
    Settings(Settings),
    /// An order lasts no longer than the connection that brought it, unless it was cleared.
    Sleep(SleepOrder),
    /// Answers `Phase::Ready`, once the collector has durably noted that the node sleeps.
    Cleared(OrderId),
    /// Withdraws any order: the node reopens.
    StayAwake,
    /// Asks the node to send this packet on its own subnet.
    Relay(MagicPacket),
    /// Gives a reinstalled node the calibration that it had before.
    Calibration(String),
    Restrict(RestrictionOrder),
    /// The curve of the node's model, after the welcome and whenever it changes.
    ClockCurve(Option<ClockCurve>),
    /// What metered nodes of its model have read, once it has asked and whenever that changes.
    Readings(Vec<NodeReadings>),
}

/// An agent's first message on each connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub stream: StreamId,
    pub facts: NodeFacts,
    /// The agent's wall clock, from which the collector notes its skew.
    pub now: Timestamp,
}

/// The collector's answer to a [`Hello`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    /// The name under which the collector knows the node.
    pub name: NodeName,
    /// The last record that the collector has of the stream, or 0.
    pub stored: u64,
    /// The end of that stream's last sample, by which the agent knows the records for its own.
    pub sampled_until: Option<Timestamp>,
    /// The collector's clock, which an agent goes by if its own is far out.
    pub now: Timestamp,
    pub settings: Settings,
}

/// What a node needs to know of the collector's configuration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The node's present PUE, for its machine ad.
    pub pue: Pue,
    /// The HEPScore23 of one of its cores, while the pool ranks its nodes by that.
    pub hs23: Option<f64>,
}

/// Asks for a certificate. The answer is that certificate, or a [`crate::Refusal`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JoinRequest {
    pub secret: Secret,
    pub name: NodeName,
    pub key: PublicKey,
}
