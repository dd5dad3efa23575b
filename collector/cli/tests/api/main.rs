//! The HTTP API and `roost --url`, against a collector on a ledger with known contents.

mod budgets;
mod feeds;
mod fuzzing;
mod long_reports;
mod months_end;
mod parity;
mod relay;
mod requests;
mod roles;
mod sign_on;
mod site;
mod tls;
mod workbooks;

use roost_test_support::{fixture, postgres};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}
