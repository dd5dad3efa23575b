//! The pool's carbon over some months, from their statements.
//!
//! Energy and location-based carbon are the statements' own lines, each counted in the month in
//! which it was drawn. Market-based carbon is that energy at the month's contracted intensity.
//! Embodied carbon is divided between the payers by their energy in the month.

mod factors;

use std::collections::BTreeMap;
use std::iter::Sum;

use jiff::tz::TimeZone;
use roost_model::{FacilityEnergy, Period, apportion};
use roost_terms::{Carbon, Month};

use super::statement::{Basis, Figures, Item, Knowledge, Line, Statement};
use super::{Centre, Directory, Payer};

pub use factors::{CarbonFactors, Embodied, MarketIntensity};

/// Some facility energy, and its carbon by each method.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Emissions {
    /// All of it, with its location-based carbon.
    pub energy: Figures,
    /// Three parts of `energy`. The rest is the jobs'.
    pub idle: Figures,
    pub sleep: Figures,
    pub other: Figures,
    /// The same energy, with its market-based carbon.
    pub market: Figures,
    /// `None` if no machine that was in service has a figure.
    pub embodied_micrograms: Option<i128>,
}

impl Emissions {
    /// The part of `energy` that attempts drew.
    pub fn jobs(&self) -> Figures {
        self.energy - self.idle - self.sleep - self.other
    }

    /// Location-based, market-based and embodied, as far as each is known.
    pub fn carbon(&self) -> [Option<Carbon>; 3] {
        let embodied = self.embodied_micrograms.map(Carbon::from_billionths);
        [self.energy.carbon(), self.market.carbon(), embodied]
    }
}

impl Sum for Emissions {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, more| Self {
            energy: sum.energy + more.energy,
            idle: sum.idle + more.idle,
            sleep: sum.sleep + more.sleep,
            other: sum.other + more.other,
            market: sum.market + more.market,
            embodied_micrograms: (sum.embodied_micrograms.into_iter())
                .chain(more.embodied_micrograms)
                .reduce(|a, b| a + b),
        })
    }
}

/// A node, for its embodied carbon.
#[derive(Debug, Clone, Copy)]
pub struct Machine<'a> {
    pub hardware: &'a str,
    /// From its first sample until it was retired, or until now.
    pub service: Period,
}

/// One month of a [`Footprint`].
#[derive(Debug, Clone, PartialEq)]
pub struct MonthlyFootprint {
    pub month: Month,
    pub is_closed: bool,
    /// A centre is under its [`Centre::key`].
    pub by_payer: BTreeMap<Payer, Emissions>,
}

impl MonthlyFootprint {
    /// The whole pool's.
    pub fn total(&self) -> Emissions {
        self.by_payer.values().copied().sum()
    }
}

/// The pool's energy and carbon by month and payer, with what they rest on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Footprint {
    pub months: Vec<MonthlyFootprint>,
    /// What each payer of the months is called.
    pub centres: BTreeMap<Payer, Centre>,
    pub knowledge: Knowledge,
    /// The location-based intensities, each with the first month that used it.
    pub location: Vec<(Month, Basis)>,
    pub market: Vec<MarketIntensity>,
    /// Each with the number of its machines that were in service.
    pub embodied: Vec<(Embodied, usize)>,
    /// The machines in service whose model has no figure.
    pub without_embodied: usize,
    /// The months in which some energy had no PUE.
    pub without_pue: Vec<Month>,
}

