//! The bytes of version 1 of the messages that are not records. They must never change.

use std::net::IpAddr;
use std::time::Duration;

use roost_model::agreement::{AgreementId, JobEnergy, JobRange};
use roost_model::power::*;
use roost_model::*;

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
        "0003017601016d016804010501000000000000004001016501020304050601000a000001180a000e",
    );
    assert_bytes(
        AgentMessage::Facts(facts),
        "02017601016d016804010501000000000000004001016501020304050601000a000001180a00",
    );
    assert_bytes(
        AgentMessage::Power(status),
        "0302010201020170020001030701630101020304050601090909090909000a0000011802000000000000f03f0000000000000040",
    );
    assert_bytes(AgentMessage::Calibration(Some("c".into())), "04010163");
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
    let settings = Settings { pue: Pue::new(1.5).unwrap() };
    assert_bytes(CollectorMessage::Settings(settings), "02000000000000f83f");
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
    let (it, is_running) = (Energy::from_microjoules(4), true);
    let energy = JobEnergy { job, attempts: 3, is_running, it, facility_joules: 2.0 };
    let hello = broker::Hello { stream: StreamId(3), schedd: "s".into() };
    assert_bytes(BrokerMessage::Hello(hello), "00030173");
    assert_bytes(BrokerMessage::Ask(9, Question::Energy(vec![job])), "010901010102");
    assert_bytes(BrokerMessage::Reports(vec![(9, report)]), "02010901050e0171000102030e010174");
    assert_bytes(BrokerMessage::Noted(vec![9]), "030109");
    assert_bytes(PoolMessage::Stored(9), "0409");
    let notice = PoolMessage::Notice(9, Notice::Energy(agreement, vec![energy]));
    assert_bytes(notice, "050901050101020301040000000000000040");
}
