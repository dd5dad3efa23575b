//! Tells the sampler what the kernel's clocks cannot: why the node is about to fall silent.

use std::sync::mpsc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::alarm::Nudge;

/// What the machine did between the checkpoint that says this and its next boot.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Absence {
    Off,
    Rebooting,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Rest {
    /// The suspend command is running, so the node counts as asleep whatever the kernel does.
    pub is_napping: bool,
    /// `None` leaves a gap unknown, as after a power cut.
    pub absence: Option<Absence>,
}

/// Each is answered once a sample has been cut there and the checkpoint saved.
pub type RestRequests = mpsc::Receiver<(Rest, oneshot::Sender<()>)>;

#[derive(Clone)]
pub struct RestSender(mpsc::Sender<(Rest, oneshot::Sender<()>)>, Nudge);

pub fn rest_channel(nudge: Nudge) -> (RestSender, RestRequests) {
    let (sender, requests) = mpsc::channel();
    (RestSender(sender, nudge), requests)
}

impl RestSender {
    /// Takes effect in the order of the calls, whether or not the answer is awaited.
    pub fn set(&self, rest: Rest) -> oneshot::Receiver<()> {
        let (done, answer) = oneshot::channel();
        // A sampler that has stopped ends the agent by itself.
        let _ = self.0.send((rest, done));
        self.1.send();
        answer
    }
}
