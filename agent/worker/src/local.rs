//! Attempts that this process runs itself, as `roost run` does.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use roost_model::{AttemptId, Exit, Job, Splitter};

use crate::alarm::Nudge;
use crate::clock;
use crate::cpu::{ProcessId, Processes, Usage};
use crate::view::View;

const SLOT: &str = "local";

pub type Events = Receiver<Event>;

/// Times are on the boot clock.
pub enum Event {
    Started { at: Duration, job: Job, process: Option<ProcessId> },
    Ended { at: Duration, exit: Exit, cpu: Duration },
}

/// Runs commands as attempts of an embedded agent, one at a time.
pub struct LocalJobs {
    events: Sender<Event>,
    nudge: Nudge,
}

impl LocalJobs {
    pub(crate) fn new(events: Sender<Event>, nudge: Nudge) -> Self {
        Self { events, nudge }
    }

    /// Blocks until the command ends. `started` is given its pid.
    pub fn run(
        &mut self,
        job: Job,
        command: &mut Command,
        started: impl FnOnce(u32),
    ) -> io::Result<ExitStatus> {
        let processes = Processes::new("/proc");
        let reaped = || {
            processes.read(std::process::id()).map(|own| own.state.reaped_cpu).unwrap_or_default()
        };
        let (before, at) = (reaped(), clock::uptime());
        let mut child = command.spawn()?;
        self.tell(Event::Started {
            at,
            job,
            process: processes.read(child.id()).map(|child| child.id),
        });
        started(child.id());
        let status = child.wait();
        let at = clock::uptime();
        let exit = status
            .as_ref()
            .ok()
            .and_then(|status| status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)));
        self.tell(Event::Ended {
            at,
            exit: exit.unwrap_or(Exit::Lost),
            cpu: reaped().saturating_sub(before),
        });
        status
    }

    fn tell(&self, event: Event) {
        // An agent that has stopped says why itself.
        let _ = self.events.send(event);
        self.nudge.send();
    }
}

/// The sampler's side of [`LocalJobs`].
pub struct Local {
    events: Events,
    running: Option<(AttemptId, Option<Usage>)>,
}

impl Local {
    pub fn new(events: Events) -> Self {
        Self { events, running: None }
    }

    pub fn running(&self) -> Option<AttemptId> {
        self.running.as_ref().map(|(id, _)| *id)
    }

    /// Says whether an attempt started or ended.
    pub fn update(&mut self, view: &View<'_>, splitter: &mut Splitter) -> bool {
        let mut changed = false;
        for event in self.events.try_iter() {
            changed = true;
            match event {
                Event::Started { at, job, process } => {
                    let id = AttemptId::from_evidence(&format!(
                        "{} {}",
                        view.clock.boot_id(),
                        at.as_micros()
                    ));
                    splitter.start(id, SLOT.to_owned(), view.clock.at(at));
                    splitter.describe(id, job);
                    self.running =
                        Some((id, process.map(|process| Usage::new(process, SLOT.to_owned()))));
                }
                Event::Ended { at, exit, cpu } => {
                    if let Some((id, _)) = self.running.take() {
                        splitter.note_cpu(id, view.clock.at(at), cpu);
                        splitter.end(id, view.clock.at(at), exit);
                    }
                }
            }
        }
        changed
    }

    pub fn read_cpu(&mut self, view: &View<'_>, splitter: &mut Splitter) {
        if let Some((id, Some(usage))) = &mut self.running {
            let total = usage.read(view.processes, view.sysfs, view.clock.uptime_at(view.now));
            splitter.note_cpu(*id, view.now, total);
        }
    }
}
