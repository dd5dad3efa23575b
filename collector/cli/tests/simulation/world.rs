//! A small pool in virtual time: who acts next, and the messages between them.

use std::time::Duration;

use fastrand::Rng;
use roost_link::{AgentMessage, CollectorMessage};
use roost_model::{Entry, Exit};
use roost_store::accounts::{Delivery, News};
use tempfile::TempDir;

use crate::bugs::Bug;
use crate::collector::{self, Collector};
use crate::history::Promises;
use crate::machine::{SECOND, START, true_time};
use crate::network::{Connection, Path};
use crate::node::{Kind, Node};
use crate::tally::Tally;

const NODES: usize = 2;
const STEPS: usize = 60;
/// Far more exchanges than the longest backlog takes.
const MOST_ROUNDS: usize = 200;

/// A message that waits for the collector's next commit. A stray has no connection to answer on.
pub struct Waiting {
    pub node: usize,
    connection: Option<u64>,
    delivery: Delivery,
}

pub struct World {
    pub random: Rng,
    pub now: u64,
    pub nodes: Vec<Node>,
    pub paths: Vec<Path>,
    pub collector: Collector,
    pub waiting: Vec<Waiting>,
    /// What had been acknowledged to each node when the backup was made.
    pub backup: Option<Vec<Promises>>,
    pub tally: Tally,
    pub bug: Option<Bug>,
    ids: u64,
    _folder: TempDir,
}

