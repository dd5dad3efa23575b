//! Workloads of service agreements, and their simulation.
