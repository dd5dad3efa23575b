//! Watches the open agreements: lets proposals lapse, flags risk, and renegotiates DAGs.

use std::collections::HashMap;
use std::time::Duration;

use roost_commands::agreements::market;
use roost_core::agreements::policy::DEADLINE;
use roost_core::agreements::sla::{Margin, Progress};
use roost_link::broker::Notice;
use roost_model::Timestamp;
use roost_store::agreements::{Agreement, AgreementBook, JobAgreement, Scope};
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{Change, EventKind, JobState, State, Task};

use super::turns;

/// An opening takes milliseconds. One that stands this long has lost its broker.
const LAPSE: Duration = Duration::from_secs(300);

enum Finding {
    Lapsed,
    Risk(Option<String>),
    /// What has happened to a DAG, and how far each of its tasks is.
    Outdated(String, Vec<Progress>),
}

pub(super) fn pass(ledger: &mut Ledger, now: Timestamp) -> Result<(), LedgerError> {
    let book = ledger.read_agreements()?;
    let (margin, mut due) = (book.policies()?.margin, Vec::new());
    for agreement in book.agreements(Scope::Watched)? {
        due.extend(find(&book, &agreement, &margin, now)?.map(|_| agreement.id()));
    }
    drop(book);
    for id in due {
        // Found again under the lock, as the broker may have spoken since.
        let book = ledger.edit_agreements()?;
        let Some(agreement) = book.agreement(id)? else { continue };
        if let Some(finding) = find(&book, &agreement, &margin, now)? {
            act(&book, agreement, finding, now)?;
        }
        book.commit()?;
    }
    Ok(())
}

/// The agreed tasks, and then those that the DAG has gained.
fn tasks(agreement: &Agreement) -> (&[Task], &[Task]) {
    let agreed = agreement.submission.terms.deadline.as_ref().map_or(&[][..], |it| &it.tasks);
    (agreed, agreement.all_tasks.get(agreed.len()..).unwrap_or_default())
}

fn find(
    book: &AgreementBook<'_>,
    agreement: &Agreement,
    margin: &Margin,
    now: Timestamp,
) -> Result<Option<Finding>, LedgerError> {
    let submission = &agreement.submission;
    let is_opening = agreement.jobs == 0 && submission.terms.plan.is_none();
    if agreement.negotiating.is_some_and(|(_, since)| is_opening && now.since(since) > LAPSE) {
        return Ok(Some(Finding::Lapsed));
    }
    let Some(booking) = agreement.booking.as_ref().filter(|_| submission.state == State::Active)
    else {
        return Ok(None);
    };
    let (jobs, (agreed, added)) = (book.jobs(agreement.id())?, tasks(agreement));
    let all = [agreed, added].concat();
    let progress = progress(&all, &jobs);
    let is_unfinished = is_unfinished(&progress);
    let may_move = all.len() > 1 && is_unfinished && agreement.negotiating.is_none();
    if may_move && let Some(cause) = booking.outdated_by(&all, &progress, now) {
        return Ok(Some(Finding::Outdated(cause, progress)));
    }
    let held = jobs.iter().find(|job| job.state == JobState::Held);
    let held = held.map(|held| format!("job {} is on hold", held.job));
    let risk = held.or_else(|| booking.risk(&all, &progress, margin, now));
    // Once the work is done, its settlement says how it went.
    Ok((is_unfinished && risk != agreement.risk).then_some(Finding::Risk(risk)))
}

/// Whether a booked agreement has a task that has not run to its end.
pub(super) fn is_cut_short(
    book: &AgreementBook<'_>,
    agreement: &Agreement,
) -> Result<bool, LedgerError> {
    if agreement.booking.is_none() {
        return Ok(false);
    }
    Ok(is_unfinished(&progress(tasks(agreement).0, &book.jobs(agreement.id())?)))
}

fn is_unfinished(progress: &[Progress]) -> bool {
    progress.iter().any(|one| !matches!(one, Progress::Done { .. }))
}

