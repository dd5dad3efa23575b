//! What the year's carbon says in words: its method, its sources and its gaps.

use roost_core::accounts::footprint::{Embodied, Footprint, MarketIntensity};
use roost_core::accounts::statement::Basis;
use roost_model::Decimal;
use roost_terms::{Carbon, Month};

use crate::text::shortlist;
use crate::warning::{Document, Warning};

/// How many sources of each kind are named.
const NAMED: usize = 12;

fn name(month: Month) -> String {
    month.first_date().strftime("%B %Y").to_string()
}

pub(super) fn title(year: &Footprint) -> String {
    let edges = year.months.first().zip(year.months.last());
    edges.map_or_else(String::new, |(first, last)| {
        format!("{} to {}", name(first.month), name(last.month))
    })
}

pub(super) fn totals(year: &Footprint) -> String {
    let total = year.total();
    let kg = |kg: Option<Carbon>| {
        kg.map_or("unknown".into(), |kg| format!("{} kg CO₂e", kg.to_places(1)))
    };
    let [location, market, embodied] = total.carbon().map(kg);
    format!(
        "Total: {:.1} kWh; location-based {location}; market-based {market}; embodied {embodied}",
        total.energy.kwh()
    )
}

pub(super) fn terms(year: &Footprint) -> Vec<(&'static str, String)> {
    let listed =
        |each: Vec<String>, none: &str| shortlist(each, NAMED).unwrap_or_else(|| none.to_owned());
    let open = year.months.iter().filter(|month| !month.is_closed).count();
    let status = match open {
        0 => "every month is closed; later corrections count in the month that they are for".into(),
        _ => format!("{open} of the months are open, and their figures may change"),
    };
    let location = year.location.iter().map(|(month, Basis { rate, source, .. })| {
        let source = source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
        format!("{rate} from {}{source}", name(*month))
    });
    let market = (year.market.iter()).map(|MarketIntensity { from, rate, source }| {
        format!("{rate} from {} ({source})", name(*from))
    });
    let embodied = year.embodied.iter().map(|(figure, machines)| {
        let Embodied { model, grams, lifetime_months, source } = figure;
        let kg = Decimal::new((*grams).into(), -3);
        format!("{machines} × {model} at {kg} kg over {lifetime_months} months ({source})")
    });
    vec![
        ("Status", status),
        (
            "Energy",
            "all that the nodes drew, for jobs, idle, asleep and outside HTCondor, and all imported \
             attempts, times the building’s overhead (PUE); each cost centre has the energy of its \
             statements"
                .to_owned(),
        ),
        (
            "Location-based",
            format!(
                "each kWh at the grid’s intensity when it was drawn, in g CO₂e/kWh: {}",
                listed(location.collect(), "none is set")
            ),
        ),
        (
            "Market-based",
            format!(
                "the same energy at its month’s contracted intensity, in g CO₂e/kWh: {}",
                listed(market.collect(), "none is set")
            ),
        ),
        (
            "Embodied",
            format!(
                "each machine’s figure, spread evenly over its lifetime from its first sample \
                 until it is retired, and shared by each month’s energy: {}",
                listed(embodied.collect(), "no model in service has a figure")
            ),
        ),
        (
            "Adding up",
            "location-based and market-based are two accounts of the same electricity, so never \
             add them to each other; embodied carbon is in neither"
                .to_owned(),
        ),
    ]
}

pub(super) fn warnings(year: &Footprint) -> Vec<Warning> {
    let (total, known) = (year.total(), &year.knowledge);
    let (no_location, no_market) = (total.energy.no_carbon_kwh(), total.market.no_carbon_kwh());
    let no_pue = shortlist(&year.without_pue, NAMED).map(|months| {
        format!("no PUE is set for some energy of {months}, so its cooling is not counted")
    });
    let warnings = [
        (no_location > 0.0).then_some(Warning::NoIntensity(no_location, Document::Statement)),
        (no_market > 0.0).then_some(Warning::NoMarketIntensity(no_market)),
        (year.without_embodied > 0 && !year.embodied.is_empty())
            .then_some(Warning::NoEmbodiedCarbon(year.without_embodied)),
        (known.unknown_seconds >= 1.0)
            .then_some(Warning::Unmetered(known.unknown_seconds, Document::Statement)),
        (known.double_charged_kwh > 0.0)
            .then_some(Warning::ImportsChargedTwice(known.double_charged_kwh)),
        no_pue.map(Warning::Objection),
    ];
    warnings.into_iter().flatten().collect()
}
