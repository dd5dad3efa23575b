//! What brokers and the collector say to each other.
