//! Tests on a real HTCondor pool. They are one program, because each program takes time to link.

mod attempts;
mod crashes;
mod drop_in;
mod harness;
mod outcomes;
mod past;
mod power;
mod split;
mod units;
