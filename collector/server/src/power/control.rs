//! Runs the planner: gives it the news, makes its plans durable, and only then carries them out.

mod actions;

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_condor::pool::Sleeper;
use roost_core::accounts::PueBook;
use roost_core::power::{ClockStep, Effects, Event, Planner, State};
use roost_model::{NodeName, Timestamp};
use roost_program::clock;
use roost_store::collectors::Term;
use roost_store::{Ledger, LedgerError};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout_at};

use super::ads::Ads;
use super::directory::{Directory, Entry};
use super::limits::Limits;
use super::pool::{self, Roster};
use super::retry::insist;
use super::{NEWS_QUEUE, News, Power, PowerOptions, set};
use crate::polling;
use crate::writer::WriterHandle;

/// How soon an order in the ledger is taken, and a timer acted on.
const TICK: Duration = Duration::from_millis(500);
/// Lets news gather, so that a busy pool is planned for and committed in batches.
const GATHER: Duration = Duration::from_millis(20);
/// How soon a change of the collector's own interfaces is noticed.
const REDESCRIBE: Duration = Duration::from_secs(300);
/// A smaller disagreement of two clocks may only be the time between reading them.
const CLOCK_STEP: Duration = Duration::from_secs(5);
/// Each is a process or a thread. BMCs and commands that hang leave room for the captures.
const WAKERS_AT_ONCE: usize = 64;
const CAPTURES_AT_ONCE: usize = 8;

pub(crate) struct Control {
    options: PowerOptions,
    term: Term,
    /// The last renaming or retirement that the planner knows of.
    dismissed: i64,
    planner: Planner,
    directory: Directory,
    limits: Limits,
    ads: Ads,
    /// Captured since the last plan, and to be stored with the next.
    new_ads: Vec<(NodeName, String)>,
    power: Power,
    news: mpsc::Receiver<News>,
    /// When the wall clock was last read, and what it said.
    read: (Instant, Timestamp),
    errands: JoinSet<()>,
    wakers: Arc<Semaphore>,
    captures: Arc<Semaphore>,
}

impl Control {
    /// Takes up where the last collector on this ledger left off.
    pub(crate) fn load(
        ledger: &Ledger,
        options: PowerOptions,
        term: Term,
    ) -> Result<(Self, Power), LedgerError> {
        let dismissed = ledger.last_dismissal()?;
        let (now, mut records) = (clock::now(), ledger.power_records()?);
        let (mut planner, mut directory) =
            (Planner::new(options.policy.clone()), Directory::default());
        for node in ledger.nodes()? {
            let record = records.remove(&node.name).unwrap_or_default();
            let packet = record.wake_on_lan;
            planner.restore(&node.name, record, now);
            let entry = node.facts.map(|facts| Entry::new(facts, packet, None));
            directory.entries.extend(entry.map(|entry| (node.name, entry)));
        }
        directory.controls = ledger.controls()?;
        let (sender, news) = mpsc::channel(NEWS_QUEUE);
        let power = Power::new(sender);
        let control = Self {
            limits: Limits::new(ledger.limit_report()?, &options),
            options,
            term,
            dismissed,
            planner,
            directory,
            ads: Ads::new(ledger.offline_ads()?, now),
            new_ads: Vec::new(),
            power: power.clone(),
            news,
            read: (Instant::now(), clock::now()),
            errands: JoinSet::new(),
            wakers: Arc::new(Semaphore::new(WAKERS_AT_ONCE)),
            captures: Arc::new(Semaphore::new(CAPTURES_AT_ONCE)),
        };
        Ok((control, power))
    }

    /// Ends only if a part of it has died.
    pub(crate) async fn run(self, writer: WriterHandle, book: watch::Receiver<PueBook>) {
        let (needs_pool, is_needed) = watch::channel(false);
        let (roster, listed) = watch::channel(Roster::default());
        let (power, poll) = (self.power.clone(), self.options.poll);
        tokio::select! {
            () = pool::survey(power, writer.clone(), is_needed, listed.clone(), poll) => {}
            () = pool::publish(listed) => {}
            () = self.keep_planning(writer, book, needs_pool, roster) => {}
        }
    }

