//! Brings one followed feed up to date.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use roost_core::accounts::feed::{Feed, Quantity};
use roost_program::{Failure, clock};
use roost_store::{Ledger, LedgerError};
use roost_terms::{Cash, Co2e, Unit};

use crate::Client;

/// Asks for all that `feed` lacks, keeps each answer as it comes, and records and logs how it went.
/// It makes no more requests once `stopped` is set.
pub fn poll(
    ledger: &mut Ledger,
    feed: &Feed,
    stopped: &Arc<AtomicBool>,
) -> Result<(), LedgerError> {
    let done = match feed.source.quantity {
        Quantity::Tariff => catch_up::<Cash>(ledger, feed, stopped),
        Quantity::Carbon => catch_up::<Co2e>(ledger, feed, stopped),
    };
    if stopped.load(Ordering::Relaxed) {
        return Ok(());
    }
    let (quantity, fault) = (feed.source.quantity, done.err().map(|fault| fault.to_string()));
    match &fault {
        Some(fault) => tracing::warn!("the {quantity} feed: {fault}"),
        None if feed.polls.fault.is_some() => tracing::info!("the {quantity} feed answers again"),
        None => {}
    }
    ledger.note_poll(feed, clock::now(), fault)
}

fn catch_up<U: Unit>(
    ledger: &mut Ledger,
    feed: &Feed,
    stopped: &Arc<AtomicBool>,
) -> Result<(), Failure> {
    let now = clock::now();
    let mut client = Client::new(&feed.source, ledger.time_zone()?, ledger.currency()?)?;
    client.stop_when(stopped.clone());
    let (service, quantity) = (feed.source.service, feed.source.quantity);
    for period in feed.wanted(now, ledger.open_from()?, &ledger.unsettled::<U>(feed, now)?) {
        let rows = client.fetch::<U>(ledger, period)?;
        if rows.chunks.is_empty() {
            let (since, until) = (period.since, period.until);
            tracing::info!(
                "the {quantity} feed: {service} has nothing yet from {since} to {until}"
            );
        }
        ledger.add_feed_rows(feed, &rows, &client.credit())?;
    }
    if feed.polls.answered.is_none_or(|last| last.seconds() / 86_400 != now.seconds() / 86_400) {
        client.remarks().for_each(|remark| tracing::warn!("the {quantity} feed: {remark}"));
    }
    Ok(())
}
