//! Makes one attempt out of up to three witnesses: its starter, its slot's ad and its history ad.

mod progress;
mod seen;

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{AttemptId, Details, Exit, Job, Moment, Splitter};
use serde::{Deserialize, Serialize};

use super::ads::Ended;
use super::inheritance::{End, Inheritance};
use super::starters::{slot_of, starters};
use crate::cpu::{ProcessId, Usage};
use crate::view::View;
pub use progress::Progress;
use seen::{PATIENCE, Seen};

/// How long a starter that left no ad is remembered, so that a late ad is not a second attempt.
const MEMORY: Duration = Duration::from_secs(3600);
/// HTCondor's dates are whole seconds, and a start is the difference of two.
const DATE_SLACK: Duration = Duration::from_millis(2500);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tracker {
    seen: Vec<Seen>,
    /// When each slot's last attempt ended, if that was lately.
    freed: BTreeMap<String, Moment>,
    inheritance: Inheritance,
}

impl Tracker {
    pub fn startd(&self) -> Option<ProcessId> {
        self.inheritance.startd()
    }

    pub fn has_attempts(&self) -> bool {
        self.seen.iter().any(|seen| seen.gone.is_none())
    }

    /// Every process of the earlier boot is gone, whatever has its pid now.
    pub fn rebooted(&mut self) {
        self.inheritance = Inheritance::default();
        self.seen.iter_mut().for_each(|seen| seen.starter = None);
    }

    /// Takes in the ads that the history gained and then the processes, which must be read in
    /// that order. Says whether an attempt started or ended.
    pub fn update(
        &mut self,
        view: &View<'_>,
        startd: Option<ProcessId>,
        ads: Vec<Ended>,
        splitter: &mut Splitter,
    ) -> bool {
        self.inheritance.follow(view, startd);
        let mut changed =
            !ads.is_empty() | self.note_departures(view) | self.note_arrivals(view, splitter);
        let ends: Vec<End> =
            ads.into_iter().filter_map(|ad| self.end_by_ad(ad, view, splitter)).collect();
        self.freed.retain(|_, &mut at| view.now < at + PATIENCE);
        let awaited = self.seen.iter().filter(|seen| seen.gone.is_some() && !seen.given_up);
        let awaited = awaited.map(|seen| seen.usage.heritable()).reduce(|a, b| a + b);
        self.inheritance.settle(&ends, awaited, view, splitter);
        for seen in &mut self.seen {
            // A zombie's ad is only waiting for the startd to get round to it.
            let is_reaped = || seen.starter.is_none_or(|id| view.processes.reread(id).is_none());
            if let Some(gone) =
                seen.gone.filter(|&gone| !seen.given_up && view.now >= gone + PATIENCE)
                && is_reaped()
            {
                splitter.end(seen.id, seen.lost_at(gone), Exit::Lost);
                (seen.given_up, changed) = (true, true);
            }
        }
        self.seen.retain(|seen| {
            let is_recent = view.now.since(seen.gone.unwrap_or(view.now)) < MEMORY;
            !seen.given_up
                || is_recent
                || seen.starter.is_some_and(|id| view.processes.reread(id).is_some())
        });
        changed
    }

    fn note_departures(&mut self, view: &View<'_>) -> bool {
        let mut any = false;
        for seen in self.seen.iter_mut().filter(|seen| seen.gone.is_none()) {
            match seen.starter.and_then(|id| Some((id, view.processes.reread(id)?))) {
                Some((starter, state)) if !state.is_zombie => {
                    let is_alone = view.processes.kin(starter).next().is_none();
                    seen.alone = is_alone.then(|| seen.alone.unwrap_or(view.now));
                    seen.last_seen = view.now;
                }
                _ => (seen.gone, any) = (Some(view.now), true),
            }
        }
        any
    }

