//! An agreement's energy, cost and carbon, as the audit of its jobs' attempts gives them.
//!
//! The stored accounts are what was known when each job ended. What is shown is added up
//! anew, so that it follows a PUE, a tariff or a split that was corrected since, and counts a job
//! that has run but not yet ended.

use std::time::Duration;

use roost_core::accounts::AttemptAccount;
use roost_core::agreements::policy::{Account, Surcharges};
use roost_model::{JobId, Period, Timestamp};
use roost_terms::agreement::Submission;

use super::{Agreement, JobAgreement, jobs};
use crate::accounts::Snapshot;
use crate::error::Result;

/// How far a worker's clock may be from the schedd's.
const SKEW: Duration = Duration::from_secs(300);

impl Snapshot<'_> {
    /// A job's attempts, without those of any other that has had its number.
    pub fn attempts_under(
        &self,
        submission: &Submission,
        job: &JobAgreement,
    ) -> Result<Vec<AttemptAccount>> {
        let Submission { schedd, user, .. } = submission;
        self.attempts_during(job.job, schedd, user, (job.submitted, job.ended))
    }

    /// The same for the job of `user`'s that was in `schedd`'s queue between these times.
    pub fn attempts_during(
        &self,
        job: JobId,
        schedd: &str,
        user: &str,
        (submitted, ended): (Timestamp, Option<Timestamp>),
    ) -> Result<Vec<AttemptAccount>> {
        let life = Period::new(submitted - SKEW, ended.map_or(Timestamp::MAX, |at| at + SKEW));
        let mut attempts = self.attempts_of(job, Some(schedd))?;
        attempts.retain(|one| {
            let is_theirs = one.attempt.job.as_ref().is_some_and(|it| it.user == user);
            is_theirs && life.contains(one.attempt.start)
        });
        Ok(attempts)
    }

    /// Brings the accounts of `agreements` up to date. They are for showing, not for saving.
    pub fn audit_agreements(&self, agreements: &mut [Agreement]) -> Result<()> {
        let surcharges = self.surcharges_of(agreements)?;
        agreements.iter_mut().try_for_each(|one| self.audit_with(one, &surcharges).map(drop))
    }

    /// The same for one agreement. It also gives its jobs, in order of number.
    pub fn audit_agreement(&self, agreement: &mut Agreement) -> Result<Vec<JobAgreement>> {
        let surcharges = self.surcharges_of(std::slice::from_ref(agreement))?;
        self.audit_with(agreement, &surcharges)
    }

    fn surcharges_of(&self, agreements: &[Agreement]) -> Result<Surcharges> {
        match agreements.iter().any(|one| one.submission.terms.surcharge) {
            true => self.surcharges(Period::ALL),
            false => Ok(Surcharges::default()),
        }
    }

    fn audit_with(
        &self,
        agreement: &mut Agreement,
        surcharges: &Surcharges,
    ) -> Result<Vec<JobAgreement>> {
        let shift = agreement.booking.as_ref().map(|booking| booking.shift);
        let (mut jobs, mut sum) =
            (jobs::of(&self.db, agreement.id())?, agreement.account.settlement());
        for job in &mut jobs {
            let attempts = self.attempts_under(&agreement.submission, job)?;
            if attempts.is_empty() && job.account.is_none() {
                continue;
            }
            let (stored, mut energy) = (job.account.unwrap_or_default(), Account::default());
            for attempt in attempts {
                energy += Account::of(&attempt, Period::ALL, surcharges.on(&attempt), shift);
            }
            sum += energy;
            energy += stored.settlement();
            job.account = Some(energy);
        }
        agreement.account = sum;
        Ok(jobs)
    }
}
