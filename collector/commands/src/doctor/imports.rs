//! Imports that did not finish, and those that are worth repeating.

use roost_program::Findings;
use roost_store::accounts::past::Untracked;
use roost_store::{Ledger, LedgerError};

use crate::text::a_few;

pub(super) fn examine(ledger: &Ledger, findings: &mut Findings) -> Result<(), LedgerError> {
    if let Some(files) = a_few(ledger.unfinished_imports()?) {
        findings.fault(
            "imports",
            format_args!("an import or a removal of {files} has not finished"),
            "unless it is still running, run that roost import again",
        );
    }
    if let Some(Untracked { attempts, whole_machines, since, until, imports }) =
        ledger.untracked_imports()?
    {
        let imports = imports.iter().map(|(at, entry)| format!("at {at}, {entry}"));
        findings.warn(
            "imports",
            format_args!(
                "{attempts} attempts from {since} to {until} are as an earlier version imported \
                 them, which miscounted GPU, parallel, routed and local jobs; {whole_machines} are \
                 each charged a whole machine ({})",
                a_few(imports).unwrap_or_default()
            ),
            "repeat each roost import with the same watts; --dry-run shows what that would move",
        );
    }
    Ok(())
}
