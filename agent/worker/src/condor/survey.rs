//! Asks HTCondor's tools where the startd keeps its files, and what its slots are running.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use roost_condor::{Ad, PROJECT_ATTRIBUTE, Tool, ToolError, config_values};
use serde::{Deserialize, Serialize};

const TIMEOUT: Duration = Duration::from_secs(20);
/// How often a startd is asked again when its [`Stamp`] has not changed. A run of one of HTCondor's
/// tools takes the CPU time of twenty samples.
pub const SELDOM: Duration = Duration::from_secs(4 * 3600);

/// Changes whenever the startd starts, stops or is reconfigured, since it then replaces or removes
/// the file that holds its address.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Stamp(Option<(u64, i64, i64)>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Paths {
    pub address: Option<PathBuf>,
    pub history: Option<PathBuf>,
    pub execute: Option<PathBuf>,
    project: Option<String>,
}

impl Paths {
    pub fn find() -> Result<Self, ToolError> {
        let names = ["STARTD_ADDRESS_FILE", "STARTD_HISTORY", "EXECUTE", "ROOST_PROJECT_ATTRIBUTE"];
        let mut values = config_values(&names)?.into_iter();
        let mut next = || values.next().flatten().filter(|value| !value.is_empty());
        let [address, history, execute] = [(); 3].map(|()| next().map(PathBuf::from));
        Ok(Self { address, history, execute, project: next() })
    }

    /// The attribute that holds a job's project.
    pub fn project(&self) -> &str {
        self.project.as_deref().unwrap_or(PROJECT_ATTRIBUTE)
    }

    pub fn stamp(&self) -> Stamp {
        let file = self.address.as_ref().and_then(|file| file.metadata().ok());
        Stamp(file.map(|file| (file.ino(), file.mtime(), file.mtime_nsec())))
    }

    /// The running startd's address. It changes whenever the startd's master is restarted.
    pub fn startd_address(&self) -> Option<String> {
        let file = std::fs::read_to_string(self.address.as_ref()?).ok()?;
        file.lines().next().filter(|line| line.starts_with('<')).map(str::to_owned)
    }
}

/// The ads of the startd at `address`, with only these attributes.
pub fn slots(address: &str, attributes: &str) -> Result<Vec<Ad>, ToolError> {
    ask(address, attributes, &[])
}

/// The same from its slots' configuration, which holds the policy that their ads leave out.
pub fn configurations(address: &str, attributes: &str) -> Result<Vec<Ad>, ToolError> {
    let mut ads = ask(address, &format!("MyType,{attributes}"), &["-snapshot"])?;
    ads.retain(|ad| ad.string("MyType").is_some_and(|kind| kind == "Slot.Config"));
    Ok(ads)
}

fn ask(address: &str, attributes: &str, more: &[&str]) -> Result<Vec<Ad>, ToolError> {
    let arguments = ["-direct", address, "-long", "-attributes", attributes];
    Ok(Ad::parse_all(
        &Tool::new("condor_status").args(arguments).args(more).timeout(TIMEOUT).run()?,
    ))
}
