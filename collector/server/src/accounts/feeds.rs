//! Polls each followed service when it is due.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use roost_core::accounts::feed::Feed;
use roost_program::clock;
use roost_store::Ledger;

use crate::polling;
use crate::writer::WriterHandle;

/// How soon a new feed is first polled.
const LOOK: Duration = Duration::from_secs(1);
/// After a poll that could not be recorded, and so is due again at once.
const REST: Duration = Duration::from_secs(60);

/// A poll has a thread of its own, which nothing awaits, so that a slow service holds up neither
/// another feed nor the collector's stop. It makes no more requests once this is dropped.
struct Poll {
    feed: Feed,
    thread: JoinHandle<()>,
    stopped: Arc<AtomicBool>,
}

impl Poll {
    fn start(data_dir: PathBuf, feed: Feed) -> std::io::Result<Self> {
        let stopped = Arc::<AtomicBool>::default();
        let (own, flag) = (feed.clone(), stopped.clone());
        let thread = thread::Builder::new().name("feed".into()).spawn(move || {
            let ledger = Ledger::open(&data_dir);
            if let Err(error) = ledger.and_then(|mut it| roost_feeds::poll(&mut it, &own, &flag)) {
                tracing::warn!("cannot keep the {} feed current: {error}", own.source.quantity);
                thread::sleep(REST);
            }
        })?;
        Ok(Self { feed, thread, stopped })
    }
}

impl Drop for Poll {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

/// Runs for ever, in the collector that leads.
pub(crate) async fn follow((data_dir, writer): (PathBuf, WriterHandle)) {
    let mut polls = Vec::<Poll>::new();
    loop {
        polling::pause(LOOK).await;
        // Before the feeds are read, so that they show every poll that has ended.
        polls.retain(|poll| !poll.thread.is_finished());
        let Ok(feeds) = writer.call(|ledger| ledger.feeds()).await else { continue };
        polls.retain(|poll| feeds.iter().any(|feed| feed.is(&poll.feed)));
        for feed in feeds.into_iter().filter(|feed| feed.is_due(clock::now())) {
            if !polls.iter().any(|poll| poll.feed.is(&feed)) {
                let poll = Poll::start(data_dir.clone(), feed);
                polls.extend(
                    poll.inspect_err(|error| tracing::warn!("cannot poll a feed: {error}")),
                );
            }
        }
    }
}
