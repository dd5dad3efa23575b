//! Takes up where the last agent on this machine left off.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use roost_meters::Meters;
use roost_model::{Exit, KflopsSource, Splitter};
use roost_program::Failure;
use roost_program::clock::now as wall_clock;
use roost_program::logging::Warning;

use super::{Sampler, proc_failure};
use crate::activity::LoadWatch;
use crate::alarm::Alarm;
use crate::checkpoint::Checkpoint;
use crate::clock::{self, Clock};
use crate::condor::{self, Worker};
use crate::cpu::Processes;
use crate::local::{self, Local};
use crate::outbox::Outbox;
use crate::pace::Pace;
use crate::readings::{Coverage, Reading};
use crate::rest::{Absence, Rest};
use crate::source::Source;
use crate::spool::{Journal, Spool};
use crate::{Settings, facts, kflops};

/// So that a new node shows its watts at once.
const FIRST_SAMPLE: Duration = Duration::from_secs(1);

impl Sampler {
    /// Takes up from the spool's checkpoint, and has taken its first reading when it returns.
    /// Also gives what the machine did before this boot, where that is known.
    pub fn start(
        settings: &Settings,
        mut spool: Spool,
        alarm: Alarm,
        local: Option<local::Events>,
    ) -> Result<(Self, Option<Absence>), Failure> {
        let saved = Checkpoint::load(&mut spool, &settings.data_dir)?;
        let mut clock = Clock::start().map_err(proc_failure)?;
        let (mut condor, mut coverage) = (condor::Saved::default(), Coverage::Unknown);
        let mut absence = None;
        let (mut splitter, mut reading) = match saved {
            None => (
                Splitter::new(clock.now(), wall_clock()),
                Reading::take(clock.now()).map_err(proc_failure)?,
            ),
            Some(saved) => {
                let mut splitter = saved.splitter.into_owned();
                condor = saved.condor.map(Cow::into_owned).unwrap_or_default();
                match clock.is_same_boot(&saved.clock) {
                    // An embedded agent is not meant to be there between its commands.
                    true if local.is_none() => coverage = Coverage::Missed,
                    true => {}
                    false => {
                        condor.rebooted();
                        absence = saved.absence;
                    }
                }
                let booted = wall_clock() - clock::uptime();
                clock = clock.after(&saved.clock, saved.reading.at, booted, &mut splitter);
                if let Some(id) = saved.local {
                    splitter.end(id, saved.reading.at, Exit::Lost);
                }
                (splitter, saved.reading)
            }
        };
        let source = match local {
            Some(events) => Source::Local(Box::new(Local::new(events))),
            None => Source::Condor(Box::new(Worker::new(condor, clock.now()))),
        };
        let mut facts = facts::gather(settings);
        let benchmark = settings
            .benchmark
            .then(|| kflops::find(&settings.data_dir, &facts.hardware, alarm.nudge()));
        if source.local().is_some() {
            // It must not run beside the one command that is being metered.
            facts.kflops = benchmark
                .iter()
                .find_map(|found| found.recv().ok())
                .map(|figure| (figure, KflopsSource::Benchmark));
        }
        source.correct(&mut facts);
        // Last, since the meters count from when they are opened.
        let meters = Meters::open(&settings.meters, Some(&settings.data_dir), settings.interval)?;
        facts.full_load = meters.full_load();
        if let Some(absence) = absence {
            reading = reading.bridge(absence, clock.at(Duration::ZERO), &meters, &mut splitter);
            coverage = Coverage::Missed;
        }
        let mut sampler = Self {
            outbox: Arc::new(Outbox::new(spool, facts, alarm.nudge())),
            alarm,
            meters,
            processes: Processes::new("/proc"),
            sysfs: settings.sysfs().to_owned(),
            source,
            splitter,
            interval: settings.interval,
            reading: (reading, coverage),
            rest: Rest::default(),
            pace: Pace::FULL,
            load: LoadWatch::default(),
            next_sample: clock.now() + FIRST_SAMPLE.min(settings.interval),
            next_interfaces: clock.now() + facts::INTERFACE_REFRESH,
            clock,
            benchmark,
            journal: Journal::default(),
            checkpoint: None,
            warning: Warning::default(),
        };
        sampler.look(true).map_err(proc_failure)?;
        sampler.save();
        Ok((sampler, absence))
    }
}
