//! Logs from a pool that is not ours.

use std::path::Path;

use serde_json::{Value, json};

use crate::Desk;

#[test]
#[ignore = "needs the field data in ROOST_FIELD_DATA"]
fn every_log_gives_its_expected_attempts() {
    let data = std::env::var("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA names the data folder");
    let folder = Path::new(&data).join("condor-logs");
    let expected = std::fs::read_to_string(folder.join("expected.csv")).unwrap();
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let logs: Vec<_> = files.filter(|path| path.extension().is_some_and(|e| e == "log")).collect();
    let (desk, mut attempts) = (Desk::new(), 0);
    for path in &logs {
        let name = path.file_name().unwrap().to_str().unwrap();
        let rows = expected.lines().map(|line| line.split(',').collect::<Vec<_>>());
        let rows: Vec<Value> = rows.filter(|row| row[0] == name).map(|row| attempt(&row)).collect();
        attempts += rows.len();
        desk.write(name, std::fs::read(path).unwrap());
        let line = format!("audit {name} --watts 100 --year 2020 --timezone UTC --by attempt");
        let names = "job attempt node start end seconds outcome it_joules";
        assert_eq!(desk.columns(&line, names), Value::from(rows), "{name}");
    }
    assert!(attempts > 0 && attempts == expected.lines().count() - 1);
}

fn attempt(row: &[&str]) -> Value {
    let [_, job, number, address, start, end, seconds, outcome] = *row else { panic!("{row:?}") };
    let time = |text: &str| {
        (!text.is_empty()).then(|| format!("2020-{}Z", text.replace('/', "-").replace(' ', "T")))
    };
    let outcome = match outcome {
        "shadow_exception" => "lost",
        "open" => "running",
        exit if exit.starts_with("exit_") => "completed",
        other => other,
    };
    let (number, seconds) = (number.parse::<u64>().unwrap(), seconds.parse::<u64>().ok());
    let node = address.split(':').next();
    json!([job, number, node, time(start), time(end), seconds, outcome, seconds.map(|s| 100 * s)])
}
