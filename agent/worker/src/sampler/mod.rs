//! The loop that reads the machine, keeps the splitter and writes it to the spool.

mod beat;
mod start;

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use roost_meters::Meters;
use roost_model::{KflopsSource, Moment, Splitter};
use roost_program::Failure;
use roost_program::clock::now as wall_clock;
use roost_program::logging::Warning;
use roost_program::service::Watchdog;

use crate::activity::LoadWatch;
use crate::alarm::Alarm;
use crate::checkpoint::Checkpoint;
use crate::clock::{self, Clock};
use crate::condor::Worker;
use crate::cpu::Processes;
use crate::local::Local;
use crate::outbox::Outbox;
use crate::pace::Pace;
use crate::readings::{Coverage, Reading};
use crate::rest::{Rest, RestRequests};
use crate::source::Source;
use crate::spool::Journal;
use crate::view::View;
use crate::{facts, heap};
use beat::on_the_beat;

/// Covers the moment between a short attempt's starter exiting and its ad being written.
const SETTLE_DELAY: Duration = Duration::from_millis(300);
/// After a look, the sampler rests for this many times the CPU time that the look took, which
/// holds it to about 5% of a core however fast jobs come and go.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(1);

pub struct Sampler {
    pub outbox: Arc<Outbox>,
    alarm: Alarm,
    clock: Clock,
    meters: Meters,
    processes: Processes,
    sysfs: PathBuf,
    source: Source,
    splitter: Splitter,
    interval: Duration,
    /// The last reading, and how the time since then is known.
    reading: (Reading, Coverage),
    rest: Rest,
    /// That of the time since the last reading.
    pace: Pace,
    load: LoadWatch,
    next_sample: Moment,
    next_interfaces: Moment,
    benchmark: Option<Receiver<u64>>,
    journal: Journal,
    /// The spool's, if the last attempt to write one succeeded.
    checkpoint: Option<Checkpoint<'static>>,
    warning: Warning,
}

impl Sampler {
    pub fn run(
        mut self,
        stop: &AtomicBool,
        requests: &RestRequests,
        mut watchdog: Watchdog,
    ) -> Result<(), Failure> {
        while !stop.load(Ordering::Acquire) {
            watchdog.feed();
            let now = self.clock.now();
            let look = self
                .source
                .next_look(now)
                .map_or(self.next_sample, |due| due.min(self.next_sample));
            let is_free = |end: &Moment| self.source.hold(now).is_none_or(|hold| *end <= hold);
            let settle = self.splitter.next_pending().filter(is_free).map(|end| end + SETTLE_DELAY);
            let due = [settle, watchdog.period().map(|period| now + period)]
                .into_iter()
                .flatten()
                .fold(look, Moment::min);
            let has_news =
                self.alarm.wait_until(self.clock.uptime_at(due)).map_err(Failure::failed)?;
            if self.follow(requests).map_err(proc_failure)? {
                continue;
            }
            let (now, cpu) = (self.clock.now(), clock::thread_cpu());
            if has_news || now >= look || self.may_have_missed() {
                self.look(now >= self.next_sample).map_err(proc_failure)?;
            }
            let rest = (clock::thread_cpu() - cpu) * REST;
            if self.settle(now - SETTLE_DELAY) || self.outbox.spool().needs_saving() {
                self.save();
            }
            if has_news && self.source.worker().is_some() {
                std::thread::sleep(rest.min(LONGEST_REST));
            }
        }
        self.look(true).map_err(proc_failure)?;
        self.settle(self.clock.now());
        self.checkpoint = None;
        self.save();
        self.meters.save();
        match self.journal.is_saved() {
            true => Ok(()),
            false => Err(Failure::failed("the last samples could not be written to the spool")),
        }
    }

    /// Cuts a sample at each change of [`Rest`]. Says whether there was one.
    fn follow(&mut self, requests: &RestRequests) -> io::Result<bool> {
        let mut any = false;
        for (rest, done) in requests.try_iter() {
            self.look(true)?;
            (self.rest, any) = (rest, true);
            self.reading.1 = self.coverage();
            // A node that is closed, or shutting down, has no new attempt to wait for.
            let delay = if rest.absence.is_some() { Duration::ZERO } else { SETTLE_DELAY };
            self.settle(self.clock.now() - delay);
            self.save();
            let _ = done.send(());
        }
        Ok(any)
    }

    /// Whether to look again before settling, with no news: a starter may have been only half born
    /// at the last look, or an ad may have been written unheard.
    fn may_have_missed(&self) -> bool {
        self.processes.young().any(|process| process.name.starts_with("condor_start"))
            || !self.alarm.can_watch()
            || self.source.local().is_some()
    }

    fn has_attempts(&self) -> bool {
        self.source.worker().is_some_and(Worker::has_attempts)
    }

    /// How the time from now on is known. A machine that runs an attempt is not asleep.
    fn coverage(&self) -> Coverage {
        if self.rest.is_napping && !self.has_attempts() {
            Coverage::Napping
        } else {
            Coverage::Metered
        }
    }

