//! The flags that settle what a file of prices or intensities leaves open.

use jiff::tz::TimeZone;
use roost_sheets::Order;
use roost_sheets::series::{self, Choices, Filter, Stamps};

/// Which emissions of the grid count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Basis {
    /// Those of burning the fuel
    Direct,
    /// Those of building and supplying the plants as well
    LifeCycle,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Edge {
    Start,
    End,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// The same flags after each prefix, since an audit reads a file of each kind.
macro_rules! file_flags {
    ($name:ident, $prefix:literal, $heading:literal $(, $file:literal)?) => {
        #[derive(Debug, Clone, clap::Args)]
        pub struct $name {
            /// The column of values: its heading, or a part that no other heading has
            #[arg(id = concat!($prefix, "column"), long = concat!($prefix, "column"))]
            #[arg(value_name = "NAME", help_heading = $heading $(, requires = $file)?)]
            column: Option<String>,
            /// Only the rows with this value, such as PriceArea=DK2
            #[arg(id = concat!($prefix, "where"), long = concat!($prefix, "where"))]
            #[arg(value_name = "COLUMN=VALUE", help_heading = $heading $(, requires = $file)?)]
            filters: Vec<Filter>,
            /// The unit of the values, such as EUR/MWh, p/kWh or g/kWh
            #[arg(id = concat!($prefix, "unit"), long = concat!($prefix, "unit"))]
            #[arg(value_name = "UNIT", help_heading = $heading $(, requires = $file)?)]
            unit: Option<String>,
            /// The zone of times for which the file names none, such as Europe/Berlin or UTC+10
            #[arg(id = concat!($prefix, "timezone"), long = concat!($prefix, "timezone"))]
            #[arg(value_name = "ZONE", help_heading = $heading $(, requires = $file)?)]
            #[arg(value_parser = series::zone)]
            zone: Option<TimeZone>,
            /// Whether a row's only time is its start or its end
            #[arg(id = concat!($prefix, "stamps"), long = concat!($prefix, "stamps"), value_enum)]
            #[arg(value_name = "EDGE", help_heading = $heading $(, requires = $file)?)]
            stamps: Option<Edge>,
            /// How to read a date such as 01/02/2026
            #[arg(id = concat!($prefix, "dates"), long = concat!($prefix, "dates"), value_enum)]
            #[arg(value_name = "ORDER", help_heading = $heading $(, requires = $file)?)]
            dates: Option<DateOrder>,
        }

        impl From<$name> for Choices {
            fn from($name { column, filters, unit, zone, stamps, dates }: $name) -> Self {
                let (stamps, order) = (stamps.map(Into::into), dates.map(Into::into));
                Self { prefix: concat!("--", $prefix), column, filters, unit, zone, stamps, order }
            }
        }
    };
}

file_flags!(FileFlags, "", "Where the file leaves it open");
file_flags!(TariffFileFlags, "tariff-", "Where --tariff leaves it open", "tariff");
file_flags!(CarbonFileFlags, "carbon-", "Where --carbon-series leaves it open", "carbon_series");

impl From<Edge> for Stamps {
    fn from(edge: Edge) -> Self {
        match edge {
            Edge::Start => Self::Start,
            Edge::End => Self::End,
        }
    }
}

impl From<DateOrder> for Order {
    fn from(order: DateOrder) -> Self {
        match order {
            DateOrder::DayFirst => Self::DayFirst,
            DateOrder::MonthFirst => Self::MonthFirst,
        }
    }
}
