//! Learns from the schedds of the attempts that no agent metered.
