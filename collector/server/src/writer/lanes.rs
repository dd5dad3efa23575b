//! Which of the waiting deliveries go into the next commit, and when.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use roost_model::{Entry, Record};
use roost_store::accounts::{Delivery, News, Receipt};
use tokio::sync::oneshot;

/// Keeps a commit to tens of milliseconds, for which other programs wait on the lock.
const MAX_BATCH_RECORDS: usize = 2048;
/// Of those, what live nodes leave to backlogs, which would otherwise never end in a busy pool.
const BACKLOG_RECORDS: usize = MAX_BATCH_RECORDS / 4;
/// A sample that ended longer before it arrived was waiting in its spool.
const LIVE: Duration = Duration::from_secs(60);
/// A large fleet's routine samples wait for each other, since a commit costs more than a sample:
/// this long for each that came in the last [`RATE_WINDOW`].
const LINGER: Duration = Duration::from_micros(250);
const LONGEST_LINGER: Duration = Duration::from_millis(200);
/// Agents sample on the same beats, a quarter of a second apart. The first of a beat waits this long
/// for the rest, which is soon enough for each receipt to carry QUIC's own acknowledgement.
const BEAT_SPREAD: Duration = Duration::from_millis(12);
const RATE_WINDOW: Duration = Duration::from_secs(10);
/// An interval's samples, with the end of one attempt and the start of the next, and their details.
const ROUTINE_RECORDS: usize = 6;

pub(super) struct Parcel {
    pub delivery: Delivery,
    pub reply: oneshot::Sender<Receipt>,
}

impl Parcel {
    fn records(&self) -> &[Record] {
        match &self.delivery.news {
            News::Records(records) => records,
            _ => &[],
        }
    }

    fn is_live(&self) -> bool {
        self.records().iter().all(|record| match &record.entry {
            Entry::Sample(sample) => self.delivery.at.since(sample.end()) <= LIVE,
            Entry::Attempt(_) | Entry::Restricted(_) | Entry::Details(..) => true,
        })
    }
}

pub(super) struct Lanes {
    live: VecDeque<Parcel>,
    backlog: VecDeque<Parcel>,
    /// Whether anything waits but routine samples.
    is_urgent: bool,
    last_batch: Instant,
    /// When the first of those that wait came.
    first_came: Instant,
    /// The deliveries of the last [`RATE_WINDOW`], as a decaying count.
    recent: f64,
}

impl Lanes {
    pub(super) fn new(now: Instant) -> Self {
        let (live, backlog) = Default::default();
        Self { live, backlog, is_urgent: false, last_batch: now, first_came: now, recent: 0.0 }
    }

    /// Says whether the next commit may be due sooner for it.
    pub(super) fn add(&mut self, parcel: Parcel, now: Instant) -> bool {
        let (was_empty, was_urgent) = (self.is_empty(), self.is_urgent);
        if was_empty {
            self.first_came = now;
        }
        let is_live = parcel.is_live();
        self.is_urgent |= !is_live || !(1..=ROUTINE_RECORDS).contains(&parcel.records().len());
        if is_live { &mut self.live } else { &mut self.backlog }.push_back(parcel);
        was_empty || self.is_urgent != was_urgent
    }

    pub(super) fn is_empty(&self) -> bool {
        self.live.is_empty() && self.backlog.is_empty()
    }

    /// How long until the next commit, if anything waits for one.
    pub(super) fn due_in(&self, now: Instant) -> Option<Duration> {
        let linger = LINGER.mul_f64(if self.is_urgent { 0.0 } else { self.recent });
        let due = (self.last_batch + linger.min(LONGEST_LINGER))
            .max(self.first_came + linger.min(BEAT_SPREAD));
        (!self.is_empty()).then(|| due.saturating_duration_since(now))
    }

