//! `roost simulate schedule` and `power`, on each kind of source and on the public traces.

use std::path::Path;

use serde_json::{Value, json};

use crate::Desk;

const HISTORY: &[u8] = include_bytes!("../../../../shared/condor/tests/recorded/epoch_history");
const WATTS: &str = "--cores-per-node 4 --idle-watts 60 --max-watts 160 --sleep-watts 3";

/// One job of five cores at first, one of one core later, and a malformed line 3.
fn desk() -> Desk {
    let (desk, tail) = (Desk::new(), "-1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1");
    desk.write("t.swf", format!("; MaxProcs: 8\n1 0 0 100 5 {tail}\nx\n3 3500 0 100 1 {tail}\n"));
    desk
}

#[test]
fn a_schedule_counts_what_it_skips_and_says_why() {
    let (desk, line) = (desk(), "simulate schedule t.swf --cpus 4 --policy easy");
    let columns = "jobs skipped core_seconds mean_wait_s utilisation";
    assert_eq!(desk.columns(line, columns), json!([[1, 2, 100, 0, 0.25]]));
    let said = desk.ok(line).said;
    assert!(said.contains("t.swf:3: malformed") && said.contains("wider than 4 CPUs: 1"), "{said}");
}

#[test]
fn a_history_replays_the_same_from_a_file_a_pipe_and_a_ledger() {
    let desk = Desk::new();
    desk.write("stdin", HISTORY);
    desk.ok("import stdin --watts 100");
    let replay = |source: &str| {
        let line = format!("simulate schedule {source}--cpus 2 --policy fcfs");
        desk.columns(&line, "jobs core_seconds mean_wait_s")
    };
    let attempts = desk.columns("audit stdin --by attempt", "seconds");
    let ran = attempts.as_array().unwrap().iter().filter(|row| row[0] != 0).count();
    assert_eq!(replay("stdin ")[0][0], ran);
    assert_eq!([replay("- "), replay("")], [replay("stdin "), replay("stdin ")]);
}

#[test]
fn power_follows_a_collectors_file_and_writes_a_report() {
    let desk = desk();
    desk.write("c.toml", "[power]\nspares = 1\n");
    let waits = |flags: &str| {
        desk.columns(&format!("simulate power t.swf {WATTS} {flags}"), "policy added_wait_s")
    };
    let rows = |timeout, roost| {
        json!([["always-on", 0], ["floor", 0], ["timeout", timeout], ["roost", roost]])
    };
    assert_eq!(waits("--wake-time 20s --html r.html"), rows(10, 10));
    assert_eq!(waits("--config c.toml --timeout 1h"), rows(0, 0));
    let page = std::fs::read_to_string(desk.0.path().join("r.html")).unwrap();
    assert!(page.contains("2 nodes of 4 cores") && page.contains("t.swf:3"), "{page}");
}

#[test]
fn bad_input_is_named() {
    let desk = desk();
    desk.write("empty.swf", "; MaxProcs: 8\n");
    desk.write("history", HISTORY);
    let cases = [
        (format!("missing {WATTS}"), "cannot read missing"),
        (format!("empty.swf {WATTS}"), "empty.swf has no job that ran"),
        (format!("history {WATTS}"), "does not state the pool's size: give --cpus"),
        (format!("t.swf {WATTS} --cpus 0"), "--cpus"),
        (format!("t.swf {WATTS} --cpus 4000000000"), "over the limit of 100000"),
        (format!("t.swf {WATTS} --wake-time 2h"), "give at most 1h"),
        (format!("t.swf {}", WATTS.replace("160", "50")), "not be more than --max-watts"),
        (format!("t.swf {}", WATTS.replace('3', "70")), "not be more than --idle-watts"),
    ];
    for (arguments, cause) in cases {
        let output = desk.run(&format!("simulate power {arguments}"));
        assert!(output.status == 2 && output.said.contains(cause), "{arguments}: {}", output.said);
    }
}

const CURVES: &str = "machine,threads,idle_watts,ghz,watts,hs23
new,4,100,3,400,100
new,4,100,2,200,80
new,4,100,1,150,40
old,4,60,2,100,10
old,4,60,1,80,5
";

