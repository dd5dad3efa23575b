//! The bytes of the messages that are not records. They change only with the protocol's name.

use std::net::IpAddr;
use std::time::Duration;

use roost_model::power::*;
use roost_model::{
    Energy, Interface, JobId, KflopsSource, MacAddress, NodeFacts, Pue, StreamId, Timestamp, Watts,
};
use roost_terms::agreement::{self, AgreementId, JobRange};

use crate::broker::{self, BrokerMessage, Notice, PoolMessage, Progress, Question, Report};
use crate::golden::assert_bytes;
use crate::*;

const MAC: MacAddress = MacAddress([1, 2, 3, 4, 5, 6]);
const NOW: Timestamp = Timestamp::from_micros(7);

fn packet() -> MagicPacket {
    MagicPacket { mac: MAC, secure_on: Some([9; 6]), network: (IpAddr::from([10, 0, 0, 1]), 24) }
}

#[test]
fn a_nodes_greeting_and_status_keep_their_bytes() {
    let facts = NodeFacts {
        agent_version: "v".into(),
        machine: Some("m".into()),
        hardware: "h".into(),
        cores: 4,
        kflops: Some((5, KflopsSource::Benchmark)),
        full_load: Watts::whole(2),
        interfaces: vec![Interface {
            name: "e".into(),
            mac: MAC,
            networks: vec![packet().network],
        }],
        interval: Duration::from_secs(10),
        hs23: None,
    };
    let hello = Hello { stream: StreamId(3), facts: facts.clone(), now: NOW };
    let status = PowerStatus {
        phase: Phase::Ready(OrderId(1)),
        hindrances: vec![Hindrance::Claim, Hindrance::Person("p".into())],
        idle_for: Duration::from_secs(2),
        refused: Some((OrderId(3), Hindrance::CannotSleep("c".into()))),
        wake_on_lan: Some(packet()),
        kind: SleepKind::PowerOff,
        asleep_watts: Watts::whole(1),
        idle_watts: Watts::whole(2),
    };
    assert_bytes(
        AgentMessage::Hello(hello),
        "0003017601016d016804010501000000000000004001016501020304050601000a000001180a00000e",
    );
    assert_bytes(
        AgentMessage::Facts(facts),
        "02017601016d016804010501000000000000004001016501020304050601000a000001180a0000",
    );
    assert_bytes(
        AgentMessage::Power(status),
        "0302010201020170020001030701630101020304050601090909090909000a0000011802000000000000f03f0000000000000040",
    );
    assert_bytes(AgentMessage::Calibration(Some("c".into())), "04010163");
}

#[test]
fn restrictions_and_clock_curves_keep_their_bytes() {
    let (clock, two, lasts) =
        (Frequency::from_khz(0x10000), Watts::whole(2), Duration::from_secs(3));
    let restriction =
        Restriction { clock: Some(clock), gpu_watts: Some(two), is_closed: true, is_paused: false };
    let order = RestrictionOrder { restriction, lasts };
    assert_bytes(CollectorMessage::Restrict(order), "0801fc0000010001000000000000004001000300");
    let gpus = vec![GpuRange { least: two, default: two }];
    let offer = Offer { clocks: Ok(vec![clock]), gpus, can_close: true, can_pause: false };
    assert_bytes(
        AgentMessage::Restriction(RestrictionStatus { offer, in_force: Restriction::NONE, lasts }),
        "050001fc0000010001000000000000004000000000000000400100000000000300",
    );
    let curve = ClockCurve::new(vec![ClockPoint { clock, watts: two, work: 1.0 }]).unwrap();
    let points = "01fc000001000000000000000040000000000000f03f";
    assert_bytes(AgentMessage::ClockCurve(curve.clone()), &format!("06{points}"));
    assert_bytes(CollectorMessage::ClockCurve(Some(curve)), &format!("0901{points}"));
    let (energy, idle) = (Energy::from_microjoules(5), Energy::from_microjoules(4));
    let stretch = roost_model::Restricted {
        start: NOW,
        elapsed: lasts,
        restriction,
        speed: 1.0,
        energy,
        idle,
    };
    assert_bytes(
        roost_model::Entry::Restricted(stretch),
        "020e030001fc000001000100000000000000400100000000000000f03f0504",
    );
}

#[test]
fn lent_readings_keep_their_bytes() {
    use roost_model::hardware::{NodeReadings, Point};
    let points = vec![Point { load: 1.0, watts: 2.0, rapl: None, gpus: 0.0 }];
    let bytes = "01000000000000f03f0000000000000040000000000000000000";
    assert_bytes(AgentMessage::Readings(points.clone()), &format!("07{bytes}"));
    let lent = vec![NodeReadings { node: "n".parse().unwrap(), points }];
    assert_bytes(CollectorMessage::Readings(lent), &format!("0a01016e{bytes}"));
}

#[test]
fn the_collectors_orders_keep_their_bytes() {
    let order = SleepOrder {
        id: OrderId(1),
        idle_for: Duration::from_secs(2),
        force: true,
        drain: false,
        has_other_means: true,
        alarm_after: Duration::from_secs(3),
    };
    let settings = Settings { pue: Pue::new(1.5).unwrap(), hs23: None };
    assert_bytes(CollectorMessage::Settings(settings), "02000000000000f83f00");
    assert_bytes(CollectorMessage::Sleep(order), "030102000100010300");
    assert_bytes(CollectorMessage::Cleared(OrderId(1)), "0401");
    assert_bytes(CollectorMessage::StayAwake, "05");
    assert_bytes(CollectorMessage::Relay(packet()), "0601020304050601090909090909000a00000118");
    assert_bytes(CollectorMessage::Calibration("c".into()), "070163");
}

