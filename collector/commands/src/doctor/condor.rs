//! Checks that the pool answers, and has Roost's drop-ins and agents.

use std::collections::HashSet;

use roost_condor::pool::wiring;
use roost_program::Findings;
use roost_store::Node;

use crate::text::a_few;

/// Each is asked on a thread of its own, so that those that hang cost one timeout in all.
const MAX_SCHEDDS_ASKED: usize = 64;

pub(super) fn examine(nodes: &[Node], findings: &mut Findings) {
    let pool = wiring::workers().and_then(|workers| Ok((workers, wiring::schedds()?)));
    let (workers, schedds) = match pool {
        Ok(pool) => pool,
        Err(error) => {
            let found = format_args!("{error}; outcomes stay provisional and no job wakes a node");
            return findings.warn(
                "htcondor",
                found,
                "give this host the tools, and READ on the pool",
            );
        }
    };
    let machines = nodes.iter().filter_map(|node| node.facts.as_ref()?.machine.as_ref());
    let machines: HashSet<&String> = machines.collect();
    match a_few(workers.iter().filter(|worker| !machines.contains(worker))) {
        Some(names) => {
            findings.warn("workers", format_args!("not metered: {names}"), "install roost-agent");
        }
        None => findings.ok("workers", format_args!("each of the {} has an agent", workers.len())),
    }
    examine_schedds(&schedds.iter().take(MAX_SCHEDDS_ASKED).collect::<Vec<_>>(), findings);
    match wiring::negotiator_setting("ROOST_ADVERTISER") {
        Ok(Some(_)) => findings.ok("negotiator", "it has Roost's drop-in"),
        Ok(None) => findings.warn(
            "negotiator",
            "it lacks the drop-in that automatic sleep and efficient ranking need",
            "roost-collector condor-config --negotiator > \
             /etc/condor/config.d/60-roost-negotiator.conf && condor_reconfig",
        ),
        Err(error) => findings.warn("negotiator", error, "start it, or give this host READ on it"),
    }
    examine_rivals(findings);
}

/// HTCondor's own ways of emptying and sleeping workers, which know nothing of Roost's.
fn examine_rivals(findings: &mut Findings) {
    if let Some(names) = wiring::hibernating().ok().and_then(a_few) {
        findings.warn(
            "hibernate",
            format_args!(
                "HTCondor's own HIBERNATE has put {names} to sleep, so Roost \
                 wakes none of them for a job"
            ),
            "there, set HIBERNATE_CHECK_INTERVAL = 0 and run condor_reconfig",
        );
    }
    if let Some(names) = wiring::defrags().ok().and_then(a_few) {
        findings.warn(
            "defrag",
            format_args!(
                "condor_defrag runs as {names}; it counts no sleeper as a whole \
                 machine, so it drains busy workers while empty ones sleep"
            ),
            "take DEFRAG out of DAEMON_LIST there before you set the power mode to auto",
        );
    }
}

fn examine_schedds(schedds: &[&String], findings: &mut Findings) {
    let answers: Vec<_> = std::thread::scope(|scope| {
        let ask = |&name| {
            scope.spawn(move || wiring::schedd_setting(String::as_str(name), "JOB_EPOCH_HISTORY"))
        };
        let asked: Vec<_> = schedds.iter().map(ask).collect();
        asked.into_iter().map(|thread| thread.join().expect("asking does not panic")).collect()
    });
    let answers = || schedds.iter().zip(&answers);
    match a_few(answers().filter(|(_, answer)| answer.is_err()).map(|(name, _)| name)) {
        Some(names) => findings.warn(
            "schedds",
            format_args!("no answer from {names}, so their outcomes stay provisional"),
            "give this host READ on them",
        ),
        None => findings.ok("schedds", format_args!("each of the {} answers", schedds.len())),
    }
    let lacking = answers().filter(|(_, answer)| matches!(answer, Ok(None)));
    if let Some(names) = a_few(lacking.map(|(name, _)| name)) {
        findings.warn(
            "epochs",
            format_args!("not kept on {names}, so a hold may show as an eviction"),
            "there, set JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history and run condor_reconfig",
        );
    }
}
