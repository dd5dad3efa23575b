//! What goes wrong, and how it ends.

use crate::machine::{SECOND, START, true_time};
use crate::node::Kind;
use crate::world::World;

const DAY: i64 = 86_400 * SECOND as i64;
/// A commit is a write or two for each page, and a sync.
const LONGEST_FUSE: u32 = 30;

impl World {
    pub fn cause_fault(&mut self) {
        let index = self.random.usize(..self.nodes.len());
        let (node, path) = (&mut self.nodes[index], &mut self.paths[index]);
        let fuse = Some(self.random.u32(..LONGEST_FUSE));
        let fault = match self.random.u8(..16) {
            0..=2 => {
                node.disk.0.borrow_mut().fuse = fuse;
                return self.bury();
            }
            3..=5 => {
                self.collector.disk.0.borrow_mut().fuse = fuse;
                return self.bury();
            }
            6 => {
                node.disk.0.borrow_mut().is_full = true;
                "full disks of nodes"
            }
            7 => {
                self.collector.disk.0.borrow_mut().is_full = true;
                "full disks of the collector"
            }
            8 => {
                path.is_cut = true;
                "partitions"
            }
            9 => {
                path.hang_up();
                "broken connections"
            }
            10 | 11 => return self.deliver_stray(index),
            12 => return self.back_up_or_restore(),
            13 => {
                // The checker cuts a damaged node's time where it likes, which takes raw samples.
                let may_age = self.nodes.iter().all(|node| node.kind != Kind::BadSpool);
                self.collector.tidy(may_age.then(|| true_time(self.now)), self.long_after());
                self.bury();
                "roll-ups"
            }
            // Two different wrong clocks with no collector in between cannot be told apart.
            _ if node.kind == Kind::BadClock && node.has_reported => return self.set_clock(index),
            _ if node.kind == Kind::BadSpool && !node.history.was_damaged && node.has_reported => {
                node.damage_spool(&mut self.random);
                (path.connection, path.strays) = (None, vec![]);
                "damaged spools"
            }
            _ => return,
        };
        self.tally.count(fault);
    }

    pub fn set_clock(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        if node.kind == Kind::BadClock {
            let size = [0, 20 * SECOND as i64, DAY / 24, DAY, 3653 * DAY][self.random.usize(..5)];
            let errors = [size, -size, self.random.i64(-size..=size), -START.micros()];
            node.machine.clock_error = errors[self.random.usize(..4)];
            self.tally.count("clock steps");
        }
    }

    fn deliver_stray(&mut self, index: usize) {
        let path = &mut self.paths[index];
        let current = path.connection.as_ref().map(|(_, stream)| *stream);
        path.strays.retain(|(stream, _)| Some(*stream) == current);
        if let Some((stream, message)) = self.random.choice(&path.strays).cloned() {
            let stream = self.bug.map_or(stream, |bug| bug.on_stray(stream));
            self.take(index, None, stream, message);
            self.tally.count("late and repeated messages");
        }
    }

    fn back_up_or_restore(&mut self) {
        let disk = self.collector.disk.0.borrow();
        let is_calm = disk.fuse.is_none() && !disk.is_full && self.collector.store.is_some();
        drop(disk);
        match self.backup.take() {
            backup if !is_calm => self.backup = backup,
            None => {
                self.collector.back_up();
                let promises = self.nodes.iter().map(|node| node.history.promises.clone());
                self.backup = Some(promises.collect());
            }
            Some(promises) => {
                self.collector.restore(true_time(self.now));
                self.drop_connections();
                for (node, promises) in self.nodes.iter_mut().zip(promises) {
                    node.history.promises = promises;
                    if node.kind == Kind::BadSpool {
                        node.history.excuse(self.now);
                    }
                }
                self.paths.iter_mut().for_each(|path| path.strays.clear());
                self.tally.count("restores");
            }
        }
    }

    fn drop_connections(&mut self) {
        self.waiting.clear();
        self.paths.iter_mut().for_each(|path| path.hang_up());
    }

    /// Ends each process whose fuse has burnt down, by `kill -9` or by a power cut.
    pub fn bury(&mut self) {
        for (node, path) in self.nodes.iter_mut().zip(&mut self.paths) {
            if node.disk.is_cut_off() {
                path.hang_up();
                if self.random.bool() {
                    node.kill();
                    self.tally.count("killed agents");
                } else {
                    self.now += 1;
                    node.lose_power(self.now, &mut self.random, &mut self.tally);
                    self.tally.count("power cuts of nodes");
                }
            }
        }
        if self.collector.disk.is_cut_off() {
            self.collector.kill();
            self.drop_connections();
            if self.random.bool() {
                self.tally.count("killed collectors");
            } else {
                self.tally.add("torn sectors", self.collector.disk.lose_power(&mut self.random));
                self.tally.count("power cuts of the collector");
            }
        }
    }

    pub fn mend_something(&mut self) {
        for index in 0..self.nodes.len() {
            self.now += 1;
            if self.one_in(2) {
                self.nodes[index].revive(self.now, &mut self.tally);
                self.bury();
            }
            if self.one_in(6) {
                self.nodes[index].disk.0.borrow_mut().is_full = false;
                self.paths[index].is_cut = false;
            }
        }
        if self.one_in(2) {
            self.collector.revive();
            self.bury();
        }
        if self.one_in(4) {
            self.collector.disk.0.borrow_mut().is_full = false;
        }
    }
}
