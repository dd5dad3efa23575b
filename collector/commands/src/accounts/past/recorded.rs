//! Turns what was read of HTCondor's files into the records that the audit and the ledger take.

use roost_condor::past::{Past, PastAttempt, PastJob};
use roost_core::accounts::past::{Recorded, Standing, Untold};
use roost_model::{Details, Footprint, Outcome, Timestamp};

/// The ledger's records of `past`, by job number and then by start.
pub fn recorded(past: Past) -> Vec<Recorded> {
    declared(past, |_, _| {})
}

/// The same, once `declare` has seen each record with the inputs that gave it.
pub(crate) fn declared(
    past: Past,
    mut declare: impl FnMut(&mut Recorded, &[usize]),
) -> Vec<Recorded> {
    let count = past.attempts.len() + past.untold.len();
    let told = past.attempts.into_iter().map(|one| told(one, Standing::Ran));
    let off = past.off_workers.into_iter().map(|one| self::told(one, Standing::OffWorkers));
    let damaged = past.damaged.into_iter().map(|job| {
        (Recorded { standing: Standing::Damaged, ..Recorded::new(job, Timestamp::MIN) }, Vec::new())
    });
    let mut all = Vec::with_capacity(count);
    let mut add = |(mut one, inputs): (Recorded, Vec<usize>)| {
        declare(&mut one, &inputs);
        all.push(one);
    };
    told.for_each(&mut add);
    past.untold.into_iter().map(untold).chain(off).chain(damaged).for_each(add);
    all.sort_by_key(|one| (one.job, one.start));
    // A job asks for the same each time, but only some events and ads repeat it.
    for job in all.chunk_by_mut(|a, b| (a.job, a.submitted) == (b.job, b.submitted)) {
        let (cores, gpus) =
            (job.iter().find_map(|one| one.cores), job.iter().find_map(|one| one.gpus));
        for one in job {
            (one.cores, one.gpus) = (one.cores.or(cores), one.gpus.or(gpus));
        }
    }
    all
}

fn of_job(job: PastJob, start: Timestamp, footprint: Footprint) -> Recorded {
    let PastJob { schedd, id, submitted, user, group, project, group_user } = job;
    let [project, group_user] = [project, group_user].map(|name| name.as_deref().map(Into::into));
    let details = Details { project, group_user, footprint };
    Recorded { schedd, submitted, user, group, details, ..Recorded::new(id, start) }
}

fn told(one: PastAttempt, standing: Standing) -> (Recorded, Vec<usize>) {
    let record = Recorded {
        standing,
        number: one.number,
        rank: one.rank,
        node: one.node,
        address: one.address,
        slot: one.slot,
        end: one.end,
        outcome: one.outcome,
        is_certain: one.outcome_is_certain,
        is_retried: one.is_retried,
        cores: one.requested_cores.or(one.provisioned_cores),
        gpus: one.gpus,
        has_computed_gpus: one.has_computed_gpus,
        cpu: one.cpu,
        checkpoint: one.checkpoint,
        exit: one.exit,
        ..of_job(one.job, one.start, one.footprint)
    };
    (record, one.inputs)
}

fn untold(runs: roost_condor::past::Untold) -> (Recorded, Vec<usize>) {
    let start = runs.first_start.unwrap_or(runs.latest_start - runs.total).max(Timestamp::MIN);
    let record = Recorded {
        rank: runs.rank,
        end: Some((start + runs.total).min(Timestamp::MAX)),
        // The job ran again, so they were interrupted.
        outcome: Outcome::Evicted,
        is_certain: false,
        cores: runs.cores,
        gpus: runs.gpus,
        has_computed_gpus: runs.has_computed_gpus,
        untold: Some(Untold { attempts: runs.attempts, before: runs.latest_start }),
        ..of_job(runs.job, start, Footprint { memory_mib: runs.memory_mib, ..Footprint::default() })
    };
    (record, runs.inputs)
}
