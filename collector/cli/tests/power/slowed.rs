//! What the reports say of time that was slowed, and the power chart's groups, minutes and limit.

use std::time::Duration;

use roost_core::power::{Limit, LimitId};
use roost_model::power::{Frequency, Restriction};
use roost_model::{Energy, Entry, Exit, Period, Restricted};
use roost_store::Ledger;
use roost_store::accounts::Author;
use roost_test_support::fixture::{at, attempt, node, numbered, sample, send};

use crate::site::{Ran, Site};

/// At 2 GHz the same work takes less energy than at 3 GHz, and at 1 GHz more.
const CURVES: &str = "machine,ghz,watts,hs23\nw1,3,300,100\nw1,2,200,80\nw1,1,150,25\n";

/// Of a node that idles at 100 W. No clock is a pause.
fn stretch(start: i64, seconds: u64, ghz: Option<f64>, speed: f64, watts: u64) -> Entry {
    let clock = ghz.map(|ghz| Frequency::from_ghz(ghz).unwrap());
    Entry::Restricted(Restricted {
        start: at(start),
        elapsed: Duration::from_secs(seconds),
        restriction: Restriction { clock, is_paused: clock.is_none(), ..Restriction::NONE },
        speed,
        energy: Energy::from_joules(watts * seconds),
        idle: Energy::from_joules(100 * seconds),
    })
}

fn load_curves(site: &Site, table: &str) -> Ran {
    let file = site.dir.path().join("curves.csv");
    std::fs::write(&file, table).unwrap();
    site.roost(&["curve", "load", file.to_str().unwrap()])
}

fn figures<const N: usize>(ran: &Ran, row: usize, columns: [&str; N]) -> [Option<f64>; N] {
    assert_eq!(ran.status, 0, "{}", ran.error);
    columns.map(|column| ran.rows[row][column].as_f64().map(|it| (it * 1e6).round() / 1e6))
}

