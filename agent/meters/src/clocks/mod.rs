//! Lowers the CPUs' highest clock and the GPUs' power limits, and puts them back.
//!
//! [`settings`] and [`gpu_ranges`] only read, and need no right. [`Controls`] writes, and keeps a
//! record of what it found, so that whoever opens it next can undo what a crash left behind.

mod cpufreq;
mod curve_file;
mod gpus;

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, thread};

use roost_model::Watts;
use roost_model::power::Frequency;
use roost_program::files;
use serde::{Deserialize, Serialize};

use crate::MeterConfig;
pub use cpufreq::{may_write, settings};
pub use curve_file::own_curve;
pub(crate) use curve_file::{FILE as CURVE_FILE, to_json};
pub use gpus::gpu_ranges;

const RECORD: &str = "clocks.json";
const LOCK: &str = "clocks.lock";
/// Time enough for the last holder to put all back.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// All that has been changed, with the value to go back to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    clock: Option<Frequency>,
    policies: cpufreq::Originals,
    gpus: gpus::Originals,
}

impl Record {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
    }
}

/// Whether anything is changed, by the record in `folder`.
pub fn is_anything_held(folder: &Path) -> bool {
    folder.join(RECORD).exists()
}

/// The cap on the CPUs, by the record in `folder`, whoever asked for it.
pub fn held_clock(folder: &Path) -> Option<Frequency> {
    Record::read(folder)?.clock
}

/// How a change went. An error is the cause, in words for the admin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub clock: Result<(), String>,
    pub gpus: Result<(), String>,
}

impl Outcome {
    /// Nothing could be changed.
    pub fn failed(why: String) -> Self {
        Self { clock: Err(why.clone()), gpus: Err(why) }
    }
}

/// The sole right to change a machine's clocks, for as long as it lives.
pub struct Controls {
    sysfs: PathBuf,
    gpus: gpus::Gpus,
    record: Record,
    /// Where the record is kept, and the lock on it.
    folder: Option<(PathBuf, File)>,
}

impl Controls {
    /// Takes over the record in `folder`. With no folder, the record lasts only as long as this.
    pub fn open(config: &MeterConfig, folder: Option<&Path>) -> io::Result<Self> {
        let locked = folder.map(|folder| lock(folder).map(|lock| (folder.to_owned(), lock)));
        let locked = locked.transpose()?;
        Ok(Self {
            sysfs: config.sysfs().to_owned(),
            gpus: gpus::Gpus::new(config),
            record: folder.and_then(Record::read).unwrap_or_default(),
            folder: locked,
        })
    }

    /// Holds the machine to these, and puts back whichever is `None`. Neither ever raises a value
    /// above what it was.
    pub fn set(&mut self, clock: Option<Frequency>, gpu_watts: Option<Watts>) -> Outcome {
        // What is about to change is on record before it does.
        let mut record = Record { clock, ..self.record.clone() };
        if clock.is_some() {
            cpufreq::note_originals(&self.sysfs, &mut record.policies);
        }
        if gpu_watts.is_some() {
            self.gpus.note_originals(&mut record.gpus);
        }
        let is_release = clock.is_none() && gpu_watts.is_none();
        if !is_release && let Err(why) = self.save(record.clone()) {
            return Outcome::failed(why);
        }
        let outcome = Outcome {
            clock: cpufreq::set(&self.sysfs, clock, &mut record.policies),
            gpus: self.gpus.set(gpu_watts, &mut record.gpus),
        };
        record.clock = clock.filter(|_| outcome.clock.is_ok());
        if let Err(why) = self.save(record) {
            tracing::warn!("{why}");
        }
        outcome
    }

    fn save(&mut self, record: Record) -> Result<(), String> {
        if let Some((folder, _)) = self.folder.as_ref().filter(|_| record != self.record) {
            let file = folder.join(RECORD);
            let saved = match record == Record::default() {
                true => fs::remove_file(&file),
                false => (serde_json::to_vec(&record).map_err(io::Error::from))
                    .and_then(|json| files::replace(&file, &json, 0o644)),
            };
            saved.map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        }
        self.record = record;
        Ok(())
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(folder.join(LOCK))?;
    let began = Instant::now();
    loop {
        match file.try_lock().map_err(io::Error::from) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                if began.elapsed() > LOCK_PATIENCE {
                    let why = "they are in use, by the agent or by `calibrate --clocks`";
                    return Err(io::Error::new(error.kind(), why));
                }
                thread::sleep(Duration::from_millis(50));
            }
            locked => return locked.map(|()| file),
        }
    }
}