/// A task runs from its first job's start until as many jobs as were agreed have ended.
fn progress(tasks: &[Task], jobs: &[JobAgreement]) -> Vec<Progress> {
    let mut by_task = HashMap::<&str, Vec<&JobAgreement>>::new();
    for job in jobs {
        job.task.iter().for_each(|task| by_task.entry(task).or_default().push(job));
    }
    let of = |task: &Task| {
        let jobs = by_task.get(task.name.as_str()).map_or(&[][..], Vec::as_slice);
        let ends: Option<Vec<Timestamp>> = jobs.iter().map(|job| job.ended).collect();
        let end = ends.filter(|ends| ends.len() >= task.jobs as usize);
        let has_begun =
            |job: &&&JobAgreement| job.state == JobState::Running || job.ended.is_some();
        let starts = jobs.iter().filter(has_begun).filter_map(|job| job.started.or(job.ended));
        match (end.and_then(|ends| ends.into_iter().max()), starts.min()) {
            (Some(at), _) => Progress::Done { at },
            (None, Some(since)) => Progress::Running { since },
            (None, None) => Progress::Waiting,
        }
    };
    let mut progress: Vec<Progress> = tasks.iter().map(of).collect();
    // A node that a rescue DAG skips has no job, but its children show that it is done.
    for (child, task) in tasks.iter().enumerate().rev() {
        let (Progress::Running { since: at } | Progress::Done { at }) = progress[child] else {
            continue;
        };
        for &parent in &task.parents {
            if let Some(skipped @ Progress::Waiting) = progress.get_mut(parent as usize) {
                *skipped = Progress::Done { at };
            }
        }
    }
    progress
}

fn act(
    book: &AgreementBook<'_>,
    mut agreement: Agreement,
    finding: Finding,
    now: Timestamp,
) -> Result<(), LedgerError> {
    let id = agreement.id();
    match finding {
        Finding::Lapsed => {
            let (kind, detail) = agreement.close(now);
            let trigger = "the broker left the negotiation unfinished";
            book.note(id, &agreement.event(kind, now, detail.to_owned(), trigger))?;
        }
        Finding::Risk(risk) => {
            let kind = if risk.is_some() { EventKind::AtRisk } else { EventKind::OnTrack };
            let detail = risk.as_deref().unwrap_or("the deadline is within reach again").to_owned();
            book.note(id, &agreement.event(kind, now, detail, "the jobs' progress"))?;
            book.post(&agreement.broker, &Notice::AtRisk(id, risk.clone()))?;
            agreement.risk = risk;
        }
        Finding::Outdated(cause, progress) => {
            return replan(book, agreement, cause, &progress, now);
        }
    }
    book.save(&agreement)
}

fn replan(
    book: &AgreementBook<'_>,
    mut agreement: Agreement,
    cause: String,
    progress: &[Progress],
    now: Timestamp,
) -> Result<(), LedgerError> {
    let (agreed, added) = tasks(&agreement);
    let (all, added) = ([agreed, added].concat(), added.to_vec());
    let Some(mut booking) = agreement.booking.take() else { return Ok(()) };
    let market = market::of(book, &agreement.submission, now)?;
    let rebooked = booking.rebooked(&all, &agreement.submission.terms, progress, &market);
    let change = match rebooked {
        Ok(new) => {
            let is_moved = new.plan != booking.plan;
            booking = new;
            let plan = is_moved.then(|| Change::Plan(booking.plan.clone()));
            if added.is_empty() { plan } else { Some(Change::AddTasks(added)) }
        }
        Err(why) => {
            let detail = format!("no new plan: {why}");
            book.note(agreement.id(), &agreement.event(EventKind::Failed, now, detail, &cause))?;
            booking.refresh(&all, progress, now);
            None
        }
    };
    agreement.booking = Some(booking);
    match change {
        Some(change) => turns::propose(book, agreement, DEADLINE, change, cause, now),
        None => book.save(&agreement),
    }
}
