//! The columns of the reports: a function for each kind of row, and a line for each column.

use roost_core::accounts::past::known;
use roost_core::accounts::{Audit, Grouping, Item, NodeAudit, Pricing, Total};
use roost_model::{Energy, FacilityEnergy, Quality, Timestamp};
use roost_program::table::{Cell, Format, Table};
use roost_terms::{Amount, Currency, Unit};

use super::query::Query;
use crate::rows::{self, Row, row};
use crate::warning::{Document, Warning};

/// An amount of the audit's energy, which is unknown rather than zero if nothing was metered.
pub(super) fn energy(audit: &Audit, amount: f64) -> Option<f64> {
    audit.quality.map(|_| amount)
}

pub(super) fn percent(part: FacilityEnergy, whole: FacilityEnergy) -> f64 {
    100.0 * part.joules() / whole.joules()
}

fn totals(audit: &Audit) -> Row {
    row! {
        "it_joules": energy(audit, audit.it.joules()),
        "facility_joules": energy(audit, audit.facility.joules()),
        "facility_kwh": energy(audit, audit.facility.kwh()),
    }
}

fn wasted(total: &Total) -> Row {
    row! {
        "wasted_facility_joules": total.wasted_energy().map(FacilityEnergy::joules),
        "wasted_unknown_seconds": total.wasted.unknown,
    }
}

/// An audit of nothing that is known as well as `whole` is: zero, rather than unknown.
pub(super) fn zero_of(whole: &Audit) -> Audit {
    let mut zero = Audit::default();
    zero.quality = whole.quality;
    zero.cost.amount = whole.cost.amount.map(|_| Amount::default());
    zero.carbon.amount = whole.carbon.amount.map(|_| Amount::default());
    zero
}

/// The audit of the work that was thrown away.
pub(super) fn thrown_away(total: &Total) -> Audit {
    let is_none = total.wasteful == 0 && total.wasted == Audit::default();
    if is_none { zero_of(&total.audit) } else { total.wasted }
}

pub(super) fn quality(audit: &Audit) -> Row {
    row! { "quality": audit.quality.map(Quality::name) }
}

fn qualities(audit: &Audit) -> Row {
    let of = |quality| energy(audit, audit.it_of(quality).joules());
    row! {
        "measured_joules": of(Quality::Measured),
        "calibrated_joules": of(Quality::Calibrated),
        "modelled_joules": of(Quality::Modelled),
        "declared_joules": of(Quality::Declared),
    }
}

/// An attempt's idle, active and GPU energy, and its CPU time.
pub(super) fn parts(item: Option<&Item>) -> Row {
    let facts = item.and_then(|item| item.facts.as_ref());
    let part = |at: usize| energy(&item?.total.audit, facts?.energies[at].joules());
    row! {
        "idle_joules": part(0),
        "active_joules": part(1),
        "gpu_joules": part(2),
        "cpu_seconds": facts.and_then(|facts| facts.cpu),
    }
}

/// Makes the rows that hold cost and carbon.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Columns {
    pub currency: Option<Currency>,
    pub has_carbon: bool,
    format: Format,
}

impl Columns {
    pub(crate) fn new(pricing: &Pricing, format: Format) -> Self {
        let has_carbon = !pricing.carbon.settings().is_empty();
        Self { currency: pricing.currency, has_carbon, format }
    }

    pub(super) fn amount<U: Unit>(self, amount: Option<Amount<U>>) -> Option<Cell> {
        amount.map(|amount| rows::amount(amount, self.format))
    }

    /// Cost, currency and carbon.
    pub(crate) fn charges(self, audit: &Audit) -> Row {
        row! {
            "cost": self.amount(audit.cost.amount),
            "currency": self.currency.map(Cell::text),
            "co2e_kg": self.amount(audit.carbon.amount),
        }
    }

    /// The charges of an audit of one hour.
    pub(crate) fn hourly(self, audit: &Audit) -> Row {
        let names = ["cost_per_hour", "currency", "co2e_kg_per_hour"];
        names.into_iter().zip(self.charges(audit)).map(|(name, (_, cell))| (name, cell)).collect()
    }

    /// The energy for which no price, or no carbon intensity, is known.
    pub(crate) fn uncovered(audit: &Audit) -> Row {
        row! {
            "no_price_kwh": energy(audit, audit.cost.uncovered.kwh()),
            "no_carbon_kwh": energy(audit, audit.carbon.uncovered.kwh()),
        }
    }

