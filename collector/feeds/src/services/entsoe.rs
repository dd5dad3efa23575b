//! Day-ahead prices from ENTSO-E's Transparency Platform, as documents of type A44.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{Decimal, Period, Timestamp};

use super::{Asking, Figure, time, written, zones};
use crate::fault::{Fault, Result};
use crate::http::Answer;
use crate::xml::Element;

const SEQUENCE: &str = "classificationSequence_AttributeInstanceComponent.position";
/// These also publish EXAA's auction, as sequence 2, and earlier than the coupled one.
const TWO_AUCTIONS: [&str; 3] = ["AT", "DE-LU", "DE-AT-LU"];
/// The coupled auction has had quarter-hours since 1 October 2025, Amsterdam time.
const QUARTER_HOURS_FROM: Timestamp = Timestamp::from_seconds(1_759_269_600);
/// The service gives so many documents at a time, and takes offsets up to 4,800.
const PAGE: usize = 100;
const MOST_PAGES: usize = 49;
/// A year of two auctions at two resolutions has a third as many.
const MOST_POINTS: u64 = 300_000;

/// Which of two curves for the same time counts: the lower. It is the auction's sequence, and then
/// the resolution, where the finer wins only since the auction has had quarter-hours.
type Rank = (u32, Duration);

#[derive(Default)]
struct Prices {
    by_rank: BTreeMap<Rank, BTreeMap<Timestamp, Figure>>,
    points: u64,
}

impl Asking<'_> {
    pub(super) fn entsoe(&mut self, period: Period) -> Result<Vec<Figure>> {
        let zone = zones::code(&self.source.area);
        let [start, end] = [period.since, period.until].map(|it| written(it, "%Y%m%d%H%M"));
        let has_two = TWO_AUCTIONS.contains(&&*self.source.area);
        let auction = if has_two { format!("&{SEQUENCE}=1") } else { String::new() };
        let (mut prices, mut last) = (Prices::default(), None);
        for page in 0..MOST_PAGES {
            let answer = self.get(&format!(
                "/api?documentType=A44&in_Domain={zone}&out_Domain={zone}\
                 &contract_MarketAgreement.type=A01{auction}&offset={}\
                 &periodStart={start}&periodEnd={end}",
                page * PAGE
            ))?;
            let Some(document) = document(&answer)? else { return Ok(prices.best()) };
            for series in document.all("TimeSeries") {
                self.add(series, has_two, &mut prices)?;
            }
            // A document may hold several series, so only a page of few is surely the last.
            let is_full = document.all("TimeSeries").count() >= PAGE;
            if !is_full || last.replace(answer.body.clone()) == Some(answer.body) {
                return Ok(prices.best());
            }
        }
        Err(Fault::malformed("its pages do not end"))
    }

    fn add(&mut self, series: &Element, has_two: bool, prices: &mut Prices) -> Result<()> {
        let sequence = series.get(SEQUENCE).map(|_| series.read(SEQUENCE, |it| it.parse().ok()));
        let sequence: u32 = sequence.transpose()?.unwrap_or(1);
        let is_intraday = series.get("contract_MarketAgreement.type").is_some_and(|it| it != "A01");
        if is_intraday || (has_two && sequence != 1) {
            return Ok(());
        }
        let text = |path| series.read(path, |text| Some(text.to_owned()));
        Fault::unless_same("zone", series.get("in_Domain.mRID"), zones::code(&self.source.area))?;
        Fault::unless_same("unit", Some(&text("price_Measure_Unit.name")?), "MWH")?;
        self.agree_currency(&text("currency_Unit.name")?)?;
        let repeats = series.get("curveType") == Some("A03");
        series.all("Period").try_for_each(|period| prices.add(period, sequence, repeats))
    }
}

/// The document of prices, or `None` if the service has none. It says so with any status.
fn document(answer: &Answer) -> Result<Option<Element>> {
    let root = Element::parse(&answer.body);
    if let Some(root) = root.as_ref().ok().filter(|it| it.name == "Acknowledgement_MarketDocument")
    {
        // Every reason has the code 999, so only its text tells.
        let said = root.get("Reason/text").unwrap_or_default().to_owned();
        return match said.to_lowercase().contains("no matching data") {
            true => Ok(None),
            false => Err(Fault::Refused { status: answer.status, said }),
        };
    }
    answer.data()?;
    let root = root?;
    Fault::unless_same("root", Some(&root.name), "Publication_MarketDocument")?;
    Fault::unless_same("type", root.get("type"), "A44")?;
    Ok(Some(root))
}

impl Prices {
    /// Where a curve `repeats`, a price holds until the next point or the period's end.
    fn add(&mut self, period: &Element, sequence: u32, repeats: bool) -> Result<()> {
        let start = period.read("timeInterval/start", time)?;
        let end = period.read("timeInterval/end", time)?;
        let step = period.read("resolution", |text| {
            let step = Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok()?;
            (step.as_secs() >= 60).then_some(step)
        })?;
        let count = end.since(start).as_secs() / step.as_secs();
        self.points += count;
        if self.points > MOST_POINTS {
            return Err(Fault::malformed("it has too many prices"));
        }
        let mut given = BTreeMap::new();
        for point in period.all("Point") {
            let position = |text: &str| text.parse().ok().filter(|at| (1..=count).contains(at));
            given.insert(
                point.read("position", position)?,
                point.read("price.amount", Decimal::parse)?,
            );
        }
        let rank = (sequence, if start < QUARTER_HOURS_FROM { Duration::MAX - step } else { step });
        let (own, mut price) = (self.by_rank.entry(rank).or_default(), None);
        for position in 1..=count {
            price = given.get(&position).copied().or(price.filter(|_| repeats));
            let Some(value) = price.map(|for_a_mwh| for_a_mwh.shifted(-3)) else { continue };
            let since = start + step * (position - 1) as u32;
            let figure =
                Figure { period: Period::new(since, since + step), value, is_forecast: false };
            if own.insert(since, figure).is_some_and(|other| other.value != value) {
                return Err(Fault::Malformed(format!("it has two prices for {since}")));
            }
        }
        Ok(())
    }

    /// Each figure that no better curve overlaps.
    fn best(self) -> Vec<Figure> {
        let mut best = BTreeMap::<Timestamp, Figure>::new();
        for figure in self.by_rank.into_values().flat_map(BTreeMap::into_values) {
            let before = best.range(..figure.period.until).next_back();
            if before.is_none_or(|(_, other)| other.period.until <= figure.period.since) {
                best.insert(figure.period.since, figure);
            }
        }
        best.into_values().collect()
    }
}
