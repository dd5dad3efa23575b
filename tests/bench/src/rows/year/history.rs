//! Fills a ledger as its collector would over the months, through the store's own operations.

use std::path::Path;
use std::time::Duration;

use roost_core::accounts::past::Recorded;
use roost_core::accounts::{Plan, Scope};
use roost_model::{Entry, Period, Pue, QUARTER_HOUR, Record, Timestamp};
use roost_store::accounts::{Answer, Author, Delivery, NewRate, News};
use roost_store::{Ledger, NodeId};
use roost_terms::{Rate, Week};

use super::plain::Plain;
use crate::daemon::Storage;
use crate::fleet::{Fleet, STREAM};
use crate::machine::Machine;

pub const DAY: Duration = Duration::from_secs(86_400);
pub const INTERVAL: Duration = Duration::from_secs(10);
pub const PUE: f64 = 1.4;

pub struct History<'a> {
    store: Ledger,
    fleet: &'a Fleet,
    nodes: Vec<NodeId>,
    plain: Plain,
    now: Timestamp,
    /// What the schedd has yet to tell.
    ended: Vec<Recorded>,
}

impl<'a> History<'a> {
    /// With a PUE and a tariff.
    pub fn new(ledger: &Storage, fleet: &'a Fleet, folder: &Path, now: Timestamp) -> Self {
        let mut store = Ledger::open(&ledger.0).unwrap();
        let by = Author { name: "roost-bench".to_owned(), at: now };
        store.set_time_zone("UTC", &by).unwrap();
        store.set_pue(&Scope::Pool, Pue::new(PUE).unwrap(), None, &by).unwrap();
        let plan = Plan::Weekly(Week::flat("0.245".parse().unwrap()));
        store
            .set_tariff(NewRate { plan, from: None, source: None }, "EUR".parse().ok(), &by)
            .unwrap();
        let nodes: Vec<_> = store.nodes().unwrap().iter().map(|node| node.id).collect();
        let plain = Plain::new(folder, nodes.len());
        let mut history = Self { store, fleet, nodes, plain, now, ended: Vec::new() };
        history.ingest(|_, _, machine| News::Facts(machine.facts(INTERVAL)));
        history
    }

    /// Sends each span's last sample alone, since the others would age away. Leaves none raw.
    pub fn live_through(&mut self, end: Timestamp) {
        while self.now < end {
            // Two hours at a time keep the nodes' rows interleaved, and the file as loose as in use.
            for _ in 0..12 {
                let until = end.min(self.now + QUARTER_HOUR * 8);
                self.send(until, |machine| machine.advance(until));
            }
            self.settle();
            while self.store.age_samples(self.now).unwrap() {}
        }
    }

    /// Sets a carbon intensity for each half-hour from `first` on, which re-prices every roll-up.
    pub fn price_carbon(&mut self, first: Timestamp) {
        let by = Author { name: "roost-bench".to_owned(), at: self.now };
        let half_hours = (0..).map(|n| first + QUARTER_HOUR * 2 * n);
        let rows = half_hours.take_while(|&since| since < roost_program::clock::now() + DAY).map(
            |since| {
                let grams = Rate::from_billionths(fastrand::i64(50..400) * 1_000_000).unwrap();
                (Period::new(since, since + QUARTER_HOUR * 2), grams)
            },
        );
        let plan = Plan::Series(rows.collect());
        self.store.set_intensity(NewRate { plan, from: None, source: None }, &by).unwrap();
        self.settle();
    }

    pub fn sample_through(&mut self, end: Timestamp) {
        while self.now + INTERVAL * 2 < end {
            self.send(self.now + INTERVAL, |machine| machine.tick(INTERVAL));
        }
        self.send(end, |machine| machine.advance(end));
    }

    pub fn finish(mut self) -> Plain {
        self.settle();
        self.plain.finish();
        self.plain
    }

    fn send(&mut self, until: Timestamp, records: impl Fn(&mut Machine) -> Vec<Record>) {
        self.now = until;
        self.ingest(|history, index, machine| {
            let records = records(machine);
            for Record { entry, .. } in &records {
                history.plain.take(index, entry);
                if let Entry::Attempt(attempt) = entry
                    && attempt.end.is_some()
                {
                    let name = Machine::name(index as u32);
                    let told = Recorded::of_agent(attempt, Some(name.as_str()), 0).unwrap();
                    history.ended.push(Recorded { is_from_schedd: true, ..told });
                }
            }
            News::Records(records)
        });
    }

    fn ingest(&mut self, mut news: impl FnMut(&mut Self, usize, &mut Machine) -> News) {
        let mut batch = Vec::new();
        for (index, machine) in self.fleet.machines.iter().enumerate() {
            let news = news(self, index, &mut machine.lock().unwrap());
            batch.push(Delivery {
                node: self.nodes[index],
                stream: STREAM,
                at: self.now,
                news,
                acknowledged: 0,
            });
        }
        for receipt in self.store.ingest(&batch).unwrap() {
            assert_eq!(receipt.unwrap().rejected, []);
        }
    }

    /// The schedd gives its own record and its verdict of each ended attempt.
    fn settle(&mut self) {
        self.ended.sort_by_key(|one| one.job);
        self.store.hear(&std::mem::take(&mut self.ended)).unwrap();
        for schedd in self.store.schedds_to_ask(self.now).unwrap() {
            let questions = self.store.questions(&schedd, self.now, 1 << 30).unwrap();
            let verdicts = questions
                .iter()
                .filter_map(|one| Some((one.id, Answer::Outcome(one.end.as_ref()?.exit.into()))));
            self.store.answer(&verdicts.collect::<Vec<_>>()).unwrap();
        }
        while self.store.roll_up(self.now).unwrap() || self.store.mend_rollups().unwrap() {}
        while self.store.mend_pool_days(self.now).unwrap() {}
    }
}