    /// How well the figures of attempts are known.
    pub(crate) fn knowledge(audit: &Audit) -> Row {
        let twice = row! { "double_charged_joules": energy(audit, audit.double_charged.joules()) };
        let unknown = row! { "unknown_seconds": audit.unknown };
        rows::joined([unknown, qualities(audit), twice, Self::uncovered(audit)])
    }

    /// All the nodes' energy, which a report by date adds to that of the jobs.
    pub(crate) fn pool(self, audit: &Audit) -> Row {
        row! {
            "pool_it_joules": energy(audit, audit.it.joules()),
            "pool_facility_joules": energy(audit, audit.facility.joules()),
            "pool_facility_kwh": energy(audit, audit.facility.kwh()),
            "pool_quality": audit.quality.map(Quality::name),
            "pool_cost": self.amount(audit.cost.amount),
            "pool_co2e_kg": self.amount(audit.carbon.amount),
            "pool_unknown_seconds": audit.unknown,
            "pool_no_price_kwh": energy(audit, audit.cost.uncovered.kwh()),
            "pool_no_carbon_kwh": energy(audit, audit.carbon.uncovered.kwh()),
        }
    }

    /// A row of the report by job, submission, user, group, schedd, outcome or date.
    pub(crate) fn total(self, total: &Total) -> Row {
        let Total { attempts, audit, .. } = total;
        let count = row! { "attempts": *attempts, "seconds": audit.seconds };
        let wasted = wasted(total);
        rows::joined([count, totals(audit), wasted, quality(audit), self.charges(audit)])
    }

    /// The same row under `--wasted`.
    pub(crate) fn waste(self, total: &Total) -> Row {
        let (Total { attempts, audit, wasteful, .. }, wasted) = (total, &thrown_away(total));
        let own = row! {
            "attempts": *attempts,
            "wasted_attempts": *wasteful,
            "wasted_seconds": wasted.seconds,
            "wasted_facility_joules": energy(wasted, wasted.facility.joules()),
            "wasted_facility_kwh": energy(wasted, wasted.facility.kwh()),
            "wasted_percent": energy(wasted, percent(wasted.facility, audit.facility)),
        };
        [own, quality(wasted), self.charges(wasted)].concat()
    }

    /// A row of the report by attempt, whose start and end are clipped to the item's window.
    /// With no item, the row serves for its names.
    pub(crate) fn attempt(self, item: Option<&Item>) -> Row {
        let total = match item {
            Some(item) => &item.total,
            None => &Total::default(),
        };
        let (audit, head) = (&total.audit, item.map(Item::head));
        let (facts, end) = (item.and_then(|item| item.facts.as_ref()), item.and_then(Item::end));
        let is_logged = facts.is_some_and(|facts| facts.is_logged);
        // A row that sums several runs has no number, dates or outcome of its own.
        let one = item.filter(|_| facts.is_some_and(|facts| !facts.is_summed));
        let clip = |time: Timestamp| one.map(|it| time.max(it.window.since).min(it.window.until));
        let who = row! {
            "schedd": head.and_then(|head| known(head.labels.schedd?)),
            "job": head.and_then(|head| head.job).map(|job| job.to_string()),
            "attempt": one.and(facts).and_then(|facts| facts.number),
            "user": head.and_then(|head| known(head.labels.user?)),
            "node": head.and_then(|head| known(head.node)),
            "start": head.and_then(|head| clip(head.start)),
            "end": end.and_then(clip),
            "seconds": (!is_logged || end.is_some()).then_some(audit.seconds),
            "outcome": one.map(|item| item.head.labels.outcome.name()),
            "watts": audit.watts().map(f64::from),
            "pue": audit.pue(),
        };
        let slot = row! {
            "group": head.and_then(|head| head.labels.group),
            "slot": facts.map(|facts| &*facts.slot).filter(|slot| !slot.is_empty()),
            "cores": facts.and_then(|facts| facts.cores).map(u64::from),
        };
        let checkpoint = row! { "checkpoint": facts.and_then(|facts| facts.checkpoint) };
        let waste = rows::joined([wasted(total), checkpoint]);
        let source = row! {
            "source": if is_logged { "log" } else { "agent" },
            "note": facts.and_then(|facts| facts.note.as_deref()),
        };
        let (charges, parts) = (self.charges(audit), parts(item));
        let knowledge = Self::knowledge(audit);
        let (totals, quality) = (totals(audit), quality(audit));
        rows::joined([who, totals, quality, charges, slot, parts, waste, knowledge, source])
    }

