//! Tables as spreadsheets save them, in any encoding, with a column of every kind.
#![no_main]

use roost_sheets::{Column, Measure, Sheet};

const COLUMNS: [Column; 10] = [
    Column::text("node"),
    Column::number("watts", Measure::Watts).optional(),
    Column::number("pue", Measure::Ratio).optional(),
    Column::number("cores", Measure::Count).optional(),
    Column::number("kflops", Measure::Kflops).optional(),
    Column::number("price", Measure::PricePerKwh).optional(),
    Column::number("carbon", Measure::GramsPerKwh).optional(),
    Column::time("from").optional(),
    Column::date("date").optional(),
    Column::time_of_day("hour").optional(),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let zone = jiff::tz::TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap();
    let _ = Sheet::parse("file", &roost_program::files::decode(bytes), &COLUMNS, &zone);
});
