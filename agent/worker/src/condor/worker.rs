//! Decides when to read the startd's files and ask it questions, and feeds the tracker.

use std::time::{Duration, UNIX_EPOCH};

use roost_condor::ToolError;
use roost_model::{Moment, Splitter, Timestamp};
use roost_program::logging::Warning;
use serde::{Deserialize, Serialize};

use super::ads::{Ended, SLOT_ATTRIBUTES, Slots};
use super::asking::{Asking, LAST_RETRY};
use super::history::{ABANDONED, Cursor};
use super::starters::{find_startd, only_startd};
use super::survey::{self, Paths, SELDOM, Stamp};
use super::tracker::{Progress, Tracker};
use crate::alarm::Alarm;
use crate::clock::uptime;
use crate::view::View;

/// How often the configuration and the slots are read again while no startd is seen running.
const REFRESH: Duration = Duration::from_secs(900);
/// A startd has run its benchmarks by this long after its start, and is asked once more then.
const SETTLING: Duration = Duration::from_secs(60);
/// How often the history is read with no news of it, in case its folder has been replaced.
const UNPROMPTED: Duration = Duration::from_secs(120);

/// What must outlive the agent for no attempt to be lost or doubled.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Saved {
    paths: Paths,
    cursor: Option<Cursor>,
    tracker: Tracker,
    pub machine: Option<String>,
    pub cores: Option<u32>,
    mib_per_core: Option<u32>,
    pub kflops: Option<u64>,
    pub hs23: Option<f64>,
}

impl Saved {
    pub fn rebooted(&mut self) {
        self.tracker.rebooted();
    }

    /// `None` if more than the attempts' counters has changed since `earlier`.
    pub fn progress_since(&self, earlier: &Self) -> Option<Progress> {
        self.tracker
            .progress_since(&earlier.tracker)
            .filter(|_| self.lasting() == earlier.lasting())
    }

    pub fn advance(&mut self, progress: Progress) {
        self.tracker.advance(progress);
    }

    fn lasting(&self) -> impl PartialEq {
        let Self { paths, cursor, machine, cores, mib_per_core, kflops, hs23, tracker: _ } = self;
        (paths, cursor, machine, cores, mib_per_core, kflops, hs23)
    }
}

pub struct Worker {
    pub saved: Saved,
    started: Timestamp,
    paths: Asking<Paths>,
    slots: Asking<Slots>,
    /// The startd that last answered: its address, and its pid where the drop-in publishes it.
    answered: Option<(String, Option<u32>)>,
    address: Option<String>,
    stamp: Stamp,
    /// [`SETTLING`] after the stamp last changed.
    settled: Moment,
    /// What has been read and not yet passed to the tracker.
    ended: Vec<Ended>,
    answer: Option<(Moment, Slots)>,
    /// When the history was last read, on the boot clock, if any change since would have rung.
    listened: Option<Duration>,
    history_warning: Warning,
    hidden_warning: Warning,
}

impl Worker {
    pub fn new(saved: Saved, now: Moment) -> Self {
        let mut worker = Self {
            saved,
            started: roost_program::clock::now(),
            paths: Asking { asked: Some(now), retry: LAST_RETRY, ..Asking::new() },
            slots: Asking::new(),
            answered: None,
            address: None,
            stamp: Stamp::default(),
            settled: now + SETTLING,
            ended: Vec::new(),
            answer: None,
            listened: None,
            history_warning: Warning::default(),
            hidden_warning: Warning::default(),
        };
        match Paths::find() {
            Ok(paths) => worker.saved.paths = paths,
            Err(error @ ToolError::NotInstalled { .. }) => {
                tracing::info!("metering the machine alone: {error}")
            }
            Err(error) => worker
                .paths
                .warning
                .raise(format_args!("cannot read HTCondor's configuration: {error}")),
        }
        worker.stamp = worker.saved.paths.stamp();
        worker
    }

