use super::*;

const ORDER: SleepOrder = SleepOrder {
    id: OrderId(1),
    idle_for: Duration::from_secs(90),
    force: false,
    drain: false,
    has_other_means: false,
    alarm_after: Duration::from_secs(3600),
};
const FORCED: SleepOrder = SleepOrder { force: true, ..ORDER };

/// A node that has been idle for 100 s, whose startd hears of a lease at once.
struct Node {
    sleeper: Sleeper,
    now: Moment,
    gate: Gate,
    done: Vec<SleepAction>,
}

impl Node {
    fn new() -> Self {
        let now = Moment::ZERO + Duration::from_secs(100);
        Self { sleeper: Sleeper::new(Moment::ZERO), now, gate: Gate::Open, done: vec![] }
    }

    fn send(&mut self, event: SleepEvent) {
        for action in self.sleeper.handle(self.now, event) {
            match action {
                CloseUntil(end) => self.gate = Gate::ClosedUntil(end),
                Reopen => self.gate = Gate::Open,
                _ => {}
            }
            self.done.push(action);
        }
    }

    /// Does whatever is waited for, with these findings.
    fn step(&mut self, hindrances: &[Hindrance]) {
        let Errand { step, order, .. } = self.sleeper.errand.expect("an order in hand");
        let found = Inspection { hindrances: hindrances.to_vec(), gate: self.gate };
        match step {
            Step::Checking(ticket) | Step::Confirming(ticket) | Step::LastCheck(ticket) => {
                self.send(SleepEvent::Inspected(ticket, found));
            }
            Step::Arming(ticket) => self.send(SleepEvent::Armed(ticket, Ok(()))),
            Step::Ready => self.send(SleepEvent::Cleared(order.id)),
            Step::HangingUp(ticket) => self.send(SleepEvent::HungUp(ticket)),
            Step::Pausing | Step::Asleep => self.wait(),
        }
    }

    fn wait(&mut self) {
        self.now = self.sleeper.deadline().unwrap();
        self.send(SleepEvent::Tick);
    }

    fn after(order: SleepOrder, steps: usize) -> Self {
        let mut node = Self::new();
        node.send(SleepEvent::Order(order));
        (0..steps).for_each(|_| node.step(&[]));
        node
    }

