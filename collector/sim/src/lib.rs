//! What if: replays traces and generated workloads through the planner and allocator of the pool.

pub mod report;
pub mod sla;
pub mod trace;
