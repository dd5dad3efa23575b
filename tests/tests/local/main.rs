//! Tests of the real binaries that need no pool. They are one program, to keep linking short.

mod broker;
mod doctor;
mod enrolment;
mod faults;
mod fixtures;
mod lending;
mod limits;
mod manual;
mod members;
mod postgres;
mod service;
mod units;
