//! Takes on the agent's account, since what root can read says nothing of the agent's rights.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use roost_program::Subprocess;
use roost_program::{Failure, Findings};
use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{set_thread_gid, set_thread_groups, set_thread_uid};

/// Root becomes the owner of `data_dir`. Only threads and programs started afterwards follow.
pub fn assume(data_dir: &Path, findings: &mut Findings) -> Result<(), Failure> {
    let folder = match data_dir.metadata() {
        Ok(folder) => folder,
        Err(error) => {
            let found = format_args!("cannot find {}: {error}", data_dir.display());
            findings.fault("account", found, "systemctl enable --now roost-agent");
            return Ok(());
        }
    };
    let owner = folder.uid().to_string();
    let ask = |option: &str| Subprocess::new("id").args([option, owner.as_str()]).run().ok();
    let name = ask("-un").map_or(owner.clone(), |name| name.trim().to_owned());
    if geteuid().is_root() && folder.uid() != 0 {
        let groups = ask("-G").unwrap_or_default();
        let groups = groups.split_whitespace().filter_map(|id| id.parse().ok()).map(Gid::from_raw);
        set_thread_groups(&groups.collect::<Vec<_>>())
            .and_then(|()| set_thread_gid(Gid::from_raw(folder.gid())))
            .and_then(|()| set_thread_uid(Uid::from_raw(folder.uid())))
            .map_err(|error| Failure::failed(format!("cannot become {name}: {error}")))?;
    }
    match geteuid().as_raw() == folder.uid() {
        true => findings.ok("account", format_args!("checking with the rights of {name}")),
        false => findings.warn(
            "account",
            format_args!("the agent runs as {name}, whose rights and key you do not have"),
            "run this as root",
        ),
    }
    Ok(())
}