#[test]
fn a_brokers_messages_keep_their_bytes() {
    let (agreement, job) = (AgreementId::from_number(5), JobId { cluster: 1, proc: 2 });
    let jobs = JobRange { cluster: 1, first: 2, last: 3 };
    let progress = Progress::Queued { jobs, submitted: NOW, task: Some("t".into()) };
    let report = Report::Progress { agreement, at: NOW, trigger: "q".into(), progress };
    let (user, state) = ("u".into(), agreement::JobState::Idle);
    let queued = broker::QueuedJob { job, user, submitted: NOW, state, starts: 3 };
    let energy = broker::JobEnergy { job, facility_joules: 2.0, is_total: true };
    let hello = broker::Hello { stream: StreamId(3), schedd: "s".into() };
    assert_bytes(BrokerMessage::Hello(hello), "00030173");
    assert_bytes(BrokerMessage::Ask(9, Question::Energy(vec![queued])), "01090101010201750e0003");
    assert_bytes(BrokerMessage::Reports(vec![(9, report)]), "02010901050e0171000102030e010174");
    assert_bytes(BrokerMessage::Noted(vec![9]), "030109");
    assert_bytes(PoolMessage::Stored(9), "0409");
    let answer = PoolMessage::Answer(9, broker::Answer::Energy(vec![energy]));
    assert_bytes(answer, "030901010102000000000000004001");
    assert_bytes(PoolMessage::Notice(9, Notice::AtRisk(agreement, None)), "0509010500");
    let asker = broker::Asker { user: "u".into(), address: "a".into(), is_root: true };
    let command = broker::Command {
        name: "n".into(),
        arguments: vec![("k".into(), vec!["v".into()])],
        format: "f".into(),
        columns: vec!["c".into()],
        wide: true,
        sort: Some("s".into()),
        limit: Some(4),
    };
    assert_bytes(
        Question::Run(asker, Box::new(command)),
        "020175016101016e01016b0101760166010163010101730104",
    );
    assert_bytes(broker::Answer::Remark("r".into()), "030172");
}

#[test]
fn a_negotiation_and_the_rules_keep_their_bytes() {
    use agreement::{Deadline, Goal, Negotiation, Origin, Outlay, Plan, Priority, RogueRules};
    use agreement::{Relationship, Rules, Sanction, State, Subject, Submission, Task, Terms};
    use agreement::{WhenDown, Window};

    let (estimate, max_time) = (Some(Duration::from_secs(1)), Some(Duration::from_secs(2)));
    let (name, parents) = ("a".into(), vec![3]);
    let task =
        Task { name, parents, jobs: 4, cores: 5, memory_mib: 6, gpus: 7, estimate, max_time };
    let deadline = Deadline {
        earliest: None,
        finish_by: NOW,
        goal: Goal::Cleanest,
        tasks: vec![task],
        terms_file: Some("t".into()),
        only_on: vec!["w".into()],
    };
    let plan = Plan {
        windows: vec![Window { start: NOW, finish: NOW, cores: 5, estimate, max_time }],
        expected: Outlay { facility_joules: Some(8), cost: Some(9), carbon: Some(10) },
        unshifted: Outlay::default(),
        price: Some(11),
        currency: Some("EUR".into()),
    };
    let (deadline, plan) = (Some(deadline), Some(plan));
    let submission = Submission {
        id: AgreementId::from_number(5),
        version: 1,
        state: State::Proposed,
        made: NOW,
        schedd: "s".into(),
        user: "u".into(),
        groups: vec!["g".into()],
        relationship: Some("r".into()),
        origin: Origin::Dag,
        label: "l".into(),
        terms: Terms { deadline, plan, ..Terms::asking(Priority::High) },
    };
    let negotiation = Box::new(Negotiation::open(12, submission, "o"));
    assert_bytes(
        BrokerMessage::Ask(9, Question::turn(*negotiation, true, &Default::default())),
        "0109000c0501000e0173017501016701017201016c020003000001000e0101016101030405060701010001020001\
         017401017701010e0e0501010001020001080112011400000001160103455552000000000001000000016f000000010000",
    );
    let second = Duration::from_secs(1);
    let rogue = RogueRules {
        max_restarts: 2,
        max_run_time: second * 3,
        grace: second * 4,
        keep_for: second * 5,
        unbrokered_is_rogue: true,
        action: Sanction::Hold,
        action_since: NOW,
        max_actions_per_hour: 6,
    };
    let relationship = Relationship {
        name: "r".into(),
        version: 1,
        subject: Subject::Group("g".into()),
        hosts: "*".into(),
        priorities: vec![Priority::Low],
        default: Priority::Low,
    };
    let rules = Rules {
        relationships: vec![relationship],
        when_down: WhenDown::Refuse,
        efficient: true,
        normal_wait: Some(second),
        backlog: false,
        rogue: Some(rogue),
        zone: "UTC".into(),
    };
    assert_bytes(
        PoolMessage::Rules(rules),
        "0201017201010167012a010000010101010000010203000400050001010e0603555443",
    );
}

#[test]
fn a_deadlines_limits_keep_their_bytes() {
    let (name, in_use) = ("c".into(), vec![(NOW, 5)]);
    let cap = agreement::Cap { name, most: 3, takes: vec![4], is_per_core: true, in_use };
    assert_bytes(
        agreement::Limits { widths: vec![2], caps: vec![cap] },
        "010201016303010401010e05",
    );
}