    fn note_arrivals(&mut self, view: &View<'_>, splitter: &mut Splitter) -> bool {
        let known = self.seen.len();
        for starter in self.startd().into_iter().flat_map(|startd| starters(view.processes, startd))
        {
            if self.seen.iter().any(|seen| seen.starter == Some(starter)) {
                continue;
            }
            let Some(slot) = slot_of(view.processes, starter) else { continue };
            let evidence =
                format!("{} {} {}", view.clock.boot_id(), starter.pid, starter.started.as_micros());
            let id = AttemptId::from_evidence(&evidence);
            let start = self.take_slot(&slot, view.clock.at(starter.started));
            splitter.start(id, slot.clone(), start);
            self.seen.push(Seen {
                id,
                usage: Usage::new(starter, slot.clone()),
                slot,
                starter: Some(starter),
                start,
                start_label: splitter.label(start),
                job: None,
                first_seen: view.now,
                last_seen: view.now,
                gone: None,
                succeeded: None,
                alone: None,
                given_up: false,
            });
        }
        self.seen.len() > known
    }

    /// When an attempt begins that is dated `start`. A slot runs one at a time, but the kernel
    /// rounds a process's start down to a tick, and HTCondor its dates to a second.
    fn take_slot(&mut self, slot: &str, start: Moment) -> Moment {
        let start = self.freed.get(slot).map_or(start, |&freed| freed.max(start));
        for seen in &mut self.seen {
            if seen.slot == slot && seen.gone.is_some() && seen.start < start {
                seen.succeeded.get_or_insert(start);
            }
        }
        start
    }

    fn end_by_ad(&mut self, ad: Ended, view: &View<'_>, splitter: &mut Splitter) -> Option<End> {
        let (second, latest) =
            (splitter.moment(ad.completed), splitter.moment(ad.written).min(view.now));
        let is_close = latest.since(second) < Duration::from_millis(1100);
        let by_date = if is_close { latest } else { second + Duration::from_millis(500) };
        let (id, slot, slot_job, at, usage) = match self.take_witness(&ad) {
            Some(seen) if seen.given_up => return None,
            Some(seen) => {
                let at = by_date.clamp(seen.last_seen, seen.gone.unwrap_or(view.now));
                let at = self.next_start(&seen.slot, seen.start).map_or(at, |next| next.min(at));
                (seen.id, seen.slot, seen.job, at, Some(seen.usage))
            }
            None => {
                let (id, slot) =
                    (AttemptId::from_evidence(&ad.evidence), ad.slot.unwrap_or_default());
                let start = by_date - ad.duration;
                let at = self.next_start(&slot, start).map_or(by_date, |next| next.min(by_date));
                let start = self.take_slot(&slot, at - ad.duration);
                splitter.start(id, slot.clone(), start);
                let latest = self.next_start(&slot, start).unwrap_or(view.now);
                (id, slot, None, latest.min(start + ad.duration), None)
            }
        };
        if !slot.is_empty() {
            self.freed.insert(slot, at);
        }
        let job = match slot_job {
            Some(job) => {
                Job { user: ad.job.user, group: ad.job.group, submitted: ad.job.submitted, ..job }
            }
            None => ad.job,
        };
        let unread = match &usage {
            Some(usage) => view.clock.uptime_at(at).saturating_sub(usage.last_read()),
            None => ad.duration,
        };
        let end = End {
            id,
            at,
            usage,
            reserved: unread.saturating_mul(job.cores.max(1)),
            reported: ad.cpu,
        };
        splitter.describe(id, job);
        splitter.detail(id, ad.details);
        splitter.end(id, at, ad.exit);
        Some(end)
    }

    fn next_start(&self, slot: &str, from: Moment) -> Option<Moment> {
        let later = self.seen.iter().filter(|seen| seen.slot == slot && seen.start >= from);
        later.map(|seen| seen.start).min()
    }