    /// Reads the history and collects answers. This comes before the processes are scanned.
    pub fn listen(&mut self, alarm: &Alarm) {
        if let Some(Ok(paths)) = self.paths.take_answer() {
            self.paths.warning.clear("HTCondor's configuration can be read again");
            (self.saved.paths, self.listened) = (paths, None);
        }
        match self.slots.take_answer() {
            Some(Ok(slots)) => self.answer = self.slots.asked.map(|asked| (asked, slots)),
            Some(Err(error)) => self
                .slots
                .warning
                .raise(format_args!("cannot ask the startd for its slots: {error}")),
            None => {}
        }
        let now = uptime();
        if self
            .listened
            .is_some_and(|at| at > alarm.last_news() + ABANDONED && now < at + UNPROMPTED)
        {
            return;
        }
        let Paths { address, history, execute, .. } = &self.saved.paths;
        for folder in address.iter().filter_map(|file| file.parent()).chain(execute.as_deref()) {
            alarm.watch_folder(folder);
        }
        let is_watched = history.as_ref().is_some_and(|file| {
            file.parent().is_some_and(|folder| alarm.watch_folder(folder))
                && (alarm.watch_file(file) || !file.exists())
        });
        self.read_history();
        self.listened = (is_watched && !self.history_warning.is_raised()).then_some(now);
    }

    fn read_history(&mut self) {
        let Some(path) = &self.saved.paths.history else {
            if self.saved.paths.execute.is_some() {
                self.history_warning.raise("STARTD_HISTORY is off, so attempts end as `lost` and short ones are missed: install the drop-in that `roost-agent condor-config` prints");
            }
            return;
        };
        let cursor = self.saved.cursor.get_or_insert_with(|| Cursor::since(self.started));
        let project = self.saved.paths.project();
        let read = cursor.read(path, |ad| self.ended.extend(Ended::from_ad(ad, project)));
        if !self.ended.is_empty()
            && let Ok(modified) = std::fs::metadata(path).and_then(|file| file.modified())
        {
            let written = Timestamp::MIN + modified.duration_since(UNIX_EPOCH).unwrap_or_default();
            self.ended.iter_mut().for_each(|ended| ended.written = written);
        }
        match read {
            Ok(()) => self.history_warning.clear("the startd's history can be read again"),
            Err(error) => self.history_warning.raise(format_args!(
                "cannot read {}, so attempts end as `lost` and short ones are missed: {error}",
                path.display()
            )),
        }
    }

    pub fn has_attempts(&self) -> bool {
        self.saved.tracker.has_attempts()
    }

    pub fn is_installed(&self) -> bool {
        self.saved.paths != Paths::default()
    }

    /// Says whether an attempt started or ended.
    pub fn update(&mut self, view: &View<'_>, alarm: &Alarm, splitter: &mut Splitter) -> bool {
        let mut answer = self.answer.take().filter(|(_, slots)| slots.cores.is_some());
        if let Some((_, slots)) = &answer {
            self.slots.warning.clear("the startd answers again");
            self.answered = self.address.clone().map(|address| (address, slots.startd_pid));
            (self.saved.machine, self.saved.cores) = (slots.machine.clone(), slots.cores);
            self.saved.kflops = slots.kflops.or(self.saved.kflops);
            self.saved.hs23 = slots.hs23;
            self.saved.mib_per_core = slots.mib_per_core;
            splitter.offer_gpus(slots.gpus.clone());
        }
        let running = answer.iter_mut().flat_map(|(_, slots)| &mut slots.jobs);
        let ended = self.ended.iter_mut().map(|ended| &mut ended.details);
        for details in running.map(|(.., details)| details).chain(ended) {
            details.footprint.node_mib_per_core = self.saved.mib_per_core;
        }
        let tracker = &mut self.saved.tracker;
        let published = self.answered.as_ref().and_then(|(_, pid)| *pid);
        let known = tracker.startd().filter(|&startd| view.processes.reread(startd).is_some());
        let execute = self.saved.paths.execute.as_deref();
        let startd = known.or_else(|| find_startd(view.processes, published, execute));
        let startd = startd.or_else(|| answer.as_ref().and_then(|_| only_startd(view.processes)));
        if tracker.startd().is_some() && known.is_none() {
            // A startd that its master restarts keeps its address.
            self.answered = None;
        }
        let mut changed = tracker.update(view, startd, std::mem::take(&mut self.ended), splitter);
        if let Some((asked, slots)) = answer {
            if startd.is_none() {
                self.hidden_warning.raise("cannot tell which process is the startd, so attempts may be seen only when they end: install the drop-in that `roost-agent condor-config` prints, and if /proc is mounted with hidepid, add the agent's user to its gid= group");
            }
            tracker.identify(slots.jobs, asked, splitter);
            changed |= tracker.end_lingering(&slots.preempting, asked, view.now, splitter);
        }
        // An ad that is awaited must not depend on the alarm.
        if tracker.hold(view.now).is_some() {
            self.listened = None;
        }
        self.ask(view.now, alarm);
        changed
    }

