//! The result of asking a BMC for power, by either protocol.

/// What came of a request that the BMC accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PowerOn {
    Started,
    /// Nothing was done. Many BMCs say this of a machine that is suspended.
    AlreadyOn,
}
