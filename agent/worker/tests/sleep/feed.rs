//! The cron job that feeds the machine ad, with this test as its startd.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::rig::{Process, Rig, until};

#[tokio::test]
async fn the_feed_prints_each_change_once_and_waits_as_a_tiny_program() {
    let rig = Rig::new("");
    let write = |text: &str| {
        rig.write("next", text);
        fs::rename(rig.path("next"), rig.path("data/machine.ad")).unwrap();
    };
    rig.install("condor_update_machine_ad", "read -r line; echo \"$line\" >>told");
    rig.write("data/machine.ad", "RoostAnnounced = 7\nRoostClosedUntil = 0\nStart = 1\n");
    let mut command = rig.command();
    command.args(["--data-dir", "data", "condor-feed"]).stdout(Stdio::piped());
    let mut feed = Process(command.spawn().unwrap());
    let mut lines = BufReader::new(feed.0.stdout.take().unwrap()).lines();
    let mut next = || [(); 3].map(|()| lines.next().unwrap().unwrap()).join(", ");
    let name = format!("/proc/{}/comm", feed.0.id());
    let waits = || until("it waits", || fs::read_to_string(&name).unwrap() == "roost-wait\n");

    assert_eq!(next(), "RoostAnnounced = 7, RoostClosedUntil = 0, - update:true");
    waits().await;
    rig.write("data/another-file", "");
    write("RoostAnnounced = 7\nRoostClosedUntil = 500\n");
    assert_eq!(next(), "RoostAnnounced = 7, RoostClosedUntil = 500, - update:false");
    waits().await;
    assert_eq!(rig.read("told"), "RoostAnnounced = 7\n");

    // An admin puts another data directory in its place.
    fs::create_dir(rig.path("new")).unwrap();
    rig.write("new/machine.ad", "RoostAnnounced = 7\nRoostClosedUntil = 900\n");
    let (data, new) = (rig.path("data"), rig.path("new"));
    renameat_with(CWD, &new, CWD, &data, RenameFlags::EXCHANGE).unwrap();
    assert_eq!(next(), "RoostAnnounced = 7, RoostClosedUntil = 900, - update:false");
}
