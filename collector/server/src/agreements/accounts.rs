//! Adds each ended job's energy to its agreement, and settles its deadline.
//!
//! A worker's records may come late, so a job is added up again until all of it is known.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::accounts::statement::Settled;
use roost_core::accounts::{AttemptAccount, Delay};
use roost_core::agreements::policy::{Account, Finished, Surcharge};
use roost_model::{JobId, Outcome, Period, Timestamp};
use roost_program::table::Cell;
use roost_store::accounts::Snapshot;
use roost_store::agreements::{Agreement, AgreementBook, JobAgreement};
use roost_store::{Ledger, LedgerError};
use roost_terms::Cost;
use roost_terms::agreement::{AgreementId, Event, EventKind, JobRange, JobState};

const JOBS_AT_ONCE: usize = 1000;
const LEAST_PAUSE: Duration = Duration::from_secs(2);
/// An agent's spool holds days of records. A job that was never seen to run is given up on sooner.
const PATIENCE: Duration = Duration::from_secs(7 * 24 * 3600);
const PATIENCE_UNSTARTED: Duration = Duration::from_secs(30);

/// An ended job's attempts, each with the surcharge that it would carry.
type Attempts = Vec<(AttemptAccount, Surcharge)>;

/// Says whether more are due at once.
pub(super) fn pass(ledger: &mut Ledger, now: Timestamp) -> Result<bool, LedgerError> {
    let book = ledger.read_agreements()?;
    let due = book.jobs_due(now, JOBS_AT_ONCE)?;
    if due.is_empty() {
        return Ok(false);
    }
    let mut agreements = BTreeMap::new();
    for job in &due {
        if !agreements.contains_key(&job.agreement) {
            agreements.extend(book.agreement(job.agreement)?.map(|it| (job.agreement, it)));
        }
    }
    drop(book);

    let (snapshot, has_more) = (ledger.snapshot()?, due.len() == JOBS_AT_ONCE);
    let workers = Efficiencies::of(&snapshot, now);
    let mut found = BTreeMap::<AgreementId, Vec<(JobAgreement, Attempts)>>::new();
    let mut lost = BTreeMap::new();
    for job in due {
        let Some(submission) = agreements.get(&job.agreement).map(|it| &it.submission) else {
            continue;
        };
        let attempts = snapshot.attempts_under(submission, &job)?;
        if let Some(last) = attempts.last() {
            let delay = Delay::of(&snapshot.slowing_of(last)?, last.extent());
            lost.insert((job.agreement, job.job), delay.lost);
        }
        let surcharged = attempts.into_iter().map(|one| (workers.surcharge(&one), one));
        let attempts = surcharged.map(|(surcharge, one)| (one, surcharge)).collect();
        found.entry(job.agreement).or_default().push((job, attempts));
    }
    drop(snapshot);

    let book = ledger.edit_agreements()?;
    for (id, jobs) in found {
        if let Some(agreement) = book.agreement(id)? {
            Books::open(&book, agreement, now)?.enter(jobs, &lost)?;
        }
    }
    book.commit()?;
    Ok(has_more)
}

/// Each node's cores, and its kflops per facility watt.
struct Efficiencies(BTreeMap<String, (u32, f64)>);

impl Efficiencies {
    fn of(snapshot: &Snapshot<'_>, now: Timestamp) -> Self {
        let known = snapshot.nodes().iter().filter_map(|node| {
            let (facts, pue) = (node.facts.as_ref()?, snapshot.pue_book().of(&node.name).at(now));
            Some((node.name.to_string(), (facts.cores, facts.kflops_per_facility_watt(pue)?)))
        });
        Self(known.collect())
    }

    /// Against the best worker that has the cores. Kflops say nothing of work on a GPU.
    fn surcharge(&self, attempt: &AttemptAccount) -> Surcharge {
        let job = attempt.attempt.job.as_ref().filter(|job| job.gpus.is_empty());
        let Some((job, &(_, used))) = job.zip(self.0.get(attempt.node.as_str())) else {
            return Surcharge { millionths: 0 };
        };
        let fitting = self.0.values().filter(|(cores, _)| *cores >= job.cores);
        Surcharge::between(used, fitting.map(|&(_, ratio)| ratio).fold(used, f64::max))
    }
}

