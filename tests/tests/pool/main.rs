//! Tests on a real HTCondor pool. They are one program, because each program takes time to link.

mod attempts;
mod crashes;
mod drop_in;
mod harness;
mod outcomes;
mod split;
mod units;
