//! Joins HTCondor's idle jobs to their agreements, which say when workers may be woken for them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_condor::pool::Survey;
use roost_core::agreements::policy::{self, Lot};
use roost_core::power::PoolView;
use roost_model::Timestamp;
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{AgreementId, Event, EventKind, Waking};

/// A backlog that lasts is put in an agreement's history this often.
const RETELL: Duration = Duration::from_secs(3600);

/// A cluster's number is the one thing here that its owner cannot edit.
pub(crate) fn view(
    ledger: &mut Ledger,
    survey: Survey,
    asked: Timestamp,
) -> Result<PoolView, LedgerError> {
    let book = ledger.read_agreements()?;
    let (settings, brokered) = (book.policies()?, book.brokered_schedds()?);
    let mut numbers = BTreeMap::<&str, BTreeSet<u32>>::new();
    for owners in survey.owners.iter().filter(|owners| brokered.contains(&owners.schedd)) {
        numbers.entry(&owners.schedd).or_default().extend(owners.clusters.keys());
    }
    let mut agreed = BTreeMap::new();
    for (schedd, clusters) in numbers {
        agreed.insert(schedd, book.wakings(schedd, clusters)?);
    }
    drop(book);

    let mut lots = Vec::new();
    for (demand, owners) in survey.owners.iter().enumerate() {
        let agreed = agreed.get(owners.schedd.as_str());
        // Until the broker tells of a job, its ad is believed only where it asks for less.
        let unreported = match settings.rules.normal_wait.filter(|_| agreed.is_some()) {
            None => Waking::AtOnce,
            Some(_) if owners.says_low => Waking::ForBacklog,
            Some(wait) => Waking::After(wait),
        };
        for (cluster, &(jobs, since)) in &owners.clusters {
            let (agreement, waking) = agreed.and_then(|all| all.get(cluster)).copied().unzip();
            let (waking, has_awake_worker) =
                (waking.unwrap_or(unreported), survey.has_awake_worker[demand]);
            lots.push(Lot { demand, jobs, since, waking, has_awake_worker, agreement });
        }
    }
    let (waiting, relieved) = policy::waiting(&survey.demand, &lots, &settings, asked);
    if settings.wakes {
        tell(ledger, relieved, asked)?;
    }
    Ok(PoolView { asked, waiting, capacity: survey.capacity })
}

fn tell(
    ledger: &mut Ledger,
    relieved: BTreeMap<AgreementId, u64>,
    now: Timestamp,
) -> Result<(), LedgerError> {
    if relieved.is_empty() {
        return Ok(());
    }
    let book = ledger.edit_agreements()?;
    for (id, jobs) in relieved {
        let Some(mut agreement) = book.agreement(id)? else { continue };
        if agreement.relieved.is_none_or(|told| now.since(told) >= RETELL) {
            let detail = format!("workers may be woken for {jobs} of its jobs");
            let event =
                agreement.event(EventKind::Backlog, now, detail, "many jobs have waited long");
            book.note(id, &Event { policy: Some("backlog".to_owned()), ..event })?;
            agreement.relieved = Some(now);
            book.save(&agreement)?;
        }
    }
    book.commit()
}
