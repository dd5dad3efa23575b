//! `roost-agent probe`, as an admin runs it.

mod bmc;
mod cases;
mod estimate;
mod field_data;
mod redfish;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const AGENT: &str = env!("CARGO_BIN_EXE_roost-agent");

/// A scratch folder that is the sysfs tree, the data directory and the working directory.
struct Node(tempfile::TempDir);

struct Probed {
    status: Option<i32>,
    rows: Vec<Value>,
    told: String,
}

impl Node {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn put(&self, file: &str, contents: impl AsRef<[u8]>, mode: u32) -> PathBuf {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        path
    }

    fn probe(&self, meters: &str, args: &[&str]) -> Probed {
        self.probe_with(Command::new(AGENT), Path::new("."), meters, args)
    }

    /// `meters` is the body of the `[meters]` table.
    fn probe_with(&self, mut agent: Command, sysfs: &Path, meters: &str, args: &[&str]) -> Probed {
        self.put("agent.toml", format!("[meters]\n{meters}"), 0o600);
        agent.args(["probe", "--config", "agent.toml", "--data-dir", ".", "--format", "json"]);
        agent.arg("--sysfs").arg(sysfs).args(args).current_dir(self.0.path());
        for (flag, value) in [("--interval", "100ms"), ("--count", "1")] {
            agent.args([flag, value].iter().filter(|_| !args.contains(&flag)));
        }
        let output = agent.env_remove("ROOST_LOG").output().unwrap();
        Probed {
            status: output.status.code(),
            rows: serde_json::from_slice(&output.stdout).unwrap_or_default(),
            told: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Probed {
    /// The meter's own watts in the last row. Without them the machine's are still estimated.
    #[track_caller]
    fn meter_watts(&self) -> Option<f64> {
        assert_eq!(self.status, Some(0), "{}", self.told);
        let row = self.rows.last().unwrap();
        let watts = row["meter_watts"].as_f64();
        assert_eq!(watts.is_none(), row["meter_joules"].is_null());
        assert!(row["watts"].as_f64().unwrap() > 0.0);
        assert!(watts.is_some() || row["quality"] != "measured");
        watts.map(|watts| (watts * 1000.0).round() / 1000.0)
    }

    #[track_caller]
    fn tells(&self, words: &str) {
        assert!(self.told.contains(words), "`{words}` is not in:\n{}", self.told);
    }
}

#[test]
fn with_no_meter_each_row_is_modelled_and_every_absence_is_explained() {
    let probed = Node::new().probe("", &["--count", "2"]);
    assert_eq!((probed.rows.len(), probed.meter_watts()), (2, None));
    assert_eq!([&probed.rows[0]["meter"], &probed.rows[0]["quality"]], ["model", "modelled"]);
    for meter in ["command", "redfish", "hwmon", "ipmi", "rapl", "nvml", "amdgpu", "intelgpu"] {
        probed.tells(&format!("{meter}: not found: "));
    }
}

#[test]
fn the_winner_and_the_meters_passed_over_are_named() {
    let node = Node::new();
    node.put("class/hwmon/hwmon0/name", "power_meter", 0o644);
    node.put("class/hwmon/hwmon0/power1_average", "300000000", 0o644);
    let probed = node.probe("command = 'echo 340.5'", &[]);
    assert_eq!(probed.meter_watts(), Some(340.5));
    probed.tells("command: gives the machine's draw");
    probed.tells("hwmon: passed over while command answers");
    assert_eq!(
        node.probe("command = 'echo 340.5'", &["--meter", "hwmon"]).meter_watts(),
        Some(300.0)
    );
}

#[test]
fn a_failing_meter_warns_once_and_never_shows_its_command() {
    let probed = Node::new().probe("command = 'TOKEN=hush false'", &["--count", "12"]);
    assert_eq!(probed.meter_watts(), None);
    assert_eq!(probed.told.matches("WARN").count(), 1, "{}", probed.told);
    assert!(!probed.told.contains("hush"));
}

#[test]
fn without_the_right_to_read_rapl_it_says_so_and_falls_back() {
    let node = Node::new();
    node.put("class/powercap/intel-rapl:0/name", "package-0", 0o444);
    node.put("class/powercap/intel-rapl:0/energy_uj", "5", 0o000);
    let mut agent = Command::new(AGENT);
    if rustix::process::geteuid().is_root() {
        agent = Command::new("setpriv");
        agent.args(["--inh-caps=-all", "--bounding-set=-dac_override,-dac_read_search", AGENT]);
    }
    let probed = node.probe_with(agent, Path::new("."), "", &["--meter", "rapl"]);
    assert_eq!(probed.meter_watts(), None);
    probed.tells("Permission denied (os error 13); as root, run `roost-agent grant-meters");
}

#[test]
fn a_psys_that_reads_less_than_the_packages_is_never_said_to_be_counted() {
    let node = Node::new();
    let zones = [("intel-rapl:0", "package-0", 600_000), ("intel-rapl:1", "psys", 1000)];
    let advance = |step: u64| {
        for (zone, name, microjoules) in zones {
            let folder = format!("class/powercap/{zone}");
            for (file, text) in
                [("name", name.into()), ("energy_uj", (step * microjoules).to_string())]
            {
                let draft = node.put(&format!("{folder}/draft"), text, 0o644);
                fs::rename(&draft, draft.with_file_name(file)).unwrap();
            }
        }
    };
    advance(0);
    let probed = std::thread::scope(|scope| {
        let probing = scope.spawn(|| node.probe("", &["--meter", "rapl", "--interval", "2s"]));
        for step in (1..).take_while(|_| !probing.is_finished()) {
            advance(step);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        probing.join().unwrap()
    });
    probed.tells("rapl: counting intel-rapl:0 (package-0)");
    probed.tells("rapl: passed over intel-rapl:1 (psys): it reads less than the packages");
    assert!(!probed.told.contains("counting intel-rapl:1") && !probed.told.contains("inside psys"));
}

#[test]
fn an_intel_gpu_is_named() {
    let node = Node::new();
    node.put("class/hwmon/hwmon2/name", "xe", 0o644);
    node.put("class/hwmon/hwmon2/energy1_input", "5", 0o644);
    let probed = node.probe("", &["--meter", "hwmon"]);
    assert_eq!(probed.rows[0]["meter"], "intelgpu");
    probed.tells("intelgpu: found intelgpu:hwmon2 = OCL0");
}

#[test]
fn ipmitool_is_found_on_the_path_and_freeipmi_is_tried_when_it_fails() {
    let node = Node::new();
    node.put("class/ipmi/ipmi0/dev", "", 0o644);
    let reading = node.put(
        "dcmi",
        "printf 'Current Power : 212 Watts\\nPower Measurement : Active\\n'",
        0o644,
    );
    // `ipmitool dcmi …` is then `sh dcmi …`: a script that was just written can be too busy to run.
    let folder = reading.with_file_name("bin");
    fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink("/bin/sh", folder.join("ipmitool")).unwrap();
    std::os::unix::fs::symlink("/bin/false", folder.join("ipmi-dcmi")).unwrap();
    let probe = || {
        let mut agent = Command::new(AGENT);
        agent.env("PATH", &folder);
        node.probe_with(agent, Path::new("."), "", &[])
    };
    assert_eq!(probe().meter_watts(), Some(212.0));
    node.put("dcmi", "echo no such device >&2; exit 1", 0o644);
    let failed = probe();
    assert_eq!(failed.meter_watts(), None);
    failed.tells("ipmitool failed (exit status: 1) no such device; ipmi-dcmi failed");
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    let cases: [(&str, &[&str], &str); 10] = [
        ("", &["--meter", "redfish"], "needs --redfish URL"),
        ("", &["--interval", "0s"], "at least 1ms"),
        ("", &["--redfish", "http://root:hush@127.0.0.1"], "`credentials` file"),
        ("ipmi_command = ['absent/ipmitool', '-P', 'hush']", &[], "on a command line"),
        ("command = 'absent/ipmi-dcmi -p hush'", &[], "on a command line"),
        ("ipmi_command = ['absent/ipmitool', '-f', 'login']", &[], "chmod o-r login"),
        ("comand = 'true'", &[], "unknown key `comand`"),
        ("curve = [[0, 70], [100, 60]]", &[], "key `curve`: the curve falls"),
        ("hwmon = ['pmbus']", &[], "a chip and a channel"),
        ("redfish = { url = 'https://127.0.0.1', fingerprint = 'ab' }", &[], "64 hexadecimal"),
    ];
    for (meters, args, cause) in cases {
        let node = Node::new();
        node.put("login", "hush", 0o644);
        let probed = node.probe(meters, args);
        assert_eq!(probed.status, Some(2), "{}", probed.told);
        probed.tells(cause);
        assert!(!probed.told.contains("hush"));
    }
}
