//! Whose statement is being shown.

use roost_core::accounts::statement::{Bill, Statement};

/// The whole pool's statement, or one cost centre's part of it.
pub(super) enum Subject {
    Pool(Statement),
    Centre(Bill),
}

impl Subject {
    pub(super) fn statement(&self) -> &Statement {
        match self {
            Self::Pool(statement) | Self::Centre(Bill { statement, .. }) => statement,
        }
    }

    pub(super) fn bill(&self) -> Option<&Bill> {
        if let Self::Centre(bill) = self { Some(bill) } else { None }
    }
}
