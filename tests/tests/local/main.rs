//! Tests of the real binaries that need no pool. They are one program, to keep linking short.

mod enrolment;
mod faults;
mod postgres;
mod service;
mod units;