struct Books<'a> {
    book: &'a AgreementBook<'a>,
    agreement: Agreement,
    /// The sum of each task's longest overrun. A hold, or a job that was not agreed, accounts for
    /// any lateness.
    own_delay: Duration,
    now: Timestamp,
}

impl<'a> Books<'a> {
    fn open(
        book: &'a AgreementBook<'a>,
        agreement: Agreement,
        now: Timestamp,
    ) -> Result<Self, LedgerError> {
        let mut books = Self { book, agreement, own_delay: Duration::ZERO, now };
        if let Some(booking) = &books.agreement.booking {
            let mut overruns = vec![Duration::ZERO; booking.allowed.len()];
            let mut unseen = booking.agreed_jobs.clone();
            for job in book.jobs(books.agreement.id())? {
                let Some(task) = books.task_of(&job).filter(|&task| task < overruns.len()) else {
                    continue;
                };
                let overrun = job.ran.unwrap_or_default().saturating_sub(booking.allowed[task]);
                let left = unseen.get_mut(task).filter(|left| **left > 0);
                let was_agreed = left.map(|left| *left -= 1).is_some();
                overruns[task] = match was_agreed && !job.was_held {
                    true => overruns[task].max(overrun),
                    false => Duration::MAX,
                };
            }
            books.own_delay = overruns.into_iter().fold(Duration::ZERO, Duration::saturating_add);
        }
        Ok(books)
    }

    fn task_of(&self, job: &JobAgreement) -> Option<usize> {
        let tasks = &self.agreement.submission.terms.deadline.as_ref()?.tasks;
        tasks.iter().position(|task| Some(&task.name) == job.task.as_ref())
    }

    fn note(&self, kind: EventKind, jobs: JobRange, detail: String) -> Result<(), LedgerError> {
        let event = self.agreement.event(kind, self.now, detail, "the job left the queue");
        self.book.note(self.agreement.id(), &Event { jobs: Some(jobs), ..event })
    }

    /// `lost` is the time that each job's last attempt lost to lower clocks and pauses.
    fn enter(
        mut self,
        jobs: Vec<(JobAgreement, Attempts)>,
        lost: &BTreeMap<(AgreementId, JobId), Duration>,
    ) -> Result<(), LedgerError> {
        let (id, mut metered, mut estimates) = (self.agreement.id(), BTreeMap::new(), Vec::new());
        for (mut job, attempts) in jobs {
            // Another collector may have been quicker.
            if self.book.jobs_in(id, job.job.into())?.first() != Some(&job) {
                continue;
            }
            let (old, mut new) = (job.account.unwrap_or_default(), self.energy(&job, &attempts)?);
            let energy = |it: &Account| (it.attempts, it.facility_picojoules);
            if energy(&new) != energy(&old) {
                metered.insert(job.job, (new, terms(&attempts)));
            }
            let last = attempts.last().map(|(last, _)| last);
            let whole = last.filter(|last| match job.state {
                JobState::Completed => last.outcome() == Outcome::Completed,
                _ => last.outcome() != Outcome::Running,
            });
            // The worker's clock is finer than the schedd's, and a job's owner cannot edit it.
            let ran = whole.and_then(|last| Some(last.attempt.end.as_ref()?.duration));
            job.ran = ran.map(|ran| ran.saturating_sub(lost[&(id, job.job)])).or(job.ran);
            new += self.settle(&job, last, &old)?;
            if job.account.is_none() && job.state != JobState::Removed {
                let window = self.task_of(&job).zip(self.agreement.booking.as_ref());
                let estimate = window.and_then(|(task, it)| it.plan.windows.get(task)?.estimate);
                estimates.extend(estimate.zip(job.ran));
            }
            let is_running = attempts.iter().any(|(one, _)| one.outcome() == Outcome::Running);
            job.due = retry(&job, self.now).filter(|_| whole.is_none() || is_running);
            job.version += u32::from(job.account != Some(new));
            job.account = Some(new);
            self.agreement.account -= old;
            self.agreement.account += new;
            self.book.save_job(&job)?;
        }
        if !estimates.is_empty() {
            self.book.add_estimates(&self.agreement.submission.user, &estimates)?;
        }
        self.tell(&metered)?;
        self.book.save(&self.agreement)
    }

