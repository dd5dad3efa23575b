//! Shares, the list of centres, fees, node groups, and one centre's bill.

use serde_json::json;

use super::statements::{SEPTEMBER, pool};
use super::{DONE, Pool};

impl Pool {
    fn load(&self, table: &str) {
        self.ok(&format!("cost-centres load {}", self.file(table)));
    }

    fn list_centres(&self, list: &str) {
        self.ok(&format!("cost-centres load --centres {}", self.file(list)));
    }
}

#[test]
fn a_shared_users_centres_pay_together_just_what_one_would() {
    let pool = pool();
    // Rounded one by one, these parts of 1.2345 would come to 1.24.
    for shares in [["50%", "25 %", "25%"], ["50", "25", "25"], ["0.5", "\"0,25\"", ".25"]] {
        let [a, b, c] = shares;
        pool.load(&format!("user,cost centre,Share (%)\nann,A,{a}\nann,B,{b}\nbob,A,\nann,C,{c}"));
        let lines = pool.lines("2024-09");
        let anns = lines.as_array().unwrap().iter().filter(|line| line[1] == "ann@a.org");
        assert_eq!(Vec::from_iter(anns.map(|line| line[3].as_f64().unwrap())), [0.61, 0.31, 0.31]);
    }
    let listed = pool.ok("cost-centres list --format csv").out;
    pool.load(&listed);
    assert_eq!(pool.ok("cost-centres list --format csv").out, listed);
    assert_eq!(
        pool.columns("statement 2024-09 --centre b --part jobs", "job share_percent job_cost"),
        json!([["1.0", 25, 0.308625]])
    );
    pool.lines(SEPTEMBER);
    pool.load("user,cost centre,share\nann,A,100%\nann,B,0.5%");
    pool.load("user,cost centre\nann,A\nbob,A");
    assert_eq!(
        pool.lines("2024-10"),
        json!([[null, null, null, 0.0]]),
        "September keeps its shares"
    );
    for (table, cause) in [
        (
            "ann,A,60\nann,B,30",
            "line 2: for this user or group from this day, the shares add up to 90%",
        ),
        ("ann,A,60\nann,B,", "line 2 says otherwise"),
        ("ann,A,-5", "`-5` is not a share"),
    ] {
        let file = pool.file(format!("user,cost centre,share\n{table}"));
        pool.refuses(&format!("cost-centres load {file}"), cause);
    }
}

#[test]
fn a_centre_is_found_by_its_code_or_name_and_a_users_own_address_is_never_its_address() {
    let pool = pool();
    pool.load("user,name,email,cost centre\nann,Ann Lee,ann@a.org,Physics");
    assert_eq!(pool.columns("cost-centres list --centres", "code"), json!([]));
    let list =
        "Code,Cost centre,Email\n4100,Physics,\"Lee, Ann <a@x.org>; b@x.org\"\n1,Lab,\n2,Lab,";
    pool.ok(&format!("cost-centres load --centres {}", pool.file(list)));
    pool.load("user,cost centre,centre mail\nann,Physics,\nbob,2,lab@x.org");
    assert_eq!(
        pool.columns("cost-centres list --centres", "code name mail"),
        json!([
            ["1", "Lab", null],
            ["2", "Lab", "lab@x.org"],
            ["4100", "Physics", "a@x.org; b@x.org"]
        ])
    );
    pool.ok("credit add 0.23 --centre 4100 --reason Outage --month 2024-09");
    for name in ["4100", "PHYSICS"] {
        assert_eq!(
            pool.columns(&format!("statement 2024-09 --centre {name}"), "kind job amount job_cost"),
            json!([
                ["charge", null, 1.23, null],
                ["credit", null, -0.23, null],
                ["job", "1.0", null, 1.2345],
                ["total", null, 1.0, null],
            ])
        );
    }
    let text = pool.ok("statement 2024-09 --centre 4100").out;
    assert!(text.starts_with("Statement for September 2024, Physics (4100)\nTotal: 1.00 EUR"));
    pool.refuses("statement 2024-09 --centre Lab", "several cost centres are called `Lab`");
    pool.refuses("statement 2024-09 --centre Physic", "no cost centre `Physic`");
    let bad = pool.file("code,mail\n1,nobody");
    pool.refuses(&format!("cost-centres load --centres {bad}"), "line 2: `nobody` is not valid");
}