fn column(ran: &Ran, name: &str) -> Vec<Option<f64>> {
    let rows = ran.rows.as_array().unwrap_or_else(|| panic!("no rows: {}", ran.error));
    rows.iter().map(|row| row[name].as_f64()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn savings_and_a_job_show_what_the_clocks_saved_and_cost_apart_from_sleep() {
    let site = Site::new(|_, _| {});
    let mut ledger = Ledger::open(site.dir.path()).unwrap();
    let w1 = node(&mut ledger, "w1");
    let entries = [
        Entry::Sample(sample(1, 0, 800, &[1])),
        stretch(0, 60, Some(2.0), 0.8, 200),
        stretch(0, 300, Some(2.0), 0.8, 200),
        // At half load, and then idle.
        stretch(300, 100, Some(2.0), 0.8, 150),
        stretch(400, 100, Some(2.0), 0.8, 100),
        stretch(600, 40, Some(1.0), 0.25, 150),
        stretch(700, 50, None, 0.0, 100),
        Entry::Attempt(attempt(1, "ann@a.example", 0, 800, Exit::Code(0))),
    ];
    assert_eq!(send(&mut ledger, w1, numbered(1, entries)).rejected, []);
    let unknown = site.roost(&["savings"]);
    let columns = ["slowed_seconds", "paused_seconds", "clock_saved_it_joules"];
    assert_eq!(figures(&unknown, 1, columns), [Some(540.0), Some(50.0), None]);
    assert!(unknown.error.contains("no curve"), "{}", unknown.error);

    assert_eq!(load_curves(&site, CURVES).status, 0);
    assert_eq!(site.roost(&["tariff", "set", "360", "--currency", "EUR"]).status, 0);
    let columns =
        ["saved_it_joules", "clock_saved_it_joules", "clock_saved_facility_joules", "clock_cost"];
    // 40 W for 300 s and 20 W for 100 s, less 75 W for 40 s.
    let all = [0.0, 11_000.0, 16_500.0, 1.65].map(Some);
    assert_eq!(figures(&site.roost(&["savings"]), 1, columns), all);
    let late = site.roost(&["savings", "--since", &at(620).to_string()]);
    assert_eq!(figures(&late, 0, columns), [0.0, -1500.0, -2250.0, -0.225].map(Some));

    let columns = ["slowed_seconds", "paused_seconds", "lost_seconds"];
    assert_eq!(figures(&site.roost(&["job", "7.0"]), 0, columns), [540.0, 50.0, 180.0].map(Some));
    let mut roost = std::process::Command::new(env!("CARGO_BIN_EXE_roost"));
    let page = roost.arg("--data-dir").arg(site.dir.path()).args(["job", "7.0"]).output();
    let page = String::from_utf8(page.unwrap().stdout).unwrap();
    for words in ["slowed to 2 GHz (80% of full speed) for 8m 20s", "paused for 50s", "lost 3m to"]
    {
        assert!(page.contains(words), "{page}");
    }
    assert_eq!(site.roost(&["verify"]).status, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_models_curve_is_loaded_by_its_name_or_a_nodes_and_a_bad_one_changes_nothing() {
    let site = Site::new(|_, _| {});
    let mut ledger = Ledger::open(site.dir.path()).unwrap();
    for name in ["w1.example.org", "w2"] {
        node(&mut ledger, name);
    }
    let loaded = load_curves(&site, &format!("{CURVES}other,2,90,1\n"));
    assert!(loaded.status == 0 && loaded.error.contains("hardware of other"), "{}", loaded.error);
    let list = site.roost(&["curve", "list"]);
    assert_eq!(list.column("hardware"), ["box", "box", "box", "other"]);
    let columns = ["ghz", "energy_change_percent", "speed_change_percent", "nodes"];
    assert_eq!(figures(&list, 1, columns), [2.0, -16.666667, -20.0, 2.0].map(Some));

    let changes = ledger.changes().unwrap();
    for (table, cause) in [
        (format!("{CURVES}w2,3,1,1\n"), "second machine of the model \"box\""),
        ("machine,ghz,watts,hs23\nbox,3,,\nbox,2,200,80\n".to_owned(), "line 2"),
    ] {
        let ran = load_curves(&site, &table);
        assert!(ran.status == 2 && ran.error.contains(cause), "{}", ran.error);
    }
    assert_eq!(load_curves(&site, CURVES).status, 0);
    assert_eq!(ledger.changes().unwrap(), changes);
    assert_eq!([0, 2], ["w2", "w2"].map(|it| site.roost(&["curve", "remove", it]).status));
    assert_eq!(site.roost(&["curve", "list"]).column("hardware"), ["other"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn power_is_given_by_the_minute_for_a_group_with_the_limit_that_was_in_force() {
    let site = Site::new(|_, _| {});
    let mut ledger = Ledger::open(site.dir.path()).unwrap();
    let (w1, w2) = (node(&mut ledger, "w1"), node(&mut ledger, "w2"));
    // It draws 100 W for 90 s, and then 40 W.
    let mut later = sample(1, 0, 240, &[]);
    (later.total, later.idle) = (Energy::from_joules(15_000), Energy::from_joules(15_000));
    send(&mut ledger, w1, numbered(1, [sample(1, 0, 90, &[]), later].map(Entry::Sample)));
    send(&mut ledger, w2, numbered(1, [Entry::Sample(sample(1, 0, 240, &[]))]));
    assert_eq!(site.roost(&["group", "add", "lab", "w1"]).status, 0);
    let by = |time| Author { name: "ann".into(), at: at(time) };
    let mut set = |watts: &str, group: Option<&str>, is_observed, time| {
        let limit = Limit {
            id: LimitId(0),
            ceiling: watts.parse().unwrap(),
            group: group.map(|group| group.parse().unwrap()),
            period: Period::ALL,
            hours: None,
            above_price: None,
            above_carbon: None,
            is_observed,
        };
        ledger.add_limit(&limit, &by(time), None).unwrap()
    };
    let _always = (set("2MW", None, false, 0), set("1", Some("lab"), true, 0));
    let brief = set("50", Some("lab"), false, 80);
    ledger.remove_limits(Some(brief), &by(180), None).unwrap();

    let (since, until) = (at(0).to_string(), at(240).to_string());
    let power = |more: &[&str]| {
        site.roost(&[&["power", "--since", &since, "--until", &until], more].concat())
    };
    let lab = power(&["--step", "1m", "--group", "lab"]);
    assert_eq!(column(&lab, "it_watts"), [100.0, 70.0, 40.0, 40.0].map(Some));
    assert_eq!(column(&lab, "limit_watts"), [None, Some(50.0), Some(50.0), None]);
    let pool = power(&["--step", "2m"]);
    assert_eq!(column(&pool, "it_watts"), [185.0, 140.0].map(Some));
    assert_eq!(column(&pool, "limit_watts"), [Some(2e6); 2]);

    send(&mut ledger, w1, numbered(3, [Entry::Sample(sample(2, 900, 10, &[]))]));
    while ledger.age_samples(at(900)).unwrap() {}
    assert_eq!(column(&power(&["--group", "lab"]), "it_joules"), [Some(15_000.0)]);
    for (flags, cause) in [
        (["--step", "90s"], "whole minutes"),
        (["--step", "1m"], "no longer kept"),
        (["--group", "attic"], "no group attic"),
    ] {
        let ran = power(&flags);
        assert!(ran.status == 2 && ran.error.contains(cause), "{}", ran.error);
    }
}
