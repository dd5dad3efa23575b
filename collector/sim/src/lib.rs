//! Replays traces and generated workloads through the pool's own planner and allocator.
//!
//! [`trace::read`] gives a [`trace::Trace`] of real jobs, which [`trace::power::Replay`] runs under
//! each way of putting nodes to sleep; a new way is a `Governor` in `trace/power`.
//! [`sla::Setup::simulate`] runs a [`sla::Workload`] of agreements. [`report::Report`] draws either
//! result as one HTML page. [`clocks`] chooses settings for a table of curves.

pub mod clocks;
pub mod report;
pub mod sla;
pub mod trace;
