//! Writes a column in units and digits for people. The end of a column's name gives its unit.

use jiff::tz::TimeZone;
use roost_model::Decimal;

use super::cell::Cell;

const JOULES_PER_KWH: f64 = 3.6e6;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Unit {
    /// With the joules in one of the column's own units.
    Energy(f64),
    Watts,
    Seconds,
    Percent,
    Kilograms,
    None,
}

/// The name without its unit, and the unit.
fn parted(name: &str) -> (&str, Unit) {
    const ENDS: [(&str, Unit); 7] = [
        ("_joules", Unit::Energy(1.0)),
        ("_kwh", Unit::Energy(JOULES_PER_KWH)),
        ("_watts", Unit::Watts),
        ("_seconds", Unit::Seconds),
        ("_s", Unit::Seconds),
        ("_percent", Unit::Percent),
        ("_kg", Unit::Kilograms),
    ];
    match name {
        "watts" | "present_watts" => ("power", Unit::Watts),
        "seconds" => ("duration", Unit::Seconds),
        _ if name.contains("_per_") => (name, Unit::None),
        _ => (ENDS.iter().find_map(|&(end, unit)| Some((name.strip_suffix(end)?, unit))))
            .unwrap_or((name, Unit::None)),
    }
}

/// What a terminal calls a column whose cells carry their unit.
pub(super) fn heading(name: &str) -> &str {
    match parted(name) {
        ("facility", Unit::Energy(_)) => "energy",
        (stem, Unit::Energy(_)) => stem.strip_suffix("_facility").unwrap_or(stem),
        (stem, _) => stem,
    }
}

/// What it is called beside another that has the same heading.
pub(super) fn longer_heading(name: &str) -> String {
    let measure = match parted(name).1 {
        Unit::Energy(_) => "_energy",
        Unit::Watts => "_power",
        Unit::Seconds => "_time",
        Unit::Percent => "_share",
        Unit::Kilograms | Unit::None => "",
    };
    format!("{}{measure}", heading(name))
}

/// How the cells of one column are written. Its largest figure decides for them all.
pub(super) struct Style<'a> {
    unit: Unit,
    largest: f64,
    /// To which its decimals are rounded, unless they stand as they are.
    places: Option<u32>,
    /// Only for a column of money.
    currency: Option<&'a str>,
}

impl<'a> Style<'a> {
    /// `currency` is the table's, which a decimal with no other unit is taken to be in.
    pub(super) fn new(name: &str, cells: &[&Cell], currency: Option<&'a str>) -> Self {
        let numbers = cells.iter().filter(|cell| cell.is_number()).map(|cell| cell.rank().0.abs());
        let (largest, unit) = (numbers.fold(0.0, f64::max), parted(name).1);
        let unit =
            if name.contains("_kg_") && !name.contains("_per_") { Unit::Kilograms } else { unit };
        let is_money = unit == Unit::None && !name.contains("co2e") && !name.ends_with("_kwh");
        let places = places(cells, largest).filter(|_| !name.contains("per_kwh"));
        Self { unit, largest, places, currency: currency.filter(|_| is_money) }
    }

    /// Whether it writes the table's currency after this cell.
    pub(super) fn names_currency(&self, cell: &Cell) -> bool {
        self.currency.is_some() && matches!(cell, Cell::Decimal(_))
    }

    pub(super) fn write(&self, cell: &Cell) -> String {
        let largest = self.largest;
        match (cell, self.unit) {
            (Cell::Decimal(text), unit) => {
                let digits = decimal(text, self.places);
                match (unit, self.currency) {
                    (Unit::Energy(JOULES_PER_KWH), _) => format!("{digits} kWh"),
                    (Unit::Energy(_), _) => format!("{digits} J"),
                    (Unit::Kilograms, _) => format!("{digits} kg"),
                    (Unit::Percent, _) => format!("{digits}%"),
                    (Unit::Watts, _) => format!("{digits} W"),
                    (Unit::Seconds, _) => format!("{digits} s"),
                    (Unit::None, Some(currency)) => format!("{digits} {currency}"),
                    (Unit::None, None) => digits,
                }
            }
            (Cell::Count(_), Unit::None) => cell.for_people(),
            (Cell::Count(_) | Cell::Number(_), unit) => {
                let number = cell.rank().0;
                match unit {
                    Unit::Energy(joules) => energy(number * joules, largest * joules),
                    Unit::Watts => watts(number, largest),
                    Unit::Seconds => duration_for_people(number),
                    Unit::Percent => format!("{}%", fixed(number, 1)),
                    Unit::Kilograms => format!("{} kg", alike(number, largest)),
                    Unit::None if number.abs() >= 100.0 => fixed(number, 0),
                    Unit::None => cell.for_people(),
                }
            }
            _ => cell.for_people(),
        }
    }
}

