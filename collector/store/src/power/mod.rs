//! Nodes' power states, their history, and pending orders.
