//! The agent's binary against a collector played by the test. It gets scratch trees for `/sys` and
//! `/run`, and a `PATH` with nothing that could reach the machine's own systemd.

mod clocks;
mod command;
mod feed;
mod logind;
mod reboot;
mod rig;
mod root;
