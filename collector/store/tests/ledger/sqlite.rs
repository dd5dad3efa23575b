//! Opening a file that is missing, new, foreign or from the future.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};

use roost_store::{Ledger, LedgerError};

use crate::fixture::at;
use crate::{new_ledger, raw};

#[test]
fn a_missing_ledger_is_an_error_and_stays_missing() {
    let dir = tempfile::tempdir().unwrap();
    assert!(matches!(Ledger::open(dir.path()), Err(LedgerError::Missing(_))));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn a_newer_or_foreign_database_is_refused_untouched() {
    let cases = [("user_version = 99", "upgrade Roost"), ("application_id = 1", "not a Roost")];
    for (pragma, expected) in cases {
        let (dir, ledger) = new_ledger();
        drop(ledger);
        raw(&dir).execute_batch(&format!("PRAGMA {pragma}")).unwrap();
        let before = fs::read(Ledger::path(dir.path())).unwrap();
        let error = Ledger::open_or_create(dir.path()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        assert!(fs::read(Ledger::path(dir.path())).unwrap() == before);
    }
}

#[test]
fn several_programs_can_create_one_ledger_at_once() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("new/data");
    std::thread::scope(|scope| {
        for token in 0..4 {
            let open = || Ledger::open_or_create(&path).unwrap();
            scope.spawn(move || open().add_token([token; 32], at(0), at(1)).unwrap());
        }
    });
    let db = rusqlite::Connection::open(Ledger::path(&path)).unwrap();
    assert_eq!(db.query_row("SELECT count(*) FROM tokens", [], |row| row.get(0)), Ok(4));
}

/// Of the ledger, its log and the log's index, while it is open.
fn owners_and_modes(dir: &std::path::Path) -> Vec<(u32, u32)> {
    let _store = Ledger::open_or_create(dir).unwrap();
    let files = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().metadata().unwrap());
    files.map(|file| (file.uid(), file.mode() & 0o777)).collect()
}

#[test]
fn only_its_owner_can_read_the_ledger() {
    let dir = tempfile::tempdir().unwrap();
    let owner = dir.path().metadata().unwrap().uid();
    assert_eq!(owners_and_modes(dir.path()), [(owner, 0o600); 3]);
}

#[test]
#[ignore = "needs root"]
fn root_leaves_the_files_to_the_directorys_owner() {
    let dir = tempfile::tempdir().unwrap();
    chown(dir.path(), Some(12_345), Some(12_345)).unwrap();
    assert_eq!(owners_and_modes(dir.path()), [(12_345, 0o600); 3]);
}

#[test]
fn the_repeated_rows_of_an_older_ledgers_series_are_kept_once() {
    let dir = tempfile::tempdir().unwrap();
    let old = rusqlite::Connection::open(Ledger::path(dir.path())).unwrap();
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap();
    let mut released: Vec<_> = folder.map(|file| file.unwrap().path()).collect();
    released.sort();
    released[..8]
        .iter()
        .for_each(|sql| old.execute_batch(&fs::read_to_string(sql).unwrap()).unwrap());
    // Five loads of 300 days, each a day later. A price is its hour's number, until the last load.
    old.execute_batch(
        "PRAGMA application_id = 0x526f6f73; PRAGMA user_version = 8;
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5)
         INSERT INTO rates SELECT i, 'tariff', i * 86400000000, NULL, '', NULL FROM n;
         WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 7199)
         INSERT INTO rate_rows
             SELECT id, (id * 24 + i) * 3600000000, (id * 24 + i + 1) * 3600000000, id * 24 + i
             FROM rates, n;
         UPDATE rate_rows SET rate = -1 WHERE series = 5 AND rate = 1000",
    )
    .unwrap();
    drop(old);

    let mut ledger = Ledger::open(dir.path()).unwrap();
    let sql = "SELECT sum(row_count) FROM rate_chunks";
    let rows: u64 = raw(&dir).query_row(sql, [], |row| row.get(0)).unwrap();
    assert!(rows < 2 * 7200, "{rows} of 36,000");
    let hour = |hour: i64| roost_model::Timestamp::from_seconds(hour * 3600);
    let prices = |ledger: &Ledger| {
        let pricing = ledger.pricing().unwrap();
        let price = |at| pricing.at(&Default::default(), hour(at)).price.map(|it| it.billionths());
        [23, 24, 999, 1000, 7319, 7320].map(price)
    };
    assert_eq!(prices(&ledger), [None, Some(24), Some(999), Some(-1), Some(7319), None]);
    let by = roost_store::accounts::Author { name: "test".into(), at: at(0) };
    ledger.remove_rate::<roost_terms::Cash>(hour(120), None, &by).unwrap();
    assert_eq!(prices(&ledger), [None, Some(24), Some(999), Some(1000), None, None]);
}

#[test]
fn an_upgrade_drops_only_the_notices_that_no_broker_reads() {
    let dir = tempfile::tempdir().unwrap();
    let released =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/0.1/ledger.sqlite.gz");
    let unpacked = std::process::Command::new("gzip").args(["-dc", released]).output().unwrap();
    fs::write(Ledger::path(dir.path()), unpacked.stdout).unwrap();
    let sql = r#"INSERT INTO notices (broker, body)
                 VALUES ('ap', '{"Energy":[5,[]]}'), ('ap', '{"AtRisk":[5,"Energy"]}')"#;
    rusqlite::Connection::open(Ledger::path(dir.path())).unwrap().execute(sql, []).unwrap();
    let (ledger, broker) = (Ledger::open(dir.path()).unwrap(), "ap".parse().unwrap());
    let left =
        ledger.read_agreements().unwrap().notices::<serde_json::Value>(&broker, 0, 9).unwrap();
    assert_eq!(left.len(), 1);
    assert!(left[0].1.get("AtRisk").is_some());
}
