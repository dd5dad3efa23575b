//! One worker: its machine, its disk, its agent if that is running, and its connection.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use fastrand::Rng;
use roost_link::{AgentMessage, CollectorMessage};
use roost_model::{Exit, Quality, StreamId};
use roost_worker::spool::Spool;

use crate::agent::Agent;
use crate::disk::Disk;
use crate::history::History;
use crate::machine::Machine;
use crate::tally::Tally;

/// A node suffers all the faults that may lose nothing, and one kind of the others. The checker
/// tells loss from double counting by where time is missing, for which it needs true labels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Sound,
    BadClock,
    /// It also has room for only a few hundred records.
    BadSpool,
}

pub struct Node {
    pub kind: Kind,
    pub machine: Machine,
    pub history: History,
    pub disk: Disk,
    pub agent: Option<Agent>,
    /// Whether a record from this boot has been sent, so that its clock has been checked.
    pub has_reported: bool,
    folder: PathBuf,
    stream: Option<StreamId>,
    is_freshly_damaged: bool,
}

impl Node {
    pub fn new(kind: Kind, folder: PathBuf) -> Self {
        Self {
            kind,
            machine: Machine::default(),
            history: History::default(),
            disk: Disk::under(&folder),
            agent: None,
            has_reported: false,
            folder,
            stream: None,
            is_freshly_damaged: false,
        }
    }

    /// Boots the machine, or else starts its agent.
    pub fn revive(&mut self, now: u64, tally: &mut Tally) {
        if self.machine.booted.is_none() {
            self.machine.booted = Some(now);
        } else if self.agent.is_none() {
            let room = if self.kind == Kind::BadSpool { 48 << 10 } else { 1 << 30 };
            match Agent::start(&self.folder, room, &self.machine, now) {
                Ok((agent, found)) => {
                    if std::mem::take(&mut self.is_freshly_damaged) {
                        self.history.excuse(now);
                    }
                    self.history.note_start(&found, now);
                    self.agent = Some(agent);
                    self.save(now, tally);
                }
                Err(error) => assert!(self.has_disk_trouble(), "the agent cannot start: {error}"),
            }
        }
    }

    fn has_disk_trouble(&self) -> bool {
        self.disk.is_cut_off() || self.disk.0.borrow().is_full
    }

    /// Takes a reading, and saves the intervals that ended by `settled`.
    pub fn sample(&mut self, now: u64, settled: u64, tally: &mut Tally) {
        let Some(agent) = &mut self.agent else { return };
        agent.read(&self.machine, now, Quality::Measured);
        agent.settle(settled);
        self.history.note_reading(now);
        self.save(now, tally);
    }

    pub fn save(&mut self, now: u64, tally: &mut Tally) {
        let Some(agent) = &mut self.agent else { return };
        let (saved, stream, read) = (agent.save(), agent.spool.stream(), agent.last_read());
        match saved {
            Ok(()) => self.history.saved = Some(read),
            Err(error) => assert!(self.has_disk_trouble(), "the spool cannot be written: {error}"),
        }
        let is_told = |stream| self.history.promises.numbers.contains_key(&stream);
        if let Some(old) = self.stream.replace(stream).filter(|&old| old != stream) {
            assert!(self.history.was_damaged || !is_told(old), "a sound spool changed its stream");
            if self.history.was_damaged {
                self.history.excuse(now);
                tally.count("new streams");
            }
        }
    }

    /// `Err` ends the connection.
    pub fn talk(
        &mut self,
        heard: Option<CollectorMessage>,
        now: u64,
    ) -> Result<Option<AgentMessage>, ()> {
        let agent = self.agent.as_mut().ok_or(())?;
        heard.map_or(Ok(()), |message| agent.hear(message, now)).or(Err(()))?;
        let said = agent.say(now).or(Err(()))?;
        self.has_reported |= said.is_some();
        Ok(said)
    }

    pub fn kill(&mut self) {
        self.disk.kill(self.agent.take());
    }

    pub fn lose_power(&mut self, now: u64, random: &mut Rng, tally: &mut Tally) {
        self.kill();
        tally.add("torn sectors", self.disk.lose_power(random));
        self.machine.end_all(now, Exit::Lost);
        (self.machine.booted, self.has_reported) = (None, false);
    }

    /// Kills the agent, and spoils the end of its spool's log, or the file itself.
    pub fn damage_spool(&mut self, random: &mut Rng) {
        self.kill();
        (self.history.was_damaged, self.is_freshly_damaged) = (true, true);
        let (file, log) = (Spool::path(&self.folder), self.folder.join("spool.db-wal"));
        let is_tail = random.u8(..4) > 0;
        let Ok(spoilt) = fs::File::options().write(true).open(if is_tail { &log } else { &file })
        else {
            return;
        };
        let end = spoilt.metadata().unwrap().len().saturating_sub(random.u64(1..200_000));
        match (is_tail, random.bool()) {
            (true, true) => spoilt.set_len(end).unwrap(),
            (true, false) => spoilt.write_all_at(&[0x5a; 100], end).unwrap(),
            (false, _) => {
                spoilt.write_all_at(&[0x5a; 8192], end / 8192 * 8192).unwrap();
                let _ = fs::remove_file(log);
            }
        }
    }
}