    async fn keep_planning(
        mut self,
        writer: WriterHandle,
        mut book: watch::Receiver<PueBook>,
        needs_pool: watch::Sender<bool>,
        roster: watch::Sender<Roster>,
    ) {
        let mut described: Option<Instant> = None;
        let mut counted = roost_store::power::Counted::default();
        loop {
            while self.errands.try_join_next().is_some() {}
            let is_stale = book.has_changed().unwrap_or(false)
                || described.is_none_or(|at| at.elapsed() > REDESCRIBE);
            if is_stale {
                self.directory.book = book.borrow_and_update().clone();
                self.directory.set_curves(insist(&writer, |ledger| ledger.clock_curves()).await);
                self.directory.speeds = insist(&writer, |ledger| ledger.speeds()).await;
                self.directory.describe_all(&self.options, &mut self.planner);
                self.planner.set_zone(insist(&writer, |ledger| ledger.time_zone()).await);
                let (started, so_far) = insist(&writer, move |s| s.new_attempts(counted)).await;
                self.planner.count_attempts(started);
                (described, counted) = (Some(Instant::now()), so_far);
            }
            self.limits.supply(&mut self.planner, &writer, is_stale).await;
            let last = self.dismissed;
            let asked = move |s: &mut Ledger| Ok((s.new_requests()?, s.dismissals_after(last)?));
            let (requests, dismissals) = insist(&writer, asked).await;
            for dismissal in dismissals {
                self.dismissed = dismissal.id;
                let known = (&mut self.planner, &mut self.directory, &mut self.ads);
                super::dismissals::heed(dismissal, known, &self.options);
            }
            for (node, request) in requests {
                self.planner.request(&node, request);
            }
            let began = Instant::now();
            for _ in 0..self.news.len() {
                self.news.try_recv().into_iter().for_each(|news| self.take(news));
            }
            let now = self.now();
            let mut plan = self.planner.plan(now);
            let has_moves = !plan.events.is_empty() || !self.new_ads.is_empty();
            let listed = self.ads.roster(&self.planner, has_moves, clock::now());
            let (cost, actions) = (began.elapsed(), std::mem::take(&mut plan.actions));
            self.save_controls(&writer, now).await;
            self.commit(&writer, plan).await;
            actions.into_iter().for_each(|(node, action)| self.carry_out(node, action));
            listed.into_iter().for_each(|listed| set(&roster, listed));
            set(&needs_pool, self.planner.needs_pool());
            // Planning never takes more than a fifth of a core, however much news there is.
            sleep(GATHER.max(cost * 4)).await;
            let tick = polling::next(TICK);
            while let Ok(Some(news)) = timeout_at(tick, self.news.recv()).await {
                // Readings come all the time, and none calls for a plan of its own.
                let can_wait = matches!(news, News::Reading(..));
                self.take(news);
                if !can_wait || tick <= tokio::time::Instant::now() {
                    break;
                }
            }
        }
    }

    /// The wall clock. The planner hears first of any step in it.
    fn now(&mut self) -> Timestamp {
        let (then, said) = std::mem::replace(&mut self.read, (Instant::now(), clock::now()));
        let (from, to) = (said + (self.read.0 - then), self.read.1);
        if from.distance(to) > CLOCK_STEP {
            tracing::warn!("the clock was set from {from} to {to}");
            self.planner.clock_stepped(ClockStep { from, to });
        }
        to
    }

    fn take(&mut self, news: News) {
        let now = self.now();
        let Self { options, planner, directory, .. } = self;
        match news {
            News::Connected { node, connection, facts, outbox } => {
                let current = directory.entries.get(&node).and_then(|e| e.connection.as_ref());
                if current.is_some_and(|(current, _)| *current > connection) {
                    return;
                }
                let packet = planner.record(&node).and_then(|record| record.wake_on_lan);
                let entry = Entry::new(facts, packet, Some((connection, outbox)));
                directory.entries.insert(node.clone(), entry);
                directory.describe(&node, options, planner);
                planner.connected(&node, now);
            }
            News::Facts(node, connection, facts) => {
                let Some(entry) = directory.on(&node, connection) else { return };
                entry.facts = facts;
                directory.describe(&node, options, planner);
            }
            News::Status(node, connection, status) => {
                let Some(entry) = directory.on(&node, connection) else { return };
                if std::mem::replace(&mut entry.packet, status.wake_on_lan) != entry.packet {
                    directory.describe(&node, options, planner);
                }
                directory.note_asleep_watts(&node, status.asleep_watts);
                planner.heard(&node, status, now);
            }
            News::Restricted(node, connection, status) => {
                let Some(_) = directory.on(&node, connection) else { return };
                directory.note_restriction(&node, &status);
                planner.restricted(&node, status, now);
            }
            News::Reading(node, connection, reading) => {
                let Some(_) = directory.on(&node, connection) else { return };
                planner.metered(&node, reading, now);
            }
            News::Disconnected(node, connection) => {
                let Some(entry) = directory.on(&node, connection) else { return };
                entry.connection = None;
                planner.disconnected(&node, now);
            }
            News::Pool(view) => planner.see_pool(view),
            News::Ads(node, order, ads) => {
                planner.ads_kept(&node, order, ads.is_some(), now);
                let text = ads.as_ref().map_or("", Sleeper::text);
                self.new_ads.push((node.clone(), text.to_owned()));
                self.ads.keep(node, ads);
            }
            News::Failed(node, means, why) => planner.means_failed(&node, means, &why, now),
        }
    }

    async fn save_controls(&mut self, writer: &WriterHandle, now: Timestamp) {
        let controls = Vec::from_iter(std::mem::take(&mut self.directory.unsaved));
        let (report, term) = (self.limits.report(&self.planner, now), self.term);
        if !controls.is_empty() || report.is_some() {
            insist(writer, move |it| it.save_controls(term, &controls, report.as_ref())).await;
        }
    }

    async fn commit(&mut self, writer: &WriterHandle, plan: Effects) {
        if plan == Effects::default() && self.new_ads.is_empty() {
            return;
        }
        let saved = Arc::new((plan, std::mem::take(&mut self.new_ads)));
        let (saving, term) = (saved.clone(), self.term);
        insist(writer, move |ledger| ledger.save_plan_of(term, &saving.0, &saving.1)).await;
        saved.0.events.iter().for_each(log);
    }
}

fn log(Event { node, state, by, what, .. }: &Event) {
    let what = what.replace(char::is_control, " ");
    match state {
        State::WakeFailed if by == "planner" => tracing::warn!(%node, %state, "{what}"),
        _ => tracing::info!(%node, %state, "{what}"),
    }
}