#[test]
fn a_centre_that_the_table_calls_by_code_and_by_name_pays_one_standing_charge() {
    let pool = pool();
    pool.load("user,cost centre,share\nann,Physics,60\nann,4100,30\nann,Lab,10\nbob,Physics,");
    pool.ok("billing set --standing-charge 5");
    pool.list_centres("code,name\n4100,Physics");
    assert_eq!(
        pool.columns("statement 2024-09 --centre Physics --part lines", "item amount"),
        json!([["standing", 5.0], ["jobs", 1.11], ["evicted", 1.23], [null, 7.34]])
    );
    assert_eq!(
        pool.columns("report --by cost-centre --period 2024-09", "cost_centre cost"),
        json!([["4100", 2.34555], ["Lab", 0.12345], ["unassigned", 1.2345]])
    );
}

#[test]
fn a_renamed_centre_keeps_its_closed_bills_and_no_other_gets_them() {
    let pool = pool();
    pool.list_centres("code,name\n4100,Physics\n4200,Biology");
    pool.lines(SEPTEMBER);
    pool.meter("w2", "2024-10-10T00:00:00Z", 4, &[(9, "ann@a.org", DONE)]);
    pool.list_centres("code,name\n4100,Astronomy\n4200,Biology");
    pool.load("user,cost centre\nann,Astronomy\nbob,Biology");
    assert_eq!(
        pool.columns("statement 2024-09 --centre 4100", "cost_centre kind amount"),
        json!([["Physics", "charge", 1.23], ["Physics", "job", null], [null, "total", 1.23]])
    );
    let centres = pool.columns("statement 2024-09 --part centres", "cost_centre centre_code");
    assert_eq!(centres[1], json!(["Physics", "4100"]));
    let report = |period: &str| format!("report --by cost-centre --user ann --period {period}");
    let columns = "cost_centre cost";
    assert_eq!(pool.columns(&report("2024-09"), columns), json!([["Physics", 1.2345]]));
    assert_eq!(pool.columns(&report("2024"), columns), json!([["Astronomy", 2.469]]));
    assert_eq!(
        pool.columns("statement 2024 --carbon --part centres", "cost_centre"),
        json!([["4100"], ["4200"], ["unassigned"], ["pool"], [null]])
    );
    let taken = pool.file("code,name\n4100,Astronomy\n4200,Biology\n4300,Physics");
    pool.refuses(&format!("cost-centres load --centres {taken}"), "closed months bill Astronomy");
}

#[test]
fn a_closed_bill_says_when_its_jobs_are_no_longer_those_of_its_lines() {
    let pool = pool();
    pool.lines(SEPTEMBER);
    assert_eq!(pool.ok("statement 2024-09 --centre Physics").said, "");
    pool.meter("late", "2024-09-20T00:00:00Z", 4, &[(9, "ann@a.org", DONE)]);
    let bill = pool.ok("statement 2024-09 --centre Physics");
    assert!(bill.out.contains("Total: 1.23 EUR") && bill.said.contains("+0.100"), "{}", bill.said);
}

