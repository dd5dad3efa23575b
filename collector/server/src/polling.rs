//! Has the loops that poll the ledger wake together, since waking costs more than a poll.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The next whole number of `period`s since the first call.
pub(crate) fn next(period: Duration) -> Instant {
    let periods = START.elapsed().as_nanos() / period.as_nanos() + 1;
    *START + Duration::from_nanos((periods * period.as_nanos()) as u64)
}

/// Waits for `period` at most.
pub(crate) async fn pause(period: Duration) {
    sleep_until(next(period)).await;
}
