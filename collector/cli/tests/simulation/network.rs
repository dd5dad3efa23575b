//! Connections as QUIC gives them: in order while they last, and with no order between them.

use std::collections::VecDeque;

use roost_link::{AgentMessage, CollectorMessage, decode, encode};
use roost_model::StreamId;

/// Messages travel as the bytes of the wire.
#[derive(Default)]
pub struct Connection {
    pub id: u64,
    up: VecDeque<Vec<u8>>,
    down: VecDeque<Vec<u8>>,
}

impl Connection {
    pub fn new(id: u64) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn send_up(&mut self, message: &AgentMessage) {
        self.up.push_back(encode(message).unwrap());
    }

    pub fn receive_up(&mut self) -> Option<AgentMessage> {
        self.up.pop_front().map(|bytes| decode(&bytes).unwrap())
    }

    pub fn send_down(&mut self, message: &CollectorMessage) {
        self.down.push_back(encode(message).unwrap());
    }

    pub fn receive_down(&mut self) -> Option<CollectorMessage> {
        self.down.pop_front().map(|bytes| decode(&bytes).unwrap())
    }
}

/// One node's way to the collector.
#[derive(Default)]
pub struct Path {
    /// With the stream that its greeting named.
    pub connection: Option<(Connection, StreamId)>,
    pub is_cut: bool,
    /// Records that may yet arrive, late or again, as through a second collector that had hung.
    pub strays: Vec<(StreamId, AgentMessage)>,
}

impl Path {
    pub fn hang_up(&mut self) {
        let Some((mut connection, stream)) = self.connection.take() else { return };
        while let Some(message) = connection.receive_up() {
            self.stray(stream, &message);
        }
    }

    pub fn stray(&mut self, stream: StreamId, message: &AgentMessage) {
        self.strays.retain(|(earlier, _)| *earlier == stream);
        if matches!(message, AgentMessage::Records(_)) {
            self.strays.push((stream, message.clone()));
        }
    }
}
