//! Checks the limits, and whether the nodes can be slowed.

use roost_model::power::RestrictionStatus;
use roost_program::{Findings, clock};
use roost_store::{Ledger, LedgerError, Node};

use crate::power::LimitState;
use crate::text::a_few;

pub(super) fn examine(
    ledger: &Ledger,
    nodes: &[Node],
    collector_runs: bool,
    findings: &mut Findings,
) -> Result<(), LedgerError> {
    let limits = LimitState::all(ledger, collector_runs, clock::now())?;
    limits.iter().for_each(|state| limit(state, findings));
    let efficient = ledger.limit_report()?.map(|report| report.efficient).unwrap_or_default();
    can_be_slowed(ledger, nodes, !limits.is_empty() || !efficient.is_empty(), findings)?;
    if !efficient.is_empty() {
        have_curves(ledger, nodes, &efficient, findings)?;
    }
    Ok(())
}

fn limit(state: &LimitState, findings: &mut Findings) {
    let name = format!("limit {} of {}", state.limit.id.0, state.limit.ceiling);
    let fix = "raise it, let more nodes be slowed and woken, or set `pause_jobs` in [power]";
    match (state.miss(), &state.standing) {
        (Some(miss), _) if state.limit.is_observed => findings.warn("limits", miss, fix),
        (Some(miss), _) => findings.fault("limits", miss, fix),
        (None, None) => findings.warn(
            "limits",
            format_args!("no collector has {name} in hand"),
            "start the collector, which takes up a new limit within seconds",
        ),
        (None, Some(standing)) if standing.nodes == 0 => {
            findings.warn(
                "limits",
                format_args!("{name} covers no node"),
                "see `roost group list`",
            );
        }
        (None, Some(_)) => findings.ok("limits", format_args!("{name} is {}", state.name())),
    }
}

fn can_be_slowed(
    ledger: &Ledger,
    nodes: &[Node],
    matters: bool,
    findings: &mut Findings,
) -> Result<(), LedgerError> {
    let controls = ledger.controls()?;
    let offers = nodes.iter().filter_map(|node| {
        let RestrictionStatus { offer, .. } = controls.get(&node.name)?.status.as_ref()?;
        Some((&node.name, offer.clocks.as_ref().err()))
    });
    let offers: Vec<_> = offers.collect();
    let unable = offers.iter().filter_map(|(name, why)| Some(format!("{name} ({})", (*why)?)));
    match a_few(unable).map(|names| format!("cannot be slowed: {names}")) {
        Some(found) if matters => findings.warn("slowing", found, "run `roost-agent doctor` there"),
        Some(found) => findings.ok("slowing", format_args!("no limit is set; {found}")),
        None if offers.is_empty() => {}
        None => findings.ok("slowing", "every node that has said can be slowed"),
    }
    Ok(())
}

/// `scopes` are the groups with a `max_slowdown`, and `None` is the pool.
fn have_curves(
    ledger: &Ledger,
    nodes: &[Node],
    scopes: &[Option<String>],
    findings: &mut Findings,
) -> Result<(), LedgerError> {
    let (curves, book) = (ledger.clock_curves()?, ledger.pue_book()?);
    let is_in = |node: &Node, scope: &Option<String>| {
        scope.iter().all(|name| book.groups().of(&node.name).iter().any(|it| it.as_str() == name))
    };
    let empty = scopes.iter().filter(|scope| !nodes.iter().any(|node| is_in(node, scope)));
    if let Some(groups) = a_few(empty.flatten()) {
        let found = format_args!("[[power.clocks]] names a group with no node: {groups}");
        findings.warn("curves", found, "see `roost group list`");
    }
    let without = nodes.iter().filter(|node| {
        node.facts.as_ref().is_some_and(|facts| !curves.contains_key(&facts.hardware))
            && scopes.iter().any(|scope| is_in(node, scope))
    });
    match a_few(without.map(|node| &node.name)) {
        Some(names) => findings.warn(
            "curves",
            format_args!("no curve, so `max_slowdown` does nothing for: {names}"),
            "run `roost-agent calibrate --clocks` on one node of each model, or `roost curve load`",
        ),
        None => findings.ok("curves", "every node with a `max_slowdown` has its model's curve"),
    }
    Ok(())
}
