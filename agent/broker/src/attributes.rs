//! An agreement's terms as the job attributes through which HTCondor carries them out.
//!
//! The drop-in makes every job's `Rank` and `Requirements` refer to two of them, so the user's own
//! expressions are never parsed or rewritten here.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_condor::quote;
use roost_terms::agreement::{Origin, Plan, Ranking, Submission, Task, Terms, Waking, Window};

/// ClassAd expressions by name.
pub type Attributes = BTreeMap<String, String>;

pub const AGREEMENT: &str = "RoostAgreement";
/// The cluster that `roost submit` wrote the agreement into. A copy of the ad has another.
pub const CLUSTER: &str = "RoostCluster";
pub const PRIORITY: &str = "RoostPriority";
pub const RANK: &str = "RoostRank";
pub const REQUIREMENTS: &str = "RoostRequirements";
pub const WARNING: &str = "RoostWarning";
pub const AT_RISK: &str = "RoostAtRisk";
/// HTCondor holds a job that runs for longer. The drop-in says why there are two.
const MAX_TIME: &str = "RoostMaxTime";
const ALLOWED_TIME: &str = "AllowedExecuteDuration";
/// The seconds that a running job has lost to lower clocks and to pauses. The drop-in has the same
/// expression, and explains it.
pub const LOST_TIME: &str = "int(max({MY.RoostLostUsage ?: 0, \
    (1 - (MY.MachineAttrRoostSpeed0 ?: 1)) * min({600, time() - (MY.JobCurrentStartExecutingDate ?: time())})}) + \
    ifThenElse(isUndefined(MY.MachineAttrRoostSpeed0), 0, min({300, (MY.RoostMaxTime ?: 0) / 10})) + \
    (MY.CumulativeSuspensionTime ?: 0) + \
    ifThenElse(MY.JobStatus == 7 && (MY.LastSuspensionTime ?: 0) > 0, time() - MY.LastSuspensionTime, 0))";
/// HTCondor shows an attribute with this prefix to its daemons, and hides it from `condor_q`.
const DAEMONS_ONLY: &str = "_condor_privRoost";
const CORES: &str = "RequestCpus";

/// Every node's ad carries the starts of all. A larger DAG's nodes get theirs from the broker.
const MAX_INHERITED_STARTS: usize = 32;
const IS_DAGMAN: &str = "MY.JobUniverse == 7";

/// For the jobs of `task`, which is `None` for those that need no worker.
pub fn of_task(agreement: &Submission, task: Option<&str>) -> Attributes {
    let terms = &agreement.terms;
    let Some(name) = task else { return common(agreement, None) };
    let (asked, window) = match planned(terms).find(|(task, _)| task.name == name) {
        Some((task, window)) => (Some(task.cores), Some(window)),
        None => (None, None),
    };
    let start = window.map(|window| window.start).or(terms.plan.as_ref().and_then(Plan::start));
    let mut attributes =
        common(agreement, start.map(|start| (start.seconds().to_string(), start.to_string())));
    if let Some(most) = window.and_then(|window| window.max_time).or(terms.max_time) {
        attributes.extend(max_time(most, false));
    }
    if let Some(window) = window.filter(|window| Some(window.cores) != asked) {
        attributes.insert(CORES.into(), window.cores.to_string());
    }
    attributes
}

/// What is submitted. DAGMan hands the same on to its nodes, so for a DAG it must suit them all.
pub fn of_submission(agreement: &Submission) -> Attributes {
    if agreement.origin != Origin::Dag {
        return of_task(agreement, Some(""));
    }
    let terms = &agreement.terms;
    let start = terms.plan.as_ref().and_then(Plan::start).map(|first| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.+".contains(c);
        let later = (planned(terms).filter(|(_, window)| window.start > first))
            .filter(|(task, _)| task.name.chars().all(is_plain))
            .take(MAX_INHERITED_STARTS);
        let start = later.fold(first.seconds().to_string(), |others, (task, window)| {
            let (name, start) = (quote(&task.name), window.start.seconds());
            format!("ifThenElse(MY.DAGNodeName =?= {name}, {start}, {others})")
        });
        (format!("ifThenElse({IS_DAGMAN}, 0, {start})"), format!("{first} or later"))
    });
    let mut attributes = common(agreement, start);
    attributes.extend(terms.max_time.into_iter().flat_map(|most| max_time(most, true)));
    attributes
}

pub fn max_time(most: Duration, spares_dagman: bool) -> Attributes {
    let mut limit = most.as_secs().max(1).to_string();
    if spares_dagman {
        limit = format!("ifThenElse({IS_DAGMAN}, undefined, {limit})");
    }
    let allowed = format!("{limit} + {LOST_TIME}");
    [(MAX_TIME.into(), limit), (ALLOWED_TIME.into(), allowed)].into()
}

fn planned(terms: &Terms) -> impl Iterator<Item = (&Task, &Window)> {
    let tasks = terms.deadline.iter().flat_map(|deadline| &deadline.tasks);
    tasks.zip(terms.plan.iter().flat_map(|plan| &plan.windows))
}

/// `start` is an expression for the agreed start, and the same in words.
fn common(agreement: &Submission, start: Option<(String, String)>) -> Attributes {
    let terms = &agreement.terms;
    // A worker with no agent, or no benchmark, ranks last and stays usable.
    let rank = match terms.ranking {
        Ranking::AsWritten => "0",
        Ranking::Efficient => "TARGET.RoostHepScorePerWatt ?: TARGET.RoostKflopsPerWatt ?: 0",
        Ranking::Fastest => "TARGET.KFlops ?: 0",
    };
    let workers = match terms.waking {
        Waking::Never | Waking::ForBacklog => "TARGET.Offline =!= True",
        Waking::After(_) | Waking::AtOnce => "true",
    };
    let marker = start.is_some().then(|| (DAEMONS_ONLY, "true".to_owned()));
    // Before its start the job is refused by the schedd and by the negotiator, which alone sets
    // SubmitterUserPrio. `condor_q -better-analyze` gets a sentence, which is not false: it shows
    // the workers that will match, where it would otherwise warn that none does.
    let requirements = start.map_or(workers.to_owned(), |(start, in_words)| {
        let why = quote(&format!("waits for its agreed start at {in_words}"));
        let is_tool =
            format!("isUndefined(MY.{DAEMONS_ONLY}) && isUndefined(MY.SubmitterUserPrio)");
        format!("ifThenElse(time() >= {start}, {workers}, ifThenElse({is_tool}, {why}, false))")
    });
    let pairs = [
        (AGREEMENT, quote(&agreement.id.to_string())),
        (PRIORITY, quote(terms.priority.name())),
        (RANK, rank.to_owned()),
        (REQUIREMENTS, requirements),
    ];
    pairs.into_iter().chain(marker).map(|(name, value)| (name.to_owned(), value)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_drop_in_allows_a_job_the_same_lost_time() {
        let drop_in = include_str!("../../../systemd/condor/60-roost-broker.conf");
        assert!(drop_in.replace("\\\n  ", "").contains(super::LOST_TIME));
    }
}
