//! Runs the site's own suspend command.

use std::process::Stdio;
use std::time::Duration;

use roost_model::MacAddress;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;
use tokio::time::timeout;

/// A command that has run this long past its alarm, on a machine that is awake, has hung.
const GRACE: Duration = Duration::from_secs(300);

/// Ends the command and its children, unless it has returned.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Returns on resume. Dropping the future ends the command.
pub async fn run(line: &str, mac: Option<MacAddress>, alarm: Duration) -> Result<(), String> {
    let mut command = Command::new("/bin/sh");
    command.arg0("sh").args(["-c", line]).stdin(Stdio::null()).process_group(0);
    command.env("ROOST_MAC", mac.map(|mac| mac.to_string()).unwrap_or_default());
    command.env("ROOST_ALARM", (roost_program::clock::now() + alarm).seconds().to_string());
    command.env("ROOST_ALARM_AFTER", alarm.as_secs().to_string());
    let cannot = |error| format!("cannot run the suspend command: {error}");
    let mut child = command.spawn().map_err(cannot)?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let waited = timeout(alarm.saturating_add(GRACE), child.wait()).await;
    let status = waited.or(Err("the suspend command ran on past its alarm"))?.map_err(cannot)?;
    group.0 = None;
    status.success().then_some(()).ok_or_else(|| format!("the suspend command failed ({status})"))
}
