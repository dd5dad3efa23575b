//! Budgets: what counts against them, and the notices that they send.

use roost_commands::accounts::budget::post_notices;
use roost_store::Ledger;
use serde_json::json;

use super::{DONE, time};
use crate::Pool;

impl Pool {
    /// The notices that a look at `now` adds, as their address and subject.
    fn notices(&self, now: &str) -> Vec<String> {
        let (mut store, now) = (Ledger::open(self.0.path()).unwrap(), time(now));
        let before = store.outbox().unwrap();
        post_notices(&mut store, now).unwrap();
        let new = store.outbox().unwrap().into_iter().filter(|one| !before.contains(one));
        new.map(|one| format!("{} {}", one.to.join(","), one.subject)).collect()
    }
}

#[test]
fn each_notice_goes_once_for_a_month_and_an_amount() {
    let pool = Pool::empty();
    pool.ok("budget set --user ann@a.example --kwh 1 --at 50,80,100");
    let notice = |news: &str, month: &str| {
        [format!("ann@a.example Roost: user ann@a.example {news} its energy budget for {month}")]
    };
    pool.meter("w1", "2026-11-01T00:00:00Z", 8, &[(1, "ann@a.example", DONE), (2, "bob", DONE)]);
    assert_eq!(pool.notices("2026-11-02T00:00:00Z"), [""; 0], "a day is no pace");
    assert_eq!(pool.notices("2026-11-04T00:00:00Z"), notice("is set to pass", "2026-11"));
    let store = Ledger::open(pool.0.path()).unwrap();
    let text = store.next_letter(time("2026-11-05T00:00:00Z")).unwrap().unwrap().letter.text;
    assert!(text.contains("far: 0.200 kWh (20%)") && text.contains("2.00 kWh (200%)"), "{text}");
    let gauge = store.budget_gauges().unwrap().remove(0);
    assert_eq!((gauge.used, gauge.projected), (Some(0.2), Some(2.0)));

    pool.meter("w2", "2026-11-04T00:00:00Z", 24, &[(3, "ann@a.example", DONE)]);
    assert_eq!(pool.notices("2026-11-05T00:00:00Z"), notice("has used 80% of", "2026-11"));
    assert_eq!(pool.notices("2026-11-06T00:00:00Z"), [""; 0]);
    pool.meter("w3", "2026-11-06T00:00:00Z", 8, &[(4, "ann@a.example", DONE)]);
    assert_eq!(pool.notices("2026-11-07T00:00:00Z"), notice("has used 100% of", "2026-11"));
    pool.ok("budget set --user ann@a.example --kwh 2 --at 50");
    assert_eq!(pool.notices("2026-11-30T00:00:00Z"), notice("has used 50% of", "2026-11"));

    assert_eq!(pool.notices("2026-12-01T00:00:00Z"), [""; 0]);
    pool.meter("w4", "2026-12-01T00:00:00Z", 40, &[(5, "ann@a.example", DONE)]);
    assert_eq!(pool.notices("2026-12-03T00:00:00Z"), notice("has used 50% of", "2026-12"));
}

#[test]
fn a_centre_uses_what_its_bill_charges_and_a_group_what_its_subgroups_run() {
    let pool = Pool::empty();
    let month = jiff::Timestamp::now().strftime("%Y-%m").to_string();
    let jobs = [(1, "ann@a/physics.theory", DONE), (2, "bob@a/Physics", DONE), (3, "ann@b", DONE)];
    pool.meter("w1", &format!("{month}-01T00:00:00Z"), 4, &jobs);
    pool.ok("tariff set 10 --currency EUR");
    pool.ok(&format!("cost-centres load {}", pool.file("user,cost centre\nbob,Optics\n")));
    pool.ok("billing set --standing-charge 5");
    pool.ok("budget set --centre optics --cost 12");
    pool.ok("budget set --group PHYSICS --cost 2 --carbon-kg 1");
    pool.ok("budget set --user ann --kwh 0.25");
    assert_eq!(
        pool.columns("budget list", "holder name measure budget unit used used_percent"),
        json!([
            ["centre", "Optics", "cost", 12, "EUR", 6, 50],
            ["group", "PHYSICS", "cost", 2, "EUR", 2, 100],
            ["group", "PHYSICS", "carbon", 1, "kg CO₂e", null, null],
            ["user", "ann", "energy", 0.25, "kWh", 0.2, 80],
        ])
    );
    assert!(pool.ok("budget list").said.contains("no carbon intensity covers"));
}

#[test]
fn a_slip_is_refused_or_pointed_out_and_the_site_file_declares_them_all() {
    let pool = Pool::empty();
    pool.meter("w1", "2026-11-01T00:00:00Z", 1, &[(1, "ann@a.example", DONE)]);
    pool.refuses("budget set --user ann --cost 5", "needs a currency");
    pool.refuses("budget set --centre Fisics --kwh 5", "no cost centre");
    pool.refuses("budget set --user ann --group g --kwh 5", "one centre, group or user");
    pool.refuses("budget set --user ann", "needs an amount");
    pool.refuses("budget set --user ann --kwh -5", "above 0");
    pool.refuses("budget set --user ann --kwh 5 --at 0", "percentages");
    pool.refuses("budget set --user ann --kwh 5 --notify ann", "mail address");
    pool.refuses("budget remove 1", "no budget 1");
    let said = pool.ok("budget set --user Ann --kwh 5").said;
    assert!(said.contains("no job so far matches") && said.contains("--notify"), "{said}");

    let entry = "[[budget]]\nuser = 'ann'\ncost = 12.5\nat = [90, 50]\nnotify = ['pi@a.example']\n";
    let site = format!("currency = 'EUR'\n[[tariff]]\nprice = 1\n{entry}");
    let apply = format!("apply {}", pool.file(&site));
    let changes = pool.columns(&apply, "change").to_string();
    let gave =
        "gave user ann a budget of 12.5 EUR a month, with notices at 50%, 90% to pi@a.example";
    assert!(
        changes.contains(gave) && changes.contains("the energy budget of user Ann"),
        "{changes}"
    );
    assert_eq!(pool.columns(&apply, "change"), json!([]));
    pool.refuses(&format!("apply {}", pool.file(site + entry)), "two cost budgets");
    pool.ok(&format!("budget remove {}", pool.columns("budget list", "id")[0][0]));
    assert_eq!(pool.columns("budget list", "id"), json!([]));
}

#[test]
fn a_centres_budget_is_replaced_although_the_centre_has_since_been_given_a_code() {
    let pool = Pool::empty();
    pool.ok(&format!("cost-centres load {}", pool.file("user,cost centre\nbob,Optics\n")));
    pool.ok("budget set --centre Optics --kwh 12");
    pool.ok(&format!("cost-centres load --centres {}", pool.file("code,name\n4100,Optics\n")));
    pool.ok("budget set --centre Optics --kwh 20");
    assert_eq!(pool.columns("budget list", "name budget"), json!([["4100", 20]]));
}
