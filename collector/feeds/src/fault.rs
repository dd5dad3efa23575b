//! Why an answer was not taken.

use std::time::Duration;

use roost_program::duration;
use roost_store::LedgerError;
use roost_terms::Currency;

/// Its words may quote the service, and so the token. [`crate::Client`] takes that out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("no whole answer came: {0}")]
    Unanswered(String),
    #[error("the answer is over {0} MiB")]
    TooLarge(u64),
    #[error("it answered with status {status}{}: {said}", advice(*status))]
    Refused { status: u16, said: String },
    #[error("its rate limit allows no request for {}", duration::show(*.0))]
    Busy(Duration),
    #[error("the answer is empty")]
    Empty,
    #[error("the answer is a web page, and not data")]
    Page,
    #[error("the answer is cut off, or not in the service's format: {0}")]
    Malformed(String),
    #[error("the answer has the {what} `{found}`, and not {wanted}")]
    Other { what: &'static str, found: String, wanted: String },
    #[error(
        "the prices are in {found}, and not {wanted}: give --market-currency {found}, and a \
         --multiplier that includes the exchange rate"
    )]
    Currency { found: Currency, wanted: Currency },
    #[error("the collector has stopped asking")]
    Stopped,
    #[error(transparent)]
    Invalid(#[from] roost_model::InvalidValue),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl Fault {
    pub(crate) fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }

    /// Fails unless the answer's `what` is the one `wanted`, in any letter case, or is not given.
    pub(crate) fn unless_same(what: &'static str, found: Option<&str>, wanted: &str) -> Result<()> {
        match found.filter(|found| !found.eq_ignore_ascii_case(wanted)) {
            Some(found) => Err(Self::Other { what, found: found.into(), wanted: wanted.into() }),
            None => Ok(()),
        }
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => ", a redirection, which is never followed",
        401 | 403 => ", so check the token and what its plan allows",
        _ => "",
    }
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;
