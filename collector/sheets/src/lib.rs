//! Reads tables as spreadsheets save them. The caller names its columns and gets a
//! [`Sheet`] of typed rows, or asks for a [`series::Series`] of prices or intensities.
//!
//! Whatever could be read in two ways is refused, with the file, the line, the value and the fix.
//! A new unit goes in `units.rs`, and a new publisher's layout in `series/publishers.rs`.

mod cells;
mod clock;
mod column;
pub mod curves;
mod grid;
mod header;
mod lines;
pub mod machines;
mod numbers;
mod rows;
pub mod series;
mod sheet;
mod source;
mod times;
mod units;
mod workbook;
mod written_time;

pub use column::Column;
pub use roost_model::Decimal;
pub use sheet::{Row, Sheet};
pub use times::Order;
pub use units::Measure;
pub use workbook::is_workbook;