impl World {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        // Spools draw their streams' ids from the thread's generator.
        fastrand::seed(seed);
        let (mut random, folder) = (Rng::with_seed(!seed), TempDir::new().unwrap());
        let node = |node| {
            let kind = [Kind::Sound, Kind::BadClock, Kind::BadSpool][random.usize(..3)];
            Node::new(kind, folder.path().join(collector::name(node)))
        };
        let nodes = (0..NODES).map(node).collect();
        let collector = Collector::new(folder.path().join("ledger"), NODES, START);
        collector.disk.0.borrow_mut().ignores_sync = bug == Some(Bug::NoSync);
        Self {
            random,
            now: SECOND,
            nodes,
            paths: (0..NODES).map(|_| Path::default()).collect(),
            collector,
            waiting: vec![],
            backup: None,
            tally: Tally::default(),
            bug,
            ids: 0,
            _folder: folder,
        }
    }

    pub fn run(&mut self) {
        (0..NODES).for_each(|node| self.set_clock(node));
        for _ in 0..STEPS {
            let longest = if self.one_in(25) { 1200 } else { 15 };
            self.pass(longest * SECOND);
            (0..NODES).for_each(|node| self.work(node));
            for _ in 0..self.random.u8(..4) {
                self.exchange();
            }
            if self.one_in(3) {
                self.cause_fault();
            }
            self.mend_something();
        }
        self.calm_down();
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    /// No two things happen in one microsecond.
    fn pass(&mut self, longest: u64) {
        self.now += self.random.u64(1..=longest);
    }

    fn next_id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }

    fn work(&mut self, node: usize) {
        let id = self.next_id();
        self.nodes[node].machine.live(self.now, id, &mut self.random);
        self.pass(SECOND);
        if !self.one_in(4) {
            let settled = self.now - self.random.u64(..2);
            self.nodes[node].sample(self.now, settled, &mut self.tally);
            self.bury();
        }
    }

    /// Moves each connection on by a message or two, and commits. Says whether any was sent.
    fn exchange(&mut self) -> bool {
        self.pass(SECOND / 10);
        let sent = (0..NODES).filter(|&node| self.converse(node)).count();
        self.commit();
        self.bury();
        sent > 0
    }

    fn converse(&mut self, index: usize) -> bool {
        let id = self.next_id();
        let (node, path) = (&mut self.nodes[index], &mut self.paths[index]);
        let Some(agent) = &mut node.agent else { return false };
        if agent.spool.needs_saving() && self.random.bool() {
            node.save(self.now, &mut self.tally);
            return true;
        }
        if path.is_cut || self.collector.store.is_none() {
            return false;
        }
        let Some((connection, stream)) = &mut path.connection else {
            let mut connection = Connection::new(id);
            connection.send_up(&agent.greet(&node.machine, self.now));
            path.connection = Some((connection, agent.spool.stream()));
            return true;
        };
        let (heard, stream) = (connection.receive_down(), *stream);
        let is_busy = heard.is_some() || agent.spool.needs_saving();
        match node.talk(heard, self.now) {
            Ok(said) => said.iter().for_each(|message| connection.send_up(message)),
            Err(()) => {
                path.hang_up();
                return true;
            }
        }
        let (id, Some(message)) = (connection.id, connection.receive_up()) else { return is_busy };
        path.stray(stream, &message);
        self.take(index, Some(id), stream, message);
        true
    }

    pub fn take(
        &mut self,
        node: usize,
        connection: Option<u64>,
        stream: roost_model::StreamId,
        message: AgentMessage,
    ) {
        let delivery = self.collector.delivery(node, stream, message, true_time(self.now));
        let waiting = Waiting { node, connection, delivery };
        match &waiting.delivery.news {
            News::Records(records) if self.bug == Some(Bug::AcknowledgeBeforeCommit) => {
                self.answer(&waiting, CollectorMessage::Stored(records[records.len() - 1].number));
                self.waiting.push(Waiting { connection: None, ..waiting });
            }
            _ => self.waiting.push(waiting),
        }
    }

    fn commit(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let mut batch: Vec<_> = self.waiting.iter().map(|each| each.delivery.clone()).collect();
        self.bug.iter().for_each(|bug| batch.iter_mut().for_each(|each| bug.before_store(each)));
        let Some(receipts) = self.collector.commit(&batch) else { return };
        for (waiting, mut receipt) in std::mem::take(&mut self.waiting).into_iter().zip(receipts) {
            assert_eq!(receipt.rejected, [], "an honest agent's records were passed over");
            self.bug.iter().for_each(|bug| bug.after_store(&mut receipt));
            let now = true_time(self.now);
            self.answer(
                &waiting,
                collector::answer(&waiting.delivery, &receipt, waiting.node, now),
            );
        }
    }

    fn answer(&mut self, waiting: &Waiting, message: CollectorMessage) {
        let Some((connection, stream)) = &mut self.paths[waiting.node].connection else { return };
        if waiting.connection != Some(connection.id) {
            return;
        }
        let promises = &mut self.nodes[waiting.node].history.promises;
        let promised = promises.numbers.entry(*stream).or_default();
        match (&message, &waiting.delivery.news) {
            (CollectorMessage::Welcome(welcome), _) => {
                assert!(
                    welcome.stored >= *promised,
                    "the ledger lost records that it acknowledged"
                );
            }
            (&CollectorMessage::Stored(number), News::Records(records)) => {
                *promised = number;
                self.tally.add("records", records.len() as u64);
                for record in records {
                    match &record.entry {
                        Entry::Sample(sample) => {
                            let end = sample.end().since(START).as_micros() as u64;
                            promises.until = promises.until.max(end);
                        }
                        Entry::Restricted(_) | Entry::Details(..) => {}
                        Entry::Attempt(told) => {
                            promises.ends.extend(told.end.as_ref().map(|_| told.id.0));
                        }
                    }
                }
            }
            _ => unreachable!(),
        }
        connection.send_down(&message);
    }

    /// Ends every fault and every job, and waits until the agents have nothing more to send.
    fn calm_down(&mut self) {
        let disks = self.nodes.iter().map(|node| &node.disk).chain([&self.collector.disk]);
        for mut disk in disks.map(|disk| disk.0.borrow_mut()) {
            (disk.fuse, disk.is_full) = (None, false);
        }
        self.collector.revive();
        for index in 0..NODES {
            self.paths[index].is_cut = false;
            self.pass(SECOND);
            self.nodes[index].machine.end_all(self.now, Exit::Code(0));
            for _ in ["boot", "start"] {
                self.pass(SECOND);
                self.nodes[index].revive(self.now, &mut self.tally);
            }
        }
        // Twice, since mending a spool can put off an attempt's end until the next sample.
        for _ in 0..2 {
            self.pass(SECOND);
            self.nodes.iter_mut().for_each(|node| node.sample(self.now, self.now, &mut self.tally));
            assert!((0..MOST_ROUNDS).any(|_| !self.exchange()), "the agents never catch up");
        }
    }

    pub fn long_after(&self) -> roost_model::Timestamp {
        true_time(self.now) + Duration::from_secs(40 * 86_400)
    }
}
