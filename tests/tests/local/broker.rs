//! Whatever ails the broker, `condor_submit` runs. A script stands in for it here.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixStream;

use roost_tests::{Daemon, Local, LocalCollector, binary};

struct Host {
    broker: Daemon,
    collector: LocalCollector,
    local: Local,
}

fn write_program(local: &Local, name: &str, script: &str) {
    let path = local.path(&format!("bin/{name}"));
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl Host {
    fn start() -> Self {
        let mut local = Local::default();
        ["bin", "linked"].iter().for_each(|folder| fs::create_dir(local.path(folder)).unwrap());
        write_program(&local, "condor_submit", r#"echo "submitted $*""#);
        symlink(binary("roost"), local.path("linked/condor_submit")).unwrap();
        let path = format!("{}:/usr/bin:/bin", local.path("bin"));
        local.login = local.login.clone().env("PATH", path);
        let collector = local.collector("collector");
        Self { broker: local.broker("ap", &collector), collector, local }
    }

    /// Whether it had an agreement. It must say nothing that HTCondor's own would not.
    #[track_caller]
    fn submit_linked(&self) -> bool {
        let output = self.local.login.output(&[&self.local.path("linked/condor_submit"), "a.sub"]);
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        assert!(printed.starts_with("submitted a.sub"), "{printed}");
        printed.contains("MY.RoostAgreement")
    }
}

#[test]
fn a_linked_submission_is_silent_even_where_roost_submit_would_speak() {
    let host = Host::start();
    host.collector.roost.run(&["relationship", "set", "all", "--priorities", "highest"]);
    let roost = binary("roost").display().to_string();
    roost_tests::eventually("`roost submit` tells of the surcharge", || {
        let said = host.local.login.output(&[&roost, "submit", "a.sub"]).stderr;
        let said = String::from_utf8_lossy(&said).into_owned();
        said.contains("billed to you").then_some(()).ok_or(said)
    });
    assert!(host.submit_linked());
}

#[test]
fn a_submission_goes_ahead_when_the_broker_is_flooded_stopped_or_dead() {
    let mut host = Host::start();
    // Stopped, so that the flood is all waiting when it goes on, and cannot time out first.
    host.broker.signal("STOP");
    let call = |_| UnixStream::connect(host.local.path("socket")).unwrap();
    let flood: Vec<UnixStream> = (0..128).map(call).collect();
    // After the flood, or this call would take one of its places and then give it up.
    assert!(!host.submit_linked());
    host.broker.signal("CONT");
    assert!(!host.submit_linked());

    drop(flood);
    roost_tests::wait_until("the broker serves again", || host.submit_linked());
    host.broker.kill();
    assert!(!host.submit_linked());
}

#[test]
fn a_submission_goes_ahead_when_its_user_cannot_be_looked_up() {
    let host = Host::start();
    assert!(host.submit_linked());
    write_program(&host.local, "id", "exec sleep 600");
    assert!(!host.submit_linked());
}