impl Footprint {
    /// From the `statements` of adjacent months, and the adjustments of all `later` ones.
    pub fn new(
        (statements, later): (&[Statement], &[Line]),
        (factors, machines): (&CarbonFactors, &[Machine<'_>]),
        (directory, zone): (&Directory, &TimeZone),
    ) -> Self {
        let mut footprint = Self::default();
        let all = statements.iter().map(|one| one.period).reduce(Period::hull);
        let serving =
            machines.iter().filter(|it| all.and_then(|all| all.overlap(it.service)).is_some());
        let rated: Vec<_> =
            serving.map(|it| (factors.embodied_of(it.hardware), it.service)).collect();
        let count = |figure| rated.iter().filter(|(own, _)| *own == figure).count();
        let counted = factors.embodied.iter().map(|one| (one.clone(), count(Some(one))));
        footprint.embodied = counted.filter(|&(_, machines)| machines > 0).collect();
        footprint.without_embodied = count(None);
        for statement in statements {
            let adjustments = statements.iter().flat_map(|one| &one.adjustments).chain(later);
            let lines = statement.charges.iter().chain(adjustments);
            let lines = lines.filter(|line| line.month == statement.month && line.item.is_energy());
            let mut by_payer = footprint.energy_by_payer(lines, directory);
            let market = factors.market_in(statement.month);
            by_payer.values_mut().for_each(|one| one.market = contracted(&one.energy, market));
            let parts =
                rated.iter().filter(|(_, service)| service.overlap(statement.period).is_some());
            let parts = parts.filter_map(|&(figure, service)| {
                Some(figure?.micrograms_in(statement.period, service, zone))
            });
            if let Some(micrograms) = parts.reduce(|a, b| a + b) {
                footprint.share_embodied(micrograms, &mut by_payer, directory);
            }
            footprint.note_sources(statement, market);
            let (month, is_closed) = (statement.month, statement.closed.is_some());
            footprint.months.push(MonthlyFootprint { month, is_closed, by_payer });
        }
        footprint
    }

    fn energy_by_payer<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a Line>,
        directory: &Directory,
    ) -> BTreeMap<Payer, Emissions> {
        let mut by_payer = BTreeMap::<Payer, Emissions>::new();
        for line in lines.filter(|line| line.figures.picojoules != 0 || line.figures.matters()) {
            let sum = by_payer.entry(self.key(&line.payer, directory)).or_default();
            let figures = Figures { amount: None, ..line.figures };
            sum.energy += figures;
            match line.item {
                Item::Idle => sum.idle += figures,
                Item::Sleep => sum.sleep += figures,
                Item::Other => sum.other += figures,
                _ => {}
            }
        }
        by_payer
    }

    fn key(&mut self, payer: &Payer, directory: &Directory) -> Payer {
        let key = match payer {
            Payer::Centre(_) => Payer::Centre(directory.key_of(payer)),
            _ => payer.clone(),
        };
        self.centres.entry(key.clone()).or_insert_with(|| directory.identify(&payer.to_string()));
        key
    }

    /// The pool carries it in a month with no energy.
    fn share_embodied(
        &mut self,
        micrograms: u128,
        by_payer: &mut BTreeMap<Payer, Emissions>,
        directory: &Directory,
    ) {
        let joules = |one: &Emissions| (one.energy.picojoules / 1_000_000_000_000).max(0);
        let weights: Vec<u128> = by_payer.values().map(|one| joules(one).cast_unsigned()).collect();
        let Some(parts) = apportion(micrograms, &weights) else {
            let pool = by_payer.entry(self.key(&Payer::Pool, directory)).or_default();
            pool.embodied_micrograms = Some(micrograms.cast_signed());
            return;
        };
        for (one, part) in by_payer.values_mut().zip(parts) {
            one.embodied_micrograms = Some(part.cast_signed());
        }
    }

    fn note_sources(&mut self, statement: &Statement, market: Option<&MarketIntensity>) {
        let (sum, more) = (&mut self.knowledge, &statement.knowledge);
        sum.it_kwh = std::array::from_fn(|quality| sum.it_kwh[quality] + more.it_kwh[quality]);
        sum.node_seconds += more.node_seconds;
        sum.unknown_seconds += more.unknown_seconds;
        sum.double_charged_kwh += more.double_charged_kwh;
        for basis in &statement.intensities {
            let is_same = |(_, last): &(Month, Basis)| {
                (&last.rate, &last.source) == (&basis.rate, &basis.source)
            };
            if !self.location.last().is_some_and(is_same) {
                self.location.push((statement.month, basis.clone()));
            }
        }
        self.market.extend(market.filter(|&one| self.market.last() != Some(one)).cloned());
        self.without_pue.extend(statement.lacks_pue().then_some(statement.month));
    }

    /// Each payer's sum over the months: the centres, then `unassigned`, then the pool.
    pub fn by_centre(&self) -> Vec<(&Centre, Emissions)> {
        let sum =
            |payer| self.months.iter().filter_map(|one| one.by_payer.get(payer)).copied().sum();
        self.centres.iter().map(|(payer, centre)| (centre, sum(payer))).collect()
    }

    /// The whole pool's, over all the months.
    pub fn total(&self) -> Emissions {
        self.months.iter().map(MonthlyFootprint::total).sum()
    }
}

/// `energy` at the contracted intensity.
fn contracted(energy: &Figures, market: Option<&MarketIntensity>) -> Figures {
    let picojoules = energy.picojoules;
    let drawn = FacilityEnergy::from_picojoules(picojoules.max(0).cast_unsigned());
    Figures {
        picojoules,
        co2e_micrograms: market.map(|market| (market.rate * drawn).rounded(Carbon::PLACES)),
        no_carbon_picojoules: if market.is_some() { 0 } else { picojoules },
        ..Figures::default()
    }
}
