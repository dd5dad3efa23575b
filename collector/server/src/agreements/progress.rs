//! Stores a broker's reports, each exactly once: they commit together with their number.

use std::time::Duration;

use roost_core::agreements::policy::Fulfilment;
use roost_link::broker::{MAX_JOBS, Progress, Report};
use roost_model::{StreamId, Timestamp};
use roost_store::agreements::{Agreement, AgreementBook, JobAgreement};
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{Event, EventKind, JobRange, JobState, MAX_TASKS, Party, State};

use super::host::Host;
use super::turns::{self, Fault};
use super::watch;

/// Time for the worker's agent to tell of the last attempt.
const ENERGY_DELAY: Duration = Duration::from_secs(2);

/// Gives the last number that is stored, or `None` if the stream is no longer the broker's.
pub(super) fn store_reports(
    ledger: &mut Ledger,
    host: &Host,
    stream: StreamId,
    reports: Vec<(u64, Report)>,
    now: Timestamp,
) -> Result<Option<u64>, LedgerError> {
    let book = ledger.edit_agreements()?;
    let Some(mut last) = book.last_report(&host.name, stream)? else { return Ok(None) };
    for (number, report) in reports {
        if number > last {
            last = number;
            // It is passed over for good, since it would be no better the next time.
            if let Err(Fault::Invalid(why)) = apply(&book, host, report, now)? {
                tracing::warn!(broker = %host.name, "passed over its report {number}: {why}");
            }
        }
    }
    book.set_last_report(&host.name, last)?;
    book.commit()?;
    Ok(Some(last))
}

fn apply(
    book: &AgreementBook<'_>,
    host: &Host,
    report: Report,
    now: Timestamp,
) -> Result<Result<(), Fault>, LedgerError> {
    let (id, at, trigger, progress) = match report {
        Report::Progress { agreement, at, trigger, progress } => (agreement, at, trigger, progress),
        Report::Negotiation(mut negotiation) => {
            let received = turns::receive(book, host, &mut negotiation, &Default::default(), now)?;
            if received.is_ok() {
                turns::hand_over(book, &host.name, *negotiation)?;
            }
            return Ok(received);
        }
    };
    let Some(agreement) = book.agreement(id)? else { return Ok(Err(Fault::Unknown)) };
    if agreement.broker != host.name {
        return Ok(Err(Fault::Invalid("the agreement is another's")));
    }
    let mut entry = Entry { book, agreement, at, trigger, now };
    match progress {
        Progress::Queued { jobs, submitted, task } => {
            if jobs.count() > MAX_JOBS as u64 || task.iter().any(|name| name.contains('\0')) {
                return Ok(Err(Fault::Invalid("it has too many jobs, or an improper name")));
            }
            if !book.bind(&entry.agreement.submission, jobs.cluster, submitted)? {
                return Ok(Err(Fault::Invalid("its cluster is under another agreement")));
            }
            entry.queue(jobs, submitted, task)?;
        }
        Progress::Jobs { jobs, state, ran } => entry.set(book.jobs_in(id, jobs)?, state, ran)?,
        Progress::Kept { jobs, until } => {
            entry.note(EventKind::Kept, Some(jobs), format!("spared until {until}"))?;
        }
        Progress::Tasks(tasks) if tasks.len() > MAX_TASKS => {
            return Ok(Err(Fault::Invalid("its DAG has too many nodes")));
        }
        Progress::Tasks(tasks) => entry.agreement.all_tasks = tasks,
        Progress::Closed => entry.close()?,
    }
    book.save(&entry.agreement).map(Ok)
}

/// One report's effect on its agreement.
struct Entry<'a> {
    book: &'a AgreementBook<'a>,
    agreement: Agreement,
    /// By the broker's clock, as `now` is by the collector's.
    at: Timestamp,
    trigger: String,
    now: Timestamp,
}

impl Entry<'_> {
    fn note(
        &self,
        kind: EventKind,
        jobs: Option<JobRange>,
        what: String,
    ) -> Result<(), LedgerError> {
        let event = self.agreement.event(kind, self.at, what, &self.trigger);
        self.book.note(self.agreement.id(), &Event { party: Party::Broker, jobs, ..event })
    }

    fn queue(
        &mut self,
        jobs: JobRange,
        submitted: Timestamp,
        task: Option<String>,
    ) -> Result<(), LedgerError> {
        let agreement = self.agreement.id();
        let known = self.book.jobs_in(agreement, jobs)?;
        let is_new = |job: &_| known.binary_search_by_key(job, |known| known.job).is_err();
        for range in JobRange::covering(jobs.jobs().filter(is_new)) {
            for job in range.jobs() {
                self.book.save_job(&JobAgreement::new(agreement, job, submitted, task.clone()))?;
            }
            self.agreement.jobs += range.count();
            (self.agreement.submission.state, self.agreement.ended) = (State::Active, None);
            let node = task.as_deref().filter(|name| !name.is_empty());
            let node = node.map(|name| format!(" of node {name}")).unwrap_or_default();
            let plural = if range.count() == 1 { "" } else { "s" };
            self.note(
                EventKind::Queued,
                Some(range),
                format!("{} job{plural}{node}", range.count()),
            )?;
        }
        Ok(())
    }

    /// A job that has ended stays as it is.
    fn set(
        &mut self,
        mut jobs: Vec<JobAgreement>,
        state: JobState,
        ran: Option<Duration>,
    ) -> Result<(), LedgerError> {
        jobs.retain(|job| !job.state.has_ended() && job.state != state);
        for job in &mut jobs {
            (job.state, job.version) = (state, job.version + 1);
            job.was_held |= state == JobState::Held;
            if state == JobState::Running {
                job.started = Some(self.at);
            } else if state.has_ended() {
                (job.ended, job.ran) = (Some(self.at), ran);
                job.due = job.task.as_ref().map(|_| self.now + ENERGY_DELAY);
                self.agreement.ended_jobs += 1;
            }
            self.book.save_job(job)?;
        }
        let mut ranges = JobRange::covering(jobs.iter().map(|job| job.job)).into_iter();
        ranges.try_for_each(|range| self.note(EventKind::Job, Some(range), state.to_string()))
    }

    fn close(&mut self) -> Result<(), LedgerError> {
        if !self.agreement.submission.state.is_open() {
            return Ok(());
        }
        if self.agreement.ended_jobs < self.agreement.jobs {
            self.set(self.book.jobs(self.agreement.id())?, JobState::Removed, None)?;
        }
        // A DAG that failed halfway has not met its deadline, however punctual its jobs were.
        if watch::is_cut_short(self.book, &self.agreement)? {
            self.agreement.account.endings[Fulfilment::Withdrawn as usize] += 1;
        }
        let (kind, detail) = self.agreement.close(self.at);
        self.note(kind, None, detail.to_owned())
    }
}
