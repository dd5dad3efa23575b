use jiff::tz::TimeZone;
use roost_model::Timestamp;

use super::*;

fn written(format: Format) -> String {
    let mut table = Table::new(["user", "kwh"]);
    table.push(["=cmd(\"x\")".into(), 0.000083333.into()]);
    table.push(["\u{1b}[2J".into(), Cell::Unknown]);
    table.push(["ann".into(), 1200.0.into()]);
    let mut out = Vec::new();
    table.write(format, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn a_table_rounds_and_escapes_control_characters() {
    let expected = "user             kwh\n=cmd(\"x\")  0.0000833\n\\u{1b}[2J          -\nann            1,200\n";
    assert_eq!(written(Format::Table), expected);
}

#[test]
fn sort_keys_rise_and_fall_with_the_unknown_last() {
    let numbers = [-7.5, -0.25, 0.0, 0.25, 1e18].map(Cell::Number);
    for cells in [numbers, ["", "B", "a", "ab", "b"].map(Cell::from)] {
        for (low, high) in cells.iter().zip(&cells[1..]) {
            assert!(low.sort_key(false) < high.sort_key(false));
            assert!(low.sort_key(true) > high.sort_key(true));
            assert!([false, true].iter().all(|&it| low.sort_key(it) < Cell::Unknown.sort_key(it)));
        }
    }
}

#[test]
fn columns_line_up_after_wide_and_combining_characters() {
    let mut table = Table::new(["user", "n"]);
    table.push(["山田太".into(), 1_u64.into()]);
    table.push(["e\u{301}".into(), 2_u64.into()]);
    let mut out = Vec::new();
    table.write(Format::Table, &mut out).unwrap();
    assert_eq!(String::from_utf8(out).unwrap(), "user    n\n山田太  1\ne\u{301}       2\n");
}

#[test]
fn csv_keeps_a_formula_as_text_and_numbers_whole() {
    let expected = "user,kwh\n\"'=cmd(\"\"x\"\")\",0.000083333\n\\u{1b}[2J,\nann,1200\n";
    assert_eq!(written(Format::Csv), expected);
}

#[test]
fn no_format_passes_on_a_control_or_direction_character() {
    let name = "é\u{202e}a\u{9b}b\r\n\u{2066}שלום\u{7f}";
    let mut table = Table::new(["user"]);
    table.push([name.into()]);
    let written = |format| {
        let mut out = Vec::new();
        table.write(format, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    };
    let escaped = "user\né\\u{202e}a\\u{9b}b\\r\\n\\u{2066}שלום\\u{7f}\n";
    assert_eq!([Format::Table, Format::Csv].map(written), [escaped; 2]);
    let json = written(Format::Json);
    assert!(json.contains(r"é\u202ea\u009bb\r\n\u2066שלום\u007f"), "{json}");
    assert_eq!(json.parse::<serde_json::Value>().unwrap()[0]["user"], name);
}

#[test]
fn json_is_an_array_of_objects_with_nulls() {
    let expected = serde_json::json!([
        {"user": "=cmd(\"x\")", "kwh": 0.000083333},
        {"user": "\u{1b}[2J", "kwh": null},
        {"user": "ann", "kwh": 1200},
    ]);
    assert_eq!(written(Format::Json).parse::<serde_json::Value>().unwrap(), expected);
}

fn shown(table: &Table) -> String {
    let mut out = Vec::new();
    table.write(Format::Table, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn bill() -> Table {
    let mut table =
        Table::new(["user", "seconds", "it_joules", "facility_joules", "cost", "currency", "note"]);
    for (user, seconds, joules, cost) in [
        ("ann", 90.0, 7.2e6, "0.434999"),
        ("bob", 7.2e6, 223_998_334_717.5, "17421.004999"),
        ("cy", 2.5, 9.0, "0.004999"),
    ] {
        let (cost, none) = (Cell::Decimal(cost.into()), Cell::Unknown);
        table.push([
            user.into(),
            seconds.into(),
            1.0.into(),
            joules.into(),
            cost,
            "EUR".into(),
            none,
        ]);
    }
    table.brief("user seconds facility_joules cost note").summing("seconds facility_joules cost")
}

#[test]
fn a_brief_table_has_units_for_people_and_a_total_of_the_unrounded_figures() {
    let expected = "\
user   duration      energy           cost
ann        90 s       2 kWh       0.43 EUR
bob     2,000 h  62,222 kWh  17,421.00 EUR
cy        2.5 s      <1 kWh      <0.01 EUR
total   2,000 h  62,224 kWh  17,421.44 EUR
";
    assert_eq!(shown(&bill()), expected);
}

#[test]
fn a_view_ranks_cuts_and_chooses_columns_but_keeps_the_whole_total() {
    let view = View {
        columns: vec!["user".into(), "cost".into()],
        sort: Some("energy".into()),
        limit: Some(2),
        ..View::default()
    };
    let table = view.of(bill()).unwrap();
    let expected = "\
user                cost
bob         17421.004999
ann             0.434999
total of 3  17421.444997
";
    assert_eq!(shown(&table), expected);
    assert_eq!((table.columns(), table.rows().len()), (&["user", "cost"][..], 2));
}

#[test]
fn names_sort_from_a_and_an_unknown_column_is_refused_with_those_that_there_are() {
    let by = |name: &str| View { sort: Some(name.into()), ..View::default() }.of(bill());
    assert_eq!(by("user").unwrap().rows()[0][0], "ann".into());
    let refusal = by("price").unwrap_err().to_string();
    assert!(refusal.contains("`price`") && refusal.contains("facility_joules, cost"), "{refusal}");
}

#[test]
fn times_are_in_the_tables_zone_on_both_sides_of_a_clock_change() {
    let mut table = Table::new(["time"]);
    table.push([Timestamp::from_seconds(1_774_745_999).into()]);
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    assert_eq!(shown(&table.clone().in_zone(zone.clone())), "time (CET)\n2026-03-29 01:59:59\n");
    table.push([Timestamp::from_seconds(1_774_746_000).into()]);
    let expected = "time\n2026-03-29 01:59:59 CET\n2026-03-29 03:00:00 CEST\n";
    assert_eq!(shown(&table.in_zone(zone)), expected);
}

#[test]
fn a_table_that_is_too_wide_wraps_its_prose_and_then_drops_what_is_optional() {
    let table = |name: &str| {
        let mut table = Table::new(["node", "schedd", "why"]);
        table.push([name.into(), "s".repeat(40).into(), "too hot ".repeat(20).trim().into()]);
        shown(&table.brief("node schedd? why"))
    };
    for (name, has_schedd) in
        [("n".to_owned(), true), ("n".repeat(60), false), ("n".repeat(300), false)]
    {
        let text = table(&name);
        assert!(text.lines().all(|line| line.len() <= WIDTH), "{text}");
        assert_eq!(
            (text.contains("schedd"), text.matches("hot").count()),
            (has_schedd, 20),
            "{text}"
        );
        assert_eq!(text.matches('n').count(), name.len() + 1, "{text}");
    }
}

#[test]
fn columns_that_would_share_a_heading_are_told_apart_and_the_total_keeps_its_label() {
    let mut table = Table::new(["schedd", "node", "idle_facility_kwh", "idle_watts"]);
    for node in ["w1", "w2"] {
        table.push(["s".repeat(90).into(), node.into(), 0.5.into(), 120.0.into()]);
    }
    let table =
        table.brief("schedd? node idle_facility_kwh idle_watts").summing("idle_facility_kwh");
    let expected = "\
node   idle_energy  idle_power
w1        0.50 kWh       120 W
w2        0.50 kWh       120 W
total     1.00 kWh
";
    assert_eq!(shown(&table), expected);
    let view = View { columns: vec!["idle_power".into()], ..View::default() };
    assert_eq!(view.of(table).unwrap().columns(), ["idle_watts"]);
}
