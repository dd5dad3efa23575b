//! The units that a heading or a cell may name.

use crate::Decimal;

/// What a column of numbers measures. The caller gets the unit in the variant's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// A small number with no unit, such as a PUE.
    Ratio,
    /// A number of any size with no unit, such as a benchmark's.
    Score,
    /// A whole number.
    Count,
    /// From W, kW, mW or MW.
    Watts,
    /// From kHz, MHz or GHz.
    Gigahertz,
    /// Of memory, which is sold by the GB and comes by the GiB.
    Gibibytes,
    /// From flops up to Tflops.
    Kflops,
    /// From a currency or its cents, per Wh, kWh or MWh.
    PricePerKwh,
    /// From g, kg or t of CO₂, per Wh, kWh or MWh.
    GramsPerKwh,
}

/// A unit, as powers of ten of the caller's. A part that was not named is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Unit {
    amount: Option<i32>,
    per: Option<i32>,
    pub currency: Option<&'static str>,
}

const CURRENCIES: [&str; 44] = [
    "AED", "ARS", "AUD", "BGN", "BRL", "CAD", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EGP",
    "EUR", "GBP", "HKD", "HUF", "IDR", "ILS", "INR", "ISK", "JPY", "KES", "KRW", "MXN", "MYR",
    "NGN", "NOK", "NZD", "PHP", "PKR", "PLN", "RON", "RSD", "RUB", "SAR", "SEK", "SGD", "THB",
    "TRY", "TWD", "UAH", "USD", "ZAR",
];

impl Unit {
    /// A cell's unit, completed by its heading's: `€45` under `EUR/MWh` is per MWh.
    pub fn or(self, heading: Self) -> Self {
        Self {
            amount: self.amount.or(heading.amount),
            per: self.per.or(heading.per),
            currency: self.currency.or(heading.currency),
        }
    }

    /// Both together, unless they name the same part differently.
    pub fn agreed(self, other: Self) -> Option<Self> {
        let is_same =
            |one: Option<i32>, other| one.zip(other).is_none_or(|(a, b): (i32, i32)| a == b);
        let currencies = self.currency.zip(other.currency);
        // Of `$` and `AUD`, the code says more.
        let currency = currencies.map(|(a, b)| if a.len() == 3 { a } else { b });
        (is_same(self.amount, other.amount)
            && is_same(self.per, other.per)
            && currencies.is_none_or(|(one, other)| is_same_currency(one, other)))
        .then(|| Self { currency, ..Self::default() }.or(self).or(other))
    }

    pub fn currency_only(self) -> Self {
        Self { currency: self.currency, ..Self::default() }
    }

    pub fn is_per_mwh(self) -> bool {
        self.per == energy("mwh")
    }

    /// Whether it names nothing but parts of the caller's own unit.
    pub fn is_base(self) -> bool {
        self.amount.unwrap_or(0) == 0 && self.per.unwrap_or(0) == 0
    }

    pub fn convert(self, number: Decimal) -> Decimal {
        number.shifted(self.amount.unwrap_or(0) - self.per.unwrap_or(0))
    }

    /// Whether a heading of this unit alone, such as `kW` or `EUR/MWh`, says what it holds.
    pub fn names(self, measure: Measure) -> bool {
        match measure {
            Measure::Ratio | Measure::Score | Measure::Count | Measure::Gibibytes => false,
            Measure::Watts | Measure::Gigahertz | Measure::Kflops => self.amount.is_some(),
            Measure::PricePerKwh | Measure::GramsPerKwh => self.amount.and(self.per).is_some(),
        }
    }
}

/// What a heading's notes stand between. The last two are those of East Asian keyboards.
pub(crate) const BRACKETS: [char; 6] = ['(', ')', '[', ']', '（', '）'];

/// The words of a heading or a unit. A sign is a word of its own, and `/` is `per`.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        match c {
            '/' => spaced.push_str(" per "),
            '₂' => spaced.push('2'),
            c if c.is_alphanumeric() => spaced.push(c),
            c if c.is_whitespace() || BRACKETS.contains(&c) || "_-.,:*#\"'".contains(c) => {
                spaced.push(' ')
            }
            sign => spaced.extend([' ', sign, ' ']),
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// A heading without its letter case, spaces and punctuation.
pub(crate) fn key(heading: &str) -> String {
    words(heading).concat().to_lowercase()
}

impl Measure {
    /// The unit that `words` name, if they all belong to one of this measure.
    pub(crate) fn unit(self, words: &[String]) -> Option<Unit> {
        let mut unit = Unit::default();
        for word in words {
            let lower = word.to_lowercase();
            let has_energy = matches!(self, Self::PricePerKwh | Self::GramsPerKwh);
            // A file saved as Windows-1252 has `?` for the subscript in CO₂.
            let is_filler = matches!(&*lower, "in" | "optional" | "required")
                || (has_energy && lower == "per")
                || (self == Self::PricePerKwh && lower == "currency")
                || (self == Self::GramsPerKwh && matches!(&*lower, "?" | "e" | "eq"));
            if is_filler {
                continue;
            }
            let per = has_energy.then(|| energy(&lower)).flatten();
            let (slot, power) = match (per, self) {
                (Some(per), _) => (&mut unit.per, per),
                (_, Self::Ratio) if matches!(&*lower, "ratio" | "factor") => continue,
                (_, Self::Count) if matches!(&*lower, "count" | "number" | "cores") => continue,
                (_, Self::Gibibytes) if matches!(&*lower, "gib" | "gb") => continue,
                (_, Self::Ratio | Self::Score | Self::Count | Self::Gibibytes) => return None,
                (_, Self::Gigahertz) => (&mut unit.amount, frequency(&lower)?),
                (_, Self::Watts) => (&mut unit.amount, power(word)?),
                (_, Self::Kflops) => (&mut unit.amount, speed(&lower)?),
                (_, Self::GramsPerKwh) => match without_gas(&lower) {
                    "" => continue,
                    weight => (&mut unit.amount, mass(weight)?),
                },
                (_, Self::PricePerKwh) => {
                    let (currency, power) = money(&lower)?;
                    // `EUR ct` is cents, and `USD $` dollars.
                    unit.currency = unit.currency.or(currency);
                    unit.amount = Some(power.min(unit.amount.unwrap_or(0)));
                    continue;
                }
            };
            if slot.replace(power).is_some_and(|before| before != power) {
                return None;
            }
        }
        Some(unit)
    }

