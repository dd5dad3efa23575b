//! Ledgers, spools and brokers' records of earlier versions, from `tests/scripts/make-fixture`, still open.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use roost_tests::{Local, Reports, Row, eventually};
use serde_json::{Map, Value};

type Rows = Vec<Map<String, Value>>;

fn versions() -> Vec<PathBuf> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")).unwrap();
    let folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

fn unpack(local: &Local, version: &Path, file: &str, folder: &str) {
    let packed = version.join(format!("{file}.gz")).display().to_string();
    let script = r#"mkdir -p "$1" && gzip -dc "$0" >"$1/$2""#;
    local.login.run(&["sh", "-c", script, &packed, &local.path(folder), file]);
}

/// What that version printed, by command.
fn recorded(version: &Path) -> BTreeMap<String, Rows> {
    let text = fs::read(version.join("reports.json")).unwrap();
    let reports: BTreeMap<String, Rows> = serde_json::from_slice(&text).unwrap();
    reports.into_iter().map(|(command, rows)| (command, with_floats(rows))).collect()
}

/// So that 0 equals 0.0.
fn with_floats(mut rows: Rows) -> Rows {
    for cell in rows.iter_mut().flat_map(Map::values_mut).filter(|cell| cell.is_number()) {
        *cell = cell.as_f64().into();
    }
    rows
}

/// Later versions may add columns.
fn compare(roost: &Reports, command: &str, expected: &Rows) -> Result<(), String> {
    let words: Vec<&str> = command.split(' ').chain(["--format", "json"]).collect();
    let mut found = with_floats(serde_json::from_str(&roost.run(&words)).unwrap());
    found.iter_mut().for_each(|row| row.retain(|column, _| expected[0].contains_key(column)));
    (found == *expected).then_some(()).ok_or(format!("`{command}`: {found:?} for {expected:?}"))
}

/// They include a closed month's statement, and the next month's, which would carry as an
/// adjustment any money that the upgrade moved.
#[test]
fn an_earlier_ledger_gives_the_same_reports() {
    for version in versions() {
        let local = Local::default();
        unpack(&local, &version, "ledger.sqlite", "collector");
        let collector = local.collector("collector");
        for (command, rows) in recorded(&version) {
            compare(&collector.roost, &command, &rows).unwrap();
        }
        collector.roost.run(&["verify"]);
    }
}

#[test]
fn the_first_releases_tokens_are_bound_to_a_domain_and_its_revocation_is_known() {
    let (local, version) =
        (Local::default(), Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/0.1"));
    unpack(&local, &version, "ledger.sqlite", "collector");
    let (program, folder) = (roost_tests::binary("roost"), local.path("collector"));
    let list =
        [program.to_str().unwrap(), "--data-dir", &folder, "token", "list", "--format", "json"];
    let tokens: Rows = serde_json::from_str(&local.login.run(&list)).unwrap();
    let users: Vec<&str> = tokens.iter().filter_map(|token| token["user"].as_str()).collect();
    // Two domains have a bob.
    assert_eq!(users, ["ann@example.org", "bob"]);

    fs::remove_file(local.path("collector/ledger.sqlite")).unwrap();
    let refusal = local.login.try_run(&[&list[..3], &["token", "create"]].concat()).unwrap_err();
    assert!(refusal.contains("2026-10, credit 1, credit 2, 1 revocation(s)"), "{refusal}");
}

#[test]
fn the_first_releases_closed_month_is_guarded_and_its_group_rows_are_questioned() {
    let (local, version) =
        (Local::default(), Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/0.1"));
    unpack(&local, &version, "ledger.sqlite", "collector");
    let collector = local.collector("collector");
    let roost = &collector.roost;
    let slip = roost.try_run(&["tariff", "set", "24.5", "--from", "1970-01-01"]).unwrap_err();
    assert!(slip.contains("the closed month 2026-10 by +490.25 EUR"), "{slip}");
    let found = roost.try_run(&["doctor"]).unwrap_or_else(|said| said);
    assert!(found.contains("any user can bill group_bio"), "{found}");

    roost.run(&["statement", "2026-10", "--reopen", "--reason", "Late"]);
    assert!(roost.run(&["statement", "2026-10"]).contains("Replaces: the statement for 8.19 EUR"));
    roost.run(&["verify"]);
}

#[test]
fn an_earlier_spool_is_delivered() {
    for version in versions() {
        let local = Local::default();
        ["spool.db", "spool.db-wal"].iter().for_each(|it| unpack(&local, &version, it, "node"));
        let collector = local.collector("collector");
        let agent = local.agent("node", &collector, &["--join", &collector.token()]);
        let mut attempts = recorded(&version).remove("report --by attempt").unwrap();
        attempts.retain(|row| row["source"] == "agent");
        let unpriced = ["job", "user", "start", "end", "outcome", "it_joules"];
        attempts.iter_mut().for_each(|row| row.retain(|column, _| unpriced.contains(&&**column)));
        eventually("it arrives", || compare(&collector.roost, "report --by attempt", &attempts));
        assert!(!agent.log().contains("damaged"), "{}", agent.log());
    }
}

#[test]
fn an_earlier_brokers_agreements_are_delivered() {
    for version in versions() {
        let local = Local::default();
        ["broker.sqlite", "broker.sqlite-wal"]
            .iter()
            .for_each(|it| unpack(&local, &version, it, "ap"));
        let collector = local.collector("collector");
        let _broker = local.broker("ap", &collector);
        eventually("they arrive", || {
            let rows = collector.roost.rows(&["agreement", "list"]);
            let brief = |row: &Row| format!("{} {}", row.text("priority"), row.number("jobs"));
            let mut found: Vec<String> = rows.iter().map(brief).collect();
            found.sort();
            (found == ["low 0", "normal 1"]).then_some(()).ok_or(format!("{rows:?}"))
        });
    }
}

#[test]
fn a_newer_ledger_or_spool_is_refused_untouched() {
    let (local, version) = (Local::default(), &versions()[0]);
    let collector = local.collector("collector");
    let join = ["--join", &collector.token(), "--collector", "127.0.0.1:9"];
    let listen = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    for (program, file, flags) in [
        ("roost", "ledger.sqlite", &["pue", "set", "2"][..]),
        ("roost-collector", "ledger.sqlite", &listen),
        ("roost-agent", "spool.db", &join),
    ] {
        unpack(&local, version, file, program);
        let path = local.path(&format!("{program}/{file}"));
        let mut bytes = fs::read(&path).unwrap();
        // The version of the schema, in SQLite's header.
        bytes[62] = 1;
        fs::write(&path, &bytes).unwrap();
        let (binary, folder) = (roost_tests::binary(program), local.path(program));
        let words = [&[binary.to_str().unwrap(), "--data-dir", &folder], flags].concat();
        let refusal = local.login.try_run(&words).unwrap_err();
        assert!(refusal.contains("upgrade") && fs::read(&path).unwrap() == bytes, "{refusal}");
    }
}
