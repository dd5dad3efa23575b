//! `roost-agent calibrate`. Other tests load the machine too, so the readings here do not depend
//! on the load.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Runs the agent in `folder`, which is also its sysfs tree, and gives its status, rows and words.
fn agent(folder: &Path, args: &str, typed: &str) -> (i32, Vec<Value>, String) {
    fs::write(folder.join("typed"), typed).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_roost-agent"))
        .args(args.split(' '))
        .args(["--sysfs", ".", "--format", "json"])
        .current_dir(folder)
        .stdin(File::open(folder.join("typed")).unwrap())
        .output()
        .unwrap();
    let rows = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (output.status.code().unwrap(), rows, String::from_utf8(output.stderr).unwrap())
}

fn column(rows: &[Value], name: &str) -> Vec<f64> {
    rows.iter().map(|row| row[name].as_f64().unwrap()).collect()
}

#[test]
fn typed_readings_make_a_file_that_serves_the_model_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::create_dir(folder.join("shared")).unwrap();
    let typed = "\u{feff}87.5\r\n87,5\n\n 87.5 W\n87,5W\n0,0875 kW\n87.50\n87.5\n87.5\n87.5";
    let (status, rows, told) = agent(folder, "calibrate --step 100ms --output shared", typed);
    assert_eq!((status, column(&rows, "watts")), (0, vec![87.5; 9]), "{told}");
    assert_eq!(rows.iter().filter(|row| row["role"] == "check").count(), 3);

    fs::write(folder.join("agent.toml"), "meters.calibration = 'shared'").unwrap();
    let probe = || agent(folder, "probe --config agent.toml --interval 10ms --count 1", "").2;
    assert!(probe().contains("model: the calibration in shared/"));
    fs::create_dir_all(folder.join("class/dmi/id")).unwrap();
    fs::write(folder.join("class/dmi/id/product_name"), "OptiPlex 7090").unwrap();
    let told = probe();
    assert!(told.contains("and this node is \"OptiPlex 7090, "), "{told}");
    assert!(told.contains("model: no calibration"));
}

#[test]
fn a_meter_is_read_in_place_of_typing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("agent.toml"), "meters.command = 'echo 240'").unwrap();
    let args = "calibrate --step 100ms --config agent.toml --data-dir .";
    let (status, rows, told) = agent(folder.path(), args, "");
    assert_eq!((status, column(&rows, "watts")), (0, vec![240.0; 9]), "{told}");
    assert!(told.contains("Mean error on the points not fitted"));
    assert!(folder.path().join("calibration.toml").exists());
}

#[test]
fn a_failed_calibration_leaves_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let old = folder.path().join("calibration.toml");
    fs::write(&old, "the old one").unwrap();
    for (typed, status, cause) in [
        ("100\n100\n9000\n100\n9000\n100\n100\n9000\n100\n", 1, "not saved: the error is over 10%"),
        ("100\n", 2, "ended before the reading at 10% load"),
        ("1,250\n", 2, "`1,250` is ambiguous"),
    ] {
        let outcome = agent(folder.path(), "calibrate --step 100ms --data-dir .", typed);
        assert!(outcome.0 == status && outcome.2.contains(cause), "{outcome:?}");
        assert_eq!(fs::read_to_string(&old).unwrap(), "the old one");
    }
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_any_step() {
    let folder = tempfile::tempdir().unwrap();
    let (status, _, told) = agent(folder.path(), "calibrate --output missing/c.toml", "");
    assert!(status == 1 && told.contains("cannot write missing/c.toml"), "{told}");
    assert!(!told.contains("Holding"));
}

#[test]
fn a_five_minute_mean_is_refused_for_steps_that_it_would_mix() {
    let folder = tempfile::tempdir().unwrap();
    let meter = folder.path().join("bus/acpi/drivers/power_meter/ACPI000D:00");
    fs::create_dir_all(&meter).unwrap();
    fs::write(meter.join("power1_average"), "240000000").unwrap();
    fs::write(meter.join("power1_average_interval"), "300000").unwrap();
    let (status, _, told) = agent(folder.path(), "calibrate --step 100ms --data-dir .", "");
    assert!(status == 2 && told.contains("give --step 20m"), "{told}");
}
