//! Finds out what the node can be held to. It changes nothing.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use roost_meters::{MeterConfig, clocks};
use roost_model::NodeFacts;
use roost_model::power::{ClockCurve, Frequency, GpuRange, Offer};
use roost_program::logging::Warning;
use tokio::sync::watch;

use super::{Event, Route};
use crate::condor::obedience;

/// How soon a new curve, or a startd that has just appeared, is noticed.
const TICK: Duration = Duration::from_secs(5);
/// Asking the startd takes two of HTCondor's tools, so it is done seldom once all is well.
const WHILE_LACKING: Duration = Duration::from_secs(60);
const WHILE_WELL: Duration = Duration::from_secs(600);

pub fn settings(meters: &MeterConfig, route: &Route) -> Result<Vec<Frequency>, String> {
    clocks::settings(meters.sysfs()).and_then(|settings| route.check().map(|()| settings))
}

pub fn gpus(meters: &MeterConfig, route: &Route) -> Vec<GpuRange> {
    route.check().map(|()| clocks::gpu_ranges(meters)).unwrap_or_default()
}

/// Tells of the offer now and then, and of the node's own curve, until nobody listens. Nothing
/// waits for it to end, so it must not hold the spool open.
pub fn watch(
    (meters, route, data_dir): (MeterConfig, Route, PathBuf),
    (facts, own_curve): (watch::Receiver<NodeFacts>, watch::Sender<Option<ClockCurve>>),
    events: &Sender<Event>,
) {
    let (mut due, mut machine, mut warning) = (Instant::now(), None, Warning::default());
    let model = facts.borrow().hardware.clone();
    let (mut can_close, mut can_pause, mut wait) = (false, false, TICK / 2);
    loop {
        let own = clocks::own_curve(&data_dir, &model).unwrap_or_else(|why| {
            warning.raise(why);
            None
        });
        own_curve.send_if_modified(|told| std::mem::replace(told, own) != *told);
        let named = facts.borrow().machine.clone();
        let mut event = Event::Tick;
        if std::mem::replace(&mut machine, named) != machine || Instant::now() >= due {
            let startd = obedience::ask();
            (can_close, can_pause) = startd.abilities((can_close, can_pause));
            // A startd that has just started shows the agent's attributes a few seconds later.
            wait = if startd.pauses.is_ok() { TICK / 2 } else { (wait * 2).min(WHILE_LACKING) };
            due = Instant::now() + if startd.pauses.is_ok() { WHILE_WELL } else { wait };
            let (clocks, gpus) = (settings(&meters, &route), gpus(&meters, &route));
            event = Event::Offer(Offer { clocks, gpus, can_close, can_pause });
        }
        if events.send(event).is_err() {
            return;
        }
        std::thread::sleep(TICK);
    }
}
