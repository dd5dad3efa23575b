//! Keeps what a node has learnt about its own draw across restarts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::{fs, io};

use roost_model::hardware::NodeReadings;
use roost_program::files;
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::math::{ByClock, History, Pairs};

const FILE: &str = "learnt-power.json";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learnt {
    hardware_model: String,
    pub readings: BTreeMap<Kind, History>,
    /// The correction to a meter that gives only a slow mean.
    #[serde(default)]
    pub pairs: Option<Pairs>,
    #[serde(default)]
    pub by_clock: ByClock,
    /// By other nodes of its model, for a start while the collector is away.
    #[serde(default)]
    pub lent: Vec<NodeReadings>,
}

#[derive(Debug)]
pub struct Memory {
    path: PathBuf,
    pub saved: Learnt,
    has_news: bool,
    writer: Option<JoinHandle<bool>>,
}

impl Memory {
    /// A file that is damaged, or from other hardware, is set aside: it can all be learnt again.
    pub fn open(data_dir: &Path, hardware_model: &str) -> Self {
        let path = data_dir.join(FILE);
        let read = || match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Learnt::default()),
            Err(error) => Err(error.to_string()),
            Ok(bytes) => match serde_json::from_slice::<Learnt>(&bytes) {
                Ok(learnt) if learnt.hardware_model == hardware_model => Ok(learnt),
                Ok(learnt) => Err(format!("it is from {:?}", learnt.hardware_model)),
                Err(error) => Err(error.to_string()),
            },
        };
        let learnt = read().unwrap_or_else(|cause| {
            tracing::warn!("not using {}, and learning afresh: {cause}", path.display());
            Learnt::default()
        });
        let saved = Learnt { hardware_model: hardware_model.to_owned(), ..learnt };
        Self { path, saved, has_news: false, writer: None }
    }

    /// Has the next save write `lent` too.
    pub fn keep_lent(&mut self, lent: Vec<NodeReadings>) {
        self.has_news |= lent != self.saved.lent;
        self.saved.lent = lent;
    }

    /// Has the next save write `by_clock` too.
    pub fn keep_by_clock(&mut self, by_clock: &ByClock) {
        self.has_news |= *by_clock != self.saved.by_clock;
        self.saved.by_clock = by_clock.clone();
    }

    /// Writes on a thread of its own, so that a slow disk does not hold up sampling.
    pub fn start_saving(&mut self, readings: &BTreeMap<Kind, History>, pairs: Option<Pairs>) {
        if self.writer.as_ref().is_some_and(|writer| !writer.is_finished()) {
            return;
        }
        self.finish_saving();
        let has_news = std::mem::take(&mut self.has_news);
        if *readings == self.saved.readings && pairs == self.saved.pairs && !has_news {
            return;
        }
        (self.saved.readings, self.saved.pairs) = (readings.clone(), pairs);
        let (path, json) = (self.path.clone(), serde_json::to_vec(&self.saved));
        let write = move || {
            let written =
                json.map_err(io::Error::from).and_then(|j| files::replace(&path, &j, 0o644));
            written.inspect_err(|e| tracing::warn!("cannot save {}: {e}", path.display())).is_ok()
        };
        self.writer = thread::Builder::new().name("save".into()).spawn(write).ok();
        if self.writer.is_none() {
            (self.saved.readings, self.saved.pairs) = Default::default();
        }
    }

    pub fn finish_saving(&mut self) {
        if self.writer.take().is_some_and(|writer| !writer.join().unwrap_or(false)) {
            (self.saved.readings, self.saved.pairs) = Default::default();
        }
    }
}
