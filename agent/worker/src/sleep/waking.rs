//! Knows by which packet the node can be woken, and has it armed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use roost_model::power::MagicPacket;
use roost_model::{Interface, Moment};
use roost_program::Failure;
use tokio::task::JoinHandle;

use super::arm;
use super::ports::{self, Port};
use crate::config::SleepConfig;
use crate::facts;

/// How long a failure to arm is reported, before the collector may have the node try again.
const DOUBT: Duration = Duration::from_secs(3600);

pub struct Waking {
    config: Arc<SleepConfig>,
    sysfs: PathBuf,
    secure_on: Option<[u8; 6]>,
    /// Only root can tell whether a card will arm, so until it is tried the likeliest is taken.
    port: Result<Port, String>,
    failed: Option<(Moment, String)>,
    is_alarm_set: bool,
    /// The last run of the root unit. Each waits for the one before it.
    last_run: Option<JoinHandle<()>>,
}

impl Waking {
    pub fn new(config: Arc<SleepConfig>, sysfs: PathBuf, has_slept: bool) -> Result<Self, Failure> {
        let (secure_on, is_alarm_set) =
            (config.secure_on()?, has_slept && config.command.is_none());
        let port = Err(String::new());
        Ok(Self { config, sysfs, secure_on, port, failed: None, is_alarm_set, last_run: None })
    }

    pub fn follow(&mut self, interfaces: &[Interface]) {
        let ports = ports::find(interfaces, &self.sysfs, &self.config);
        let is_kept = |port| ports.as_ref().is_ok_and(|ports| ports.contains(port));
        if !self.port.as_ref().is_ok_and(is_kept) {
            self.port = ports.map(|mut ports| ports.swap_remove(0));
        }
    }

    pub fn packet(&self, now: Moment) -> Result<MagicPacket, String> {
        if let Some((_, why)) = self.failed.as_ref().filter(|(at, _)| now < *at + DOUBT) {
            return Err(why.clone());
        }
        let Port { mac, network, .. } = self.port.clone()?;
        Ok(MagicPacket { mac, secure_on: self.secure_on, network })
    }

    /// `done` is given the outcome, which must be passed on to [`Self::armed`].
    pub fn arm(
        &mut self,
        alarm: Duration,
        done: impl FnOnce(Result<Port, String>) + Send + 'static,
    ) {
        let ports = ports::find(&facts::interfaces(), &self.sysfs, &self.config);
        if self.config.command.is_some() {
            return done(ports.map(|mut ports| ports.swap_remove(0)));
        }
        let config = self.config.clone();
        self.is_alarm_set = true;
        self.in_turn(move || done(arm::request(alarm, ports, &config)));
    }

    pub fn armed(&mut self, now: Moment, outcome: Result<Port, String>) {
        match outcome {
            Ok(port) => (self.port, self.failed) = (Ok(port), None),
            // Having no port at all is known without trying, and ends when one appears.
            Err(why) => self.failed = self.port.is_ok().then_some((now, why)),
        }
    }

    pub fn clear_alarm(&mut self) {
        if std::mem::take(&mut self.is_alarm_set) {
            self.in_turn(arm::clear_alarm);
        }
    }

    fn in_turn(&mut self, run: impl FnOnce() + Send + 'static) {
        let earlier = self.last_run.take();
        self.last_run = Some(tokio::spawn(async {
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            let _ = tokio::task::spawn_blocking(run).await;
        }));
    }
}
