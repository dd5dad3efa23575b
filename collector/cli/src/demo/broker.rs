//! The simulated submit host's broker: it puts a few of the pool's clusters under agreements.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_commands::agreements::market;
use roost_core::agreements::policy::Deadlines;
use roost_link::broker::{BrokerMessage, Hello, PoolMessage, Progress, Report};
use roost_link::{CollectorAddress, JoinToken, Link, LinkError, NodeKey};
use roost_model::{AttemptEnd, Job, JobId, NodeName, Outcome, Period, StreamId, Timestamp};
use roost_program::Failure;
use roost_store::agreements::Agreement;
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{
    AgreementId, JobRange, JobState, Limits, Negotiation, Origin, Party, Priority, State,
    Submission, Terms,
};
use roost_terms::policy;

use super::promises::PROMISES;
use super::users::SCHEDDS;

const SCHEDD: &str = SCHEDDS[0];
const HALF_DAY: Duration = Duration::from_secs(12 * 3600);
const PAST_CLUSTERS: usize = 12;

/// A cluster's attempts, with the ends of those that completed.
type Cluster = Vec<(Job, Option<AttemptEnd>)>;

/// A submission, and what then happened to it.
struct Story {
    submission: Submission,
    events: Vec<(Timestamp, Progress)>,
}

impl Story {
    fn new(user: String, label: &str, made: Timestamp, terms: Terms) -> Self {
        let is_dag = terms.deadline.as_ref().is_some_and(|it| it.tasks.len() > 1);
        let submission = Submission {
            id: AgreementId::from_random(fastrand::u64(..)),
            version: 0,
            state: State::Proposed,
            made,
            schedd: SCHEDD.to_owned(),
            user,
            groups: Vec::new(),
            relationship: None,
            origin: if is_dag { Origin::Dag } else { Origin::Submitted },
            label: label.to_owned(),
            terms,
        };
        Self { submission, events: Vec::new() }
    }

    fn queue(&mut self, jobs: impl Iterator<Item = JobId>, task: &str) {
        let submitted = self.submission.made;
        for jobs in JobRange::covering(jobs) {
            let task = Some(task.to_owned());
            self.events.push((submitted, Progress::Queued { jobs, submitted, task }));
        }
    }

    fn complete(&mut self, job: JobId, end: &AttemptEnd) {
        let set = |state, ran| Progress::Jobs { jobs: job.into(), state, ran };
        self.events.push((end.at - end.duration, set(JobState::Running, None)));
        self.events.push((end.at, set(JobState::Completed, Some(end.duration))));
    }

    fn close(&mut self) {
        let last = self.events.iter().map(|event| event.0).max();
        self.events.extend(last.map(|at| (at, Progress::Closed)));
    }
}

/// The latest clusters that ran without a hitch, and the submissions that have deadlines.
fn stories(ledger: &mut Ledger, start: Timestamp) -> Result<Vec<Story>, LedgerError> {
    let mut clusters = BTreeMap::<u32, Cluster>::new();
    ledger.snapshot()?.each_attempt(Period::new(start - HALF_DAY, start), |account| {
        let is_completed = account.outcome() == Outcome::Completed;
        if let Some(job) = account.attempt.job.filter(|job| job.schedd == SCHEDD) {
            let end = account.attempt.end.filter(|_| is_completed);
            clusters.entry(job.id.cluster).or_default().push((job, end));
        }
    })?;
    let mut stories = Vec::new();
    for promise in &PROMISES {
        let (made, mut is_done) = (promise.made(start), true);
        let mut story =
            Story::new(promise.user.address(), promise.label, made, promise.terms(start));
        for stage in promise.stages {
            story.queue(stage.ids(), stage.name);
            let ran = clusters.remove(&stage.cluster).unwrap_or_default();
            for id in stage.ids() {
                match ran.iter().find_map(|(job, end)| end.as_ref().filter(|_| job.id == id)) {
                    Some(end) => story.complete(id, end),
                    None => {
                        let (jobs, state) = (JobRange::from(id), promise.rest);
                        story.events.push((made, Progress::Jobs { jobs, state, ran: None }));
                        is_done = false;
                    }
                }
            }
        }
        if is_done {
            story.close();
        }
        // A large pool's past is too short for the older ones.
        stories.extend((is_done || promise.due(start) > start).then_some(story));
    }
    let done = clusters.values().rev().filter(|all| all.iter().all(|(_, end)| end.is_some()));
    let priorities = [Priority::Normal, Priority::Low].into_iter().cycle();
    for (cluster, priority) in done.take(PAST_CLUSTERS).zip(priorities) {
        let Some((Job { user, submitted: Some(made), .. }, _)) = cluster.first() else { continue };
        let mut story = Story::new(user.clone(), "batch.sub", *made, Terms::asking(priority));
        story.queue(cluster.iter().map(|(job, _)| job.id), "");
        for (job, end) in cluster {
            end.iter().for_each(|end| story.complete(job.id, end));
        }
        story.close();
        stories.push(story);
    }
    Ok(stories)
}

