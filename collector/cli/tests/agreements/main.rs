//! The pool's side of agreements: a real collector on loopback, and a broker played by hand.

mod corrections;
mod deadlines;
mod energy;
#[path = "../../../store/tests/ledger/fixture.rs"]
mod fixture;
mod hosts;
#[path = "../../../store/tests/postgres/mod.rs"]
mod postgres;
mod priorities;
mod site;
mod workflows;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}