    pub(super) fn next_batch(&mut self, now: Instant) -> Vec<Parcel> {
        // Its connection has ended, and news of that, or the next one's greeting, may overtake it.
        self.backlog.retain(|parcel| !parcel.reply.is_closed());
        let reserved = if self.backlog.is_empty() { 0 } else { BACKLOG_RECORDS };
        let (mut batch, mut records) = (Vec::new(), 0);
        for (lane, room) in [(&mut self.live, reserved), (&mut self.backlog, 0)] {
            while records + room < MAX_BATCH_RECORDS
                && let Some(parcel) = lane.pop_front()
            {
                records += parcel.records().len().max(1);
                batch.push(parcel);
            }
        }
        let decay = (-(now - self.last_batch).div_duration_f64(RATE_WINDOW)).exp();
        self.recent = self.recent * decay + batch.len() as f64;
        (self.last_batch, self.is_urgent) = (now, !self.is_empty());
        batch
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{Energy, Inputs, Quality, Sample, StreamId, Timestamp};
    use roost_store::access::Applicant;
    use roost_store::{Ledger, NodeId};

    use super::*;

    const NOW: Timestamp = Timestamp::from_seconds(9000);
    const OLD: Timestamp = Timestamp::MIN;

    struct Bench {
        lanes: Lanes,
        now: Instant,
        node: NodeId,
        waiting: Vec<oneshot::Receiver<Receipt>>,
    }

    impl Bench {
        fn new() -> Self {
            let (dir, key) = (tempfile::tempdir().unwrap(), [0; 32]);
            let mut ledger = Ledger::open_or_create(dir.path()).unwrap();
            ledger.add_token(key, OLD, NOW).unwrap();
            let (name, public_key, certificate) = ("n".parse().unwrap(), vec![], vec![]);
            let applicant =
                Applicant { token_digest: key, name, public_key, certificate, fingerprint: key };
            ledger.enrol(&applicant, OLD).unwrap();
            let (node, now) = (ledger.nodes().unwrap()[0].id, Instant::now());
            Self { lanes: Lanes::new(now), now, node, waiting: vec![] }
        }

        /// Gives the times that the thread would be woken.
        fn add(&mut self, deliveries: usize, records: usize, start: Timestamp) -> usize {
            let [total, idle, other, sleep] = [Energy::ZERO; 4];
            let (elapsed, quality) = (Duration::from_secs(1), Quality::Measured);
            let (span, shares, inputs) = (1, vec![], Inputs::default());
            let sample =
                Sample { span, start, elapsed, quality, total, idle, other, sleep, shares, inputs };
            let news =
                News::Records(vec![Record { number: 1, entry: Entry::Sample(sample) }; records]);
            let delivery =
                Delivery { node: self.node, stream: StreamId(1), at: NOW, news, acknowledged: 0 };
            let mut wakes = 0;
            for _ in 0..deliveries {
                let (reply, receipt) = oneshot::channel();
                self.waiting.push(receipt);
                let parcel = Parcel { delivery: delivery.clone(), reply };
                wakes += usize::from(self.lanes.add(parcel, self.now));
            }
            wakes
        }

        /// The numbers of live deliveries, and of others, in the next commit.
        fn commit(&mut self) -> (usize, usize) {
            let batch = self.lanes.next_batch(self.now);
            let live = batch.iter().filter(|parcel| parcel.is_live()).count();
            (live, batch.len() - live)
        }
    }

    #[test]
    fn a_live_node_waits_for_no_backlog_and_a_backlog_is_never_shut_out() {
        let mut bench = Bench::new();
        bench.add(100, 256, OLD);
        bench.add(1, 1, NOW);
        assert_eq!(bench.commit(), (1, 8));
        bench.add(5000, 1, NOW);
        assert_eq!(bench.commit(), (1536, 2));
        bench.waiting.clear();
        assert_eq!(bench.commit(), (2048, 0));
    }

    #[test]
    fn only_routine_samples_linger_and_only_in_a_busy_pool() {
        let mut bench = Bench::new();
        assert_eq!(bench.lanes.due_in(bench.now), None);
        assert_eq!(bench.add(400, 1, NOW), 1);
        assert_eq!(bench.lanes.due_in(bench.now), Some(Duration::ZERO));
        bench.commit();
        bench.add(1, 1, NOW);
        assert_eq!(bench.lanes.due_in(bench.now), Some(Duration::from_millis(100)));
        bench.commit();
        bench.now += Duration::from_millis(250);
        bench.add(1, 1, NOW);
        assert_eq!(bench.lanes.due_in(bench.now), Some(BEAT_SPREAD));
        assert_eq!(bench.add(2, 1, OLD), 1);
        assert_eq!(bench.lanes.due_in(bench.now), Some(Duration::ZERO));
    }
}
