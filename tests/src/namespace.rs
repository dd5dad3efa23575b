//! A set of Linux namespaces that cannot outlive the test.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// Its first process waits on a pipe from the test. However the test ends, `kill -9` included, the
/// pipe closes, that process exits, and the kernel kills all the others in its PID namespace.
pub struct Namespace {
    unshare: Child,
    /// The first process, as the test numbers it.
    pub pid: u32,
}

impl Namespace {
    /// `init` must print its outer process id, then wait for the end of its standard input.
    pub fn new(init: &[&OsStr]) -> Self {
        let mut unshare = Command::new("unshare")
            .args(["--mount", "--pid", "--net", "--uts", "--ipc", "--fork", "--kill-child"])
            .args(init)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("`unshare`, from util-linux, is installed");
        let mut line = String::new();
        BufReader::new(unshare.stdout.take().unwrap()).read_line(&mut line).unwrap();
        match line.trim().parse() {
            Ok(pid) => Self { unshare, pid },
            Err(_) => {
                let said = unshare.wait_with_output().unwrap().stderr;
                panic!("cannot set up {init:?}: {}", String::from_utf8_lossy(&said))
            }
        }
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        // Closes the pipe, and returns when every process inside has gone.
        let _ = self.unshare.wait();
    }
}
