//! Relationships, and what the policies make of each priority.

use roost_link::broker::Report;
use roost_program::clock;
use roost_terms::agreement::*;
use roost_terms::policy;

use crate::site::*;

fn refusal(negotiation: Negotiation) -> String {
    assert!(matches!(negotiation.verdict(), Some(Decision::Refused { .. })), "{negotiation:?}");
    negotiation.verdict().unwrap().to_string()
}

#[test]
fn the_history_has_every_proposal_vote_and_trigger() {
    let site = Site::new();
    let id = site.broker("submit").agree("ann", Terms::asking(Priority::Low)).id;
    let mut history =
        site.rows(&format!("agreement show {id}"), "version party event policy detail");
    assert_eq!(history.iter().filter(|line| line.contains(" ignored ")).count(), 16);
    history.retain(|line| !line.contains(" ignored "));
    let (low, rank) = ("a submission at low priority", "rank workers by kflops / (PUE × watts)");
    let (never, backlog) = ("never wake a worker", "wake a worker only to reduce a backlog");
    let expected = [
        format!("0 broker proposed null {low}"),
        format!("0 broker accepted submit-host {low}"),
        format!("0 pool accepted relationship {low}"),
        format!("1 pool changed null {low}"),
        format!("1 pool proposed efficient {rank}"),
        format!("1 pool accepted efficient {rank}"),
        format!("1 pool proposed priority {never}"),
        format!("1 pool accepted priority {never}"),
        format!("1 broker accepted submit-host {rank}"),
        format!("2 broker changed efficient {rank}"),
        format!("2 broker accepted submit-host {never}"),
        format!("3 broker changed priority {never}"),
        format!("3 pool proposed backlog {backlog}"),
        format!("3 pool accepted backlog {backlog}"),
        format!("3 broker accepted submit-host {backlog}"),
        format!("4 broker changed backlog {backlog}"),
        "4 null total null 0 of 0 jobs have ended".to_owned(),
    ];
    assert_eq!(history, expected);
    let triggers = site.rows(&format!("agreement show {id}"), "event policy trigger");
    assert!(triggers.contains(&format!("proposed backlog agreed: {never}")), "{triggers:?}");
}

#[test]
fn a_refusal_says_what_is_allowed_and_a_relationship_gives_the_right() {
    let site = Site::new();
    let (mut submit, mut lab) = (site.broker("submit"), site.broker("lab"));
    let high = || Terms::asking(Priority::High);
    assert_eq!(
        refusal(submit.submit("ann", high())),
        "ann@a.example may not use priority high on this host, but may use low and normal"
    );
    site.roost("relationship set staff --group staff --host sub* --priorities high,normal");
    site.roost("relationship set bob --user bob --priorities none");
    assert_eq!(submit.agree("ann", high()).relationship.as_deref(), Some("staff"));
    assert!(refusal(lab.submit("ann", high())).ends_with("low and normal"));
    assert!(refusal(submit.submit("bob", high())).contains("may not submit"));
    submit.wait_for_rules(|rules| rules.relationships.len() == 2);

    site.roost("relationship set staff --group staff --priorities low");
    site.roost("relationship remove bob");
    assert!(refusal(submit.submit("bob", high())).ends_with("only low"));
    assert_eq!(site.rows("relationship list", "name version default"), ["staff 2 low"]);
    assert_eq!(
        site.rows("relationship list --history", "name version priorities"),
        ["bob 1 none", "bob 2 removed", "staff 1 normal,high", "staff 2 low"]
    );
    assert_eq!(
        site.rows("agreement list --state refused --user bob", "priority"),
        ["high", "high"]
    );
    for (bad, cause) in [
        ("relationship set x --priorities urgent", "give low, normal, high or highest"),
        ("relationship set x --priorities low --default high", "must be one of"),
        ("relationship set x --user * --priorities none", "give one name and no glob"),
        ("relationship set x --group a,b --priorities low", "give one name and no glob"),
        ("relationship remove bob", "no relationship `bob`"),
    ] {
        let (status, _, said) = site.run(bad);
        assert!(status == 2 && said.contains(cause), "{bad}: {said}");
    }
}