    /// A row of the report by node. Without `whole` it holds attempts alone.
    pub(crate) fn node(self, name: Cell, audit: &Audit, whole: Option<&NodeAudit>) -> Row {
        let part = |part: Option<Energy>| part.and_then(|part| energy(audit, part.joules()));
        let parts = whole.map(|whole| whole.parts);
        let own = row! {
            "node": name,
            "seconds": audit.seconds,
            "unknown_seconds": audit.unknown,
            "it_joules": part(Some(audit.it)),
            "job_joules": part(Some(parts.map_or(audit.it, |parts| parts.jobs))),
            "idle_joules": part(parts.map(|parts| parts.idle)),
            "other_joules": part(parts.map(|parts| parts.other)),
            "sleep_joules": part(parts.map(|parts| parts.sleep)),
            "facility_joules": energy(audit, audit.facility.joules()),
            "facility_kwh": energy(audit, audit.facility.kwh()),
        };
        let covers = row! { "covers": if whole.is_some() { "node" } else { "attempts" } };
        let (charges, uncovered) = (self.charges(audit), Self::uncovered(audit));
        [own, quality(audit), charges, qualities(audit), uncovered, covers].concat()
    }

    /// A site that has set no tariff or no intensity at all is not told so with every report.
    pub(crate) fn warnings(self, sum: &Audit) -> Vec<Warning> {
        let (no_price, no_carbon) = (sum.cost.uncovered, sum.carbon.uncovered);
        let warnings = [
            (sum.double_charged > Energy::ZERO)
                .then(|| Warning::ChargedTwice(sum.double_charged.joules())),
            (sum.unknown.as_secs() > 0)
                .then_some(Warning::Unmetered(sum.unknown.as_secs() as f64, Document::Report)),
            (self.currency.is_some() && no_price > FacilityEnergy::ZERO)
                .then(|| Warning::NoTariff(no_price.kwh(), Document::Report)),
            (self.has_carbon && no_carbon > FacilityEnergy::ZERO)
                .then(|| Warning::NoIntensity(no_carbon.kwh(), Document::Report)),
        ];
        warnings.into_iter().flatten().collect()
    }
}

/// Says what a terminal shows of a report, and gives it a total.
pub(crate) fn presented(table: Table, query: &Query) -> Table {
    // It names every key, since a table passes over the columns that it lacks.
    let is_date_first = matches!(query.by.first(), Some(Grouping::Calendar(_)));
    macro_rules! keys_and {
        ($schedd:literal, $rest:literal) => {
            match is_date_first {
                true => concat!("year month day ", keys_and!($schedd), $rest),
                false => concat!(keys_and!($schedd), "year month day ", $rest),
            }
        };
        ($schedd:literal) => {
            concat!(
                "cost_centre node_group group subgroup project ",
                $schedd,
                " submission job user group_user node outcome "
            )
        };
    }
    let brief = match (&query.by[..], query.wasted) {
        ([], _) => {
            "job schedd? attempt user node start? seconds outcome facility_kwh cost quality?"
        }
        (_, true) => keys_and!(
            "schedd?",
            "all_waste_facility_kwh all_waste_cost main_waste failed_attempts? core_hours? cpu_hours?"
        ),
        ([Grouping::Node], _) => {
            "node facility_kwh cost job_joules idle_joules? sleep_joules? co2e_kg? quality"
        }
        ([Grouping::Schedd, ..] | [_, Grouping::Schedd], _) => {
            keys_and!("schedd", "attempts facility_kwh cost co2e_kg? quality? core_hours?")
        }
        _ => keys_and!(
            "schedd?",
            "attempts facility_kwh cost pool_facility_kwh? pool_cost? co2e_kg? quality? core_hours?"
        ),
    };
    // By these keys one attempt can be in several rows.
    let is_repeated = query
        .by
        .iter()
        .any(|by| matches!(by, Grouping::Calendar(_) | Grouping::CostCentre | Grouping::NodeGroup));
    let is_summed = |name: &&str| {
        let units = ["seconds", "_joules", "_kwh", "_hours", "cost", "_kg"];
        units.iter().any(|unit| name.ends_with(unit)) || name.ends_with("attempts") && !is_repeated
    };
    let summed: Vec<&str> = table.columns().iter().copied().filter(is_summed).collect();
    let table = table.brief(brief).summing(&summed.join(" "));
    let mut total = table.total().unwrap_or_default().to_vec();
    for at in ["quality", "pool_quality"].into_iter().filter_map(|name| table.position(name)) {
        let is_there = |quality: &&str| {
            let quality = Cell::from(*quality);
            table.rows().iter().any(|row| row[at] == quality)
        };
        total[at] = Quality::ALL.map(Quality::name).into_iter().rfind(is_there).into();
    }
    table.with_total(total)
}
