//! Finds the column of values, and the unit that its heading names.

use super::reading::Reading;
use super::time_headings::TimeHeading;
use super::{Emissions, Quantity};
use crate::Measure;
use crate::grid::Fault;
use crate::numbers::WrittenNumber;
use crate::source::listed;
use crate::units::{BRACKETS, Unit, is_same_currency, key, words};

const PRICE: &str =
    "price preis prix precio prezzo prijs pris tarif rrp lmp unitrate incvat excvat";
const CARBON: &str =
    "intensity intensität intensité co2 carbon emissionfactor lca lifecycle direct";
const NOT_CARBON: &str = "percent % share";
/// What a site is paid for the energy that it feeds in.
const EXPORT: &str = "export outgoing feedin einspeis sell";
/// A meter's readings, beside which a cost is an amount of money and not a price.
const CONSUMPTION: &str = "consum consomm verbrauch verbruik forbrug usage";
/// What is billed only if the file has nothing else.
const SECOND_BEST: &str = "intraday forecast prévision prognose";
const LIFE_CYCLE: &str = "lca lifecycle";
/// A cell of more words is prose, not a heading.
const MAX_HEADING_WORDS: usize = 24;

fn has_any(heading: &str, parts: &str) -> bool {
    let key = key(heading);
    parts.split(' ').any(|part| key.contains(part))
}

impl Quantity<'_> {
    /// Whether a heading says that its column holds this.
    pub(super) fn is_named_by(self, heading: &str) -> bool {
        let has_unit = || unit_of(heading, self.measure()).is_ok_and(|it| it.names(self.measure()));
        match self {
            Self::Price { .. } => has_any(heading, PRICE) || bare(heading) == "rate" || has_unit(),
            Self::Carbon(_) => {
                (has_any(heading, CARBON) && !has_any(heading, NOT_CARBON)) || has_unit()
            }
        }
    }
}

/// A heading's key, less what follows in brackets.
fn bare(heading: &str) -> String {
    key(heading.split(BRACKETS).next().unwrap_or_default())
}

impl Reading<'_> {
    pub(super) fn holds_numbers(&self, column: usize) -> bool {
        let is_number =
            |cell| WrittenNumber::parse(cell, self.quantity.measure(), Unit::default()).is_ok();
        self.sample(column).next().is_none() || self.sample(column).any(is_number)
    }

    pub(super) fn value_column(&self) -> Result<usize, Fault> {
        if let Some(name) = &self.choices.column {
            return self.column_called(name, "column");
        }
        let others = self.headings().filter(|(_, it)| TimeHeading::parse(it).is_none());
        let mut fits: Vec<(usize, &str)> = others.collect();
        prefer(&mut fits, |&(cell, _)| self.holds_numbers(cell));
        let all = listed(fits.iter().map(|fit| fit.1));
        prefer(&mut fits, |(_, heading)| self.quantity.is_named_by(heading));
        prefer(&mut fits, |(_, heading)| !has_any(heading, SECOND_BEST));
        let choose = format!("choose one with {}column", self.choices.prefix);
        match self.quantity {
            Quantity::Price { currency } => {
                let is_price = |heading: &str| {
                    let unit = unit_of(heading, Measure::PricePerKwh).unwrap_or_default();
                    self.quantity.is_named_by(heading)
                        && (!has_any(heading, CONSUMPTION)
                            || has_any(heading, PRICE)
                            || unit.currency.is_some())
                };
                if fits.iter().any(|(_, heading)| has_any(heading, CONSUMPTION))
                    && !fits.iter().any(|(_, heading)| is_price(heading))
                {
                    return Err(self.fault(format!(
                        "this is a table of consumption: of {all}, no column is a price for each kWh; \
                         load the supplier's unit rates, or add a column such as `price (p/kWh)`"
                    )));
                }
                fits.retain(|(_, heading)| !has_any(heading, EXPORT));
                prefer(&mut fits, |(_, heading)| bare(heading) == "price");
                let wanted = self.chosen_unit()?.currency.or(currency);
                // A column that names no currency could be in the wanted one too.
                prefer(&mut fits, |(_, heading)| {
                    let named =
                        unit_of(heading, Measure::PricePerKwh).ok().and_then(|it| it.currency);
                    named.zip(wanted).is_none_or(|(named, wanted)| is_same_currency(named, wanted))
                });
            }
            Quantity::Carbon(None) => {
                prefer(&mut fits, |(_, heading)| bare(heading) == "intensity");
                prefer(&mut fits, |(_, heading)| has_any(heading, LIFE_CYCLE));
            }
            Quantity::Carbon(Some(emissions)) => {
                let (name, parts) = match emissions {
                    Emissions::Direct => ("direct", "direct"),
                    Emissions::LifeCycle => ("life cycle", LIFE_CYCLE),
                };
                fits.retain(|(_, heading)| {
                    has_any(heading, parts) && !has_any(heading, "indirect")
                });
                if fits.is_empty() {
                    return Err(
                        self.fault(format!("no column is headed `{name}`; of {all}, {choose}"))
                    );
                }
            }
        }
        let what = self.quantity.plural();
        match fits[..] {
            [(cell, _)] => Ok(cell),
            [] if all.is_empty() => Err(self.fault(format!("there is no column of {what}"))),
            [] => {
                Err(self.fault(format!("no column is of {what} that are paid; of {all}, {choose}")))
            }
            _ => {
                let fits = listed(fits.iter().map(|fit| fit.1));
                Err(self.fault(format!("the {what} could be those under {fits}; {choose}")))
            }
        }
    }
}

/// Keeps those that pass, unless none does.
fn prefer<T>(all: &mut Vec<T>, passes: impl Fn(&T) -> bool) {
    if all.iter().any(&passes) {
        all.retain(passes);
    }
}

/// As much of a unit as a heading names, or else the text that is a unit but not one of `measure`.
pub(super) fn unit_of(heading: &str, measure: Measure) -> Result<Unit, String> {
    let parts: Vec<&str> = heading.split(BRACKETS).collect();
    let all = words(heading);
    let Some((name, notes)) = parts.split_first().filter(|_| all.len() <= MAX_HEADING_WORDS) else {
        return Ok(Unit::default());
    };
    let whole_in = |words: &[String]| {
        let mut runs = (2..=words.len()).rev().flat_map(|length| words.windows(length));
        runs.find_map(|run| measure.unit(run).filter(|unit| unit.names(measure)))
    };
    if let Some(unit) =
        notes.iter().find_map(|note| whole_in(&words(note))).or_else(|| whole_in(&all))
    {
        return Ok(unit);
    }
    let mut unit = Unit::default();
    for note in notes {
        match measure.unit(&words(note)) {
            Some(part) => unit = unit.or(part),
            None if words(note).iter().any(|word| word == "per") => return Err((*note).to_owned()),
            None => {}
        }
    }
    // `price_per_mwh` and `SpotPriceEUR`, but not `Zone C`.
    let name = words(name);
    let mut tails = (0..name.len()).map(|at| &name[at..]).filter(|tail| tail.concat().len() > 1);
    let glued = || {
        let key = name.concat().to_lowercase();
        let (_, after) = key.rsplit_once("price").filter(|(_, after)| after.len() > 1)?;
        measure.unit(&[after.to_owned()])
    };
    Ok(unit.or(tails.find_map(|tail| measure.unit(tail)).or_else(glued).unwrap_or_default()))
}
