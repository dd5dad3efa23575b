//! Holds the node to the collector's latest order, and reports what is really in force.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use roost_meters::clocks::{self, Outcome};
use roost_model::Moment;
use roost_model::power::{
    ClockCurve, Offer, Restriction, RestrictionLease, RestrictionOrder, RestrictionStatus,
};
use roost_program::clock::now as wall_clock;
use roost_program::logging::Warning;

use super::{Event, Helper, Route, offer};
use crate::Settings;
use crate::alarm::{Alarm, Nudge};
use crate::clock::since_boot;
use crate::condor::machine_ad::MachineAd;
use crate::outbox::{Outbox, RestrictionReport};
use crate::pace::Pace;

/// How often a holder is asked whether the clocks still hold, and a release that failed is retried.
const CHECK_EVERY: Duration = Duration::from_secs(10);
/// After a write that failed, how long the node says that it cannot do that. Then it may be asked
/// again.
const FAULT_STANDS: Duration = Duration::from_secs(300);

/// The running driver. It has a thread, since a holder can take seconds to answer.
pub struct Restrictor(Sender<Event>, JoinHandle<()>);

impl Restrictor {
    pub fn start(settings: &Settings, outbox: Arc<Outbox>, ad: Arc<MachineAd>) -> io::Result<Self> {
        let (events, received) = mpsc::channel();
        let route =
            Route::new(&settings.meters, settings.sleep.run_dir(), Some(&settings.data_dir));
        let model = outbox.facts.borrow().hardware.clone();
        let node = (settings.meters.clone(), route.clone(), settings.data_dir.clone(), model);
        let (alarm, offers) = (Alarm::new()?, events.clone());
        let reliance = (Arc::new(AtomicBool::new(false)), alarm.nudge());
        let shared = (reliance.0.clone(), outbox.own_curve.clone());
        thread::Builder::new()
            .name("offer".into())
            .spawn(move || offer::watch(node, shared, &alarm, &offers))?;
        let driver = Driver {
            helper: Helper::new(route.clone()),
            route,
            outbox,
            ad,
            lease: RestrictionLease::default(),
            offer: None,
            reliance,
            curve: None,
            fault: None,
            asked: None,
            told: Restriction::NONE,
            warnings: Default::default(),
        };
        let thread =
            thread::Builder::new().name("restrict".into()).spawn(move || driver.run(received))?;
        Ok(Self(events, thread))
    }

    pub fn events(&self) -> Sender<Event> {
        self.0.clone()
    }

    /// Returns when all is lifted. Blocks.
    pub fn stop(self) {
        let _ = self.0.send(Event::Stop);
        let _ = self.1.join();
    }
}

struct Driver {
    route: Route,
    helper: Helper,
    outbox: Arc<Outbox>,
    ad: Arc<MachineAd>,
    lease: RestrictionLease,
    /// `None` until the node has been looked over.
    offer: Option<Offer>,
    /// Whether the node is closed or paused, and the way to tell the thread that makes the offer.
    reliance: (Arc<AtomicBool>, Nudge),
    curve: Option<ClockCurve>,
    /// The last change that failed, and when.
    fault: Option<(Outcome, Moment)>,
    /// What the holder was last asked for, to what end, and when.
    asked: Option<(Restriction, Option<Moment>, Moment)>,
    told: Restriction,
    /// Of the clocks, and of the machine ad.
    warnings: (Warning, Warning),
}

