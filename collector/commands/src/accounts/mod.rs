//! The commands for reports, prices and bills.

pub(crate) mod apply;
pub(crate) mod billing;
pub mod budget;
pub(crate) mod carbon_factors;
pub(crate) mod change;
pub(crate) mod cost_centres;
pub(crate) mod credit;
pub(crate) mod group;
pub mod monthly_mail;
pub mod past;
pub(crate) mod pue;
pub(crate) mod rates;
pub mod report;
pub(crate) mod statement;
pub(crate) mod timezone;

pub use rates::RateFlags;
pub use statement::post_month_end;
