//! Tells the planner from when each of the idle jobs may have a worker woken.

use std::collections::BTreeMap;

use roost_model::Timestamp;
use roost_model::power::Demand;
use roost_terms::agreement::{AgreementId, Waking};

use super::Settings;
use crate::power::Waiting;

/// Those of a demand's jobs that are in one cluster, and so under one agreement if any.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lot {
    /// The demand's place in the list.
    pub demand: usize,
    pub jobs: u64,
    /// Since when they wait. For deferred jobs it is still to come.
    pub since: Timestamp,
    pub waking: Waking,
    /// Whether a worker that is awake could come free for them. If not, waiting gains nothing.
    pub has_awake_worker: bool,
    pub agreement: Option<AgreementId>,
}

/// Also gives the agreements for whose jobs the backlog rule wakes workers, and for how many.
pub fn waiting(
    demands: &[Demand],
    lots: &[Lot],
    settings: &Settings,
    now: Timestamp,
) -> (Vec<Waiting>, BTreeMap<AgreementId, u64>) {
    let is_backlog = |lot: &Lot| lot.waking == Waking::ForBacklog && settings.rules.backlog;
    let backlog = lots.iter().map(|lot| (if is_backlog(lot) { lot.jobs } else { 0 }, lot.since));
    let relief = settings.backlog.relief(&backlog.collect::<Vec<_>>(), now);

    // By demand and by whether they may wake yet, so that many clusters make few classes. Each of
    // those that may not is moved over by the first survey after its time.
    let mut classes = BTreeMap::<(usize, bool), (u64, Timestamp, Timestamp)>::new();
    let mut relieved = BTreeMap::new();
    let mut add = |lot: &Lot, jobs: u64, from: Timestamp| {
        if jobs > 0 {
            let class = classes.entry((lot.demand, from > now)).or_insert((0, lot.since, from));
            *class = (class.0 + jobs, class.1.min(lot.since), class.2.max(from));
        }
    };
    for (lot, relief) in lots.iter().zip(relief) {
        let ahead = lot.since - settings.wake_ahead;
        let from = match lot.waking {
            // Until then, deferred jobs keep no worker from sleeping either.
            _ if ahead > now => continue,
            Waking::Never | Waking::ForBacklog => Timestamp::MAX,
            Waking::After(wait) if lot.has_awake_worker => lot.since + wait,
            Waking::After(_) => lot.since,
            Waking::AtOnce => ahead,
        };
        add(lot, lot.jobs - relief, from);
        add(lot, relief, now);
        if let Some(agreement) = lot.agreement.filter(|_| relief > 0) {
            *relieved.entry(agreement).or_default() += relief;
        }
    }
    // The negotiator may run fewer jobs than are idle. Those that may wake come first.
    let mut left: Vec<u64> = demands.iter().map(|demand| demand.jobs).collect();
    let class = |((place, _), (jobs, since, may_wake_from)): ((usize, bool), (u64, _, _))| {
        let jobs = jobs.min(left[place]);
        left[place] -= jobs;
        let demand = || Demand { jobs, since, ..demands[place].clone() };
        (jobs > 0).then(|| Waiting { demand: demand(), may_wake_from })
    };
    (classes.into_iter().filter_map(class).collect(), relieved)
}
