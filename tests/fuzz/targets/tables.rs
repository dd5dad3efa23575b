//! Tables as spreadsheets save them, in any encoding, with a column of every kind.
#![no_main]

use roost_sheets::series::{Choices, Quantity, Series};
use roost_sheets::{Column, Measure, Sheet};

const COLUMNS: [Column; 6] = [
    Column::text("node"),
    Column::number("watts", Measure::Watts).optional(),
    Column::number("pue", Measure::Ratio).optional(),
    Column::number("cores", Measure::Count).optional(),
    Column::number("kflops", Measure::Kflops).optional(),
    Column::date("date").optional(),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Sheet::parse("file", bytes, &COLUMNS);
    let zone = jiff::tz::TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap();
    for quantity in [Quantity::Price { currency: None }, Quantity::Carbon(None)] {
        let _ = Series::parse("file", bytes, quantity, &Choices::default(), &zone);
    }
});
