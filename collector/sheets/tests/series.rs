//! Series of prices and intensities give their right values, or the flag that they need.

use jiff::tz::TimeZone;
use roost_sheets::Order;
use roost_sheets::series::{Choices, Quantity, Series, Stamps, zone};

const PRICE: Quantity = Quantity::Price { currency: None };

fn open() -> Choices {
    Choices { prefix: "--", ..Choices::default() }
}

/// Each row as `start[/end]=value`, in UTC and without the year or seconds. The site is Madrid.
fn read_as(quantity: Quantity, text: &str, choices: &Choices) -> Result<String, String> {
    let site = TimeZone::get("Europe/Madrid").unwrap();
    let series = Series::parse("t.csv", text.as_bytes(), quantity, choices, &site);
    let points = series.map_err(|failure| failure.to_string())?.points;
    let points = points.iter().map(|point| {
        let end = point.end.map(|end| format!("/{}", &end.to_string()[5..16])).unwrap_or_default();
        let value = point.value().map_or("-".to_owned(), |value| value.to_string());
        format!("{}{end}={value}", &point.stamp.to_string()[5..16])
    });
    Ok(points.collect::<Vec<_>>().join(" "))
}

fn read(text: &str) -> Result<String, String> {
    read_as(PRICE, text, &open())
}

fn times(heading: &str, cells: &[&str]) -> Result<String, String> {
    let rows: String = cells.iter().map(|cell| format!("{cell};1\n")).collect();
    Ok(read(&format!("sep=;\n{heading};EUR/kWh\n{rows}"))?.replace("=1", ""))
}