    fn energy(&self, job: &JobAgreement, attempts: &Attempts) -> Result<Account, LedgerError> {
        let shift = self.agreement.booking.as_ref().map(|booking| booking.shift);
        let mut sum = Account::default();
        for (attempt, surcharge) in attempts {
            let key = (&attempt.node, attempt.attempt.id);
            let is_due = self.agreement.submission.terms.surcharge && attempt.logged().is_none();
            let until = attempt.extent().until.max(job.ended.unwrap_or(self.now));
            let surcharge = is_due.then(|| self.book.fix_surcharge(key, until, *surcharge));
            sum += Account::of(attempt, Period::ALL, surcharge.transpose()?, shift);
        }
        Ok(sum)
    }

    fn settle(
        &self,
        job: &JobAgreement,
        last: Option<&AttemptAccount>,
        old: &Account,
    ) -> Result<Account, LedgerError> {
        let ended = job.ended.unwrap_or(self.now);
        let finished = self.task_of(job).map(|task| Finished {
            task,
            state: job.state,
            ended,
            ran: job.ran.unwrap_or_default(),
            own_delay: self.own_delay,
        });
        let booking = self.agreement.booking.as_ref();
        let Some((new, working)) = booking.zip(finished).and_then(|(it, job)| it.settle(job))
        else {
            return Ok(Account::default());
        };
        if (new.settled, new.endings) != (old.settled, old.endings) {
            self.note(EventKind::Settled, job.job.into(), working)?;
        }
        if let Some(amount) = new.settled.map(Cost::from_billionths) {
            let group = last.and_then(|last| last.attempt.job.as_ref()?.group.clone());
            let user = self.agreement.submission.user.clone();
            let settled = Settled { job: job.job, at: ended, user, group, amount };
            self.book.settle(job.agreement, &settled)?;
        }
        Ok(new)
    }

    /// Puts the energy in the agreement's history.
    fn tell(&self, metered: &BTreeMap<JobId, (Account, String)>) -> Result<(), LedgerError> {
        for range in JobRange::covering(metered.keys().copied()) {
            let mut sum = Account::default();
            range.jobs().for_each(|job| sum += metered[&job].0);
            let only = range.jobs().next().filter(|_| range.count() == 1);
            let terms =
                only.map_or(format!("{} attempts", sum.attempts), |it| metered[&it].1.clone());
            let joules = |energy: roost_model::FacilityEnergy| shown(energy.joules());
            let extra = sum.surcharge().filter(|_| self.agreement.submission.terms.surcharge);
            let extra = extra.map(|it| format!(", of which {} J is the surcharge", joules(it)));
            let total = sum.facility().map(joules).unwrap_or_default();
            let detail = format!("{terms} = {total} J{}", extra.unwrap_or_default());
            self.note(EventKind::Energy, range, detail)?;
        }
        Ok(())
    }
}

fn shown(number: f64) -> String {
    Cell::from(number).for_people()
}

/// The audit's sum, one term for each attempt.
fn terms(attempts: &Attempts) -> String {
    /// More would make a line that nobody reads. `roost job` has them all.
    const MOST: usize = 8;
    if attempts.len() > MOST {
        return format!("{} attempts", attempts.len());
    }
    let term = |(attempt, _): &(AttemptAccount, _)| {
        let audit = attempt.audit(Period::ALL).unwrap_or_default();
        let Some((pue, watts)) = audit.pue().zip(audit.watts()) else {
            return "unknown".to_owned();
        };
        let [pue, watts, seconds] = [pue, watts.get(), audit.metered.as_secs_f64()].map(shown);
        format!("{pue} × {watts} W × {seconds} s on {}", attempt.node)
    };
    attempts.iter().map(term).collect::<Vec<_>>().join(" + ")
}

/// The pause is the time since the job ended, so the back-off needs no state of its own.
fn retry(job: &JobAgreement, now: Timestamp) -> Option<Timestamp> {
    let has_run = job.started.is_some() || job.state != JobState::Removed;
    let age = now.since(job.ended?);
    let patience = if has_run { PATIENCE } else { PATIENCE_UNSTARTED };
    (age < patience).then(|| now + age.max(LEAST_PAUSE))
}
