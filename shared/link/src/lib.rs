//! The QUIC link between agents and the collector: messages, certificates and enrolment.
