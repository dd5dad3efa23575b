//! Whose statement is being shown.

use roost_core::accounts::statement::{Bill, Statement};
use roost_core::accounts::{Centre, Directory, Payer};

/// The whole pool's statement, or one cost centre's part of it.
pub(super) enum Subject {
    Pool(Statement, Directory),
    Centre(Bill),
}

impl Subject {
    pub(super) fn statement(&self) -> &Statement {
        match self {
            Self::Pool(statement, _) | Self::Centre(Bill { statement, .. }) => statement,
        }
    }

    /// The code and name of one of its payers.
    pub(super) fn centre(&self, payer: &Payer) -> Centre {
        match self {
            Self::Pool(_, directory) => directory.identify(&payer.to_string()),
            Self::Centre(bill) => bill.centre.clone(),
        }
    }

    pub(super) fn bill(&self) -> Option<&Bill> {
        if let Self::Centre(bill) = self { Some(bill) } else { None }
    }
}