#[test]
fn each_policy_can_be_switched_off() {
    let mut site = Site::new();
    site.roost("relationship set all --priorities low,normal,high,highest");
    let mut broker = site.broker("submit");
    let terms = |broker: &mut Broker, priority| {
        let terms = broker.agree("ann", Terms::asking(priority)).terms;
        (terms.ranking, terms.waking, terms.surcharge)
    };
    let (efficient, at_once) = (Ranking::Efficient, Waking::AtOnce);
    assert_eq!(terms(&mut broker, Priority::Normal), (efficient, Waking::After(minutes(5)), false));
    assert_eq!(terms(&mut broker, Priority::High), (efficient, at_once, false));
    assert_eq!(terms(&mut broker, Priority::Highest), (Ranking::Fastest, at_once, true));

    site.restart("efficient = false\n[backlog]\nenabled = false\n[rogue]\nenabled = false");
    broker = site.reconnect(broker);
    assert_eq!(terms(&mut broker, Priority::Low), (Ranking::AsWritten, Waking::Never, false));
    assert_eq!(broker.rules.rogue, None);
    site.restart("priority = false");
    broker = site.reconnect(broker);
    assert_eq!(terms(&mut broker, Priority::Highest), (efficient, at_once, false));
}

#[test]
fn rogue_jobs_are_spared_from_before_the_admin_chose_the_action() {
    let mut site = Site::new();
    let mut broker = site.broker("submit");
    let mut before = broker.proposal("ann", Terms::asking(Priority::Normal));
    before.agreement.made = clock::now() - minutes(1);
    let before = broker.negotiate(before, false).agreement;
    let remove = |broker: &mut Broker, agreement: &Submission| {
        let (offence, sanction) = (Offence::Restarted(11), Sanction::Remove);
        let change = Change::Sanction { jobs: job(7), offence, sanction };
        let proposal = Proposal { party: Party::Broker, policy: None, change, trigger: "x".into() };
        let id = clock::now().micros().cast_unsigned();
        let negotiation =
            broker.negotiate(Negotiation::begin(id, agreement.clone(), proposal), false);
        negotiation.verdict().unwrap().to_string()
    };
    assert_eq!(remove(&mut broker, &before), "the admin has chosen to warn rogue jobs");
    site.restart("[rogue]\naction = 'remove'");
    broker = site.reconnect(broker);
    let (after, rules) =
        (broker.agree("ann", Terms::asking(Priority::Normal)), broker.rules.clone());
    site.restart("[rogue]\naction = 'remove'");
    broker = site.reconnect(broker);
    assert_eq!(broker.rules, rules);
    assert_eq!(remove(&mut broker, &before), "it was queued before the admin chose to remove");
    assert_eq!(remove(&mut broker, &after), "both parties accepted");
}

#[test]
fn what_a_broker_agreed_alone_is_reconciled_with_the_relationships() {
    let site = Site::new();
    let mut broker = site.broker("submit");
    let mut alone = broker.proposal("ann", Terms::asking(Priority::Highest));
    policy::settle_alone(&mut alone, &broker.rules, &mut policy::broker(), clock::now());
    let Submission { id, terms, .. } = alone.agreement.clone();
    assert_eq!((terms.priority, terms.surcharge), (Priority::Normal, false));

    site.roost("relationship set ann --user ann --priorities low");
    broker.report(Report::Negotiation(Box::new(alone)));
    assert_eq!(broker.follow().agreement.terms.priority, Priority::Low);
    while broker.follow().agreement.terms.waking != Waking::ForBacklog {}
    let list = site.rows("agreement list", "priority waking");
    assert_eq!(list, ["low wake a worker only to reduce a backlog"]);
    let history = site.rows(&format!("agreement show {id}"), "event detail");
    assert!(history.contains(&"reconciled ann@a.example may not use normal".into()), "{history:?}");
}
