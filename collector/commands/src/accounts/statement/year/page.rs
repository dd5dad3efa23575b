//! Fills the template of the year's carbon, which escapes every value.

use askama::Template;
use roost_core::accounts::Centre;
use roost_core::accounts::footprint::{Emissions, Footprint, MonthlyFootprint};
use roost_core::accounts::statement::Figures;
use roost_terms::Carbon;

use super::super::figures::{Known, carbon, number, percent};
use super::method;
use super::plot::Plot;
use crate::Warning;

const CARBON: [(&str, &str); 3] =
    [("location", "Location-based"), ("market", "Market-based"), ("embodied", "Embodied")];
const USES: [(&str, &str); 4] = [
    ("use-jobs", "Jobs"),
    ("use-idle", "Idle machines"),
    ("use-sleep", "Sleeping machines"),
    ("use-other", "Work outside HTCondor"),
];

#[derive(Template)]
#[template(path = "carbon.html")]
struct Page<'a> {
    year: &'a Footprint,
    title: String,
    total: Emissions,
    warnings: Vec<Warning>,
    terms: Vec<(&'static str, String)>,
    plots: [(&'static str, Plot); 2],
    /// Each with its percentage of the largest centre's energy.
    centres: Vec<(&'a Centre, Emissions, f64)>,
    uses: Vec<(&'static str, Figures)>,
    known: Known,
}

/// One self-contained page.
pub(super) fn render(year: &Footprint) -> String {
    let monthly = |values: fn(&Emissions) -> Vec<Option<f64>>| {
        let label = |one: &MonthlyFootprint| one.month.first_date().strftime("%b").to_string();
        year.months.iter().map(|month| (label(month), values(&month.total()))).collect()
    };
    let kilograms = |sum: &Emissions| {
        sum.carbon().map(|kg| kg.map(|kg| kg.rounded(Carbon::PLACES) as f64 / 1e9)).to_vec()
    };
    let kwh = |sum: &Emissions| uses(sum).map(|part| Some(part.kwh())).to_vec();
    let (centres, total) = (year.by_centre(), year.total());
    let largest = centres.iter().map(|(_, sum)| sum.energy.kwh()).fold(0.0, f64::max);
    let page = Page {
        year,
        title: method::title(year),
        total,
        warnings: method::warnings(year),
        terms: method::terms(year),
        plots: [
            ("Carbon by month", Plot::new(("kg CO₂e", false), &CARBON, monthly(kilograms))),
            ("Energy by month", Plot::new(("kWh", true), &USES, monthly(kwh))),
        ],
        centres: (centres.into_iter())
            .map(|(centre, sum)| (centre, sum, percent(sum.energy.kwh().max(0.0), largest)))
            .collect(),
        uses: USES.map(|(_, name)| name).into_iter().zip(uses(&total)).collect(),
        known: Known::of(&year.knowledge),
    };
    page.render().expect("text can always be written to a string")
}

fn uses(sum: &Emissions) -> [Figures; 4] {
    [sum.jobs(), sum.idle, sum.sleep, sum.other]
}

impl Page<'_> {
    /// The energy, and the three kinds of carbon.
    fn cells(&self, sum: &Emissions) -> [String; 4] {
        let [location, market, embodied] = sum.carbon().map(|kg| carbon(kg, 1));
        [number(sum.energy.kwh(), 1), location, market, embodied]
    }

    /// The energy, its share of the pool's, and its location-based carbon.
    fn use_cells(&self, part: &Figures) -> [String; 3] {
        let share = percent(part.kwh(), self.total.energy.kwh());
        let kg = if part.picojoules == 0 { Some(Carbon::default()) } else { part.carbon() };
        [number(part.kwh(), 1), format!("{}%", number(share, 1)), carbon(kg, 1)]
    }

    /// For each kind of carbon, whether its total is known and leaves something out.
    fn is_partial(&self) -> [bool; 3] {
        let [location, market] =
            [self.total.energy, self.total.market].map(|it| it.no_carbon_kwh());
        let gaps = [location > 0.0, market > 0.0, self.year.without_embodied > 0];
        std::array::from_fn(|kind| gaps[kind] && self.total.carbon()[kind].is_some())
    }

    fn is_closed(&self) -> bool {
        self.year.months.iter().all(|month| month.is_closed)
    }
}
