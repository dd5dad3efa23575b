//! The imports of release 0.1 keep their figures until they are repeated.

use serde_json::json;

use crate::*;

/// Release 0.1 made the ledger in `cases` with `roost import FILE… --watts 1000`, of these files.
const FILES: &str = "parallel.history routed.history no-shared-port.log \
                     removed-while-running.history mixed.history";

fn desk() -> Desk {
    let desk = Desk::with_cases(&format!("{FILES} imported-by-0.1.sqlite.gz"));
    let script = "mkdir -m 700 ledger && gzip -dc imported-by-0.1.sqlite.gz >ledger/ledger.sqlite";
    let unpacked = Command::new("sh").args(["-c", script]).current_dir(desk.0.path()).status();
    assert!(unpacked.unwrap().success());
    desk
}

fn kwh(desk: &Desk) -> Vec<(u32, f64)> {
    let rows = desk.columns("report", "job facility_kwh");
    let rows = rows.as_array().unwrap().iter().map(|row| {
        let cluster = row[0].as_str().unwrap().trim_end_matches(".0").parse().unwrap();
        (cluster, (row[1].as_f64().unwrap() * 100.0).round() / 100.0)
    });
    let mut rows: Vec<(u32, f64)> = rows.collect();
    rows.sort_by_key(|row| row.0);
    rows
}

#[test]
fn the_doctor_names_an_old_import_and_repeating_it_puts_it_right() {
    let desk = desk();
    let as_it_was = [
        (1, 1.0),
        (2, 1.0),
        (3, 490_897.0),
        (70, 1.0),
        (71, 1.0),
        (80, 2.0),
        (81, 1.0),
        (82, 0.5),
        (310, 1.0),
        (311, 0.17),
    ];
    assert_eq!(kwh(&desk), as_it_was);
    assert!(
        desk.run("doctor --format csv").out.contains("imported mixed.history, no-shared-port.log")
    );

    desk.ok(&format!("import {FILES} --watts 1000"));
    // Jobs 71, with two cores, and 81 shared w1 for 59 minutes, and jobs 310 and 311 n1 for 10.
    let right = [(1, 0.5), (2, 0.5), (71, 0.67), (81, 0.34), (310, 2.92), (311, 0.08)];
    assert_eq!(kwh(&desk), right);
    assert_eq!(desk.columns("report --outcome removed", "job"), json!([["311.0"]]));
    assert!(!desk.run("doctor").out.contains("earlier version"));
}

#[test]
fn removing_an_old_import_takes_out_what_it_miscounted_too() {
    let desk = desk();
    desk.ok(&format!("import --remove {FILES}"));
    assert_eq!(kwh(&desk), []);
}
