//! Checks that the services which are followed keep their rates current.

use roost_program::{Findings, clock};
use roost_store::{Ledger, LedgerError};

pub(super) fn examine(ledger: &Ledger, findings: &mut Findings) -> Result<(), LedgerError> {
    let now = clock::now();
    for feed in ledger.feeds()?.into_iter().filter(|feed| !feed.has_ended(now)) {
        let (service, quantity) = (feed.source.service, feed.source.quantity);
        let group = feed.group.as_ref().map(|group| format!(" of group {group}"));
        let name = format!("the {quantity} feed{} from {service}", group.unwrap_or_default());
        let fix = format!(
            "check that the collector runs, and can reach the service and read its token; or \
             roost {quantity} unfollow"
        );
        match (feed.staleness(now), &feed.polls.fault) {
            (Some(why), fault) => {
                let fault = fault.as_ref().map(|fault| format!("; {fault}")).unwrap_or_default();
                findings.fault("feed", format_args!("{name} is stale: {why}{fault}"), fix);
            }
            (None, Some(fault)) => findings.warn("feed", format_args!("{name}: {fault}"), fix),
            (None, None) if feed.polls.tried.is_none() => {
                findings.ok("feed", format_args!("{name} is starting"));
            }
            (None, None) => {
                findings.ok("feed", format_args!("{name} reaches {}", feed.known_until))
            }
        }
    }
    Ok(())
}
