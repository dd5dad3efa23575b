//! The stretch of time that one reading of the meters covers.

use std::time::Duration;

/// The time since the meters were last read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    pub awake: Duration,
    /// The CPU time that the whole machine used.
    pub busy: Duration,
    /// The machine slept meanwhile, so its counters may have restarted.
    pub suspended: bool,
}

impl Interval {
    /// For a first reading.
    pub(crate) const NONE: Self =
        Self { awake: Duration::ZERO, busy: Duration::ZERO, suspended: false };
}
