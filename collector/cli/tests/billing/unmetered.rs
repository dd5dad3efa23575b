//! A month in which attempts that no agent metered go unpaid.

use roost_core::accounts::past::Recorded;
use roost_store::Ledger;

use super::{DONE, Pool, recorded};

#[test]
fn over_a_twentieth_of_the_run_time_unpaid_must_be_accepted() {
    let [at_limit, over] = [19, 18].map(|hours| {
        let pool = Pool::empty();
        pool.meter("w1", "2024-09-10T00:00:00Z", hours, &[(1, "ann", DONE)]);
        pool.ok("tariff set 1 --currency EUR");
        pool.ok("pue set 1.5");
        let one = recorded(9, "bob", "old", ["2024-09-02T00:00:00Z", "2024-09-02T01:00:00Z"]);
        let heard = Recorded { draw: None, is_imported: false, is_from_schedd: true, ..one };
        Ledger::open(pool.0.path()).unwrap().hear(&[heard]).unwrap();
        pool
    });
    at_limit.ok("statement 2024-09 --close");
    over.refuses("statement 2024-09 --close", "add --accept unmetered");
    let closed = over.ok("statement 2024-09 --close --accept unmetered").out;
    assert!(closed.contains("5.3% of the jobs' run time was not metered"), "{closed}");
}
