//! Reads a series' values, once everything that can name their unit has been heard.

use super::Quantity;
use super::point::Compact;
use super::reading::Reading;
use super::value_columns::unit_of;
use crate::Column;
use crate::cells::{Cells, Value};
use crate::grid::Fault;
use crate::header::Place;
use crate::units::{Unit, is_same_currency, key, words};

/// Wholesale prices for a MWh and retail ones in cents are above this, and prices for a kWh in the
/// major currencies below it.
const HIGHEST_PLAIN_PRICE: f64 = 1.0;
/// No grid emits this many kilograms for a kWh, and none stays below this many grams.
const LOWEST_PLAIN_GRAMS: f64 = 5.0;

pub(super) struct Values {
    /// One for each line.
    pub numbers: Vec<Option<Compact>>,
    pub currency: Option<&'static str>,
    pub note: Option<String>,
}

impl Reading<'_> {
    pub(super) fn values(&self, cell: usize) -> Result<Values, Fault> {
        let (measure, lines) = (self.quantity.measure(), &self.grid.lines);
        let name =
            if matches!(self.quantity, Quantity::Price { .. }) { "price" } else { "intensity" };
        let column = Column::number(name, measure).with_blanks();
        let place = Place { cell, unit: self.unit(cell)?, ..Place::default() };
        let cells = Cells::parse(&column, &place, lines)?;
        let mut currency = None;
        cells.currency(&mut currency)?;
        if let (Quantity::Price { currency: Some(expected) }, Some(named)) =
            (self.quantity, currency)
            && !is_same_currency(named, expected)
        {
            let fault = format!("the prices are in {named}, not {expected}; convert them first");
            return Err(self.fault(fault));
        }
        let mark = cells.mark().or_else(|| {
            self.headings().find_map(|(cell, _)| {
                Cells::parse(&column, &Place { cell, ..Place::default() }, lines).ok()?.mark()
            })
        });
        let mut numbers = Vec::with_capacity(lines.iter().len());
        for (line, value) in lines.iter().zip(cells.values(mark, None)) {
            let too_large = |number| {
                (line.number, format!("the {name} {number} is far too large; check its unit"))
            };
            numbers.push(match value? {
                Value::Number(number) => {
                    Some(Compact::new(number).ok_or_else(|| too_large(number))?)
                }
                _ => None,
            });
        }
        let is_whole = |unit: Unit| unit.names(measure) || self.is_price_per_mwh(unit);
        let note = match cells.units().find(|unit| !is_whole(*unit)) {
            Some(unit) => Some(self.assume_unit(cell, unit, &numbers)?),
            None => None,
        };
        Ok(Values { numbers, currency, note })
    }

    /// Nobody gives a MWh's price in cents.
    fn is_price_per_mwh(&self, unit: Unit) -> bool {
        matches!(self.quantity, Quantity::Price { .. }) && unit.is_per_mwh()
    }

    /// A table with no whole unit is for a kWh only where its numbers allow nothing else.
    fn assume_unit(
        &self,
        cell: usize,
        unit: Unit,
        all: &[Option<Compact>],
    ) -> Result<String, Fault> {
        let heading = self.grid.header.cell(cell);
        let largest =
            all.iter().flatten().map(|number| number.get().to_f64().abs()).fold(0.0, f64::max);
        let (is_plain, assumed, examples) = match self.quantity {
            Quantity::Price { .. } => {
                (largest < HIGHEST_PLAIN_PRICE, "a kWh's price", "EUR/MWh, EUR/kWh or p/kWh")
            }
            Quantity::Carbon(_) => {
                (largest >= LOWEST_PLAIN_GRAMS && unit.is_base(), "g/kWh", "g/kWh or kg/kWh")
            }
        };
        let (shown, flag) = (heading.escape_debug(), format!("{}unit", self.choices.prefix));
        if is_plain && self.quantity.is_named_by(heading) {
            return Ok(format!("`{shown}` names no unit, and is read as {assumed}: see {flag}"));
        }
        Err(self.fault(format!(
            "the unit of `{shown}` is not known; give it with {flag} or in the heading, such as \
             {examples}"
        )))
    }

    pub(super) fn chosen_unit(&self) -> Result<Unit, Fault> {
        let Some(text) = &self.choices.unit else { return Ok(Unit::default()) };
        let measure = self.quantity.measure();
        let unit = measure.unit(&words(text));
        unit.filter(|unit| unit.names(measure) || self.is_price_per_mwh(*unit)).ok_or_else(|| {
            let (prefix, text) = (self.choices.prefix, text.escape_debug());
            self.fault(format!(
                "{prefix}unit `{text}` is not understood; {}",
                measure.units_taken()
            ))
        })
    }

    /// What the heading, the columns of units, the flag and the publisher say together.
    fn unit(&self, cell: usize) -> Result<Unit, Fault> {
        let (measure, heading) = (self.quantity.measure(), self.grid.header.cell(cell));
        let (shown, prefix) = (heading.escape_debug(), self.choices.prefix);
        let mut unit = unit_of(heading, measure).map_err(|text| {
            let (text, fix) = (text.escape_debug(), measure.units_taken());
            self.fault(format!("`{text}` in `{shown}` is no unit that is known; {fix}"))
        })?;
        for (column, title) in self.headings() {
            let is_currency = match &*key(title) {
                "currency" | "währung" | "devise" | "valuta" => true,
                "unit" | "units" | "einheit" | "unité" => false,
                _ => continue,
            };
            let all = self.distinct(column);
            let Some(text) = all.first() else { continue };
            if all.len() > 1 {
                return Err(self.several_under(column));
            }
            let named = measure.unit(&words(text));
            let named =
                if is_currency { Some(named.unwrap_or_default().currency_only()) } else { named };
            unit = named.and_then(|named| unit.agreed(named)).ok_or_else(|| {
                let (title, text) = (title.escape_debug(), text.escape_debug());
                self.fault(format!("`{text}` under `{title}` cannot be the unit of `{shown}`"))
            })?;
        }
        let unit = unit.agreed(self.chosen_unit()?).ok_or_else(|| {
            self.fault(format!("the file gives `{shown}` another unit than {prefix}unit does"))
        })?;
        let theirs = self.publisher.unit.and_then(|text| measure.unit(&words(text)));
        Ok(unit.or(theirs.unwrap_or_default()))
    }
}
