//! What one connection sends of the spool, and when. It reads no clock and no socket.
//!
//! One batch is on its way at a time, and it grows only while the collector answers quickly. So a
//! whole fleet with a backlog keeps a few kilobytes a node in the collector's memory.

use std::ops::Range;
use std::time::Duration;

use roost_link::Welcome;
use roost_model::{Record, StreamId, Timestamp};

use super::{Greeting, Spool, SpoolError};

/// A collector that is silent for longer has lost its ledger, which another may still reach.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const SMALLEST_BATCH_BYTES: usize = 2 << 10;
const LARGEST_BATCH_BYTES: usize = 64 << 10;
/// Room for a commit and a round trip to the other side of the world.
const QUICK: Duration = Duration::from_millis(500);

/// Why a connection can send no more of the spool.
#[derive(Debug, thiserror::Error)]
pub enum ResendError {
    #[error("cannot read the spool: {0}")]
    Spool(SpoolError),
    #[error(
        "the collector holds records that this spool does not, as after damage to it or a restore or copy of this machine: beginning a new stream"
    )]
    Forked,
    #[error("the collector has not answered for a minute, and may be unable to write its ledger")]
    Unanswered,
    #[error("the spool was replaced")]
    Replaced,
}

/// About how much the next batch holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BatchBytes(pub usize);

impl BatchBytes {
    /// The smallest size, used until the collector has shown that it answers quickly.
    pub const FIRST: Self = Self(SMALLEST_BATCH_BYTES);

    /// After a batch whose answer took so long.
    pub fn after(self, wait: Duration) -> Self {
        let bytes = if wait <= QUICK { self.0 * 2 } else { self.0 / 2 };
        Self(bytes.clamp(SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES))
    }
}

/// Its times are on the boot clock.
pub struct Resend {
    stream: StreamId,
    stored: u64,
    batch_bytes: BatchBytes,
    /// When the batch that is on its way was sent.
    sent_at: Option<Duration>,
}

impl Resend {
    /// Takes the answer to a greeting that named `stream`, and `took` from asking to answer.
    pub fn begin(
        spool: &mut Spool,
        stream: StreamId,
        welcome: &Welcome,
        took: Range<Duration>,
    ) -> Result<Self, ResendError> {
        // As across a suspend, when timers stand still: the time that it tells is long past.
        if took.end - took.start > ANSWER_TIMEOUT {
            return Err(ResendError::Unanswered);
        }
        let Welcome { stored, sampled_until, now, .. } = *welcome;
        let resend = Self { stream, stored, batch_bytes: BatchBytes::FIRST, sent_at: None };
        let is_own = resend.read(spool, |spool| spool.wrote(stored, sampled_until))?;
        // Once it is known, a fork stays so, whichever records are dropped before it is mended.
        let is_own = is_own && spool.greeting.is_none_or(|earlier| earlier.forked_at.is_none());
        let forked_at = (!is_own).then(|| sampled_until.unwrap_or(Timestamp::MIN));
        let (uptime, delay) = (took.end, took.end - took.start);
        spool.greeting = Some(Greeting { uptime, delay, collector_time: now, stored, forked_at });
        if !is_own {
            return Err(ResendError::Forked);
        }
        spool.stored = stored;
        Ok(resend)
    }

    /// The records to send now, if any.
    pub fn next(
        &mut self,
        spool: &mut Spool,
        uptime: Duration,
    ) -> Result<Option<Vec<Record>>, ResendError> {
        if self.waited(uptime) > ANSWER_TIMEOUT {
            return Err(ResendError::Unanswered);
        }
        let is_due = self.sent_at.is_none() && !spool.is_held;
        let records = self.read(spool, |spool| match is_due {
            true => spool.after(self.stored, self.batch_bytes.0),
            false => Ok(Vec::new()),
        })?;
        if records.is_empty() {
            return Ok(None);
        }
        self.sent_at = Some(uptime);
        Ok(Some(records))
    }

    /// Takes the collector's word that it has stored every record up to `number`.
    pub fn acknowledged(
        &mut self,
        spool: &mut Spool,
        number: u64,
        uptime: Duration,
    ) -> Result<(), ResendError> {
        self.read(spool, |_| Ok(()))?;
        self.batch_bytes = self.batch_bytes.after(self.waited(uptime));
        (self.stored, self.sent_at) = (number, None);
        spool.stored = number;
        Ok(())
    }

    /// For how long a batch has gone unanswered.
    fn waited(&self, uptime: Duration) -> Duration {
        self.sent_at.map_or(Duration::ZERO, |sent| uptime.saturating_sub(sent))
    }

    fn read<T>(
        &self,
        spool: &mut Spool,
        read: impl FnOnce(&Spool) -> Result<T, SpoolError>,
    ) -> Result<T, ResendError> {
        if spool.stream() != self.stream {
            return Err(ResendError::Replaced);
        }
        read(spool).map_err(|error| {
            spool.note_failure(&error);
            ResendError::Spool(error)
        })
    }
}
