//! Settles the order of day and month, and reads what a heading says of it and of the zone.

use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::written_time::{self, WrittenTime};

/// How to read a date such as `01/02/2026`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

/// What a heading says of the times below it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Hint {
    pub zone: Option<TimeZone>,
    pub order: Option<Order>,
}

impl Hint {
    pub fn parse(note: &str) -> Option<Self> {
        let lower = note.trim().to_lowercase();
        let zone = |zone| Some(Self { zone: Some(zone), order: None });
        let order = |order| Some(Self { zone: None, order });
        let is_pattern = lower.chars().all(|c| "dmyhst/.-: ".contains(c));
        match &*lower {
            "local" | "local time" | "optional" | "required" => order(None),
            // Europe's markets head their local times so, in summer too.
            "cet" | "cet/cest" | "mez/mesz" => zone(TimeZone::get("Europe/Brussels").ok()?),
            "eet" | "eet/eest" => zone(TimeZone::get("Europe/Helsinki").ok()?),
            "wet" | "wet/west" => zone(TimeZone::get("Europe/Lisbon").ok()?),
            _ if is_pattern && lower.starts_with("dd") => order(Some(Order::DayFirst)),
            _ if is_pattern && lower.starts_with("mm") => order(Some(Order::MonthFirst)),
            _ if is_pattern && (lower.starts_with("yy") || lower.starts_with("hh")) => order(None),
            _ => zone(written_time::zone(note)?),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self { zone: self.zone.or(other.zone), order: self.order.or(other.order) }
    }
}

/// The order that `time` proves its writer to use.
pub(crate) fn order_of(time: &WrittenTime) -> Option<Order> {
    match (time.day_first, time.month_first) {
        (Some(_), None) => Some(Order::DayFirst),
        (None, Some(_)) => Some(Order::MonthFirst),
        _ => None,
    }
}

/// The one order among `orders`, unless there are both or neither.
pub(crate) fn common_order(mut orders: impl Iterator<Item = Order>) -> Option<Order> {
    let first = orders.next()?;
    orders.all(|order| order == first).then_some(first)
}

/// `fix` is how the user can settle the order.
pub(crate) fn date(time: &WrittenTime, order: Option<Order>, fix: &str) -> Result<Date, String> {
    let date = match (order, time.day_first, time.month_first) {
        (Some(Order::DayFirst), date, _) | (Some(Order::MonthFirst), _, date) => date,
        (None, Some(one), Some(other)) if one != other => {
            return Err(format!("could be {one} or {other}; write it year first, or {fix}"));
        }
        (None, one, other) => one.or(other),
    };
    date.ok_or_else(|| "does not have its day and month in the order that was given".to_owned())
}