    fn told(&self) -> String {
        let name = |action| format!("{action:?}").split('(').next().unwrap().to_owned();
        self.done.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn refusal(&self) -> Hindrance {
        assert_eq!((self.sleeper.phase(), self.gate), (Phase::Open, Gate::Open), "{}", self.told());
        assert_eq!(self.told().contains("HangUp"), self.told().ends_with("Redial"));
        self.sleeper.refused().unwrap().1
    }
}

const TO_READY: usize = 4;
const TO_ASLEEP: usize = 7;

#[test]
fn a_node_closes_confirms_arms_and_checks_again_before_it_suspends() {
    assert_eq!(Node::after(ORDER, TO_READY).sleeper.phase(), Phase::Ready(ORDER.id));
    let told = Node::after(ORDER, TO_ASLEEP).told();
    assert_eq!(told, "Inspect CloseUntil Inspect Arm Inspect HangUp Suspend");
}

#[test]
fn a_machine_that_has_just_woken_is_idle_from_zero() {
    let mut node = Node::after(ORDER, TO_ASLEEP);
    node.now = node.now + Duration::from_secs(7200);
    node.send(SleepEvent::Resumed);
    assert!(node.told().ends_with("Suspend Reopen Redial"));
    assert_eq!(node.sleeper.idle_for(node.now), Duration::ZERO);
    node.send(SleepEvent::Order(SleepOrder { id: OrderId(2), ..ORDER }));
    assert_eq!(node.refusal(), Hindrance::NotIdleLongEnough);
}

#[test]
fn force_never_overrides_a_job_a_claim_a_person_or_an_inhibitor_at_any_step() {
    let (person, inhibitor) = (Hindrance::Person("ann".into()), Hindrance::Inhibitor("apt".into()));
    for hindrance in [Hindrance::Job, Hindrance::Claim, person, inhibitor] {
        for steps in 0..TO_ASLEEP {
            let mut node = Node::after(FORCED, steps);
            node.send(SleepEvent::Observed(vec![hindrance.clone()]));
            assert_eq!(node.refusal(), hindrance);
        }
        for steps_to_an_inspection in [0, 2, 5] {
            let mut node = Node::after(FORCED, steps_to_an_inspection);
            node.step(std::slice::from_ref(&hindrance));
            assert_eq!(node.refusal(), hindrance);
            assert_eq!(node.sleeper.idle_for(node.now), Duration::ZERO);
        }
    }
}

#[test]
fn a_node_that_cannot_be_woken_sleeps_only_by_force_or_with_other_means() {
    let by_bmc = SleepOrder { has_other_means: true, ..ORDER };
    for (order, goes_on) in [(ORDER, false), (FORCED, true), (by_bmc, true)] {
        let mut node = Node::after(order, TO_READY - 1);
        let Some(&Arm(ticket, _)) = node.done.last() else { panic!("{}", node.told()) };
        node.send(SleepEvent::Armed(ticket, Err(Hindrance::CannotBeWoken("off".into()))));
        assert_eq!(node.sleeper.phase() == Phase::Ready(order.id), goes_on);
    }
}

#[test]
fn an_order_ends_with_its_connection_until_it_is_cleared_and_can_be_withdrawn_until_the_suspend() {
    for steps in 0..TO_ASLEEP {
        let mut node = Node::after(ORDER, steps);
        node.send(SleepEvent::Disconnected);
        assert_eq!(node.sleeper.phase() == Phase::Open, steps <= TO_READY);
        node.send(SleepEvent::StayAwake);
        assert!(matches!(node.refusal(), Hindrance::CannotSleep(_)));
    }
}

#[test]
fn silence_at_any_step_reopens_the_node() {
    for steps in 0..TO_ASLEEP {
        let mut node = Node::after(ORDER, steps);
        node.send(SleepEvent::Cleared(OrderId(9)));
        let began = node.now;
        while node.sleeper.deadline().is_some() {
            node.wait();
        }
        assert!(matches!(node.refusal(), Hindrance::CannotSleep(_)));
        assert!(node.now.since(began) <= Duration::from_secs(61));
    }
}

#[test]
fn a_suspend_keeps_the_node_closed_until_it_fails() {
    let mut node = Node::after(ORDER, TO_ASLEEP);
    node.send(SleepEvent::StayAwake);
    (0..100).for_each(|_| node.wait());
    assert_eq!(node.gate, Gate::ClosedUntil(node.now + LEASE));
    node.send(SleepEvent::Failed(cannot("a driver said no")));
    assert_eq!(node.refusal(), cannot("a driver said no"));
}

#[test]
fn a_drain_waits_for_jobs_and_claims_and_asks_nothing_while_a_job_runs() {
    let mut node = Node::new();
    node.send(SleepEvent::Observed(vec![Hindrance::Job, Hindrance::OutsideLoad]));
    node.send(SleepEvent::Order(SleepOrder { drain: true, ..ORDER }));
    node.step(&[Hindrance::Job]);
    (0..1000).for_each(|_| node.wait());
    assert_eq!(node.told().matches("Inspect").count(), 1);
    assert_eq!(node.gate, Gate::ClosedUntil(node.now + LEASE));

    node.send(SleepEvent::Observed(vec![]));
    (0..40).for_each(|_| node.step(&[Hindrance::Claim]));
    assert_eq!(node.sleeper.phase(), Phase::Draining(ORDER.id));
    while !node.done.contains(&Suspend) {
        node.step(&[]);
    }
    assert!(!node.done.contains(&Reopen));
}

#[test]
fn a_startd_that_shows_only_an_earlier_orders_lease_is_not_closed() {
    let mut node = Node::after(ORDER, 1);
    let stale = node.gate;
    node.send(SleepEvent::StayAwake);
    node.send(SleepEvent::Order(SleepOrder { id: OrderId(2), ..ORDER }));
    while node.sleeper.phase() != Phase::Open {
        node.gate = stale;
        node.step(&[]);
    }
    assert_eq!(node.refusal(), cannot("the startd does not show that it is closed"));
}

#[test]
fn a_lease_that_has_nearly_run_out_fails_the_last_check() {
    let mut node = Node::after(ORDER, TO_READY + 1);
    node.now = node.now + Duration::from_secs(61);
    node.step(&[]);
    assert_eq!(node.refusal(), cannot("the startd did not stay closed"));
}