#[test]
fn fees_are_charged_to_centres_and_a_closed_month_keeps_its_own() {
    let pool = pool();
    pool.load("user,cost centre\nann,Physics\nnobody,Quiet\nbob,pool");
    pool.ok("billing set --standing-charge 5 --overhead 50%");
    let expected = json!([
        ["Physics", null, "standing", 5.0],
        ["Physics", null, "overhead", 0.62],
        ["Physics", "ann@a.org", "jobs", 1.23],
        ["Quiet", null, "standing", 5.0],
        ["unassigned", null, "overhead", 0.62],
        ["unassigned", "=cmd()", "jobs", 1.23],
        ["pool", null, "idle", 1.23],
        ["pool", "bob", "evicted", 1.23],
        [null, null, null, 16.16],
    ]);
    assert_eq!(pool.lines(SEPTEMBER), expected);
    let steps = pool.columns("statement 2024-09 --part reconciliation", "item amount");
    assert_eq!([&steps[6], &steps[7]], [&json!(["rounding", -0.01]), &json!(["fees", 11.24])]);
    pool.ok("billing set --standing-charge 0 --overhead 0");
    assert_eq!(pool.lines("2024-10 --close"), json!([[null, null, null, 0.0]]));
    pool.ok("verify");
    pool.refuses("billing set --standing-charge -1", "cannot be negative");
}

#[test]
fn a_node_group_has_its_own_tariff_and_its_own_choice_of_who_carries_idle_energy() {
    let pool = Pool::empty();
    // Each node idles at 75 W for four hours, beside one job.
    pool.meter("rack1", "2024-09-10T00:00:00Z", 4, &[(1, "ann", DONE)]);
    pool.meter("desk1", "2024-09-10T00:00:00Z", 4, &[(2, "bob", DONE)]);
    for line in [
        "pue set 1",
        "tariff set 10 --currency EUR",
        "group add teaching desk*",
        "tariff set 1 --group teaching --from 2024-01-01",
        "billing set --idle users",
        "billing set --idle pool --node-group teaching",
    ] {
        pool.ok(line);
    }
    let lines = |pool: &Pool| pool.columns("statement 2024-09", "user item amount");
    assert_eq!(
        lines(&pool),
        json!([
            ["ann", "jobs", 1.0],
            ["ann", "idle", 3.0],
            ["bob", "jobs", 0.1],
            [null, "idle", 0.3],
            [null, null, 4.4],
        ])
    );
    assert!(pool.ok("statement 2024-09 --html").out.contains("; for teaching, 1"));
    // For its last hour the desktop is like any other node: its users share by 0.1 to 0.025 kWh.
    pool.ok("group remove teaching desk* --from 2024-09-10T03:00:00Z");
    assert_eq!(
        lines(&pool),
        json!([
            ["ann", "jobs", 1.0],
            ["ann", "idle", 3.0],
            ["bob", "jobs", 0.33],
            ["bob", "idle", 0.75],
            [null, "idle", 0.23],
            [null, null, 5.31],
        ])
    );
    pool.ok("statement 2024-09 --close");
    pool.ok("group add room rack*");
    pool.ok("billing set --idle default --node-group teaching");
    assert_eq!(pool.lines("2024-10 --close"), json!([[null, null, null, 0.0]]));
    pool.refuses("billing set --idle pool --node-group rom", "no node group `rom`");
}

#[test]
fn a_move_that_changes_who_carried_a_closed_months_idle_energy_is_refused() {
    let pool = pool();
    pool.ok("group add lab other");
    pool.ok("billing set --idle users --node-group lab");
    pool.lines(SEPTEMBER);
    pool.refuses("group add lab w1 --from 2024-01-01", "the closed month 2024-09");
    pool.ok("group add lab w1 --from 2024-01-01 --adjust-closed --reason Moved");
    assert_eq!(pool.lines("2024-10")[3], json!(["pool", null, "idle", -1.23]));
}

#[test]
fn a_long_statement_leads_with_its_totals_and_only_counts_its_lines() {
    let pool = pool();
    let life = ["2024-09-02T00:00:00Z", "2024-09-02T02:00:00Z"];
    let jobs =
        (100..200).map(|n| super::recorded(n, &format!("user{n}"), &format!("old{n}"), life));
    pool.import(&Vec::from_iter(jobs));
    let text = pool.ok("statement 2024-09").out;
    assert_eq!(text.lines().nth(1), Some("Total: 1239.92 EUR, for 100.400 kWh"));
    assert!(
        text.contains("There are 104: add --part lines") && !text.contains("user150"),
        "{text}"
    );
}