/// In J, Wh, kWh or MWh, to three significant digits or more.
pub fn energy_for_people(joules: f64) -> String {
    energy(joules, joules.abs())
}

/// In W or kW.
pub fn watts_for_people(number: f64) -> String {
    watts(number, number.abs())
}

/// In seconds, minutes or hours.
pub fn duration_for_people(seconds: f64) -> String {
    match seconds.abs() {
        0.0 => "0 s".to_owned(),
        ..0.995 => format!("{} s", fixed(seconds, 2)),
        ..9.95 => format!("{} s", fixed(seconds, 1)),
        ..119.5 => format!("{} s", fixed(seconds, 0)),
        ..7170.0 => format!("{} min", fixed(seconds / 60.0, 0)),
        ..359_820.0 => format!("{} h", fixed(seconds / 3600.0, 1)),
        _ => format!("{} h", fixed(seconds / 3600.0, 0)),
    }
}

fn energy(joules: f64, largest: f64) -> String {
    let (size, unit) = match largest {
        ..3600.0 => (1.0, "J"),
        ..JOULES_PER_KWH => (3600.0, "Wh"),
        ..3.6e12 => (JOULES_PER_KWH, "kWh"),
        _ => (3.6e9, "MWh"),
    };
    format!("{} {unit}", alike(joules / size, largest / size))
}

fn watts(number: f64, largest: f64) -> String {
    match largest {
        ..100.0 => format!("{} W", fixed(number, 1)),
        ..10_000.0 => format!("{} W", fixed(number, 0)),
        _ => format!("{} kW", fixed(number / 1000.0, 1)),
    }
}

/// With as many places as suit the column's largest figure, so that the points line up.
fn alike(number: f64, largest: f64) -> String {
    let places = match largest {
        0.0 | 1000.0.. => 0,
        100.0.. => 1,
        _ => 2,
    };
    fixed(number, places)
}

fn fixed(number: f64, places: usize) -> String {
    // Adding zero makes a negative zero plain.
    shown(format!("{:.places$}", number + 0.0), number == 0.0)
}

/// Two, or as many as give the column's largest figure two significant digits. A column that has
/// been rounded already, as a bill's has, keeps its own.
fn places(cells: &[&Cell], largest: f64) -> Option<u32> {
    let mut own = cells.iter().filter_map(|cell| match cell {
        Cell::Decimal(text) => Some(text.split_once('.').map_or(0, |(_, places)| places.len())),
        _ => None,
    });
    let first = own.next()?;
    if matches!(first, 0 | 2 | 3) && own.all(|places| places == first) {
        return None;
    }
    (2..12).find(|&places| largest == 0.0 || largest * 10_f64.powi(places as i32) >= 10.0)
}

fn decimal(text: &str, places: Option<u32>) -> String {
    let Some(number) = Decimal::parse(text) else { return text.to_owned() };
    let rounded = places.and_then(|to| Some(Decimal::fixed(number.rounded(to as i32)?, to)));
    shown(rounded.unwrap_or_else(|| text.to_owned()), number == Decimal::new(0, 0))
}

/// Parts the thousands, and never passes off a small figure as none.
fn shown(mut digits: String, is_zero: bool) -> String {
    if !is_zero && !digits.contains(|digit| matches!(digit, '1'..='9')) {
        return format!("<{}1", digits[..digits.len() - 1].trim_start_matches('-'));
    }
    let (first, mut at) =
        (usize::from(digits.starts_with('-')), digits.find('.').unwrap_or(digits.len()));
    while at > first + 3 {
        at -= 3;
        digits.insert(at, ',');
    }
    digits
}

/// The clock's reading in `zone`, and what that zone is called at the time.
pub(super) fn time(at: roost_model::Timestamp, zone: &TimeZone) -> (String, String) {
    let zoned = jiff::Timestamp::from(at).to_zoned(zone.clone());
    (zoned.strftime("%F %T").to_string(), zoned.strftime("%Z").to_string())
}
