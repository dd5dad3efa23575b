//! The root step that lets the agent's group read the meters.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};

use roost_program::{Failure, Subprocess};

use crate::source::zones;

const GROUP_READ: u32 = 0o040;
const WORLD_READ: u32 = 0o004;

/// Lets `group`, a name or a number, read the RAPL counters that Roost counts, and returns them.
///
/// The kernel keeps these from users because they are a side channel, so the `core` zones, which
/// leak the most, stay closed. `/dev/ipmi0` is left alone: it is full control of the BMC.
pub fn grant_access(sysfs: &Path, group: &str) -> Result<Vec<PathBuf>, Failure> {
    let gid = group_id(group)?;
    let mut granted = Vec::new();
    for zone in zones::find(sysfs).0 {
        let grant = || {
            let metadata = fs::symlink_metadata(&zone.file)?;
            let mode = metadata.permissions().mode();
            if !metadata.is_file() || mode & WORLD_READ != 0 {
                return Ok(false);
            }
            chown(&zone.file, None, Some(gid))?;
            fs::set_permissions(&zone.file, Permissions::from_mode(mode & 0o700 | GROUP_READ))?;
            std::io::Result::Ok(true)
        };
        let failure = |error| {
            let file = zone.file.display();
            Failure::failed(format!(
                "cannot let group {group} read {file}: {error}; run this as root"
            ))
        };
        if grant().map_err(failure)? {
            granted.push(zone.file);
        }
    }
    Ok(granted)
}

fn group_id(group: &str) -> Result<u32, Failure> {
    if let Ok(gid) = group.parse() {
        return Ok(gid);
    }
    // getent asks every source of groups, and `/etc/group` is only one.
    let output = Subprocess::new("getent").args(["group", "--", group]).output(None);
    let gid =
        output.map_err(Failure::failed)?.stdout.split(':').nth(2).and_then(|id| id.parse().ok());
    gid.ok_or_else(|| Failure::bad_input(format!("there is no group `{}`", group.escape_debug())))
}
