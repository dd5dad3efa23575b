//! Why a statement failed, on either database.

use std::error::Error as _;

use rusqlite::ErrorCode;

/// A failure of either database.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    /// PostgreSQL's answer, with its SQLSTATE.
    #[error("{message}")]
    Postgres { code: String, message: String },
    /// PostgreSQL gave no answer, so whether it acted is unknown.
    #[error("{0}")]
    Unreachable(String),
    #[error("a query found no row")]
    NoRows,
    #[error("a stored value cannot be read: {0}")]
    Unreadable(String),
}

/// What a statement, or the reading of a column, gives on either database.
pub type Result<T> = std::result::Result<T, Error>;

/// The wait for a lock ran out.
pub(crate) const LOCKED: &str = "55P03";
/// Connection, read-only standby, idle too long, rollback, resources, lock, shutdown, and I/O.
const PASSING_STATES: [&str; 8] = ["08", "25006", "25P03", "40", "53", LOCKED, "57", "58"];

impl Error {
    /// For a stored value that makes no sense.
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }

    /// Whether the fault is the whole database's, such as a lock or a full disk, and may pass.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Sqlite(error) => matches!(
                error.sqlite_error_code(),
                Some(
                    ErrorCode::DatabaseBusy
                        | ErrorCode::DatabaseLocked
                        | ErrorCode::DiskFull
                        | ErrorCode::SystemIoFailure
                        | ErrorCode::ReadOnly
                        | ErrorCode::CannotOpen
                        | ErrorCode::OutOfMemory
                        | ErrorCode::FileLockingProtocolFailed
                )
            ),
            Self::Postgres { code, .. } => {
                PASSING_STATES.iter().any(|state| code.starts_with(state))
            }
            Self::Unreachable(_) => true,
            Self::NoRows | Self::Unreadable(_) => false,
        }
    }

    /// `None` unless the failure is SQLite's.
    pub fn sqlite_error_code(&self) -> Option<ErrorCode> {
        if let Self::Sqlite(error) = self { error.sqlite_error_code() } else { None }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(answer), _) if answer.code().code() == LOCKED => {
                Self::Postgres { code: LOCKED.into(), message: "database is locked".into() }
            }
            (Some(answer), _) => Self::Postgres {
                code: answer.code().code().to_owned(),
                message: answer.message().to_owned(),
            },
            (None, Some(cause)) => Self::Unreachable(format!("{error}: {cause}")),
            (None, None) => Self::Unreachable(error.to_string()),
        }
    }
}
