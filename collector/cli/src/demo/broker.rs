//! The simulated submit host's broker: it puts a few of the pool's clusters under agreements.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::accounts::AttemptAccount;
use roost_link::broker::{Answer, BrokerMessage, Hello, PoolMessage, Progress, Question, Report};
use roost_link::{CollectorAddress, JoinToken, Link, LinkError, NodeKey};
use roost_model::{Job, JobId, Outcome, Period, StreamId, Timestamp};
use roost_program::clock;
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{
    AgreementId, Deadline, Goal, JobRange, JobState, Negotiation, Origin, Party, Priority, State,
    Submission, Task, Terms,
};
use roost_terms::policy;

use super::pool::SCHEDD;

const HOUR: Duration = Duration::from_secs(3600);
const PAST_CLUSTERS: usize = 12;

/// The attempts of the latest clusters whose jobs have all completed.
pub fn finished(ledger: &mut Ledger) -> Result<Vec<Vec<AttemptAccount>>, LedgerError> {
    let (now, mut clusters) = (clock::now(), BTreeMap::<u32, Vec<AttemptAccount>>::new());
    ledger.snapshot()?.each_attempt(Period::new(now - HOUR * 12, now), |attempt| {
        if let Some(cluster) = attempt.attempt.job.as_ref().map(|job| job.id.cluster) {
            clusters.entry(cluster).or_default().push(attempt);
        }
    })?;
    let is_done =
        |all: &Vec<AttemptAccount>| all.iter().all(|it| it.outcome() == Outcome::Completed);
    Ok(clusters.into_values().rev().filter(is_done).take(PAST_CLUSTERS).collect())
}

struct Broker {
    link: Link<BrokerMessage, PoolMessage>,
    /// Numbers its agreements and its reports alike.
    count: u64,
}

/// Agrees to the `finished` clusters, and to two with deadlines, of which one is then held.
pub async fn submit(
    collector: CollectorAddress,
    token: JoinToken,
    finished: Vec<Vec<AttemptAccount>>,
) -> Result<(), LinkError> {
    let (key, name) = (NodeKey::generate()?, SCHEDD.parse().expect("it is a proper name"));
    let credentials = roost_link::join(&collector, &token, &name, &key).await?;
    let link = roost_link::connect_broker(&collector, &credentials, &key).await?;
    let mut broker = Broker { link, count: 0 };
    let hello = Hello { stream: StreamId(1), schedd: SCHEDD.to_owned() };
    broker.link.sender.send(&BrokerMessage::Hello(hello)).await?;

    for (attempts, priority) in
        finished.iter().zip([Priority::Normal, Priority::Low].iter().cycle())
    {
        let ends =
            attempts.iter().filter_map(|it| it.attempt.job.as_ref().zip(it.attempt.end.as_ref()));
        let Some((Job { user, submitted: Some(made), .. }, _)) = ends.clone().next() else {
            continue;
        };
        let id = broker.agree(user, *made, Terms::asking(*priority)).await?;
        for jobs in JobRange::covering(ends.clone().map(|(job, _)| job.id)) {
            broker.queue(id, *made, jobs).await?;
        }
        for (job, end) in ends.clone() {
            let (jobs, state, ran) = (job.id.into(), JobState::Completed, Some(end.duration));
            broker.report(id, end.at, Progress::Jobs { jobs, state, ran }).await?;
        }
        let last = ends.map(|(_, end)| end.at).max().unwrap_or(*made);
        broker.report(id, last, Progress::Closed).await?;
    }
    for (cluster, user, state) in
        [(1, "sim-seismic@demo", JobState::Idle), (2, "sim-course@demo", JobState::Held)]
    {
        let now = Timestamp::from_seconds(clock::now().seconds());
        let jobs = JobId { cluster, proc: 0 }.into();
        let id = broker.agree(user, now, with_deadline(now + HOUR * 48)).await?;
        broker.queue(id, now, jobs).await?;
        broker.report(id, now, Progress::Jobs { jobs, state, ran: None }).await?;
    }
    let last = broker.count;
    while broker.link.receiver.receive().await? != PoolMessage::Stored(last) {}
    broker.link.close().await;
    Ok(())
}

fn with_deadline(finish_by: Timestamp) -> Terms {
    let (name, parents, estimate, max_time) = (String::new(), Vec::new(), Some(HOUR * 3), None);
    let task =
        Task { name, parents, jobs: 1, cores: 2, memory_mib: 0, gpus: 0, estimate, max_time };
    let (earliest, goal, terms_file, only_on) = (None, Goal::Cheapest, None, Vec::new());
    let deadline = Deadline { earliest, finish_by, goal, tasks: vec![task], terms_file, only_on };
    Terms { deadline: Some(deadline), ..Terms::asking(Priority::Normal) }
}

impl Broker {
    async fn agree(
        &mut self,
        user: &str,
        made: Timestamp,
        terms: Terms,
    ) -> Result<AgreementId, LinkError> {
        self.count += 1;
        let id = AgreementId::from_random(fastrand::Rng::with_seed(self.count).u64(..));
        let submission = Submission {
            id,
            version: 0,
            state: State::Proposed,
            made,
            schedd: SCHEDD.to_owned(),
            user: user.to_owned(),
            groups: Vec::new(),
            relationship: None,
            origin: Origin::Submitted,
            label: "simulated.sub".to_owned(),
            terms,
        };
        let mut negotiation = Box::new(Negotiation::open(self.count, submission, "roost submit"));
        while let Some(party) = negotiation.next() {
            if party == Party::Broker {
                negotiation.take_turn(&mut policy::broker(), clock::now());
                continue;
            }
            let question =
                Question::Turn { negotiation, is_dry_run: false, limits: Default::default() };
            self.link.sender.send(&BrokerMessage::Ask(self.count, question)).await?;
            negotiation = loop {
                match self.link.receiver.receive().await? {
                    PoolMessage::Answer(_, Answer::Turn(next)) => break next,
                    PoolMessage::Answer(..) => return Err(LinkError::Closed),
                    _ => {}
                }
            };
        }
        Ok(id)
    }

    async fn queue(
        &mut self,
        id: AgreementId,
        at: Timestamp,
        jobs: JobRange,
    ) -> Result<(), LinkError> {
        self.report(id, at, Progress::Queued { jobs, submitted: at, task: Some(String::new()) })
            .await
    }

    async fn report(
        &mut self,
        agreement: AgreementId,
        at: Timestamp,
        progress: Progress,
    ) -> Result<(), LinkError> {
        self.count += 1;
        let report = Report::Progress { agreement, at, trigger: "the queue".to_owned(), progress };
        self.link.sender.send(&BrokerMessage::Reports(vec![(self.count, report)])).await
    }
}
