//! Tells a connection whose other end has died from one that is still there.

use std::time::Duration;

use quinn::Connection;
use tokio::time::{Instant, sleep};

use crate::{Link, MAX_MESSAGE_BYTES};

/// Beside a few round trips: room for a delayed acknowledgement from a busy machine.
const PATIENCE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(10);

/// A handle on a caller's connection, at the collector.
#[derive(Debug, Clone)]
pub struct Heartbeat(Connection);

impl<Out, In> Link<Out, In> {
    /// A handle that can test this link from another task.
    pub fn heartbeat(&self) -> Heartbeat {
        Heartbeat(self.connection().clone())
    }
}

impl Heartbeat {
    /// Whether the other side still answers.
    pub async fn is_alive(&self) -> bool {
        // Twice, since the first may be answered by a last packet that was already on its way.
        self.answers().await && self.answers().await
    }

    async fn answers(&self) -> bool {
        let acks = || self.0.stats().frame_rx.acks;
        let (before, deadline) = (acks(), Instant::now() + PATIENCE + self.0.rtt() * 4);
        // quinn offers no ping. It announces a window that grows, and that must be acknowledged.
        for window in [MAX_MESSAGE_BYTES - 1, MAX_MESSAGE_BYTES] {
            self.0.set_receive_window((window as u32).into());
        }
        while acks() == before && self.0.close_reason().is_none() && Instant::now() < deadline {
            sleep(POLL).await;
        }
        acks() > before && self.0.close_reason().is_none()
    }
}