impl Driver {
    fn run(mut self, events: Receiver<Event>) {
        loop {
            self.follow();
            let now = since_boot();
            let end = self.lease.ends().filter(|_| !self.told.is_none());
            let wait = end.map_or(CHECK_EVERY, |end| end.since(now).min(CHECK_EVERY));
            match events.recv_timeout(if self.is_at_rest(now) { Duration::MAX } else { wait }) {
                Ok(Event::Order(order)) => self.lease.order(order, since_boot()),
                Ok(Event::Curve(curve)) => self.curve = curve,
                Ok(Event::Offer(offer)) => self.offer = Some(offer),
                Ok(Event::Tick) | Err(RecvTimeoutError::Timeout) => {}
                Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.lease = RestrictionLease::default();
        self.follow();
        // So that it finds nobody listening.
        drop(events);
        self.reliance.1.send();
    }

    /// Whether only an event can give it anything to do.
    fn is_at_rest(&self, now: Moment) -> bool {
        self.told.is_none()
            && self.lease.in_force(now).is_none()
            && self.fault.is_none()
            && !(self.warnings.0.is_raised() || self.warnings.1.is_raised())
            && *self.outbox.pace.borrow() == Pace::FULL
    }

    /// The offer, less what has lately failed.
    fn offer(&self) -> Option<Offer> {
        let mut offer = self.offer.clone()?;
        if let Some((fault, _)) = &self.fault {
            offer.clocks = fault.clock.clone().and(offer.clocks);
            offer.gpus.retain(|_| fault.gpus.is_ok());
        }
        Some(offer)
    }

    fn status(&self, now: Moment) -> Option<RestrictionStatus> {
        Some(self.lease.status(&self.offer()?, now))
    }

    fn follow(&mut self) {
        let now = since_boot();
        self.fault.take_if(|(_, at)| now >= *at + FAULT_STANDS);
        let wanted = |driver: &Self| driver.status(now).map(|it| it.in_force).unwrap_or_default();
        // Whatever fails leaves the offer, and is put back, since it may be half done.
        while !self.set_clocks(wanted(self), now) {}
        let (status, held) = (self.status(now), wanted(self));
        if std::mem::replace(&mut self.told, held) != held {
            match held.is_none() {
                true => tracing::info!("the node's restriction is lifted"),
                false => tracing::info!("the node is held to: {held}"),
            }
        }
        let relies = held.is_closed || held.is_paused;
        if self.reliance.0.swap(relies, Ordering::AcqRel) != relies {
            self.reliance.1.send();
        }
        let pace = self.pace(held);
        if self.outbox.pace.send_if_modified(|told| std::mem::replace(told, pace) != pace) {
            self.outbox.sampler.send();
        }
        let ends = self.lease.ends().filter(|_| !held.is_none());
        let left = ends.map_or(Duration::ZERO, |end| end.since(since_boot()));
        match self.ad.restrict(held, pace.running_speed(), wall_clock(), left) {
            Ok(()) => self.warnings.1.clear("the node's restriction can be written again"),
            Err(error) => self.warnings.1.raise(error),
        }
        let report = status.map(|status| RestrictionReport::new(status, ends));
        self.outbox.restriction.send_if_modified(|told| {
            let is_news =
                told.as_ref().map(|it| &it.status) != report.as_ref().map(|it| &it.status);
            *told = report;
            is_news
        });
    }

    /// Says whether the clocks are as `restriction` has them.
    fn set_clocks(&mut self, restriction: Restriction, now: Moment) -> bool {
        let restriction = Restriction { is_closed: false, is_paused: false, ..restriction };
        let ends = self.lease.ends().filter(|_| restriction.slows());
        let before = self.asked.filter(|&(held, end, _)| (held, end) == (restriction, ends));
        if before.is_some_and(|(_, _, at)| now < at + CHECK_EVERY) {
            return true;
        }
        let is_first_release = before.is_none();
        self.asked = Some((restriction, ends, now));
        let Some(end) = ends else {
            // A calibration's own holder is left alone.
            if is_first_release || self.warnings.0.is_raised() {
                match self.helper.release() {
                    Ok(()) => self.warnings.0.clear("the clocks are put back"),
                    Err(why) => {
                        self.warnings.0.raise(format_args!("cannot put the clocks back: {why}"))
                    }
                }
            }
            return true;
        };
        let outcome = self.helper.order(RestrictionOrder { restriction, lasts: end.since(now) });
        let clock = restriction.clock.map_or(Ok(()), |_| outcome.clock);
        let gpus = restriction.gpu_watts.map_or(Ok(()), |_| outcome.gpus);
        let Err(why) = clock.as_ref().and(gpus.as_ref()) else { return true };
        tracing::warn!("the node cannot be slowed: {why}");
        let earlier = self.fault.take();
        let earlier = earlier.map_or(Outcome { clock: Ok(()), gpus: Ok(()) }, |(fault, _)| fault);
        let fault = Outcome { clock: clock.and(earlier.clock), gpus: gpus.and(earlier.gpus) };
        self.fault = Some((fault, now));
        false
    }

    /// A calibration slows the node too, and its watts and its jobs' time must show that.
    fn pace(&self, mut held: Restriction) -> Pace {
        held.clock = held.clock.or_else(|| clocks::held_clock(self.route.folder()?));
        let Some(offer) = self.offer.as_ref().filter(|_| held.slows()) else { return Pace::FULL };
        let highest = offer.clocks.as_ref().ok().and_then(|clocks| clocks.first().copied());
        let (idle, full) =
            (self.outbox.activity.borrow().idle_watts, self.outbox.facts.borrow().full_load);
        let own = self.outbox.own_curve.borrow().clone();
        Pace::new(held, self.curve.as_ref().or(own.as_ref()), (highest, idle, full), &offer.gpus)
    }
}
