//! Finds out what the node can be held to. It changes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use roost_meters::{MeterConfig, clocks};
use roost_model::power::{ClockCurve, Frequency, GpuRange, Offer};
use roost_program::logging::Warning;
use tokio::sync::watch;

use super::{Event, Route};
use crate::alarm::Alarm;
use crate::clock::uptime;
use crate::condor::SELDOM;
use crate::condor::obedience::Startd;

/// How soon a change is noticed in a folder that cannot be watched.
const TICK: Duration = Duration::from_secs(5);
/// The longest wait for HTCondor to be installed.
const WHILE_ABSENT: Duration = Duration::from_secs(60);
/// How often the clocks and the GPUs are looked over. The startd is asked as often while it does
/// not obey, and while an order relies on it, since a drain changes that with no other sign.
const REFRESH: Duration = Duration::from_secs(600);

pub fn settings(meters: &MeterConfig, route: &Route) -> Result<Vec<Frequency>, String> {
    clocks::settings(meters.sysfs()).and_then(|settings| route.check().map(|()| settings))
}

pub fn gpus(meters: &MeterConfig, route: &Route) -> Vec<GpuRange> {
    route.check().map(|()| clocks::gpu_ranges(meters)).unwrap_or_default()
}

/// Tells of the offer, of the node's own curve and of a calibration's clocks, until nobody listens.
/// Nothing waits for it to end, so it must not hold the spool open.
pub fn watch(
    (meters, route, data_dir, model): (MeterConfig, Route, PathBuf, String),
    (is_relied_on, own_curve): (Arc<AtomicBool>, watch::Sender<Option<ClockCurve>>),
    alarm: &Alarm,
    events: &Sender<Event>,
) {
    let (mut startd, mut warning) = (Startd::default(), Warning::default());
    let (mut abilities, mut is_well) = ((false, false), false);
    let (mut asked, mut retry, mut looked) = (Duration::ZERO, Duration::ZERO, Duration::ZERO);
    loop {
        let folders = [Some(data_dir.as_path()), route.folder(), startd.folder()];
        let is_deaf = folders.into_iter().flatten().filter(|it| !listen(alarm, it)).count() > 0;
        let own = clocks::own_curve(&data_dir, &model).unwrap_or_else(|why| {
            warning.raise(why);
            None
        });
        own_curve.send_if_modified(|told| std::mem::replace(told, own) != *told);
        if startd.has_changed() {
            (is_well, retry) = (false, Duration::ZERO);
        }
        let wait = if is_relied_on.load(Ordering::Acquire) { REFRESH } else { SELDOM };
        let (due, now) = (asked + if is_well { wait } else { retry }, uptime());
        if now < due.min(looked + REFRESH) {
            let next = due.min(looked + REFRESH).min(now + if is_deaf { TICK } else { REFRESH });
            if events.send(Event::Tick).is_err() {
                return;
            }
            alarm.wait_until(next).map_or_else(|_| std::thread::sleep(TICK), drop);
            continue;
        }
        if now >= due {
            let answer = startd.ask();
            (abilities, is_well) = (answer.abilities(abilities), answer.pauses.is_ok());
            // A startd that has just started shows the agent's attributes a few seconds later.
            let longest = if startd.folder().is_some() { REFRESH } else { WHILE_ABSENT };
            let next = if is_well { Duration::ZERO } else { (retry * 2).clamp(TICK, longest) };
            (asked, retry) = (uptime(), next);
        }
        let (clocks, gpus) = (settings(&meters, &route), gpus(&meters, &route));
        let (can_close, can_pause) = abilities;
        let _ = events.send(Event::Offer(Offer { clocks, gpus, can_close, can_pause }));
        looked = uptime();
    }
}

/// Says whether the alarm will ring for a change in the folder, which need not exist yet.
fn listen(alarm: &Alarm, folder: &Path) -> bool {
    alarm.watch_contents(folder)
        || folder.parent().is_some_and(|parent| alarm.watch_contents(parent)) && !folder.exists()
}
