//! Asks a meter that may be slow, or hang, on a thread of its own.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use roost_model::Watts;

use super::meter::{Answer, Meter, TIMEOUT};
use super::outage::Outage;
use crate::Kind;
use crate::math::Held;

/// The longest pause between tries of a meter that keeps failing.
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);
/// How long a closing meter gets to kill its command.
const CLOSING: Duration = Duration::from_millis(250);

/// One device over one interval.
#[derive(Debug)]
pub struct Mean {
    /// Its latest.
    pub answer: Answer,
    pub watts: Option<Watts>,
    /// The least that it has ever read.
    pub least: Option<Watts>,
}

#[derive(Debug)]
struct Device {
    answer: Answer,
    held: Held,
    least: Option<Watts>,
}

#[derive(Debug, Default)]
struct State {
    devices: Vec<Device>,
    outage: Outage,
    answered: bool,
    asking_since: Option<Instant>,
    standing_by: bool,
    closing: bool,
    closed: bool,
}

#[derive(Debug)]
struct Shared {
    kind: Kind,
    epoch: Instant,
    period: Duration,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug)]
pub struct Polled(Arc<Shared>);

impl Polled {
    pub fn start(kind: Kind, meter: Box<dyn Meter>, period: Duration) -> std::io::Result<Self> {
        let (state, changed) = Default::default();
        let shared = Arc::new(Shared { kind, epoch: Instant::now(), period, state, changed });
        let theirs = Arc::clone(&shared);
        thread::Builder::new().name(kind.name().into()).spawn(move || theirs.run(meter))?;
        Ok(Self(shared))
    }

    pub fn await_answer(&self, deadline: Instant) {
        let wait = deadline.saturating_duration_since(Instant::now());
        drop(self.0.changed.wait_timeout_while(self.0.lock(), wait, |state| !state.answered));
    }

    /// A meter is left in peace while a better one answers.
    pub fn stand_by(&self, standing_by: bool) {
        if std::mem::replace(&mut self.0.lock().standing_by, standing_by) != standing_by {
            self.0.changed.notify_all();
        }
    }

    /// The means over the `interval` that ends now.
    pub fn take(&self, interval: Duration) -> Vec<Mean> {
        let mut state = self.0.lock();
        if state.asking_since.is_some_and(|since| since.elapsed() > self.0.hold()) {
            state.outage.update(self.0.kind, Some("it does not answer".into()));
        }
        let now = self.0.epoch.elapsed();
        let mean = |device: &mut Device| {
            let watts = device.held.take(interval, now);
            Mean { answer: device.answer.clone(), watts, least: device.least }
        };
        state.devices.iter_mut().map(mean).collect()
    }

    pub fn findings(&self) -> Vec<String> {
        let state = self.0.lock();
        let finding = |Device { answer, .. }: &Device| match &answer.watts {
            Ok(_) => format!("found {}", answer.label),
            Err(cause) => format!("passed over {}: {cause}", answer.label),
        };
        match state.outage.cause() {
            Some(cause) if state.devices.len() <= 1 => vec![format!("no reading: {cause}")],
            _ if !state.answered => vec!["no answer yet".to_owned()],
            _ => state.devices.iter().map(finding).collect(),
        }
    }
}

impl Drop for Polled {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.closing = true;
        self.0.changed.notify_all();
        drop(self.0.changed.wait_timeout_while(state, CLOSING, |state| !state.closed));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How long a reading stands.
    fn hold(&self) -> Duration {
        2 * self.period + TIMEOUT
    }

    fn run(&self, mut meter: Box<dyn Meter>) {
        let mut last_good = Instant::now();
        loop {
            let began = Instant::now();
            self.lock().asking_since = Some(began);
            let answers = meter.ask(&|| self.lock().closing);
            let mut state = self.lock();
            if state.closing {
                break;
            }
            if self.record(&mut state, answers) {
                last_good = Instant::now();
            }
            self.changed.notify_all();
            let pause = (last_good.elapsed() / 10).min(LONGEST_PAUSE).max(self.period);
            // Even a meter that takes longer than its period gets a rest.
            let pause = pause.saturating_sub(began.elapsed()).max(self.period / 2);
            let waited = self.changed.wait_timeout_while(state, pause, |state| !state.closing);
            let state = waited.unwrap_or_else(PoisonError::into_inner).0;
            let waited =
                self.changed.wait_while(state, |state| state.standing_by && !state.closing);
            if waited.unwrap_or_else(PoisonError::into_inner).closing {
                break;
            }
        }
        self.lock().closed = true;
        self.changed.notify_all();
    }

    /// Returns whether any device gave a reading.
    fn record(&self, state: &mut State, answers: Result<Vec<Answer>, String>) -> bool {
        let gone = answers.as_ref().err().map_or("it is gone", String::as_str);
        for device in &mut state.devices {
            device.answer.watts = Err(gone.to_owned());
        }
        let failure = answers.as_ref().err().cloned();
        for answer in answers.unwrap_or_default() {
            match state.devices.iter_mut().find(|d| d.answer.names.first() == answer.names.first())
            {
                Some(device) => device.answer = answer,
                None => {
                    state.devices.push(Device { answer, held: Held::new(self.hold()), least: None })
                }
            }
        }
        let now = self.epoch.elapsed();
        for device in &mut state.devices {
            let watts = device.answer.watts.as_ref().ok().copied();
            device.held.set(watts, now);
            if watts.is_some() && device.least.is_none_or(|least| watts < Some(least)) {
                device.least = watts;
            }
        }
        let any = state.devices.iter().any(|device| device.answer.watts.is_ok());
        // A device that has never given a reading is no outage while the others do.
        let mut lost = state.devices.iter().filter(|device| device.least.is_some() || !any);
        let lost = lost.find_map(|Device { answer, .. }| {
            answer.watts.as_ref().err().map(|cause| format!("{}: {cause}", answer.label))
        });
        state.outage.update(self.kind, failure.or(lost));
        (state.answered, state.asking_since) = (true, None);
        any
    }
}