    fn ask(&mut self, now: Moment, alarm: &Alarm) {
        let stamp = self.saved.paths.stamp();
        let address = match &self.address {
            Some(address) if stamp == self.stamp => Some(address.clone()),
            _ => self.saved.paths.startd_address(),
        };
        // An answer that is on its way may be from before the change.
        if stamp != self.stamp && self.paths.question.is_none() && self.slots.question.is_none() {
            (self.stamp, self.settled) = (stamp, now + SETTLING);
            self.paths.start_over();
            self.slots.start_over();
        }
        if address != self.address || self.saved.tracker.newest_doubt(now) > self.slots.asked {
            self.slots.start_over();
        }
        self.address = address;
        if let Some(address) =
            self.address.clone().filter(|_| self.slots_due(now).is_some_and(|due| due <= now))
        {
            let project = self.saved.paths.project().to_owned();
            let wanted = format!("{SLOT_ATTRIBUTES},{project}");
            let ask = move || Ok(Slots::from_ads(&survey::slots(&address, &wanted)?, &project));
            self.slots.ask(now, alarm, ask);
        }
        if self.paths.due(!self.is_installed(), self.refresh()).is_some_and(|due| due <= now) {
            self.paths.ask(now, alarm, Paths::find);
        }
    }

    fn slots_due(&self, now: Moment) -> Option<Moment> {
        let is_stranger =
            self.answered.as_ref().map(|(address, _)| address) != self.address.as_ref();
        self.address.as_ref()?;
        let is_needed = is_stranger || self.saved.tracker.newest_doubt(now).is_some();
        let due = self.slots.due(is_needed, self.refresh())?;
        Some(if self.slots.asked < Some(self.settled) { due.min(self.settled) } else { due })
    }

    fn refresh(&self) -> Duration {
        let is_well = self.saved.tracker.startd().is_some() && !self.slots.warning.is_raised();
        if is_well { SELDOM } else { REFRESH }
    }

    /// When to look again, if that must be sooner than the next sample.
    pub fn next_look(&self, now: Moment) -> Option<Moment> {
        let waiting = self.saved.tracker.hold(now).map(|_| now + Duration::from_secs(1));
        self.slots_due(now).into_iter().chain(waiting).min()
    }

    /// The moment beyond which the splitter should not yet settle.
    pub fn hold(&self, now: Moment) -> Option<Moment> {
        // Energy split over the kernel's cores could not be split again over HTCondor's.
        let awaits_cores = self.saved.cores.is_none()
            && self.slots.question.is_some()
            && !self.slots.warning.is_raised();
        if awaits_cores { Some(Moment::ZERO) } else { self.saved.tracker.hold(now) }
    }

    pub fn read_cpu(&mut self, view: &View<'_>, splitter: &mut Splitter) {
        self.saved.tracker.read_cpu(view, splitter);
    }
}
