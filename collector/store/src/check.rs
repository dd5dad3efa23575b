//! The tally that each of the checks of `roost verify` keeps.

/// Enough to see the pattern in a ledger that is damaged throughout.
pub(crate) const MAX_FAULTS_KEPT: usize = 100;

/// The result of one kind of check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: &'static str,
    pub checked: u64,
    pub failed: u64,
    /// The first of the failures.
    pub faults: Vec<String>,
}

impl Check {
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name, checked: 0, failed: 0, faults: Vec::new() }
    }

    pub(crate) fn note(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        self.checked += 1;
        self.failed += u64::from(!holds);
        if !holds && self.faults.len() < MAX_FAULTS_KEPT {
            self.faults.push(fault());
        }
    }
}
