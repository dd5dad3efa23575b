//! Why a program stops, and the exit status that says so.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use crate::printable;

/// Why a command failed. The variant sets the exit status, and the text is for the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The action failed: status 1.
    #[error("{0}")]
    Failed(String),
    /// Bad usage or bad input: status 2.
    #[error("{0}")]
    BadInput(String),
    /// The caller's role does not allow it: status 1.
    #[error("{0}")]
    Denied(String),
    /// What was asked about is not there: status 1.
    #[error("{0}")]
    Missing(String),
    /// The fault is the ledger's, and not the request's: status 1.
    #[error("{0}")]
    Unavailable(String),
}

impl Failure {
    /// A [`Self::Failed`] in the words of `cause`.
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    /// A [`Self::BadInput`] in the words of `cause`.
    pub fn bad_input(cause: impl Display) -> Self {
        Self::BadInput(cause.to_string())
    }
}

impl From<roost_model::InvalidValue> for Failure {
    fn from(error: roost_model::InvalidValue) -> Self {
        Self::bad_input(error)
    }
}

/// Has `roost` say something on standard error, which may be closed.
pub fn note(message: impl Display) {
    say("roost", message);
}

/// Later lines are indented, so that a name with a line break cannot pass for another message.
fn say(program: &str, message: impl Display) {
    let message = printable::page(&message.to_string()).trim_end().replace('\n', "\n  ");
    let _ = writeln!(std::io::stderr(), "{program}: {message}");
}

/// Ends a `main`: prints a failure on standard error and gives its status.
pub fn exit_code(program: &str, result: Result<ExitCode, Failure>) -> ExitCode {
    result.unwrap_or_else(|failure| {
        // With standard error gone, the status is all that is left to say it with.
        say(program, &failure);
        ExitCode::from(match failure {
            Failure::BadInput(_) => 2,
            _ => 1,
        })
    })
}
