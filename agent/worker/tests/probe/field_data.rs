//! Responses recorded from real BMCs, and published sysfs trees.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::bmc::{Bmc, found};
use crate::{AGENT, Node};

fn data(folder: &str) -> PathBuf {
    Path::new(&std::env::var_os("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA is not set"))
        .join(folder)
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn every_redfish_sample_gives_its_chassiss_own_watts() {
    let samples = [
        ("dell", Some(614.0)),
        ("dell_multi_dpu", Some(252.0)),
        ("hpe", Some(531.0)),
        ("lenovo", Some(708.0)),
        ("nvidia_dpu", None),
        ("dmtf_rackmount1", Some(344.0)),
    ];
    for ((sample, watts), adds_slash) in samples.iter().flat_map(|s| [(s, false), (s, true)]) {
        let tree = data("redfish").join(sample);
        assert!(tree.is_dir());
        let bmc = Bmc::start(None, move |path, _| match adds_slash && !path.ends_with('/') {
            true => (format!("301 Moved\r\nLocation: {path}/"), String::new()),
            false => found(fs::read_to_string(tree.join(&path[1..]).join("index.json")).ok()),
        });
        let probed = Node::new().probe("", &["--meter", "redfish", "--redfish", &bmc.url]);
        assert_eq!(probed.meter_watts(), *watts, "{sample}: {}", probed.told);
        probed.tells(if watts.is_some() { "found Power of chassis" } else { "\"Card1\" (Card)" });
    }
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn every_sysfs_sample_gives_its_zones_and_no_hwmon_meter() {
    let packages = ["intel-rapl:0 (package-0)", "intel-rapl:a (package-10)"];
    for (sample, zones) in [("procfs", &packages[..]), ("node_exporter", &packages[..1])] {
        let probed =
            Node::new().probe_with(Command::new(AGENT), &data("sysfs").join(sample), "", &[]);
        assert_eq!(probed.meter_watts(), None);
        let counted = probed.told.lines().filter_map(|line| line.strip_prefix("rapl: counting "));
        assert_eq!(counted.collect::<Vec<_>>(), zones);
        probed.tells("rapl: passed over intel-rapl:0:0 (core): already inside its package");
        probed.tells("hwmon: not found");
    }
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn advancing_every_zone_of_a_sample_counts_each_package_once() {
    let node = Node::new();
    let copy = node.0.path().join("sys");
    let mut cp = Command::new("cp");
    cp.args(["-r", "--no-preserve=mode"]).arg(data("sysfs/procfs")).arg(&copy);
    assert!(cp.status().unwrap().success());
    let mut agent = Command::new(AGENT);
    agent.args([
        "probe",
        "--meter",
        "rapl",
        "--interval",
        "5s",
        "--count",
        "1",
        "--format",
        "json",
    ]);
    agent.arg("--sysfs").arg(&copy).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = agent.spawn().unwrap();
    // The findings come after the first reading.
    let mut told = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(told.any(|line| line.unwrap().starts_with("rapl: counting")));
    for zone in ["0", "0:0", "a"] {
        let file = copy.join(format!("class/powercap/intel-rapl:{zone}/energy_uj"));
        let value: u64 = fs::read_to_string(&file).unwrap().trim().parse().unwrap();
        fs::write(&file, (value + 100_000_000).to_string()).unwrap();
    }
    let rows: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!((&rows[0]["meter_joules"], &rows[0]["quality"]), (&200.into(), &"modelled".into()));
}
