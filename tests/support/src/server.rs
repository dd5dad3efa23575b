//! A private PostgreSQL server.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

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

    /// What `sql` prints.
    pub fn psql(&self, sql: &str) -> String {
        psql(&self.url(), sql)
    }

    pub fn dump(&self) {
        run(self.command("pg_dump").args(["-Fc", "-f", "dump", &self.url()]));
    }

    /// Puts back the last [`Self::dump`].
    pub fn restore(&self) {
        self.psql("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        run(self.command("pg_restore").args(["-d", &self.url(), "dump"]));
    }

    /// Sends `signal` to it and to each of its sessions.
    pub fn signal(&self, signal: &str) {
        let pids = fs::read_to_string(self.dir.path().join("data/postmaster.pid")).unwrap();
        let pid = pids.lines().next().unwrap();
        // A session may end between being listed and being signalled.
        let script = "kill -$0 $1 && { kill -$0 $(cat /proc/$1/task/$1/children) || true; }";
        run(Command::new("sh").args(["-c", script, signal, pid]));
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

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}: {out}{err}");
    out.trim().to_owned()
}

pub fn psql(url: &str, sql: &str) -> String {
    run(Command::new(program("psql")).args(["-XAtq", "-c", sql, url]))
}