#[track_caller]
fn refused(result: Result<String, String>, cause: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_moment_is_read_however_it_is_written() {
    for cell in [
        "2026-03-13 14:30",
        "2026-03-13 - 14:30",
        "2026-03-13T13:30:00.000Z",
        "2026/3/13 15:30:00 +0200",
        "2026-03-13T12:30-01:00",
        "2026-03-13T14:30:00+01:00[Europe/Madrid]",
        "13.03.2026 14h30",
        "13/03/26 14:30 CET",
        "3/13/2026 2:30 PM",
        "Fri, 13 Mar 2026 13:30:00 GMT",
        "March 13th, 2026 9:30 am America/New_York",
        "20260313T133000Z",
        "1773408600",
        "46094.604166666664",
        "46094,6042",
    ] {
        assert_eq!(times("time", &[cell]).as_deref(), Ok("03-13T13:30"), "{cell}");
    }
    for (heading, cell, expected) in [
        ("Time (UTC)", "2026-02-01", "02-01T00:00"),
        ("HOURUTC", "46054.04", "02-01T01:00"),
        ("Start UTC+2", "1 Feb 2026", "01-31T22:00"),
        ("Zeitstempel (mm/dd/yyyy)", "02/01/2026", "01-31T23:00"),
        ("Date;Time (UTC)", "01.02.2026 00:00:00;7:00", "02-01T07:00"),
        ("Date;Heures;Time zone", "46054;07:00;Asia/Tokyo", "01-31T22:00"),
        ("Time local;Time UTC", "2026-02-01 16:00;2026-02-01 07:00", "02-01T07:00"),
    ] {
        assert_eq!(times(heading, &[cell]).as_deref(), Ok(expected), "{heading}");
    }
    for cell in ["4605", "2026-02-30", "2026-02-01 25:00", "2026-02-01 10:00 IST", "1969-01-01"] {
        refused(times("time", &[cell]), cell);
    }
    refused(times("time (PST)", &["2026-02-01"]), "--timezone");
}

#[test]
fn a_period_is_read_however_it_is_written() {
    for (heading, first, second) in [
        ("MTU", "13.03.2026 23:00 - 14.03.2026 00:00", "14.03.2026 00:00 - 14.03.2026 01:00"),
        ("Period", "2026-03-13 23:00 – 24:00", "2026-03-14 00:00 – 01:00"),
        ("Period", "2026-03-13 23:00-00:00", "2026-03-14 00:00-01:00"),
        ("Period", "2026-03-13 22:00 - 23:00 UTC", "2026-03-13 23:00 - 00:00 UTC"),
        ("interval", "2026-03-13T22:00Z/2026-03-13T23:00Z", "2026-03-13T23:00Z/2026-03-14T00:00Z"),
        ("Date;Hours", "2026-03-13;23 - 00", "2026-03-14;00 - 01"),
        ("Date;Time", "2026-03-13;23:00-00:00", "2026-03-14;00:00-01:00"),
        ("Datum;Anfang;Ende", "13.03.2026;23:00;00:00", "14.03.2026;00:00;01:00"),
        ("valid_to;valid_from", "2026-03-14;2026-03-13 23:00", "2026-03-14 01:00;2026-03-14"),
        ("Delivery Date;Hour Ending", "2026-03-13;24", "2026-03-14;1"),
    ] {
        let expected = "03-13T22:00/03-13T23:00 03-13T23:00/03-14T00:00";
        assert_eq!(times(heading, &[first, second]).as_deref(), Ok(expected), "{first}");
    }
    for (first, second) in [("01-31", "02-28"), ("02-01", "03-01")] {
        let rows = [format!("2026-01-01;2026-{first}"), format!("2026-02-01;2026-{second}")];
        let months = times("from (UTC);to", &[&rows[0], &rows[1]]);
        assert_eq!(months.as_deref(), Ok("01-01T00:00/02-01T00:00 02-01T00:00/03-01T00:00"));
    }
}

#[test]
fn hours_that_may_end_their_rows_need_the_flag() {
    let table = "Date,Hour,EUR/kWh\n2026-02-01,1,5\n2026-02-01,2,6\n";
    refused(read(table), "give --stamps end");
    let at_end = Choices { stamps: Some(Stamps::End), zone: zone("UTC").ok(), ..open() };
    let expected = "02-01T00:00/02-01T01:00=5 02-01T01:00/02-01T02:00=6";
    assert_eq!(read_as(PRICE, table, &at_end).as_deref(), Ok(expected));
    refused(times("time", &["2026-02-01 23:00", "2026-02-01 24:00"]), "give --stamps end");
}

#[test]
fn the_order_of_day_and_month_is_never_guessed() {
    refused(
        times("time", &["01/02/2026"]),
        "line 3: `01/02/2026` could be 2026-02-01 or 2026-01-02",
    );
    refused(times("time", &["01/02/2026", "13/02/2026", "02/13/2026"]), "give --dates");
    let settled = times("time (UTC)", &["01/02/2026", "13/02/2026"]);
    assert_eq!(settled.as_deref(), Ok("02-01T00:00 02-13T00:00"));
    let told = Choices { order: Some(Order::MonthFirst), ..open() };
    let read = read_as(PRICE, "UTC,EUR/kWh\n01/02/2026,1", &told);
    assert_eq!(read.as_deref(), Ok("01-02T00:00=1"));
}

#[test]
fn a_repeated_hour_needs_both_its_rows_and_a_skipped_one_is_refused() {
    let mut night = ["01:00", "02:00", "02:00", "03:00"].map(|time| format!("2026-10-25 {time}"));
    let read = |night: &[String]| times("time", &night.iter().map(|it| &**it).collect::<Vec<_>>());
    assert_eq!(read(&night).as_deref(), Ok("10-24T23:00 10-25T00:00 10-25T01:00 10-25T02:00"));
    refused(read(&night[..2]), "comes twice in Europe/Madrid");
    night.reverse();
    assert_eq!(read(&night).as_deref(), Ok("10-25T02:00 10-25T01:00 10-25T00:00 10-24T23:00"));
    refused(times("time", &["2026-03-29 02:00"]), "does not exist");
}

#[test]
fn entso_e_names_the_zone_in_the_cells_around_a_change_of_the_clocks() {
    let table = "\
MTU (CET/CEST),Area,Sequence,Day-ahead Price (EUR/MWh),Intraday Period (CET/CEST),Intraday Price (EUR/MWh)
29/03/2026 01:45:00 (CET) - 29/03/2026 03:00:00 (CEST),BZN|NL,Without Sequence,1,,
25/10/2026 02:45:00 (CEST) - 25/10/2026 02:00:00 (CET),BZN|NL,Without Sequence,n/e,,
25/10/2026 02:45:00 (CET) - 25/10/2026 03:00:00,BZN|NL,Without Sequence,3,,
";
    let expected =
        "03-29T00:45/03-29T01:00=0.001 10-25T00:45/10-25T01:00=- 10-25T01:45/10-25T02:00=0.003";
    assert_eq!(read(table).as_deref(), Ok(expected));
    let unnamed = table.replace(" (CET)", "").replace(" (CEST)", "");
    assert_eq!(read(&unnamed).as_deref(), Ok(expected));
    refused(read(&table.replacen("Without Sequence", "Sequence 2", 1)), "--where 'Sequence=");
}

#[test]
fn a_unit_is_taken_from_wherever_the_file_names_it() {
    for table in [
        "UTC,Price (EUR/MWh)\n46054,45",
        "UTC,Price [c€/kWh]\n46054,4.5",
        "time（UTC）,Price（EUR/MWh）\n46054,45",
        "UTC,price_per_mwh\n46054,45",
        "UTC,price\n46054,45 €/MWh",
        "UTC,price\n46054,0.045",
        "UTC,price,unit\n46054,4.5,ct/kWh",
        "UTC,Day-ahead Price [Currency/MWh],Currency\n46054,45,PLN",
        "Date (UTC),Day Ahead Auction (DE-LU)\n,\"Price (EUR/MWh, EUR/tCO2)\"\n46054,45",
        "Prices, 2026\nUTC,Volume (MWh),Preis (€/MWh),Export price (€/MWh)\n46054,9,45,8",
    ] {
        assert_eq!(read(table).as_deref(), Ok("02-01T00:00=0.045"), "{table}");
    }
    for (table, cause) in [
        ("UTC,price\n46054,0.5\n46055,24.5", "with --unit"),
        ("UTC,Price (EUR)\n46054,45", "with --unit"),
        ("UTC,price per kWh\n46054,24.5", "with --unit"),
        ("UTC,Price Zone C\n46054,45", "with --unit"),
        ("UTC,value\n46054,0.3", "with --unit"),
        ("UTC,Price (EUR/GJ)\n46054,0.3", "`EUR/GJ`"),
        ("UTC,Price (EUR/MWh),Currency\n46054,45,GBP", "`GBP` under `Currency`"),
        ("UTC,Price (EUR/MWh)\n46054,45\n46055,$45", "is in $, but the table is in EUR"),
        ("UTC,Export price (p/kWh)\n46054,4", "with --column"),
        ("valid_from,value_exc_vat,value_inc_vat\n46054,20,21", "`value_exc_vat`, `value_inc_vat`"),
        ("when,Price (EUR/MWh)\n46054,45", "head that column `start`"),
    ] {
        refused(read(table), cause);
    }
    let other = Choices { unit: Some("EUR/kWh".into()), ..open() };
    refused(read_as(PRICE, "UTC,EUR/MWh\n46054,45", &other), "another unit than --unit");
}

#[test]
fn carbon_is_the_actual_figure_in_grams() {
    let read = |table| read_as(Quantity::Carbon(None), table, &open());
    for table in [
        "UTC,intensity\n46054,140",
        "UTC,Emission factor (kgCO2e/kWh)\n46054,0.14",
        "Minutes5UTC;Minutes5DK;PriceArea;CO2Emission\n46054;46054,04;DK1;140,000000",
        "UTC,Forecast Carbon Intensity (gCO2/kWh),Actual Carbon Intensity (gCO2/kWh),Index\n\
         46054,134,140,low",
        "UTC,Low Carbon Percentage,Carbon intensity gCO₂eq/kWh (Life cycle)\n46054,60,140",
        "Date;Heures;Taux de Co2\n2026-02-01;01:00;140\n2026-02-01;01:15;\n",
    ] {
        assert_eq!(read(table).as_deref(), Ok("02-01T00:00=140"), "{table}");
    }
    refused(read("UTC,intensity\n46054,0.14"), "with --unit");
    refused(read("UTC,CO2 (t)\n46054,140"), "with --unit");
    refused(read("UTC,intensity (lb/MWh)\n46054,900"), "give g/kWh");
}

#[test]
fn rows_of_several_series_are_never_mixed() {
    refused(read("UTC,zone,EUR/MWh\n46054,NO1,1\n46055,NO2,2"), "`NO1`, `NO2`");
    refused(read("UTC,auction,EUR/MWh\n46054,1,5\n46054,2,6\n46055,1,7\n46055,2,8"), "auction=1");
    assert!(read("UTC,zone,EUR/MWh\n46054,NO1,1\n46055,no1,2").is_ok());
    let choices = Choices { filters: vec!["Zone=no2".parse().unwrap()], ..open() };
    let chosen = read_as(PRICE, "UTC,zone,EUR/kWh\n46054,NO1,1\n46054,NO2,2", &choices);
    assert_eq!(chosen.as_deref(), Ok("02-01T00:00=2"));
}

#[test]
fn a_meters_readings_and_their_cost_are_refused_as_no_prices() {
    let table = |more: &str, cell: &str| {
        read(&format!(
            "start (UTC),Consumption (kWh),Cost (£){more}\n2026-03-13 14:30,0.5,0.12{cell}\n"
        ))
    };
    refused(table("", ""), "no column is a price for each kWh");
    assert_eq!(table(",Unit rate (p/kWh)", ",24").as_deref(), Ok("03-13T14:30=0.24"));
}
