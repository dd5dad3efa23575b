//! Letters that have not gone, or may not have.

use std::time::Duration;

use roost_program::{Findings, clock};
use roost_store::outbox::State;
use roost_store::{Ledger, LedgerError};

/// A relay that works takes a letter in seconds.
const OVERDUE: Duration = Duration::from_secs(600);
/// For how long a letter that will not be tried again is worth a finding.
const RECENT: Duration = Duration::from_secs(31 * 86_400);

pub(super) fn examine(ledger: &Ledger, findings: &mut Findings) -> Result<(), LedgerError> {
    let (letters, now) = (ledger.outbox()?, clock::now());
    let count = |states: &[State], ages: std::ops::Range<Duration>| {
        let letters = letters.iter().filter(|letter| states.contains(&letter.state));
        Some(letters.filter(|letter| ages.contains(&now.since(letter.posted))).count())
            .filter(|&n| n > 0)
    };
    if let Some(count) = count(&[State::Waiting], OVERDUE..Duration::MAX) {
        findings.fault(
            "mail",
            format_args!("{count} letter(s) are waiting to be sent"),
            "give [mail] a server in collector.toml; roost billing mail shows the relay's answers",
        );
    }
    if let Some(count) = count(&[State::Unconfirmed, State::Failed], OVERDUE..RECENT) {
        findings.warn(
            "mail",
            format_args!("{count} letter(s) were refused or not confirmed, and are not repeated"),
            "see roost billing mail and the relay's log, and send any that is missing yourself",
        );
    }
    Ok(())
}
