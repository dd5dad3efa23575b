//! Starts and stops the agent's parts.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use roost_link::{Enrolment, Kind};
use roost_program::Failure;
use roost_program::logging::Warning;
use roost_program::service::Watchdog;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, JoinSet};

use crate::Settings;
use crate::alarm::{Alarm, Nudge};
use crate::condor::machine_ad::MachineAd;
use crate::local::{self, LocalJobs};
use crate::outbox::{Line, Outbox};
use crate::rest::{Absence, rest_channel};
use crate::restrict::Restrictor;
use crate::sampler::Sampler;
use crate::sleep::Driver;
use crate::spool::Spool;
use crate::uplink::{Orders, Uplink};

/// A running agent. It needs a tokio runtime.
pub struct Agent {
    outbox: Arc<Outbox>,
    stop_sampling: (Arc<AtomicBool>, Nudge),
    sampler: Option<oneshot::Receiver<Result<(), Failure>>>,
    uplink: JoinSet<Result<(), Failure>>,
    /// An embedded agent has none of these.
    advertiser: JoinSet<()>,
    sleep: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    restrictor: Option<Restrictor>,
    _lock: File,
}

impl Agent {
    /// An agent that watches this machine's HTCondor startd, if it has one.
    pub fn for_worker(settings: Settings, watchdog: Watchdog) -> Result<Self, Failure> {
        Self::start(settings, None, watchdog)
    }

    /// An agent whose only attempts are the commands run through [`LocalJobs`].
    pub fn embedded(settings: Settings) -> Result<(Self, LocalJobs), Failure> {
        let (sender, events) = std::sync::mpsc::channel();
        let agent = Self::start(settings, Some(events), Watchdog::off())?;
        let jobs = LocalJobs::new(sender, agent.stop_sampling.1.clone());
        Ok((agent, jobs))
    }

    fn start(
        settings: Settings,
        local: Option<local::Events>,
        watchdog: Watchdog,
    ) -> Result<Self, Failure> {
        let lock = lock(&settings.data_dir)?;
        let ad = local.is_none().then(|| Arc::new(MachineAd::open(&settings.data_dir)));
        let (name, join) = (settings.name.clone(), settings.join.clone());
        let enrolment = Enrolment::load(Kind::Node, &settings.data_dir, name, join)?;
        let spool = Spool::open(&settings.data_dir, settings.spool_bytes).map_err(|error| {
            Failure::failed(format!(
                "cannot open {}: {error}",
                Spool::path(&settings.data_dir).display()
            ))
        })?;
        let alarm = Alarm::new().map_err(Failure::failed)?;
        let stop_sampling = (Arc::new(AtomicBool::new(false)), alarm.nudge());
        let (rest, rest_requests) = rest_channel(alarm.nudge());
        let (sampler, absence) = Sampler::start(&settings, spool, alarm, local)?;
        let outbox = sampler.outbox.clone();

        let (orders, ordered) = mpsc::unbounded_channel();
        let (mut advertiser, mut sleep, mut restrictor) = (JoinSet::new(), None, None);
        if let Some(ad) = ad {
            let was_off = absence == Some(Absence::Off);
            let driver = Driver::new(&settings, outbox.clone(), ad.clone(), rest, was_off)?;
            let (stop, stopped) = oneshot::channel();
            sleep = Some((stop, tokio::spawn(driver.run(ordered, stopped))));
            restrictor = Some(
                Restrictor::start(&settings, outbox.clone(), ad.clone())
                    .map_err(Failure::failed)?,
            );
            advertiser.spawn(advertise(ad, outbox.clone()));
        }

        let (stop, (done, sampled)) = (stop_sampling.0.clone(), oneshot::channel());
        let sample = move || done.send(sampler.run(&stop, &rest_requests, watchdog));
        std::thread::Builder::new()
            .name("sampler".into())
            .spawn(sample)
            .map_err(Failure::failed)?;

        let (sampler, mut uplink) = (Some(sampled), JoinSet::new());
        let Settings { collector, data_dir, .. } = settings;
        let orders =
            Orders { sleep: orders, restrict: restrictor.as_ref().map(Restrictor::events) };
        uplink.spawn(Uplink::new(collector, enrolment, data_dir, outbox.clone(), orders).run());
        Ok(Self {
            outbox,
            stop_sampling,
            sampler,
            uplink,
            advertiser,
            sleep,
            restrictor,
            _lock: lock,
        })
    }

