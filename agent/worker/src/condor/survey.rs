//! Asks HTCondor's tools where the startd keeps its files, and what its slots are running.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use roost_condor::{Ad, Tool, ToolError, config_values};
use serde::{Deserialize, Serialize};

use super::ads::{SLOT_ATTRIBUTES, Slots};
use crate::alarm::Nudge;

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Paths {
    pub address: Option<PathBuf>,
    pub history: Option<PathBuf>,
    pub execute: Option<PathBuf>,
}

impl Paths {
    pub fn find() -> Result<Self, ToolError> {
        let values = config_values(&["STARTD_ADDRESS_FILE", "STARTD_HISTORY", "EXECUTE"])?;
        let mut paths =
            values.into_iter().map(|value| value.filter(|v| !v.is_empty()).map(PathBuf::from));
        let mut next = || paths.next().flatten();
        Ok(Self { address: next(), history: next(), execute: next() })
    }

    /// The running startd's address. It changes whenever the startd's master is restarted.
    pub fn startd_address(&self) -> Option<String> {
        let file = std::fs::read_to_string(self.address.as_ref()?).ok()?;
        file.lines().next().filter(|line| line.starts_with('<')).map(str::to_owned)
    }
}

pub fn slots(address: &str) -> Result<Slots, ToolError> {
    let arguments = ["-direct", address, "-long", "-attributes", SLOT_ATTRIBUTES];
    let ads = Tool::new("condor_status").args(arguments).timeout(TIMEOUT).run()?;
    Ok(Slots::from_ads(&Ad::parse_all(&ads)))
}

/// A question put on a thread of its own, so that a hung startd never stalls sampling.
pub struct Question<T>(Receiver<Result<T, ToolError>>);

impl<T: Send + 'static> Question<T> {
    pub fn ask(nudge: Nudge, ask: impl FnOnce() -> Result<T, ToolError> + Send + 'static) -> Self {
        let (answer, answered) = mpsc::channel();
        // A thread that cannot start drops its sender, which reads as a failure.
        let _ = std::thread::Builder::new().name("ask-condor".into()).spawn(move || {
            let _ = answer.send(ask());
            nudge.send();
        });
        Self(answered)
    }

    /// `None` while the answer is on its way.
    pub fn answer(&self) -> Option<Result<T, String>> {
        match self.0.try_recv() {
            Ok(answer) => Some(answer.map_err(|error| error.to_string())),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(Err("no thread could ask".to_owned())),
        }
    }
}
