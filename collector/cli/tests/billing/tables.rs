//! Tables of prices, intensities and cost centres, as spreadsheets save them.

mod inherited;
mod published;

use serde_json::{Value, json};

use super::{DONE, Pool};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Loads each table into a ledger of its own, with 0.025 kWh in each of two hours.
fn after_loading(command: &str, tables: &[&[u8]], read: impl Fn(&Pool) -> Value, expected: Value) {
    for table in tables {
        let pool = Pool::empty();
        pool.meter("w1", "2024-09-20T00:00:00Z", 2, &[(1, "ann", DONE)]);
        pool.ok("billing set --groups enforced");
        pool.ok(&format!("{command} {}", pool.file(table)));
        assert_eq!(read(&pool), expected, "{}", String::from_utf8_lossy(table));
    }
}

#[test]
fn prices_read_the_same_however_they_were_saved() {
    let tables: [&[u8]; 4] = [
        b"start,price\n2024-09-20T00:00Z,0.1205\n2024-09-20T01:00Z,-0.02\n",
        b"Preise f\xfcr September\r\n\r\nZone;START;Price (\x80/MWh)\r\nDE;20.09.2024 01:00;-20\r\n;;\r\nDE;20.09.2024 00:00;120,5\r\n",
        &utf16("\u{feff}Start (CET)\tPrice [ct/kWh]\n2024-09-20 02:00\t12,05\n2024-09-20 03:00\t-2\n"),
        "\u{feff}Date,Time,Price\n2024-09-20,00:00,0.12050000000000001\n2024-09-20,01:00,-0.02\n".as_bytes(),
    ];
    let read = |pool: &Pool| pool.columns("report", "cost no_price_kwh");
    after_loading("tariff load --currency EUR", &tables, read, json!([[0.0025125, 0]]));
}

#[test]
fn intensities_read_the_same_however_they_were_saved() {
    let tables: [&[u8]; 3] = [
        b"start,intensity\n2024-09-20 00:00,100.5\n2024-09-20 01:00,300\n",
        b"Grid\nTime;Carbon Intensity (kgCO2e/kWh);Note\n2024-09-20 00:00;0,1005;\n\n2024-09-20 01:00;0,3;x\n",
        &utf16(
            "\u{feff}Datetime (UTC),Carbon Intensity gCO₂eq/kWh (direct),Carbon Intensity gCO₂eq/kWh (LCA)\n\
             2024-09-20 00:00:00,1,100.5\n2024-09-20 01:00:00,2,300\n",
        ),
    ];
    let read = |pool: &Pool| pool.columns("report", "co2e_kg");
    after_loading("carbon load", &tables, read, json!([[0.0100125]]));
    after_loading("carbon load --basis direct", &tables[2..], read, json!([[0.000075]]));
}

#[test]
fn cost_centres_read_the_same_however_they_were_saved() {
    let tables: [&[u8]; 3] = [
        "user,group,cost centre,from,to\nann,,Génie,2024-09-20,2024-12-31\n,bio,00420,,\n".as_bytes(),
        b"Recharges\r\nCost Center;Room;USER;Group;Valid from;Until\r\nG\xe9nie;4;ann;;20.09.2024;01.01.2025\r\n;;;;;\r\n00420;5;;bio;;\r\n",
        &utf16("\u{feff}User\tGroup\tCentre\tStart date\tEnd date\n ann \t\tGénie\t9/20/2024\t12/31/2024\n\tbio\t00420\t\t\n"),
    ];
    let read = |pool: &Pool| {
        let listed = pool.ok("cost-centres list --format csv").out;
        pool.ok(&format!("cost-centres load {}", pool.file(listed)));
        assert_eq!(pool.columns("changes", "change").as_array().map(Vec::len), Some(3));
        pool.columns("cost-centres list", "user group cost_centre from to")
    };
    let expected = json!([
        ["ann", null, "Génie", "2024-09-20", "2024-12-31"],
        [null, "bio", "00420", null, null]
    ]);
    after_loading("cost-centres load", &tables, read, expected);
}

#[test]
fn a_doubtful_table_is_refused_by_line_and_changes_nothing() {
    let pool = Pool::empty();
    let (tariff, centres) = ("tariff load --currency EUR", "cost-centres load");
    let cases = [
        (tariff, "start,EUR/kWh\n2024-09-20,1\n2024-09-20,2", "line 3: its time"),
        (tariff, "start,EUR/kWh\n2024-09-20,1", "add an `end` column"),
        (tariff, "start,price\n01/02/2024,1\n02/02/2024,1", "could be 2024-02-01 or 2024-01-02"),
        (tariff, "start,price (p/kWh)\n2024-09-20,1\n2024-09-21,1", "are in GBP, not EUR"),
        ("carbon load", "start,intensity\n2024-09-20,100\n2024-09-21,-1", "line 3: `-1`"),
        ("carbon load --basis direct", "start,intensity\n2024-09-20,1", "headed `direct`"),
        (centres, "user,cost centre\nann,A\nAnn,B", "line 3: line 2 says otherwise"),
        (centres, "person,cost centre\nann,A", "neither a `user` nor a `group`"),
        (centres, "user,centre,from,to\nann,A,2024-02-01,2024-01-01", "ends before it starts"),
    ];
    for (command, table, cause) in cases {
        pool.refuses(&format!("{command} {}", pool.file(table)), cause);
    }
    assert_eq!(pool.columns("changes", "change"), json!([]));
}

/// The file's columns sum to 79419.66 and 108030.31 g for a steady kilowatt.
#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn field_data_of_spains_grid_loads_as_it_is() {
    let folder = std::env::var("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA is set");
    let load = format!("carbon load '{folder}/carbon/ES_2023-03_hourly.csv'");
    let pool = Pool::empty();
    pool.meter("w1", "2023-03-01T00:00:00Z", 744, &[]);
    pool.ok("timezone set Europe/Madrid");
    pool.ok("pue set 10");
    for (flag, column, kg) in [("", "(LCA)", 108.03031), ("--basis direct", "(direct)", 79.41966)] {
        assert!(pool.ok(&format!("{load} {flag}")).said.contains(&format!("{column}`")));
        let report = pool.columns("report --by node", "facility_kwh co2e_kg no_carbon_kwh");
        assert_eq!(report, json!([[744, kg, 0]]));
        let source = pool.columns("carbon list", "source");
        assert!(source[0][0].as_str().unwrap().ends_with(column), "{source}");
    }
}
