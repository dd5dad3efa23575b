//! Carries out what is due for rogue jobs, and tells users of that and of deadlines at risk.

use std::time::{Duration, Instant};

use roost_link::broker::Report;
use roost_model::JobId;
use roost_program::clock;
use roost_terms::agreement::{
    AgreementId, Change, Decision, JobRange, Negotiation, Offence, Party, Proposal, Sanction,
};
use roost_terms::policy;

use super::rogue;
use super::state::{BUDGET, Watch};
use crate::notify::Letter;
use crate::records::Suspect;
use crate::schedd::{self, View};

/// After a letter that could not be sent.
const RETRY: Duration = Duration::from_secs(300);
/// Of the jobs that a letter lists.
const MAX_LISTED: usize = 20;

impl Watch {
    pub(super) fn act(&mut self, view: &View) {
        self.undelivered.retain(|_, retry| Instant::now() < *retry);
        let (started, now) = (self.broker.started, clock::now());
        let due = self.broker.change(|records| rogue::judge(records, &view.queue, started, now));
        let began = Instant::now();
        for ((sanction, id), jobs) in due.into_iter().take_while(|_| began.elapsed() < BUDGET) {
            match sanction {
                Sanction::Warn => self.warn(id, &jobs),
                _ => self.stop(id, sanction, &jobs),
            }
        }
        self.tell_risks();
    }

    /// The grace time starts only once the user has been told.
    fn warn(&mut self, id: AgreementId, jobs: &[(JobId, Offence)]) {
        let warned = clock::now();
        let suspect = |offence| Suspect { offence, warned, kept_until: None, is_shown: false };
        let warning = {
            let records = &self.broker.book().records;
            let Some(held) = records.agreements.get(&id) else { return };
            rogue::warning(&suspect(jobs[0].1), held, &records.site.rules)
        };
        let listed = list(jobs);
        let subject = format!("Roost has a warning about HTCondor job {}", jobs[0].0);
        if !self.send(id, "warn", subject, format!("{listed}\n{warning}\n")) {
            return;
        }
        let mut votes = Vec::new();
        for range in JobRange::covering(jobs.iter().map(|(job, _)| *job)) {
            let first = jobs.iter().find(|(job, _)| range.jobs().next() == Some(*job));
            votes.extend(
                first.and_then(|&(_, offence)| self.vote(id, range, offence, Sanction::Warn)),
            );
        }
        self.broker.change(|records| {
            records.reports.extend(votes);
            for &(job, offence) in jobs {
                records
                    .clusters
                    .edit(job.cluster, |it| it.suspects.insert(job.proc, suspect(offence)));
            }
        });
    }

    fn stop(&mut self, id: AgreementId, sanction: Sanction, jobs: &[(JobId, Offence)]) {
        let (began, mut stopped) = (Instant::now(), Vec::new());
        for &(job, offence) in jobs.iter().take_while(|_| began.elapsed() < BUDGET) {
            // Its owner may have answered since it was judged.
            let is_kept = |suspect: &Suspect| suspect.kept_until.is_some();
            let book = self.broker.book();
            let cluster = book.records.clusters.get(&job.cluster);
            if cluster.and_then(|cluster| cluster.suspects.get(&job.proc)).is_some_and(is_kept) {
                continue;
            }
            drop(book);
            let Some(vote) = self.vote(id, job.into(), offence, sanction) else { continue };
            if let Err(error) = schedd::stop(job, sanction, &format!("Roost: {offence}")) {
                self.refused(&error);
                continue;
            }
            tracing::info!("rogue job {job}: {sanction}, {offence}");
            stopped.push((job, offence));
            self.broker.change(|records| {
                records.reports.push(vote);
                records.site.sanctions.push(clock::now());
                records.clusters.edit(job.cluster, |cluster| cluster.suspects.remove(&job.proc));
            });
        }
        if let Some((first, _)) = stopped.first() {
            let done = if sanction == Sanction::Hold { "held" } else { "removed" };
            let subject = format!("Roost has {done} HTCondor job {first}");
            let body = format!(
                "{}\nRoost has {done} them, by the pool's rules for rogue jobs.\n",
                list(&stopped)
            );
            self.send(id, sanction.name(), subject, body);
            self.broker.poke();
        }
    }

    /// The record of the vote, if both parties' policies allow the step.
    fn vote(
        &self,
        id: AgreementId,
        jobs: JobRange,
        offence: Offence,
        sanction: Sanction,
    ) -> Option<Report> {
        let records = &self.broker.book().records;
        let proposal = Proposal {
            party: Party::Broker,
            policy: Some("rogue".to_owned()),
            change: Change::Sanction { jobs, offence, sanction },
            trigger: match (sanction, offence) {
                (Sanction::Warn, _) | (_, Offence::Unbrokered) => "seen in the queue".to_owned(),
                _ => "the warning was not answered in time".to_owned(),
            },
        };
        let agreement = records.agreements.get(&id)?.submission.clone();
        let mut negotiation = Negotiation::begin(fastrand::u64(..), agreement, proposal);
        policy::settle_alone(
            &mut negotiation,
            &records.site.rules,
            &mut policy::broker(),
            clock::now(),
        );
        let is_agreed = negotiation.verdict() == Some(&Decision::Agreed);
        is_agreed.then(|| Report::Negotiation(Box::new(negotiation)))
    }

    fn tell_risks(&mut self) {
        let untold: Vec<(AgreementId, String)> = (self.broker.book().records.agreements.iter())
            .filter(|(_, held)| !held.is_risk_told && !held.is_closed)
            .filter_map(|(&id, held)| {
                Some((id, format!("{}: {}\n", held.submission.label, held.risk.as_ref()?)))
            })
            .collect();
        let began = Instant::now();
        for (id, body) in untold.into_iter().take_while(|_| began.elapsed() < BUDGET) {
            if self.send(id, "at-risk", format!("The deadline of agreement {id} is at risk"), body)
            {
                self.broker
                    .change(|records| records.agreements.edit(id, |it| it.is_risk_told = true));
            }
        }
    }

    fn send(
        &mut self,
        agreement: AgreementId,
        event: &'static str,
        subject: String,
        text: String,
    ) -> bool {
        let owner =
            self.broker.book().records.agreements.get(&agreement).map(|it| it.owner.clone());
        let Some(owner) = owner.filter(|_| !self.undelivered.contains_key(&agreement)) else {
            return false;
        };
        let host = self.broker.host().clone();
        let body = format!(
            "{text}\nOn {}, `roost agreement show {agreement}` gives the history.\n",
            host.schedd
        );
        let letter = Letter { event, owner, agreement, subject, body };
        let sent = self.notifier.send(&letter, &host.mail_domain);
        if let Err(error) = &sent {
            self.warning.raise(error);
            self.undelivered.insert(agreement, Instant::now() + RETRY);
        }
        sent.is_ok()
    }
}

fn list(jobs: &[(JobId, Offence)]) -> String {
    let lines =
        jobs.iter().take(MAX_LISTED).map(|(job, offence)| format!("job {job}: {offence}\n"));
    let more = jobs.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    lines.chain(more.map(|more| format!("and {more} more\n"))).collect()
}
