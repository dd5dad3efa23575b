//! Decides when to read the startd's files and ask it questions, and feeds the tracker.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, UNIX_EPOCH};

use roost_condor::ToolError;
use roost_model::{Moment, Splitter, Timestamp};
use roost_program::logging::Warning;
use serde::{Deserialize, Serialize};

use super::ads::{Ended, SLOT_ATTRIBUTES, Slots};
use super::history::Cursor;
use super::starters::{find_startd, only_startd};
use super::survey::{self, Paths};
use super::tracker::Tracker;
use crate::alarm::Alarm;
use crate::view::View;

/// How often the configuration and the slots are read again with no other reason to.
const REFRESH: Duration = Duration::from_secs(900);
/// The bounds of the wait before an unanswered question is put again.
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);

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
}

pub struct Worker {
    pub saved: Saved,
    started: Timestamp,
    paths: Asking<Paths>,
    slots: Asking<Slots>,
    /// The startd that last answered: its address, and its pid where the drop-in publishes it.
    answered: Option<(String, Option<u32>)>,
    address: Option<String>,
    /// What has been read and not yet passed to the tracker.
    ended: Vec<Ended>,
    answer: Option<(Moment, Slots)>,
    history_warning: Warning,
    hidden_warning: Warning,
}

/// A question that is put again and again, less often while it stays unanswered.
struct Asking<T> {
    question: Option<Receiver<Result<T, ToolError>>>,
    asked: Option<Moment>,
    retry: Duration,
    warning: Warning,
}

impl<T: Send + 'static> Asking<T> {
    fn new() -> Self {
        Self { question: None, asked: None, retry: FIRST_RETRY, warning: Warning::default() }
    }

    fn take_answer(&mut self) -> Option<Result<T, String>> {
        let answer = match self.question.as_ref()?.try_recv() {
            Ok(answer) => answer.map_err(|error| error.to_string()),
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => Err("no thread could ask".to_owned()),
        };
        self.question = None;
        Some(answer)
    }

    /// When to ask next, unless an answer is on its way.
    fn due(&self, is_needed: bool) -> Option<Moment> {
        let wait = if is_needed { self.retry } else { REFRESH };
        self.question.is_none().then(|| self.asked.map_or(Moment::ZERO, |asked| asked + wait))
    }

    /// Asks on a thread of its own, so that a hung startd never stalls sampling.
    fn ask(
        &mut self,
        now: Moment,
        alarm: &Alarm,
        ask: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
    ) {
        let ((answer, answered), nudge) = (mpsc::channel(), alarm.nudge());
        // A thread that cannot start drops its sender, which reads as a failure.
        let _ = std::thread::Builder::new().name("ask-condor".into()).spawn(move || {
            let _ = answer.send(ask());
            nudge.send();
        });
        self.question = Some(answered);
        (self.asked, self.retry) = (Some(now), LAST_RETRY.min(self.retry * 2));
    }

    fn start_over(&mut self) {
        if self.question.is_none() {
            (self.asked, self.retry) = (None, FIRST_RETRY);
        }
    }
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
            ended: Vec::new(),
            answer: None,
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
        worker
    }

    /// Reads the history and collects answers. This comes before the processes are scanned.
    pub fn listen(&mut self, alarm: &Alarm) {
        if let Some(Ok(paths)) = self.paths.take_answer() {
            self.paths.warning.clear("HTCondor's configuration can be read again");
            self.saved.paths = paths;
        }
        match self.slots.take_answer() {
            Some(Ok(slots)) => self.answer = self.slots.asked.map(|asked| (asked, slots)),
            Some(Err(error)) => self
                .slots
                .warning
                .raise(format_args!("cannot ask the startd for its slots: {error}")),
            None => {}
        }
        let Paths { address, history, execute, .. } = &self.saved.paths;
        let folders = [address, history].into_iter().flatten().filter_map(|file| file.parent());
        for folder in folders.chain(execute.as_deref()) {
            alarm.watch_folder(folder);
        }
        history.iter().for_each(|file| alarm.watch_file(file));
        self.read_history();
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
        self.ask(view.now, alarm);
        changed
    }

    fn ask(&mut self, now: Moment, alarm: &Alarm) {
        let address = self.saved.paths.startd_address();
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
        if self.paths.due(!self.is_installed()).is_some_and(|due| due <= now) {
            self.paths.ask(now, alarm, Paths::find);
        }
    }

    fn slots_due(&self, now: Moment) -> Option<Moment> {
        let is_stranger =
            self.answered.as_ref().map(|(address, _)| address) != self.address.as_ref();
        self.address.as_ref()?;
        self.slots.due(is_stranger || self.saved.tracker.newest_doubt(now).is_some())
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
