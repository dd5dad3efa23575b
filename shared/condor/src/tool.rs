//! Runs HTCondor's command-line tools, and asks again anonymously where authentication fails.

use std::ffi::OsStr;
use std::io::PipeWriter;
use std::time::Duration;

use roost_program::{Output, Subprocess, SubprocessError};

/// The tools that only read. Under HTCondor's packaged security they insist on authenticating,
/// which a user with no token cannot do on another host, even where READ is open to all. They are
/// then run again without insisting, and the daemon's own policy decides.
const QUERIES: [&str; 3] = ["condor_status", "condor_q", "condor_history"];
const CLIENT_SECURITY: [&str; 3] = [
    "_CONDOR_SEC_CLIENT_AUTHENTICATION",
    "_CONDOR_SEC_CLIENT_ENCRYPTION",
    "_CONDOR_SEC_CLIENT_INTEGRITY",
];

/// Why a [`Tool`] gave no output.
pub type ToolError = SubprocessError;

/// A run of one of HTCondor's tools. Other programs are run as a plain [`Subprocess`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Tool {
    process: Subprocess,
    is_query: bool,
}

impl Tool {
    /// `name` is looked up in `PATH`.
    pub fn new(name: &str) -> Self {
        Self { process: Subprocess::new(name), is_query: QUERIES.contains(&name) }
    }

    /// See [`Subprocess::args`].
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { process: self.process.args(args), ..self }
    }

    pub(crate) fn variable(self, name: &'static str, value: &'static str) -> Self {
        Self { process: self.process.variable(name, value), ..self }
    }

    /// See [`Subprocess::stdin`].
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { process: self.process.stdin(bytes), ..self }
    }

    /// See [`Subprocess::timeout`].
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { process: self.process.timeout(timeout), ..self }
    }

    /// Gives the standard output of a run that exits 0.
    pub fn run(&self) -> Result<String, ToolError> {
        self.succeed(None)
    }

    /// Passes on an output of any length as it comes. The timeout is then for a pause in it.
    #[cfg(feature = "past")]
    pub(crate) fn run_into(&self, mut sink: PipeWriter) -> Result<(), ToolError> {
        let rest = self.succeed(Some(&sink))?;
        std::io::Write::write_all(&mut sink, rest.as_bytes())
            .map_err(|source| ToolError::Io { tool: self.process.name(), source })
    }

    fn succeed(&self, sink: Option<&PipeWriter>) -> Result<String, ToolError> {
        let mut output = self.process.output(sink)?;
        let was_unknown =
            [&output.stderr, &output.stdout].iter().any(|text| text.contains("AUTHENTICATE:"));
        if !output.status.success() && was_unknown && self.is_query {
            let anonymous = |tool: Subprocess, name| tool.variable(name, "OPTIONAL");
            output =
                CLIENT_SECURITY.into_iter().fold(self.process.clone(), anonymous).output(sink)?;
        }
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub(crate) fn failure(&self, output: &Output) -> ToolError {
        self.process.failure(output)
    }

    pub(crate) fn output(&self) -> Result<Output, ToolError> {
        self.process.output(None)
    }
}
