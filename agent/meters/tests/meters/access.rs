//! The root step that opens the counters to the agent's group.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use roost_meters::grant_access;

use crate::support::{Tree, counter};

#[test]
fn only_the_counters_that_roost_reads_are_opened_and_only_to_the_group() {
    let tree = Tree::new();
    let zones =
        [("intel-rapl:0", "package-0"), ("intel-rapl:0:0", "core"), ("intel-rapl:0:1", "dram")];
    let files = zones.map(|(id, name)| {
        tree.zone(id, name, 0);
        fs::set_permissions(tree.path(&counter(id)), Permissions::from_mode(0o400)).unwrap();
        tree.path(&counter(id))
    });
    let own = files[0].metadata().unwrap();
    let gid = if own.uid() == 0 { 4242 } else { own.gid() };
    let granted = grant_access(&tree.path(""), &gid.to_string()).unwrap();
    assert_eq!(granted, [files[0].clone(), files[2].clone()]);
    let rights = files.map(|file| file.metadata().map(|m| (m.mode() & 0o777, m.gid())).unwrap());
    assert_eq!(rights, [(0o440, gid), (0o400, own.gid()), (0o440, gid)]);
}

#[test]
fn a_group_is_looked_up_by_name() {
    let tree = Tree::new();
    assert_eq!(grant_access(&tree.path(""), "root"), Ok(Vec::new()));
    let failure = grant_access(&tree.path(""), "no-such-group").unwrap_err();
    assert_eq!(failure.to_string(), "there is no group `no-such-group`");
}
