//! The HTTP API and `roost --url`, against a collector on a ledger with known contents.

#[path = "../../../store/tests/ledger/fixture.rs"]
mod fixture;
mod fuzzing;
mod parity;
#[path = "../../../store/tests/postgres/mod.rs"]
mod postgres;
mod requests;
mod roles;
mod sign_on;
mod site;
mod tls;
mod workbooks;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}
