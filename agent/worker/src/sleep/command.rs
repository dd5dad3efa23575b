//! Runs the site's own suspend command.

use std::process::Stdio;
use std::time::Duration;

use roost_model::MacAddress;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;
use tokio::time::timeout;

/// A command that has run this long past its alarm, on a machine that is awake, has hung.
const GRACE: Duration = Duration::from_secs(300);

/// Leads the command's process group, and ends it when the agent's pipe closes. A command that
/// outlived a killed agent could suspend the node after it had reopened and taken a job.
const GUARD: &str = "read _; kill -s KILL 0";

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
    let cannot = |error| format!("cannot run the suspend command: {error}");
    let mut guard = shell(GUARD).stdin(Stdio::piped()).process_group(0).spawn().map_err(cannot)?;
    let leader = guard.id().ok_or("the suspend command's guard has ended")? as i32;
    let mut group = Group(Pid::from_raw(leader));
    let mut command = shell(line);
    command.stdin(Stdio::null()).process_group(leader);
    command.env("ROOST_MAC", mac.map(|mac| mac.to_string()).unwrap_or_default());
    command.env("ROOST_ALARM", (roost_program::clock::now() + alarm).seconds().to_string());
    command.env("ROOST_ALARM_AFTER", alarm.as_secs().to_string());
    let mut child = command.spawn().map_err(cannot)?;
    let waited = timeout(alarm.saturating_add(GRACE), child.wait()).await;
    let status = waited.or(Err("the suspend command ran on past its alarm"))?.map_err(cannot)?;
    // What the command left running on purpose is spared.
    group.0 = None;
    let _ = guard.kill().await;
    status.success().then_some(()).ok_or_else(|| format!("the suspend command failed ({status})"))
}

fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg0("sh").args(["-c", line]);
    command
}
