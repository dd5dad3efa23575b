//! Negotiation between any policies, and what priorities mean to the planner.

use std::time::Duration;

use roost_core::agreements::policy::{self, Lot, Settings};
use roost_model::Timestamp;
use roost_model::power::{Demand, Resources};
use roost_terms::agreement::*;
use roost_terms::policy::BacklogRule;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(seconds)
}

fn opening(priority: Priority) -> Negotiation {
    let submission = Submission {
        id: AgreementId::from_random(1),
        version: 0,
        state: State::Proposed,
        made: at(0),
        schedd: "submit".into(),
        user: "ann@example.org".into(),
        groups: Vec::new(),
        relationship: None,
        origin: Origin::Submitted,
        label: "job.sub".into(),
        terms: Terms::asking(priority),
    };
    Negotiation::open(1, submission, "a test")
}

/// Rejects one change, and proposes another whenever it can.
struct Stubborn {
    rejects: Option<Change>,
    insists_on: Option<Change>,
}

impl Policy for Stubborn {
    fn name(&self) -> &'static str {
        "stubborn"
    }

    fn change_proposed(&mut self, _: &Submission, proposal: &Proposal) -> Vote {
        let is_against = self.rejects.as_ref() == Some(&proposal.change);
        if is_against { Vote::Reject("no".into()) } else { Vote::Ignore }
    }

    fn on_changed(&mut self, _: &Submission, _: &Proposal) -> Vec<Change> {
        Vec::from_iter(self.insists_on.clone())
    }

    fn on_change_failed(&mut self, _: &Submission, _: &Proposal) -> Vec<Change> {
        Vec::from_iter(self.insists_on.clone())
    }
}

fn alone(priority: Priority, rules: &Rules, broker: Stubborn) -> Negotiation {
    let mut negotiation = opening(priority);
    roost_terms::policy::settle_alone(&mut negotiation, rules, &mut [Box::new(broker)], at(0));
    negotiation
}

#[test]
fn a_change_that_one_party_rejects_does_not_hold_and_the_rest_do() {
    let broker = Stubborn { rejects: Some(Change::Rank(Ranking::Efficient)), insists_on: None };
    let done = alone(Priority::Low, &Rules::default(), broker);
    assert_eq!(done.verdict(), Some(&Decision::Agreed));
    let terms = done.agreement.terms;
    assert_eq!((terms.ranking, terms.waking), (Ranking::AsWritten, Waking::ForBacklog));
}

#[test]
fn policies_that_never_settle_are_stopped_and_nothing_is_agreed() {
    let undo = Change::Rank(Ranking::AsWritten);
    // The first fights the pool's policy, and the second only itself.
    for rejects in [None, Some(undo.clone())] {
        let broker = Stubborn { rejects, insists_on: Some(undo.clone()) };
        let done = alone(Priority::Normal, &Rules::default(), broker);
        let error = done.verdict().unwrap().to_string();
        assert!(error.starts_with("the policies did not settle within 6 rounds"), "{error}");
        assert_eq!(done.agreement.state, State::Refused);
    }
}

#[test]
fn a_collector_that_is_lost_after_the_proposal_went_out_still_caps_the_priority() {
    let mut negotiation = opening(Priority::Highest);
    negotiation.take_turn(&mut roost_terms::policy::broker(), at(0));
    roost_terms::policy::settle_alone(
        &mut negotiation,
        &Rules::default(),
        &mut roost_terms::policy::broker(),
        at(0),
    );
    assert_eq!(negotiation.verdict(), Some(&Decision::Agreed));
    let (ranking, waking) = (Ranking::Efficient, Waking::After(Rules::NORMAL_WAIT));
    assert_eq!(
        negotiation.agreement.terms,
        Terms { ranking, waking, ..Terms::asking(Priority::Normal) }
    );
}