    /// Waits until the collector has welcomed this node.
    pub async fn connected(&mut self) -> Result<(), Failure> {
        let mut link = self.outbox.link.subscribe();
        tokio::select! {
            _ = link.wait_for(Option::is_some) => Ok(()),
            failure = self.failure() => Err(failure),
        }
    }

    /// Waits for a fault that the agent cannot work around, such as a refused token.
    pub async fn failure(&mut self) -> Failure {
        let ended = tokio::select! {
            ended = async { self.sampler.as_mut()?.await.ok() } => {
                self.sampler = None;
                ended
            }
            ended = self.uplink.join_next() => ended.and_then(Result::ok),
            Some(_) = async { Some((&mut self.sleep.as_mut()?.1).await) } => {
                self.sleep = None;
                None
            }
        };
        ended
            .and_then(Result::err)
            .unwrap_or_else(|| Failure::failed("a part of the agent stopped unexpectedly"))
    }

    /// Takes a last sample and, if connected, waits up to `flush` for the collector to store all
    /// that is in the spool. Says whether it did.
    pub async fn stop(mut self, flush: Duration) -> Result<bool, Failure> {
        if let Some(restrictor) = self.restrictor.take() {
            let _ = tokio::task::spawn_blocking(|| restrictor.stop()).await;
        }
        if let Some((stop, driver)) = self.sleep.take() {
            drop(stop);
            let _ = driver.await;
        }
        self.advertiser.abort_all();
        self.stop_sampling.0.store(true, Ordering::Release);
        self.stop_sampling.1.send();
        if let Some(sampler) = self.sampler.take() {
            sampler.await.map_err(|_| Failure::failed("the sampler stopped unexpectedly"))??;
        }
        let flushed = self.outbox.flush(flush).await;
        self.outbox.line.send_replace(Line::Ended);
        self.uplink.join_next().await;
        Ok(flushed)
    }
}

/// Two agents on one spool would give two records one number.
fn lock(data_dir: &Path) -> Result<File, Failure> {
    let cannot = |error| {
        Failure::failed(format!("cannot use {} as the data directory: {error}", data_dir.display()))
    };
    DirBuilder::new().recursive(true).mode(0o755).create(data_dir).map_err(cannot)?;
    let file = OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(data_dir.join("agent.lock"))
        .map_err(cannot)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(cannot(error)),
        Err(TryLockError::WouldBlock) => Err(Failure::failed(format!(
            "another agent is using {}: stop it, or give a different --data-dir",
            data_dir.display()
        ))),
    }
}

/// Keeps the machine ad's file in step with the node's facts, its clock and its PUE.
async fn advertise(ad: Arc<MachineAd>, outbox: Arc<Outbox>) {
    let (mut facts, mut settings) = (outbox.facts.subscribe(), outbox.settings.subscribe());
    let (mut pace, mut warning) = (outbox.pace.subscribe(), Warning::default());
    loop {
        let told = settings.borrow_and_update().clone();
        let node = facts.borrow_and_update().clone();
        let held = *pace.borrow_and_update();
        match told.map(|told| ad.set_figures(&held.of_facts(node), &held.of_settings(told))) {
            Some(Err(error)) => warning.raise(error),
            _ => warning.clear("the machine ad's figures can be written again"),
        }
        tokio::select! {
            _ = facts.changed() => {}
            _ = settings.changed() => {}
            _ = pace.changed() => {}
        }
    }
}
