//! What keeps a month from closing until the admin accepts it.

use roost_core::accounts::past::Recorded;
use roost_model::{Pue, Quality};
use serde_json::json;

use super::{DONE, Pool, recorded};

const CLOSE: &str = "statement 2024-09 --close";

/// Ann's job runs on a metered node for `hours`, and Bob's for one on a node of `quality`.
fn pool(hours: u32, quality: Quality) -> Pool {
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-10T00:00:00Z", hours, &[(1, "ann", DONE)]);
    pool.meter_as(quality, "w2", "2024-09-10T00:00:00Z", 1, &[(2, "bob", DONE)]);
    pool.ok("tariff set 1 --currency EUR");
    pool
}

impl Pool {
    /// It closes only when `ground` is accepted, and then says `finding` in every form.
    fn closes_only_with(&self, month: &str, ground: &str, finding: &str) {
        let others = ["no-pue", "modelled", "unassigned", "before-first-sample"];
        let others: Vec<_> = others.into_iter().filter(|&other| other != ground).collect();
        let close = format!("statement {month} --close --partial --accept {}", others.join(","));
        assert!(self.ok(&format!("statement {month}")).said.contains(finding));
        self.refuses(&close, finding);
        self.refuses(&close, &format!("add --accept {ground}"));
        self.ok(&format!("{close},{ground}"));
        for form in ["", "--html", "--format csv", "--format json"] {
            let out = self.ok(&format!("statement {month} {form}")).out.replace("&#39;", "'");
            assert!(out.contains("ccepted at closing") && out.contains(finding), "{form}: {out}");
        }
        let log = self.ok("changes").out;
        assert!(log.contains(ground) && !others.iter().any(|other| log.contains(other)), "{log}");
    }
}

#[test]
fn a_month_with_no_pue_closes_only_when_that_is_accepted() {
    let pool = pool(1, Quality::Measured);
    pool.refuses(CLOSE, "no PUE is set for energy of node w1 and 1 more");
    pool.ok("pue set 1 --node w1");
    pool.ok("pue set 1.5 --from 2024-10-01");
    pool.closes_only_with("2024-09", "no-pue", "no PUE is set for energy of node w2");
    assert!(pool.ok("statement 2024-09 --html").out.contains("(PUE) only where one is set"));
}

#[test]
fn over_a_twentieth_of_the_jobs_energy_modelled_must_be_accepted() {
    let [at_limit, over] = [19, 18].map(|hours| pool(hours, Quality::Modelled));
    at_limit.ok("pue set 1.5");
    // Asleep for the rest of the month, which is many times the jobs' energy.
    let asleep =
        "INSERT INTO sleeps SELECT id, 1726012800000000, 1727740800000000, 9, 50 FROM nodes";
    roost_store::sql::open(at_limit.0.path()).unwrap().execute(asleep, []).unwrap();
    let qualities = at_limit.columns("statement 2024-09 --part quality", "quality it_kwh");
    assert_eq!(qualities[2], json!(["modelled", 8.74]));
    at_limit.ok(CLOSE);
    over.ok("pue set 1.5");
    over.closes_only_with("2024-09", "modelled", "5.3% of the jobs' energy is modelled");
}

#[test]
fn over_a_twentieth_unassigned_must_be_accepted_where_there_is_a_table() {
    let [no_table, at_limit, over] = [18, 19, 18].map(|hours| pool(hours, Quality::Measured));
    for pool in [&at_limit, &over] {
        pool.ok(&format!("cost-centres load {}", pool.file("user,cost centre\nann,Physics\n")));
    }
    for pool in [&no_table, &at_limit] {
        pool.ok("pue set 1.5");
        pool.ok(CLOSE);
    }
    over.ok("pue set 1.5");
    over.closes_only_with("2024-09", "unassigned", "5.3% of the jobs' energy is assigned to no");
}

#[test]
fn a_month_before_the_first_sample_must_be_accepted() {
    let pool = pool(1, Quality::Measured);
    pool.closes_only_with("2014-09", "before-first-sample", "ends before any node's first sample");
}

#[test]
fn a_month_of_imported_work_with_its_own_pue_closes() {
    let pool = pool(1, Quality::Measured);
    let attempt = recorded(8, "ann", "old-1", ["2024-08-02T00:00:00Z", "2024-08-02T02:00:00Z"]);
    pool.import(&[Recorded { pue: Some(Pue::new(2.0).unwrap()), ..attempt }]);
    pool.ok("statement 2024-08 --close");
    assert_eq!(pool.columns("billing months", "amount"), json!([[2.0]]));
}
