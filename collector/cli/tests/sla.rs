//! `roost workload`, `roost simulate sla` and `roost simulate slides`, as a user runs them.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// Its status, output and messages.
fn roost(folder: &Path, line: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roost"));
    let output = command.current_dir(folder).args(line.split(' ')).output().unwrap();
    let [out, said] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), out, said)
}

#[track_caller]
fn rows(folder: &Path, line: &str) -> Vec<Value> {
    let (status, out, said) = roost(folder, &format!("{line} --format json"));
    assert_eq!(status, 0, "{said}");
    serde_json::from_str(&out).unwrap()
}

fn with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

const THREE: &str = "T_S,T_F,N_CPU,t_D,V_pr\n0,100,4,90,9\n0,20,2,10,0.1\n10,30,2,10,0.2\n";

#[test]
fn an_order_may_start_with_a_minus_or_be_searched_for() {
    let folder = with(&[("w.csv", THREE)]);
    let row = |flags: &str| {
        let row = rows(folder.path(), &format!("simulate sla w.csv --cpus 4 {flags}")).remove(0);
        json!([row["jobs"], row["cpu_percent"], row["failed_percent"], row["income"]])
    };
    assert_eq!(row("--order T_F"), json!([3, 10, 0, 0.3]));
    assert_eq!(row("--order -A"), json!([3, 90, 0, 9.0]));
    // The second job first and then the large one, which neither order above finds.
    assert_eq!(row("--order T_F+w1*A --best-for income"), json!([3, 95, 0, 9.1]));
}

#[test]
fn a_generated_workload_is_simulated_from_either_format_and_both_write_reports() {
    let folder = with(&[]);
    for (file, flags) in [("w.csv", "--html w.html"), ("w.swf", "--swf")] {
        let (_, out, _) =
            roost(folder.path(), &format!("workload --seed 3 --jobs 500 --cpus 16 {flags}"));
        std::fs::write(folder.path().join(file), out).unwrap();
        let accepted = |order| {
            let line = format!("simulate sla {file} --cpus 16 --order {order} --html s.html");
            let row = rows(folder.path(), &line).remove(0);
            assert_eq!(row["jobs"], 500);
            row["accepted_percent"].as_f64().unwrap()
        };
        assert!(accepted("random") < accepted("T_F"), "{file}");
    }
    for (page, title) in [("w.html", "Arrivals"), ("s.html", "Accepted by size")] {
        let page = std::fs::read_to_string(folder.path().join(page)).unwrap();
        assert!(page.contains("<svg") && page.contains(title));
    }
}

#[test]
fn bad_input_names_its_cause() {
    let folder = with(&[("w.csv", THREE), ("bad.csv", &THREE.replace(",2,10,0.1", ",two,10,0.1"))]);
    for (line, cause) in [
        ("simulate sla w.csv --cpus 4 --order T_X", "`T_X` is not one of the terms"),
        ("simulate sla w.csv --cpus 4 --order 1/T_S", "job 1: `1/T_S` divides by zero"),
        ("simulate sla w.csv --cpus 4 --best-for cpu", "no weight to search for"),
        ("simulate sla w.csv --cpus 0", "not valid as a resource"),
        ("simulate sla bad.csv --cpus 4", "bad.csv, line 3: N_CPU: `two`"),
        ("workload --jobs 9 --cpus 4 --tightness 2", "not valid as a distribution of tightness"),
        ("workload --jobs 9 --cpus 4 --load NaN", "give a number from"),
    ] {
        let (status, out, said) = roost(folder.path(), line);
        assert!(status == 2 && out.is_empty() && said.contains(cause), "{line}: {said}");
    }
}

#[test]
fn every_experiment_gives_intervals_and_maxima_never_fail() {
    let rows = rows(with(&[]).path(), "simulate slides --seeds 5 --jobs 30 --html s.html");
    for experiment in ["ordering", "negotiation", "estimates"] {
        assert!(rows.iter().any(|row| row["experiment"] == experiment));
    }
    for row in &rows {
        let [low, mean, high] = ["low", "mean", "high"].map(|it| row[it].as_f64().unwrap());
        assert!(low <= mean && mean <= high, "{row}");
        assert!(row["case"] != "maxima" || row["measure"] != "failed_percent" || high == 0.0);
    }
}
