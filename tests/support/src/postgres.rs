//! The switch that puts a test binary's ledgers on PostgreSQL.

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use roost_store::{Database, Ledger};

pub use crate::server::Server;
use crate::server::{psql, run};

/// A URL with a query. While it is set, each test's ledger is a new schema in that database.
const SWITCH: &str = "ROOST_TEST_DATABASE";

impl Server {
    pub fn database(&self) -> Database {
        Database::new(&self.url(), None).unwrap()
    }
}

pub fn is_switched_on() -> bool {
    env::var_os(SWITCH).is_some()
}

/// Makes the ledger of `data_dir`, in the database that this run is for.
pub fn create_ledger(data_dir: &Path) -> Ledger {
    static LEDGERS: AtomicU32 = AtomicU32::new(0);
    let Some(url) = env::var(SWITCH).ok().filter(|_| !Ledger::exists(data_dir)) else {
        return Ledger::open_or_create(data_dir).unwrap();
    };
    let schema = format!("test_{}_{}", std::process::id(), LEDGERS.fetch_add(1, Ordering::Relaxed));
    psql(&url, &format!("CREATE SCHEMA {schema}"));
    let url = format!("{url}&options=-csearch_path%3D{schema}");
    Ledger::open_in(data_dir, &Database::new(&url, None).unwrap()).unwrap()
}

/// Runs this binary's tests that match `filters` again, on PostgreSQL. Those with `sqlite` in
/// their names are left out.
pub fn run_again(filters: &[&str]) {
    let server = Server::start();
    let mut tests = Command::new(env::current_exe().unwrap());
    // What differs between the databases is the SQL, and one seeded history runs all of it.
    tests.env("ROOST_SEEDS", env::var("ROOST_SEEDS").unwrap_or("1".into()));
    run(tests.args(["--skip", "sqlite"]).args(filters).env(SWITCH, server.url()));
    let ledgers = server.psql("SELECT count(*) FROM pg_tables WHERE tablename = 'roost_schema'");
    assert_ne!(ledgers, "0", "no test used PostgreSQL");
}