    /// Looks for attempts, and takes a reading if one is due or an attempt started or ended.
    fn look(&mut self, must_read: bool) -> io::Result<()> {
        if self.source.listen(&self.alarm) {
            self.processes.scan(clock::uptime());
        }
        let now = self.clock.now();
        self.splitter.set_clock(now, wall_clock());
        let view = View { processes: &self.processes, sysfs: &self.sysfs, clock: &self.clock, now };
        let changed = self.source.update(&view, &self.alarm, &mut self.splitter);
        let pace = *self.outbox.pace.borrow();
        if changed || must_read || pace != self.pace {
            self.source.read_cpu(&view, &mut self.splitter);
            let (reading, (earlier, coverage)) = (Reading::take(now)?, self.reading);
            let was_disturbed = changed && coverage == Coverage::Napping;
            let coverage = if was_disturbed { Coverage::Metered } else { coverage };
            reading.account(&earlier, coverage, &mut self.meters, &mut self.splitter);
            (self.reading, self.pace) = ((reading, self.coverage()), pace);
            self.meters.set_cap(pace.cap());
            self.splitter.restrict(pace.restriction, pace.speed());
            let activity = self.load.note(reading, self.has_attempts(), changed, &self.meters);
            // What is not urgent is told with the sample, which wakes the same thread.
            self.outbox.activity.send_if_modified(|told| {
                let before = std::mem::replace(told, activity);
                (before.has_attempts, before.changes) != (activity.has_attempts, activity.changes)
            });
            self.trade_readings();
        }
        if now >= self.next_sample {
            let interval = self.interval.min(self.meters.longest_interval());
            let on_time = self.next_sample + interval;
            let next = if on_time > now { on_time } else { now + interval };
            self.next_sample = now + on_the_beat(next.since(now), interval, wall_clock());
        }
        self.refresh_facts(now);
        Ok(())
    }

    /// Just after a reading, so that what is lent applies only to the time after it came.
    fn trade_readings(&mut self) {
        if let Some(own) = self.meters.readings_to_lend() {
            self.outbox.readings.send_replace(Some(own));
        }
        if let Some(lent) = self.outbox.lent.send_replace(None) {
            self.meters.borrow_readings(lent);
        }
    }

    fn refresh_facts(&mut self, now: Moment) {
        let mut facts = self.outbox.facts.borrow().clone();
        if let Some(figure) = self.benchmark.iter().find_map(|found| found.try_recv().ok()) {
            facts.kflops = Some((figure, KflopsSource::Benchmark));
        }
        self.source.correct(&mut facts);
        facts.full_load = self.meters.full_load();
        if now >= self.next_interfaces {
            (facts.interfaces, self.next_interfaces) =
                (facts::interfaces(), now + facts::INTERFACE_REFRESH);
        }
        self.outbox.facts.send_if_modified(|told| std::mem::replace(told, facts) != *told);
    }

    /// Says whether anything was settled.
    fn settle(&mut self, until: Moment) -> bool {
        let until = self.source.hold(self.clock.now()).map_or(until, |hold| hold.min(until));
        let entries = self.splitter.settle(until, self.outbox.facts.borrow().cores);
        let any = !entries.is_empty();
        self.journal.add(entries);
        any
    }

    fn save(&mut self) {
        let (mut spool, worker) = (self.outbox.spool(), self.source.worker());
        let (clock, reading, absence) = (&self.clock, self.reading.0, self.rest.absence);
        let (condor, local) =
            (worker.map(|worker| &worker.saved), self.source.local().and_then(Local::running));
        // A macro, since no closure can say that what it gives borrows from what it takes.
        macro_rules! checkpoint {
            ($splitter:expr) => {{
                let (clock, splitter) = (Cow::Borrowed(clock), Cow::Borrowed($splitter));
                let condor = condor.map(Cow::Borrowed);
                Checkpoint { clock, reading, splitter, condor, local, absence }
            }};
        }
        let earlier = self.checkpoint.as_ref();
        let progress = earlier.and_then(|it| checkpoint!(&self.splitter).progress_since(it));
        let mut saved = Ok(());
        if !progress.is_some_and(|progress| self.journal.save_progress(&mut spool, &progress)) {
            let whole = |splitter: &Splitter| serde_json::to_string(&checkpoint!(splitter));
            saved = self.journal.save(&mut spool, &mut self.splitter, clock, whole);
            self.checkpoint = saved.is_ok().then(|| checkpoint!(&self.splitter).into_owned());
            heap::trim();
        }
        let last = spool.last();
        drop(spool);
        self.outbox.written.send_replace(last);
        self.outbox.activity.send_modify(|_| {});
        match saved {
            Ok(()) => self.warning.clear("the spool can be written again"),
            Err(error) => self.warning.raise(format_args!(
                "keeping samples in memory, since the spool cannot be written: {error}"
            )),
        }
    }
}

fn proc_failure(error: io::Error) -> Failure {
    Failure::failed(format!("cannot read /proc: {error}"))
}
