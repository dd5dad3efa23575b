//! The shipped systemd files, as systemd's own tools judge them.

use std::fs;
use std::path::Path;
use std::process::Command;

use roost_tests::binary;
use tempfile::TempDir;

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../systemd");
const DAEMONS: [&str; 3] = ["roost-agent", "roost-broker", "roost-collector"];
const UNITS: [&str; 5] =
    ["roost-agent", "roost-arm@", "roost-broker", "roost-clocks@", "roost-collector"];

fn unit(name: &str) -> String {
    fs::read_to_string(format!("{SHIPPED}/{name}.service")).unwrap()
}

/// All that a command printed. It must succeed.
#[track_caller]
fn said(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {said}");
    said
}

fn install(file: &Path, root: &TempDir, to: &str) {
    said(Command::new("install").arg("-D").arg(file).arg(root.path().join(to)));
}

#[test]
fn the_example_settings_are_valid_as_shipped_and_when_uncommented() {
    let folder = TempDir::new().unwrap();
    for daemon in DAEMONS {
        let name = format!("{}.toml", daemon.trim_start_matches("roost-"));
        let shipped = fs::read_to_string(format!("{SHIPPED}/{name}")).unwrap();
        let uncommented = shipped.replace("\n#", "\n").replace("\n ", "\n# ");
        for text in [shipped, uncommented] {
            let file = folder.path().join(&name);
            fs::write(&file, text).unwrap();
            said(Command::new(binary(daemon)).arg("--config").arg(file).arg("condor-config"));
        }
    }
}

#[test]
#[ignore = "needs systemd's tools"]
fn the_units_are_clean_under_systemd_analyze_verify() {
    let root = TempDir::new().unwrap();
    let units = root.path().join("usr/lib/systemd/system");
    fs::create_dir_all(&units).unwrap();
    fs::write(units.join("sysinit.target"), "[Unit]\nDefaultDependencies=no\n").unwrap();
    install(Path::new("/bin/sh"), &root, "bin/sh");
    for daemon in DAEMONS {
        install(&binary(daemon), &root, &format!("usr/local/bin/{daemon}"));
    }
    let files = UNITS.map(|name| format!("{name}.service"));
    let files = [&files[..], &["roost-clocks.socket".to_owned()]].concat();
    for file in &files {
        fs::copy(Path::new(SHIPPED).join(file), units.join(file)).unwrap();
    }
    for service in files {
        let mut verify = Command::new("systemd-analyze");
        assert_eq!(said(verify.arg("verify").arg("--root").arg(root.path()).arg(service)), "");
    }
}

#[test]
#[ignore = "needs systemd's tools"]
fn the_units_stay_confined() {
    for name in UNITS {
        // An exposure of 3.0, on a scale on which a unit with no sandbox has 9.6.
        let check = ["security", "--offline=true", "--threshold=30"];
        said(Command::new("systemd-analyze").args(check).arg(format!("{SHIPPED}/{name}.service")));
    }
}

#[test]
#[ignore = "needs root and systemd's tools"]
fn sysusers_makes_the_units_users() {
    let root = TempDir::new().unwrap();
    install(&Path::new(SHIPPED).join("roost.sysusers.conf"), &root, "etc/sysusers.d/roost.conf");
    said(Command::new("systemd-sysusers").arg("--root").arg(root.path()));
    for (setting, database) in [("User=", "etc/passwd"), ("Group=", "etc/group")] {
        let made = fs::read_to_string(root.path().join(database)).unwrap();
        for unit in DAEMONS.map(unit) {
            let name = unit.lines().find_map(|line| line.strip_prefix(setting)).unwrap();
            assert!(made.lines().any(|line| line.starts_with(&format!("{name}:"))), "{made}");
        }
    }
}