/// Takes both parties' turns as of the submission's own time, which no running collector would.
fn agree(ledger: &mut Ledger, host: &NodeName, asked: Submission) -> Result<(), LedgerError> {
    let (book, made) = (ledger.edit_agreements()?, asked.made);
    let (rules, limits) = (book.rules(host)?, Limits::default());
    let market = asked.terms.deadline.as_ref().map(|_| market::of(&book, &asked, made));
    let (market, mut booking) = (market.transpose()?, None);
    let mut negotiation = Negotiation::open(fastrand::u64(..), asked, "roost submit");
    while let Some(party) = negotiation.next() {
        if party == Party::Broker {
            negotiation.take_turn(&mut policy::broker(), made);
            continue;
        }
        let mut policies = policy::pool(&rules);
        if market.is_some() {
            let (market, limits, booking) = (market.as_ref(), &limits, &mut booking);
            policies.push(Box::new(Deadlines { market, limits, booking }));
        }
        negotiation.take_turn(&mut policies, made);
    }
    book.save(&Agreement {
        booking,
        ..Agreement::new(negotiation.agreement.clone(), host.clone())
    })?;
    book.note_negotiation(&negotiation)?;
    book.commit()
}

/// Joins the collector, and tells it of the agreements that were made up to `start`.
pub async fn submit(
    ledger: &mut Ledger,
    collector: CollectorAddress,
    token: JoinToken,
    start: Timestamp,
) -> Result<(), Failure> {
    let failed =
        |error: LinkError| Failure::failed(format!("the simulated broker failed: {error}"));
    let host: NodeName = SCHEDD.parse()?;
    let mut link = connect(&collector, &token, &host).await.map_err(failed)?;
    let mut count = 0;
    for Story { submission, mut events } in stories(ledger, start)? {
        let agreement = submission.id;
        agree(ledger, &host, submission)?;
        events.sort_by_key(|event| event.0);
        let reports = events.into_iter().map(|(at, progress)| {
            count += 1;
            (count, Report::Progress { agreement, at, trigger: "the queue".to_owned(), progress })
        });
        let message = BrokerMessage::Reports(reports.collect());
        link.sender.send(&message).await.map_err(failed)?;
        while link.receiver.receive().await.map_err(failed)? != PoolMessage::Stored(count) {}
    }
    link.close().await;
    Ok(())
}

async fn connect(
    collector: &CollectorAddress,
    token: &JoinToken,
    host: &NodeName,
) -> Result<Link<BrokerMessage, PoolMessage>, LinkError> {
    let key = NodeKey::generate()?;
    let credentials = roost_link::join(collector, token, host, &key).await?;
    let mut link = roost_link::connect_broker(collector, &credentials, &key).await?;
    let hello = Hello { stream: StreamId(1), schedd: SCHEDD.to_owned() };
    link.sender.send(&BrokerMessage::Hello(hello)).await?;
    link.receiver.receive().await?;
    Ok(link)
}
