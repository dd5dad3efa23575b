//! The commands for reports, prices and bills.

pub(crate) mod apply;
pub(crate) mod centres;
pub(crate) mod change;
pub(crate) mod credit;
pub(crate) mod draw;
pub(crate) mod group;
pub mod past;
pub(crate) mod pue;
mod rates;
pub mod report;
pub(crate) mod reports;
mod selection;
pub(crate) mod statement;
pub(crate) mod tariff;
pub(crate) mod timezone;

pub(crate) use selection::PeriodFlags;