#[test]
fn the_most_particular_relationships_hold_and_those_of_one_rank_add_up() {
    use Priority::{High, Highest, Low, Normal};
    let with = |subject, priorities: &[Priority]| Relationship {
        name: format!("{subject}"),
        version: 1,
        subject,
        hosts: "*".into(),
        priorities: priorities.into(),
        default: priorities[0],
    };
    let all = [
        with(Subject::Everyone, &[Low]),
        with(Subject::Group("a".into()), &[Normal]),
        with(Subject::Group("b".into()), &[High]),
        with(Subject::User("ann".into()), &[Highest]),
        with(Subject::User("bob@elsewhere".into()), &[Highest]),
    ];
    let of = |user, groups: &[String]| roost_terms::policy::rights(&all, user, groups).priorities;
    let groups = ["a".to_owned(), "b".to_owned()];
    assert_eq!(of("bob@here", &[]), [Low]);
    assert_eq!(of("bob@here", &groups), [Normal, High]);
    assert_eq!(of("ann@here", &groups), [Highest]);
    assert_eq!(roost_terms::policy::rights(&all[1..], "bob@here", &[]).priorities, [Low, Normal]);
}

/// At 1000, of lots of one demand: how many jobs may wake a worker, and how many may not.
fn wakers(runnable: u64, lots: &[(u64, i64, Waking)]) -> (u64, u64) {
    wakers_if(true, runnable, lots)
}

fn wakers_if(has_awake_worker: bool, runnable: u64, lots: &[(u64, i64, Waking)]) -> (u64, u64) {
    let (request, machines) = (Resources::default(), Vec::new().into());
    let demand = Demand { jobs: runnable, request, since: at(0), machines };
    let lot = |&(jobs, since, waking): &_| Lot {
        demand: 0,
        jobs,
        since: at(since),
        waking,
        has_awake_worker,
        agreement: None,
    };
    let backlog = BacklogRule { jobs: 100, wait: Duration::from_secs(600), percent: 25 };
    let (lots, settings) =
        (Vec::from_iter(lots.iter().map(lot)), Settings { backlog, ..Settings::default() });
    let (waiting, _) = policy::waiting(&[demand], &lots, &settings, at(1000));
    let sum = |may: bool| {
        let classes = waiting.iter().filter(|class| (class.may_wake_from <= at(1000)) == may);
        classes.map(|class| class.demand.jobs).sum()
    };
    (sum(true), sum(false))
}

#[test]
fn low_never_wakes_normal_waits_and_high_wakes_at_once() {
    let normal = Waking::After(Duration::from_secs(300));
    assert_eq!(wakers(500, &[(500, 0, Waking::Never)]), (0, 500));
    assert_eq!(wakers(7, &[(3, 700, normal), (4, 701, normal)]), (3, 4));
    assert_eq!(wakers(51, &[(50, 0, Waking::ForBacklog), (1, 1000, Waking::AtOnce)]), (1, 50));
    assert_eq!(wakers(1, &[(50, 0, Waking::ForBacklog), (2, 1000, Waking::AtOnce)]), (1, 0));
}

#[test]
fn with_no_awake_worker_to_wait_for_normal_wakes_at_once_and_low_still_never() {
    let lots = [(3, 1000, Waking::After(Duration::from_secs(300))), (4, 1000, Waking::ForBacklog)];
    assert_eq!([true, false].map(|is_awake| wakers_if(is_awake, 7, &lots)), [(0, 7), (3, 4)]);
}

#[test]
fn a_backlog_wakes_for_a_share_of_the_jobs_that_have_waited() {
    let low = Waking::ForBacklog;
    assert_eq!(wakers(199, &[(99, 0, low), (100, 401, low)]), (0, 199));
    assert_eq!(wakers(199, &[(99, 0, low), (100, 400, low)]), (50, 149));
}

#[test]
fn deferred_jobs_are_no_demand_until_shortly_before_their_start() {
    assert_eq!(wakers(2, &[(2, 1121, Waking::AtOnce)]), (0, 0));
    assert_eq!(wakers(2, &[(2, 1120, Waking::AtOnce)]), (2, 0));
}