    pub(crate) fn units_taken(self) -> &'static str {
        match self {
            Self::Ratio | Self::Score | Self::Count => "give a plain number, with no unit",
            Self::Gigahertz => "give GHz, MHz or kHz",
            Self::Gibibytes => "give GiB",
            Self::Watts => "give W or kW",
            Self::Kflops => "give kflops, Mflops or Gflops",
            Self::PricePerKwh => "give a price per kWh or per MWh, such as EUR/MWh or ct/kWh",
            Self::GramsPerKwh => "give g/kWh, kg/kWh, kg/MWh or t/MWh",
        }
    }

    /// Whether a table could mean `value`. This only ever chooses between 1.234 and 1234.
    pub(crate) fn could_be(self, value: Decimal, unit: Unit) -> bool {
        let size = value.to_f64().abs();
        match self {
            Self::Ratio => size < 1e3,
            Self::Count => value.scaled(0).is_some(),
            Self::Watts | Self::Gibibytes => size < 1e5,
            Self::Gigahertz => (0.01..20.0).contains(&size),
            Self::Score | Self::Kflops => true,
            Self::PricePerKwh if matches!(unit.currency, Some("EUR" | "GBP" | "USD" | "CHF")) => {
                size < 20.0
            }
            Self::PricePerKwh => size < 1e4,
            Self::GramsPerKwh => size < 3e3,
        }
    }
}

fn energy(word: &str) -> Option<i32> {
    match word {
        "wh" => Some(-3),
        "kwh" | "kwhe" | "kwhr" => Some(0),
        "mwh" | "mwhe" | "mwhr" => Some(3),
        _ => None,
    }
}

fn power(word: &str) -> Option<i32> {
    match (word, &*word.to_lowercase()) {
        ("mW", _) => Some(-3),
        (_, "w" | "watt" | "watts") => Some(0),
        (_, "kw" | "kilowatt" | "kilowatts") => Some(3),
        ("MW", _) => Some(6),
        _ => None,
    }
}

fn frequency(word: &str) -> Option<i32> {
    ["khz", "mhz", "ghz"].iter().position(|known| *known == word).map(|at| at as i32 * 3 - 6)
}

fn speed(word: &str) -> Option<i32> {
    let prefix = word.strip_suffix("flops")?;
    ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix).map(|at| at as i32 * 3 - 3)
}

fn without_gas(word: &str) -> &str {
    let gases = ["co2eq", "co2e", "co2", "co"];
    gases.iter().find_map(|gas| word.strip_suffix(gas)).unwrap_or(word)
}

fn mass(word: &str) -> Option<i32> {
    match word {
        "g" | "gram" | "grams" => Some(0),
        "kg" | "kilograms" => Some(3),
        "t" | "tonne" | "tonnes" => Some(6),
        _ => None,
    }
}

/// A currency, where the word names just one, and its power of ten.
fn money(word: &str) -> Option<(Option<&'static str>, i32)> {
    Some(match word {
        "€" | "euro" | "euros" => (Some("EUR"), 0),
        // With nothing else to go by, a lone £ in Windows-1252 is guessed to be Ł in Windows-1250.
        "£" | "ł" => (Some("GBP"), 0),
        "₹" => (Some("INR"), 0),
        "zł" => (Some("PLN"), 0),
        "kč" => (Some("CZK"), 0),
        "$" | "dollars" => (Some("$"), 0),
        "¥" => (Some("¥"), 0),
        "kr" => (Some("kr"), 0),
        "p" | "pence" => (Some("GBP"), -2),
        "rp" | "rappen" => (Some("CHF"), -2),
        "c" | "ct" | "cts" | "cent" | "cents" | "¢" | "øre" | "öre" => (None, -2),
        code => (Some(CURRENCIES.iter().find(|known| known.eq_ignore_ascii_case(code))?), 0),
    })
}

/// Whether two currencies, each an ISO 4217 code or a sign that several share, can be the same.
pub(crate) fn is_same_currency(one: &str, other: &str) -> bool {
    let signs = [
        ("$", "ARS AUD BRL CAD CLP COP HKD MXN NZD SGD TWD USD"),
        ("¥", "CNY JPY"),
        ("kr", "DKK ISK NOK SEK"),
    ];
    let stands_for = |sign: &str, code: &str| {
        signs.iter().any(|known| known.0 == sign && known.1.split(' ').any(|one| one == code))
    };
    one == other || stands_for(one, other) || stands_for(other, one)
}
