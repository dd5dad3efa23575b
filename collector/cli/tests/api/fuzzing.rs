//! The API keeps to its own description, whatever it is sent.

use std::path::Path;
use std::process::Command;

use crate::site::Site;

#[test]
#[ignore = "installs schemathesis from PyPI, and needs python3-venv"]
fn schemathesis_finds_no_fault() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let site = Site::new();
    for line in ["tariff set 0.2 --currency EUR", "carbon set 200 --source mix", "group add lab w1"]
    {
        assert_eq!(site.local(line).status, 0, "{line}");
    }
    // It revokes the tokens that it finds listed, and would learn nothing after losing its own.
    let db = rusqlite::Connection::open(site.dir.path().join("ledger/ledger.sqlite")).unwrap();
    let keep = "CREATE TRIGGER keep BEFORE DELETE ON api_tokens WHEN old.name = 'ops'
                BEGIN SELECT RAISE(IGNORE); END";
    db.execute_batch(keep).unwrap();

    let status = Command::new(here.join("../../tests/scripts/schemathesis"))
        .current_dir(site.dir.path())
        .env("ROOST_TOKEN", &site.admin)
        .env("no_proxy", "127.0.0.1")
        .arg("--config-file")
        .arg(here.join("tests/api/schemathesis.toml"))
        .args(["run", &format!("{}/openapi.json", site.url)])
        .status();
    assert!(status.unwrap().success());
    assert_eq!(site.get("verify").status, 200);
}
