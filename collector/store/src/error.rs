//! Why the ledger could not be read or written.

use std::path::PathBuf;

use crate::sql;

/// Every failure of this crate. [`Self::is_outage`] tells those that may pass.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("there is no ledger in {}: give the collector's --data-dir", .0.display())]
    Missing(PathBuf),
    #[error("{} is not a Roost ledger: give the collector's --data-dir", .0.display())]
    Foreign(PathBuf),
    #[error("cannot connect to {database}: {cause}")]
    Unreachable { database: String, cause: sql::Error },
    #[error("{place} has schema {found}, and this Roost knows only up to {known}: upgrade Roost")]
    Newer { place: String, found: usize, known: usize },
    #[error(
        "no permission for {}: run this as the collector's user or as root", .0.display()
    )]
    Denied(PathBuf),
    #[error("cannot open {}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("cannot use a temporary file: {0}; set TMPDIR to a folder that has room")]
    Scratch(String),
    /// What was asked makes no sense for this ledger, and nothing was changed.
    #[error("{0}")]
    Refused(String),
    #[error("another collector has taken over the planning")]
    Superseded,
    #[error("the ledger is damaged: {0}")]
    Damaged(String),
    #[error("the ledger: {0}")]
    Sql(#[from] sql::Error),
}

impl LedgerError {
    /// Whether the fault is the whole database's, such as a lock or a full disk, and may pass.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Sql(cause) | Self::Unreachable { cause, .. } if cause.is_outage())
    }
}

impl From<rusqlite::Error> for LedgerError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error.into())
    }
}

pub(crate) type Result<T> = std::result::Result<T, LedgerError>;

/// A wrong directory is bad input, and any other fault is the ledger's own.
impl From<LedgerError> for roost_program::Failure {
    fn from(error: LedgerError) -> Self {
        match error {
            LedgerError::Missing(_) | LedgerError::Foreign(_) | LedgerError::Refused(_) => {
                Self::bad_input(error)
            }
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
