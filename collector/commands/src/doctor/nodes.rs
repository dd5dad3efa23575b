//! Checks the nodes, by what the ledger last heard of each.

use roost_core::power::{Record, State};
use roost_link::CERTIFICATE_LIFETIME;
use roost_model::{CLOCK_TOLERANCE, Quality};
use roost_program::{Findings, clock};
use roost_store::access::Member;
use roost_store::{Ledger, LedgerError, Node};

use crate::power::Standing;
use crate::text::a_few;

const ON_THE_NODE: &str = "run `roost-agent doctor` there";

pub(super) fn examine(
    ledger: &Ledger,
    nodes: &[Node],
    collector_runs: bool,
    findings: &mut Findings,
) -> Result<(), LedgerError> {
    if nodes.is_empty() {
        let fix = "give each worker a token from `roost token create`, and open the UDP port";
        findings.warn("nodes", "none is enrolled", fix);
        return Ok(());
    }
    findings.ok("nodes", format_args!("{} enrolled", nodes.len()));
    let (mut records, now) = (ledger.power_records()?, clock::now());
    let nodes: Vec<(&Node, Record)> =
        nodes.iter().map(|node| (node, records.remove(&node.name).unwrap_or_default())).collect();
    let mut check =
        |check, [well, amiss, fix]: [&str; 3], is_amiss: &dyn Fn(&Node, &Record) -> bool| {
            let found = nodes.iter().filter(|(node, record)| is_amiss(node, record));
            match a_few(found.map(|(node, _)| &node.name)) {
                Some(names) => findings.warn(check, format_args!("{amiss}: {names}"), fix),
                None => findings.ok(check, well),
            }
        };
    let state = |node: &Node, record: &Record| Standing::of(node, record, true, now).state;
    if collector_runs {
        check(
            "udp",
            ["every node that is awake gets through", "out of reach", ON_THE_NODE],
            &|node, record| state(node, record) == State::Unreachable,
        );
    }
    let tolerance = CLOCK_TOLERANCE.as_micros();
    check(
        "clocks",
        ["every node's agrees with the collector's", "far from the collector's", "turn on NTP"],
        &|node, _| node.skew_micros.is_some_and(|skew| u128::from(skew.unsigned_abs()) > tolerance),
    );
    check(
        "meters",
        ["no node's watts are only modelled", "too rough to bill from", ON_THE_NODE],
        &|node, _| node.quality == Some(Quality::Modelled),
    );
    check(
        "wake-on-lan",
        ["every node offers a card to wake", "no card can wake", ON_THE_NODE],
        &|node, record| node.connected && record.wake_on_lan.is_none(),
    );
    check(
        "waking",
        [
            "no node has failed to wake",
            "failed to wake",
            "turn wake-on-LAN on in the firmware, then `roost wake --test NODE`",
        ],
        &|node, record| {
            state(node, record) == State::WakeFailed
                || record.quarantine.is_some_and(|end| end > now)
        },
    );
    let members = [ledger.enrolled_nodes()?, ledger.enrolled_brokers()?].concat();
    let is_expired = |member: &&Member| {
        !member.is_revoked
            && member.retired.is_none()
            && member.certified + CERTIFICATE_LIFETIME < now
    };
    match a_few(members.iter().filter(is_expired).map(|member| &member.name)) {
        Some(names) => findings.warn(
            "certificates",
            format_args!("expired: {names}"),
            "start each within a year, and it renews; or `roost node retire` it",
        ),
        None => findings.ok("certificates", "none has expired"),
    }
    Ok(())
}
