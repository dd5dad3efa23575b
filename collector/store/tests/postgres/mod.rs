//! A private PostgreSQL server, and the switch that puts a test binary's ledgers on it.
//!
//! Other crates' tests include this file too.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use roost_store::{Database, Store};
use tempfile::TempDir;

/// A URL with a query. While it is set, each test's ledger is a new schema in that database.
const SWITCH: &str = "ROOST_TEST_DATABASE";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

/// Listens only on a socket in its own directory, unless its settings say more.
pub struct Server {
    dir: TempDir,
    port: u16,
}

impl Server {
    pub fn start() -> Self {
        let server = Self::create(5432);
        server.resume();
        server
    }

    /// One that has yet to be started, by [`Self::resume`].
    pub fn create(port: u16) -> Self {
        let server = Self { dir: tempfile::tempdir_in("/tmp").unwrap(), port };
        if server.dir.path().metadata().unwrap().uid() == 0 {
            chown(server.dir.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        // A locale whose order is not that of bytes, as most servers have.
        let options = "-D data -U roost -A trust -E UTF8 --no-sync --locale=C \
                       --locale-provider=icu --icu-locale=en";
        run(server.command("initdb").args(options.split_whitespace()));
        server.configure(&format!(
            "listen_addresses = ''\nport = {port}\nunix_socket_directories = '{}'\nfsync = off\n",
            server.dir.path().display()
        ));
        server
    }

    /// Adds lines to its settings, for its next start.
    pub fn configure(&self, lines: &str) {
        let file = self.dir.path().join("data/postgresql.conf");
        fs::write(&file, fs::read_to_string(&file).unwrap() + lines).unwrap();
    }

    /// Writes a file in its data directory that only it can read.
    pub fn install(&self, name: &str, text: &str) {
        let (data, private) = (self.dir.path().join("data"), PermissionsExt::from_mode(0o600));
        let owner = data.metadata().unwrap();
        fs::write(data.join(name), text).unwrap();
        fs::set_permissions(data.join(name), private).unwrap();
        chown(data.join(name), Some(owner.uid()), Some(owner.gid())).unwrap();
    }

    pub fn url(&self) -> String {
        format!(
            "postgresql://roost@/postgres?host={}&port={}",
            self.dir.path().display(),
            self.port
        )
    }

    pub fn database(&self) -> Database {
        Database::new(&self.url(), None).unwrap()
    }

    /// What `sql` prints.
    pub fn psql(&self, sql: &str) -> String {
        psql(&self.url(), sql)
    }

    /// With no goodbye to its clients, and no checkpoint.
    pub fn crash(&self) {
        run(self.command("pg_ctl").args(["-D", "data", "stop", "-m", "immediate"]));
    }

    pub fn resume(&self) {
        let started = self.command("pg_ctl").args(["-D", "data", "-l", "log", "start"]).output();
        let log = fs::read_to_string(self.dir.path().join("log"));
        assert!(started.unwrap().status.success(), "{log:?}");
    }

    fn command(&self, name: &str) -> Command {
        let (mut command, owner) =
            (Command::new(program(name)), self.dir.path().metadata().unwrap());
        command.current_dir(self.dir.path()).uid(owner.uid()).gid(owner.gid());
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["-D", "data", "stop", "-m", "immediate"]).output();
    }
}

/// Debian keeps the server's programs off the PATH.
fn program(name: &str) -> PathBuf {
    let releases = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found = releases.map(|release| release.path().join("bin").join(name));
    found.filter(|program| program.exists()).max().unwrap_or_else(|| name.into())
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}: {out}{err}");
    out.trim().to_owned()
}

fn psql(url: &str, sql: &str) -> String {
    run(Command::new(program("psql")).args(["-XAtq", "-c", sql, url]))
}

pub fn is_switched_on() -> bool {
    env::var_os(SWITCH).is_some()
}

/// Makes the ledger of `data_dir`, in the database that this run is for.
pub fn create_ledger(data_dir: &Path) -> Store {
    static LEDGERS: AtomicU32 = AtomicU32::new(0);
    let Some(url) = env::var(SWITCH).ok().filter(|_| !Store::exists(data_dir)) else {
        return Store::open_or_create(data_dir).unwrap();
    };
    let schema = format!("test_{}_{}", std::process::id(), LEDGERS.fetch_add(1, Ordering::Relaxed));
    psql(&url, &format!("CREATE SCHEMA {schema}"));
    let url = format!("{url}&options=-csearch_path%3D{schema}");
    Store::open_in(data_dir, &Database::new(&url, None).unwrap()).unwrap()
}

/// Runs this binary's tests that match `filters` again, on PostgreSQL. Those with `sqlite` in
/// their names are left out.
pub fn run_again(filters: &[&str]) {
    let server = Server::start();
    let mut tests = Command::new(env::current_exe().unwrap());
    run(tests.args(["--skip", "sqlite"]).args(filters).env(SWITCH, server.url()));
    let ledgers = server.psql("SELECT count(*) FROM pg_tables WHERE tablename = 'roost_schema'");
    assert_ne!(ledgers, "0", "no test used PostgreSQL");
}
