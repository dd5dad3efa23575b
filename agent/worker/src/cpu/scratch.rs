//! A scratch `/proc` and `/sys` for tests.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::{ProcessId, Processes};

pub struct Machine(tempfile::TempDir);

pub struct Draft<'a> {
    machine: &'a Machine,
    pid: u32,
    name: &'a str,
    parent: u32,
    session: u32,
    started: u64,
    cpu: (u64, u64),
}

impl Machine {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn sysfs(&self) -> PathBuf {
        self.path("sys")
    }

    pub fn file(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn process<'a>(&'a self, pid: u32, name: &'a str) -> Draft<'a> {
        Draft { machine: self, pid, name, parent: 1, session: pid, started: 0, cpu: (0, 0) }
    }

    pub fn exit(&self, pid: u32) {
        fs::remove_dir_all(self.path(&format!("proc/{pid}"))).unwrap();
    }

    pub fn processes(&self) -> Processes {
        let mut processes = Processes::new(self.path("proc"));
        processes.scan(Duration::ZERO);
        processes
    }
}

impl Draft<'_> {
    pub fn parent(self, parent: u32) -> Self {
        Self { parent, ..self }
    }

    pub fn session(self, session: u32) -> Self {
        Self { session, ..self }
    }

    pub fn started(self, started: u64) -> Self {
        Self { started, ..self }
    }

    /// Its own seconds, and those of the children that it has waited for.
    pub fn cpu(self, own: u64, reaped: u64) -> Self {
        Self { cpu: (own, reaped), ..self }
    }

    pub fn write(self) -> ProcessId {
        let Self { pid, name, parent, session, .. } = self;
        let [own, reaped, started] =
            [self.cpu.0, self.cpu.1, self.started].map(|seconds| seconds * 100);
        let stat = format!(
            "{pid} ({name}) S {parent} {pid} {session} 0 -1 0 0 0 0 0 {own} 0 {reaped} 0 20 0 1 0 {started} 0 0"
        );
        self.machine.file(&format!("proc/{pid}/stat"), &stat);
        ProcessId { pid, started: Duration::from_secs(self.started) }
    }
}
