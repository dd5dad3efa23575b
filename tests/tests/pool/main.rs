//! Tests on a real HTCondor pool. They are one program, because each program takes time to link.

mod agreements;
mod attempts;
mod crashes;
mod drop_in;
mod failover;
mod forgery;
mod harness;
mod outcomes;
mod packages;
mod past;
mod power;
mod runs;
mod split;
mod units;
