//! Tables as spreadsheets save them give the values of a clean one, or a message.

use jiff::tz::TimeZone;
use roost_sheets::series::{Choices, Emissions, Quantity, Series};
use roost_sheets::{Column, Measure, Sheet};

const MACHINES: [Column; 3] = [
    Column::text("node").aliases(&["host name"]),
    Column::number("watts", Measure::Watts).aliases(&["power"]).with_blanks(),
    Column::number("pue", Measure::Ratio).optional(),
];

fn sheet(text: impl AsRef<[u8]>, columns: &[Column]) -> Result<Sheet, String> {
    Sheet::parse("t.csv", text, columns).map_err(|failure| failure.to_string())
}

fn machines(text: impl AsRef<[u8]>) -> Result<String, String> {
    let rows = sheet(text, &MACHINES)?.rows;
    let rows = rows.iter().map(|row| {
        let number = |name| row.number(name).map_or("-".to_owned(), |number| number.to_string());
        format!("{} {} {}", row.text("node").unwrap(), number("watts"), number("pue"))
    });
    Ok(rows.collect::<Vec<_>>().join("; "))
}

/// The values of a table of one column, written with semicolons.
fn column(column: Column, heading: &str, cells: &[&str]) -> Result<Sheet, String> {
    sheet(format!("sep=;\n{heading}\n{}", cells.join("\n")), &[column])
}

fn numbers(measure: Measure, heading: &str, cells: &[&str]) -> Result<String, String> {
    let rows = column(Column::number("x", measure), heading, cells)?.rows;
    Ok(rows.iter().map(|row| row.number("x").unwrap().to_string()).collect::<Vec<_>>().join(" "))
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let tables = [
        "node,watts,pue\né1,1250.5,1.125\nb,80,\n",
        "node;watts;pue\r\né1;1.250,5;1,125\r\nb;80;\r\n",
        "sep=|\rnode|watts|pue\ré1|1 250,5|1,125\rb|80",
        "node\twatts\tpue\né1\t1'250.50\t1.125\nb\t8E+01\tn/a",
        "node  watts   pue\n----  -----   -\né1    1250.5  1.125\nb     80",
        "Our node watts, 2026\n,,\nPUE,Rack,Host Name,Power (kW)\n1.125,7,é1,1.2505\n,,,\n,8,b,0.08",
        "NODE, WATTS, PUE\né1, \"1,250.5\", 1.125\n# retired\nb, 80 W\nTotal,1330.5\n\nFrom the list",
        "node,power,pue\n,kW,\né1,1.2505,1.125\nnode,power,pue\nb,80W,",
        "node,kW,pue,note\né1,1.2505,1.125,\"two\nlines, \"\"quoted\"\"\"\n=\"b\",.08,,19\" rack",
    ];
    for text in tables {
        assert_eq!(machines(text).as_deref(), Ok("é1 1250.5 1.125; b 80 -"), "{text}");
    }
    let utf16 = "\u{feff}node,watts\né1,5".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, b"node,watts\n\xe91,5".to_vec(), "\u{feff}node,watts\né1,5".into()] {
        assert_eq!(machines(bytes).as_deref(), Ok("é1 5 -"));
    }
}

