//! Reads tables as spreadsheets save them. The caller names its columns and gets typed rows.
//!
//! Whatever could be read in two ways is refused, with the file, the line, the value and the fix.

mod cells;
mod column;
mod decimal;
mod grid;
mod header;
mod numbers;
mod rows;
mod sheet;
mod times;
mod units;
mod written_time;

pub use column::Column;
pub use decimal::Decimal;
pub use sheet::{Row, Sheet};
pub use units::Measure;
