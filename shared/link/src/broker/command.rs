//! A user's `roost` command, which a broker has the collector run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// For a command to wait its turn and to run. The collector then gives it up.
pub const COMMAND_PATIENCE: Duration = Duration::from_secs(120);

/// Who runs a command. The broker has it from the kernel, and never from the caller.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asker {
    /// With the host's `UID_DOMAIN`.
    pub user: String,
    /// Where HTCondor would mail them.
    pub address: String,
    pub is_root: bool,
}

/// A command with its arguments as the API names them, and the flags that shape its table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// Such as `agreement list`.
    pub name: String,
    pub arguments: Vec<(String, Vec<String>)>,
    /// `table`, `csv` or `json`.
    pub format: String,
    pub columns: Vec<String>,
    pub wide: bool,
    pub sort: Option<String>,
    pub limit: Option<u32>,
}