#[test]
fn a_fault_is_named_with_its_line_and_value() {
    let cases = [
        ("", "t.csv, line 1: the file is empty"),
        ("title\nnode,wats\na,1", "line 2: no column is headed `watts` in `node, wats`"),
        ("node,watts\n", "line 1: there are no rows"),
        ("node,watts,Watts\na,1,2", "line 1: both `watts` and `Watts` could be `watts`"),
        ("node,watts (BTU/h)\na,1", "line 1: `BTU/h` in `watts (BTU/h)` is not understood"),
        ("node,watts\n\na,1.234", "line 3: watts `1.234` could be 1.234 or 1234; drop"),
        ("node;watts\na;1,234", "line 2: watts `1,234` could be 1234 or 1.234"),
        ("node,watts\na,250,5", "line 2: the row has more cells than the header's 2"),
        ("node,watts\na,5 kWh", "line 2: watts `5 kWh` has `kWh`, which is no unit here"),
        ("node,watts\na,100-200", "watts `100-200`"),
        ("node,watts\na,1.2.3", "watts `1.2.3` is not a number"),
        ("node,watts\na,#DIV/0!", "watts `#DIV/0!` is a spreadsheet's error"),
        ("node,watts\na,1e999999", "is not a number"),
        ("node,watts,pue\na,1,140%", "pue `140%`"),
        ("node,watts\n,5", "line 2: `node` has no value"),
        ("node,watts,note\na,1,\"open\nb,2,\nc,3,\"x\"", "line 2: a quote"),
        ("n\0o\0d\0e\0", "t.csv is not text, or is UTF-16 with no byte order mark"),
        ("node,watts\nG\u{fffd}nie,1", "has lost a letter"),
    ];
    for (text, expected) in cases {
        let message = machines(text).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_spreadsheets_error_in_the_first_cell_is_no_comment() {
    for error in ["#DIV/0!", "#N/A", "#NAME?", "#REF!", "#¡VALOR!", "#NV", "########"] {
        let message = machines(format!("node,watts\na,1\n{error},2\nb,3")).unwrap_err();
        let expected = format!("line 3: node `{error}` is a spreadsheet's error");
        assert!(message.contains(&expected), "{message}");
    }
    let message = machines("watts,node\n#DIV/0!,a\n3,b").unwrap_err();
    assert!(message.contains("line 2: watts `#DIV/0!` is a spreadsheet's error"), "{message}");
    assert_eq!(machines("rack,node,watts\n#REF!,a,1").as_deref(), Ok("a 1 -"));
    assert_eq!(machines("node,watts\n#old,2\n# GONE!\n#####\na,1").as_deref(), Ok("a 1 -"));
}

#[test]
fn what_is_left_out_is_noted() {
    let notes = sheet("node,watts,peu\na,1,2\nTotal:,1,", &MACHINES).unwrap().notes;
    let expected =
        ["t.csv: columns not used: `peu`", "t.csv, line 3: left out as a total or a note"];
    assert_eq!(notes, expected);
    let columns = [Column::text("user"), Column::text("centre")];
    let rows = sheet("user,centre\ntotal,physics\n'=cmd(),arts", &columns).unwrap().rows;
    let users: Vec<String> = rows.iter().filter_map(|row| row.text("user")).collect();
    assert_eq!(users, ["total", "=cmd()"]);
}

#[test]
fn units_are_converted_exactly() {
    use Measure::*;
    let cases: [(Measure, &str, &[&str], &str); 12] = [
        (
            PricePerKwh,
            "x (EUR/MWh)",
            &["123,45", "-5,1", "€45", "0,2 €/kWh"],
            "0.12345 -0.0051 0.045 0.2",
        ),
        (PricePerKwh, "x_per_mwh", &["(12.5)", "−1"], "-0.0125 -0.001"),
        (PricePerKwh, "EUR/MWh", &["45.123"], "0.045123"),
        (PricePerKwh, "x [p/kWh]", &["24.5", "£0.30"], "0.245 0.3"),
        (PricePerKwh, "x", &["$0.123456789012345678", "12 ct"], "0.123456789012345678 0.12"),
        (GramsPerKwh, "x gCO₂eq/kWh", &["155.060"], "155.06"),
        (GramsPerKwh, "x (kg CO2e/kWh)", &["0,207"], "207"),
        (GramsPerKwh, "x (tCO?/MWh)", &["0.25", "90 kg/MWh"], "250 90"),
        (Watts, "x", &["1.234", "80,5"], "1234 80.5"),
        (Watts, "x", &["1.234", "80.5"], "1.234 80.5"),
        (Count, "x", &["1.024", "8"], "1024 8"),
        (Kflops, "x (Gflops)", &["1,5"], "1500000"),
    ];
    for (measure, heading, cells, expected) in cases {
        assert_eq!(numbers(measure, heading, cells).as_deref(), Ok(expected), "{heading}");
    }
    assert!(numbers(Count, "x", &["2.5"]).unwrap_err().contains("is not a whole number"));
    assert!(numbers(GramsPerKwh, "x (lb/MWh)", &["1"]).unwrap_err().contains("give g/kWh"));
    let dollars = column(Column::number("x", PricePerKwh), "x", &["$0.30000000000000004"]).unwrap();
    let price = dollars.rows[0].number("x").unwrap();
    assert_eq!((price.scaled(9), price.rounded(9)), (None, Some(300_000_000)));
}

#[test]
fn a_date_is_a_whole_day_whose_order_is_never_guessed() {
    let dates = |heading, cells: &[&str]| -> Result<String, String> {
        let rows = column(Column::date("from"), heading, cells)?.rows;
        Ok(rows.iter().map(|row| row.date("from").unwrap().to_string() + " ").collect())
    };
    let spelt = dates("from", &["1.2.2026", "2026-02-01 00:00:00", "46054", "1 Feb 2026"]);
    assert_eq!(spelt, Ok("2026-02-01 ".repeat(4)));
    assert_eq!(dates("from (mm/dd/yyyy)", &["02/01/2026"]).as_deref(), Ok("2026-02-01 "));
    assert!(dates("from", &["02/01/2026"]).unwrap_err().contains("could be 2026-01-02 or"));
    assert!(dates("from", &["2026-02-02 10:00"]).unwrap_err().contains("is more than a date"));
}

#[test]
fn a_dash_or_n_a_is_an_empty_cell_and_a_short_name_is_not() {
    let columns = [Column::text("user"), Column::text("group").optional()];
    let table = "user,group\nann,N/A\nbob,-\ncat,–\nna,none";
    let rows = sheet(table, &columns).unwrap().rows;
    let groups: Vec<_> = rows.iter().map(|row| row.text("group")).collect();
    assert_eq!(groups, [None, None, None, Some("none".to_owned())]);
}

#[test]
fn a_row_that_opens_with_a_hash_is_kept_named_or_refused() {
    let columns = [Column::text("centre").free_form(), Column::text("user")];
    let table = "centre,user\n#4711,ann\n\"#Lab\",bob\n# Arts,cat\n# a remark\n";
    let Sheet { rows, notes, .. } = sheet(table, &columns).unwrap();
    let centres: Vec<String> = rows.iter().filter_map(|row| row.text("centre")).collect();
    assert_eq!(centres, ["#4711", "#Lab"]);
    assert_eq!(notes, ["t.csv, line 4: left out as a comment"]);
    let message = sheet("centre,user\n#Lab,bob", &columns).unwrap_err();
    assert!(message.contains("line 2: `#Lab` could be a name or open a comment"), "{message}");
    let notes = sheet("user,centre\n#ann,Lab\nbob,#Lab", &columns).unwrap().notes;
    assert_eq!(notes, ["t.csv, line 2: left out as a comment"]);
}

#[test]
#[ignore = "needs the field data in ROOST_FIELD_DATA"]
fn field_data_from_electricity_maps_loads_as_it_is() {
    let folder = std::env::var("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA names the data folder");
    let path = std::path::Path::new(&folder).join("carbon/ES_2023-03_hourly.csv");
    let (direct, site) = (Quantity::Carbon(Some(Emissions::Direct)), TimeZone::get("Asia/Tokyo"));
    let points = Series::read(&path, direct, &Choices::default(), &site.unwrap()).unwrap().points;
    let hundredths = points.iter().map(|point| point.value()?.scaled(2));
    assert_eq!((points.len(), hundredths.sum()), (744, Some(7_941_966)));
    assert_eq!(points[0].stamp.to_string(), "2023-03-01T00:00:00Z");
}

#[test]
fn clocks_scores_and_memory_are_read_with_their_units_and_their_thousands() {
    let curve = |text: &str| {
        let curves = roost_sheets::curves::parse("t.csv", text).map_err(|it| it.to_string())?;
        let points = curves.models[0].curve.points().iter();
        Ok::<_, String>(points.map(|it| (it.clock.ghz(), it.work)).collect::<Vec<_>>())
    };
    for text in [
        "machine,ghz,watts,hs23\na,2.5,500,\"1,840\"\na,2,300,900",
        "machine,MHz,watts,hs23\na,2500,500,1840\na,2000,300,900",
        "machine,frequency (kHz),watts,work\na,2500000,500,1840\na,2000000,300,900",
        "machine,clock ghz,watts,score\na,2.5 GHz,500,1840\na,2000 MHz,300,900",
    ] {
        assert_eq!(curve(text), Ok(vec![(2.5, 1840.0), (2.0, 900.0)]), "{text}");
    }
    let doubt = curve("machine,ghz,watts,hs23\na,3,500,\"1,840\"\na,2,300,900").unwrap_err();
    assert!(doubt.contains("could be 1840 or 1.84"), "{doubt}");

    let memory = |cell: &str| {
        let sheet = column(roost_sheets::machines::MEMORY_GIB, "memory_gib", &[cell])?;
        Ok::<_, String>(sheet.rows[0].number("memory_gib").unwrap().to_f64())
    };
    assert_eq!(["1024 GB", "1 024GiB", "62,5"].map(memory), [1024.0, 1024.0, 62.5].map(Ok));
    assert!(memory("1,024").unwrap_err().contains("could be 1024 or 1.024"));
    assert!(memory("4096 MB").unwrap_err().contains("give GiB"));
}

#[test]
fn a_table_past_its_limits_is_refused_where_it_passes_them() {
    let columns = [Column::text("node")];
    let refusal = |text: String| Sheet::parse("t.csv", text, &columns).unwrap_err().to_string();
    let long = format!("node\n{}", "a\n".repeat(600_000));
    assert!(
        refusal(long.clone()).starts_with("t.csv, line 150002: the table has over 150000 rows")
    );
    let long = Sheet::parse_jobs("t.csv", long.as_bytes(), &columns).unwrap_err().to_string();
    assert!(long.starts_with("t.csv, line 500002: the table has over 500000 rows"), "{long}");
    let wide = refusal(format!("node,rack\na{}x\n", ",".repeat(100_000)));
    assert!(wide.contains("more cells than the header's 2"), "{wide}");
    let endless = refusal(format!("node\n{}", "a ".repeat(600_000)));
    assert!(endless.starts_with("t.csv, line 2: the row is over 1 MiB"), "{endless}");
    let noted =
        Sheet::parse("t.csv", format!("node,rack\na,1\n{}", "# b,2\n".repeat(150)), &columns);
    assert!(noted.unwrap().notes.last().unwrap().ends_with("50 more lines are left out"));
}
