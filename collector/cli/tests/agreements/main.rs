//! The pool's side of agreements: a real collector on loopback, and a broker played by hand.

mod corrections;
mod deadlines;
mod energy;
mod hosts;
mod own_costs;
mod priorities;
mod site;
mod slowing;
mod workflows;

use roost_test_support::{fixture, postgres};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}