    /// The departed starter that an ad is about, if it was ever seen.
    fn take_witness(&mut self, ad: &Ended) -> Option<Seen> {
        let start = ad.completed - ad.duration;
        let distance = |seen: &Seen| seen.start_label.distance(start);
        let fits = |seen: &Seen| {
            let same_slot = ad.slot.as_ref().is_none_or(|slot| *slot == seen.slot);
            let same_start = distance(seen) <= DATE_SLACK;
            match &seen.job {
                // A step of the wall clock can make the dates disagree.
                Some(job) => job.id == ad.job.id && (same_start || same_slot && !seen.given_up),
                None => same_slot && same_start,
            }
        };
        let candidates =
            self.seen.iter().enumerate().filter(|(_, seen)| seen.gone.is_some() && fits(seen));
        let (index, _) = candidates
            .min_by_key(|(_, seen)| (Some(&seen.slot) != ad.slot.as_ref(), distance(seen)))?;
        Some(self.seen.remove(index))
    }

    pub fn read_cpu(&mut self, view: &View<'_>, splitter: &mut Splitter) {
        for seen in self.seen.iter_mut().filter(|seen| seen.gone.is_none()) {
            let total = seen.usage.read(view.processes, view.sysfs, view.clock.uptime_at(view.now));
            splitter.note_cpu(seen.id, view.now, total);
        }
    }

    /// Takes in the slots' jobs, as the startd gave them between `asked` and the last update.
    pub fn identify(
        &mut self,
        jobs: Vec<(String, Job, Details)>,
        asked: Moment,
        splitter: &mut Splitter,
    ) {
        for (slot, job, details) in jobs {
            // Only a starter that lived all that time is surely the one that the ad is about.
            let is_it = |seen: &&mut Seen| {
                seen.is_nameless() && seen.slot == slot && seen.first_seen <= asked
            };
            if let Some(seen) = self.seen.iter_mut().find(is_it) {
                splitter.describe(seen.id, job.clone());
                splitter.detail(seen.id, details);
                seen.usage.name(&job);
                seen.job = Some(job);
            }
        }
    }

    /// Ends the attempts that HTCondor has ended but whose starters stay on, as one does for
    /// minutes after failing to send a job's output. Says whether there were any.
    pub fn end_lingering(
        &mut self,
        preempting: &[String],
        asked: Moment,
        now: Moment,
        splitter: &mut Splitter,
    ) -> bool {
        let mut any = false;
        for seen in self.seen.iter_mut().filter(|seen| preempting.contains(&seen.slot)) {
            if let Some(alone) =
                seen.alone.filter(|_| seen.lingering().is_some_and(|since| since <= asked))
            {
                // Past the splitter's patience, the time since then has been charged already.
                splitter.end(
                    seen.id,
                    if now < alone + PATIENCE { alone } else { now },
                    Exit::Interrupted,
                );
                (seen.gone, seen.given_up, any) = (Some(now), true, true);
            }
        }
        any
    }

    /// The latest moment at which a reason arose to ask the startd about its slots, if one stands.
    pub fn newest_doubt(&self, now: Moment) -> Option<Moment> {
        let lingering = self.seen.iter().filter_map(Seen::lingering).filter(|&since| since <= now);
        lingering.chain(self.newest_nameless()).max()
    }

    /// When the newest running attempt whose job is unknown was first seen.
    fn newest_nameless(&self) -> Option<Moment> {
        self.seen.iter().filter(|seen| seen.is_nameless()).map(|seen| seen.first_seen).max()
    }

    /// The moment beyond which the splitter should not yet settle, while news is awaited.
    pub fn hold(&self, now: Moment) -> Option<Moment> {
        let waits = |seen: &Seen| match seen.gone {
            Some(gone) => (!seen.given_up && now < gone + PATIENCE * 2).then_some(seen.last_seen),
            None => (seen.job.is_none() && now < seen.first_seen + PATIENCE)
                .then_some(seen.start)
                .or(seen.alone.filter(|&alone| now < alone + PATIENCE)),
        };
        self.seen.iter().filter_map(waits).min()
    }
}

#[cfg(test)]
mod tests;