#[test]
fn clocks_are_chosen_for_least_energy_or_for_most_work_under_a_limit() {
    let desk = Desk::new();
    desk.write("c.csv", CURVES);
    let rows = |flags: &str| {
        let columns = "ghz energy_change_percent speed_change_percent";
        let rows = desk.columns(&format!("simulate clocks c.csv{flags}"), columns);
        let rows: Vec<[Option<f64>; 3]> = serde_json::from_value(rows).unwrap();
        let cell = |cell: &Option<f64>| cell.map_or("-".to_owned(), |it| format!("{it:.1}"));
        rows.iter().flatten().map(cell).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(rows(" --max-slowdown 19"), "3.0 0.0 0.0 2.0 0.0 0.0");
    for flags in ["", " --max-slowdown 20", " --limit 60"] {
        assert_eq!(rows(flags), "2.0 -37.5 -20.0 2.0 0.0 0.0");
    }
    assert_eq!(rows(" --limit 80"), "3.0 0.0 0.0 0.0 - -100.0");
    desk.write("least.csv", "machine,ghz,watts,hs23\na,2,100,10\na,1,40,5\n");
    assert_eq!(desk.columns("simulate clocks least.csv", "ghz watts"), json!([[1, 40]]));
    desk.write("twice.csv", format!("{CURVES}old,4,60,2,90,9\n"));
    for (arguments, cause) in [
        ("c.csv --limit 0", "above 0 and up to 100"),
        ("c.csv --max-slowdown -1", "from 0 to 100"),
        ("c.csv --limit 60 --max-slowdown 5", "cannot be used with"),
        ("twice.csv", "line 5: the rows of `old` are no curve: it gives 2 GHz twice"),
    ] {
        let output = desk.run(&format!("simulate clocks {arguments}"));
        assert!(output.status == 2 && output.said.contains(cause), "{arguments}: {}", output.said);
    }
}

#[test]
fn a_mixed_pool_is_priced_and_slowed() {
    let desk = Desk::new();
    desk.write("t.swf", "1 0 0 3600 12 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n");
    desk.write("c.csv", CURVES);
    desk.write("m.csv", "node,model,watts\nw[01-02],new,\nold,,200\n");
    let line = "simulate power t.swf --machines m.csv --curves c.csv --sleep-watts 0";
    let priced =
        format!("{line} --price 0.5 --currency EUR --carbon 100 --pue 2 --max-slowdown 20");
    let columns = "policy it_kwh cost co2e_kg work_lost_percent";
    let rows: Vec<(String, f64, f64, f64, f64)> =
        serde_json::from_value(desk.columns(&priced, columns)).unwrap();
    let shown = |at: usize| {
        let (policy, kwh, cost, carbon, lost) = &rows[at];
        format!("{policy} {kwh:.2} {cost:.2} {carbon:.2} {lost:.1}")
    };
    let expected = ["sleep-only 1.00 1.00 0.20 0.0", "roost 0.70 0.70 0.14 13.3"];
    assert_eq!([shown(3), shown(4)], expected);
    desk.write("any.csv", "node,cores\nw*,4\n");
    for (arguments, cause) in [
        (format!("{line} --limit 60").replace("watts 0", "watts 30"), "pool draws asleep"),
        (format!("{line} --limit 60% --above-price 1"), "needs --price or --tariff"),
        (line.replace("m.csv", "any.csv"), "line 2: its idle draw is not known"),
        (line.replace("--machines m.csv", "--cpus 12"), "several machines: give --machines"),
        (format!("simulate power t.swf --cpus 12 {WATTS} --max-slowdown 5"), "give --curves"),
        (format!("simulate power t.swf --machines any.csv {WATTS}"), "give a `count`"),
    ] {
        let output = desk.run(&arguments);
        assert!(output.status == 2 && output.said.contains(cause), "{arguments}: {}", output.said);
    }
}

const KTH: &str = "KTH-SP2-1996-2.1-cln.swf.gz";
const LPC: &str = "LPC-EGEE-2004-1.2-cln.swf.gz";

fn on_field_data(trace: &str, line: &str, columns: &str) -> Value {
    let data = std::env::var("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA names the data folder");
    let desk = Desk::new();
    desk.write("stdin", std::fs::read(Path::new(&data).join("traces").join(trace)).unwrap());
    desk.columns(&format!("simulate {line} -"), columns)
}

#[test]
#[ignore = "needs the field data in ROOST_FIELD_DATA"]
fn field_data_is_counted_and_scheduled_as_outside_simulators_do() {
    let schedule = |trace, policy: &str, columns| {
        on_field_data(trace, &format!("schedule --policy {policy}"), columns)[0].clone()
    };
    let (waits, counts) = ("mean_wait_s max_wait_s", "jobs skipped core_seconds");
    assert_eq!(schedule("kth5k.swf", "fcfs", waits), json!([201_236.472, 688_715]));
    assert_eq!(schedule("kth5k.swf", "easy", waits), json!([9465.4482, 262_194]));
    assert_eq!(schedule(KTH, "easy", counts), json!([28_467, 9, 2_016_591_520_u64]));
    assert_eq!(schedule(LPC, "easy", counts), json!([214_322, 20_567, 705_375_722]));
}

#[test]
#[ignore = "needs the field data in ROOST_FIELD_DATA, and minutes without --release"]
fn on_field_data_the_planners_defaults_meet_their_targets() {
    for (trace, always_on, floor, share) in
        [(LPC, 16_926.0, 8388.0, 93.5), (KTH, 25_987.0, 22_747.0, 90.0)]
    {
        let columns = "it_kwh share_of_floor_percent added_wait_s sleeps_per_node_day";
        let rows = on_field_data(trace, &format!("power {WATTS}"), columns);
        let [on, least, _, roost]: [[f64; 4]; 4] = serde_json::from_value(rows).unwrap();
        assert_eq!((on[0].round(), least[0].round()), (always_on, floor));
        assert!(roost[1] >= share && roost[2] <= 30.0 && roost[3] <= 6.0, "{trace}: {roost:?}");
    }
}
