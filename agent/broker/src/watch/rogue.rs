//! Finds the rogue jobs, and says what is due for each: a warning, and in time the admin's action.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{JobId, Timestamp};
use roost_terms::agreement::{AgreementId, JobState, Offence, RogueRules, Rules, Sanction};
use roost_terms::sla::in_full;

use crate::protocol::zone;
use crate::records::{Held, Records, Suspect};
use crate::sighting::Sighting;

const HOUR: Duration = Duration::from_secs(3600);

/// By agreement, so that its user gets one letter.
pub type Due = BTreeMap<(Sanction, AgreementId), Vec<(JobId, Offence)>>;

/// Nobody can answer a warning while the broker is down, so the grace runs anew from `started`.
pub fn judge(records: &mut Records, queue: &[Sighting], started: Timestamp, now: Timestamp) -> Due {
    let mut due = Due::new();
    let Some(rules) = records.site.rules.rogue.clone() else { return due };
    records.site.sanctions.retain(|&at| now.since(at) < HOUR);
    let mut room =
        (rules.max_actions_per_hour as usize).saturating_sub(records.site.sanctions.len());
    for seen in queue {
        let JobId { cluster: number, proc } = seen.job;
        let Some(cluster) = records.clusters.get(&number) else { continue };
        let Some(held) = records.agreements.get(&cluster.agreement) else { continue };
        let (action, suspect) = (action(held, &rules), cluster.suspects.get(&proc));
        let is_stopped = matches!(seen.state, JobState::Held | JobState::Overran);
        let offence = offence(seen, held, &rules, now).filter(|&offence| match offence {
            Offence::Unbrokered => !is_stopped || action != Sanction::Hold,
            _ => !is_stopped,
        });
        let Some(offence) = offence else {
            // Should it offend again, it is warned again.
            if suspect.is_some_and(|suspect| suspect.kept_until.is_none_or(|until| until <= now)) {
                records.clusters.edit(number, |cluster| cluster.suspects.remove(&proc));
            }
            continue;
        };
        let sanction = match suspect {
            _ if offence == Offence::Unbrokered && action > Sanction::Warn => action,
            None => Sanction::Warn,
            Some(Suspect { kept_until: Some(until), .. }) if now < *until => continue,
            Some(Suspect { kept_until: Some(_), .. }) => Sanction::Warn,
            Some(it) if now < it.warned.max(started) + rules.grace => continue,
            Some(_) if action > Sanction::Warn => action,
            Some(_) => continue,
        };
        if sanction > Sanction::Warn {
            let Some(left) = room.checked_sub(1) else { continue };
            room = left;
        }
        due.entry((sanction, cluster.agreement)).or_default().push((seen.job, offence));
    }
    due
}

/// What follows a warning. Jobs that were queued before the admin chose it are spared.
fn action(held: &Held, rules: &RogueRules) -> Sanction {
    let is_older = held.submission.made.seconds() < rules.action_since.seconds();
    if is_older { Sanction::Warn } else { rules.action }
}

fn offence(seen: &Sighting, held: &Held, rules: &RogueRules, now: Timestamp) -> Option<Offence> {
    let elapsed = Duration::from_secs(now.since(seen.since.max(seen.submitted)).as_secs());
    let ran = elapsed.saturating_sub(seen.lost);
    match seen.state {
        JobState::Completed | JobState::Removed => None,
        _ if held.is_unbrokered && rules.unbrokered_is_rogue => Some(Offence::Unbrokered),
        // It lasts as long as its whole DAG, and restarts with the schedd.
        _ if seen.is_dagman => None,
        _ if seen.restarts > rules.max_restarts => Some(Offence::Restarted(seen.restarts)),
        JobState::Running if ran >= rules.max_run_time => Some(Offence::RanFor(ran)),
        _ => None,
    }
}

/// For the job's ad and its user's letter.
pub fn warning(suspect: &Suspect, held: &Held, rules: &Rules) -> String {
    let (offence, id) = (suspect.offence, held.submission.id);
    let time = |time| in_full(time, &zone(&rules.zone));
    if let Some(until) = suspect.kept_until {
        return format!("Roost: {offence}. Kept at its owner's word until {}.", time(until));
    }
    let Some((action, grace)) = rules.rogue.as_ref().map(|it| (action(held, it), it.grace)) else {
        return format!("Roost: {offence}.");
    };
    let (by, keep) = (time(suspect.warned + grace), format!("run `roost agreement keep {id}`"));
    match action {
        _ if !suspect.can_be_kept() => format!("Roost: {offence}. Please use `roost submit`."),
        Sanction::Warn => format!("Roost: {offence}. If that is as you meant, {keep}."),
        Sanction::Hold => format!("Roost: {offence}. It will be held unless you {keep} by {by}."),
        Sanction::Remove => {
            format!("Roost: {offence}. It will be removed unless you {keep} by {by}.")
        }
    }
}
