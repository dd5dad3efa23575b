//! The rows of a series, in chunks that are unpacked only when a rate in them is asked for.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use roost_model::Period;
use roost_terms::{Rate, Unit};

/// A chunk has the rows that start in one such stretch, counted from 1970. So two series that agree
/// on those rows have the same chunk, and the ledger keeps it once.
pub const CHUNK: Duration = Duration::from_secs(32 * 86_400);

/// One rate of a series.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RateRow<U> {
    pub period: Period,
    pub rate: Rate<U>,
    /// Its source will replace it with a settled figure.
    pub is_forecast: bool,
}

impl<U: Unit> RateRow<U> {
    /// The part of it that lies in `period`.
    pub fn within(self, period: Period) -> Option<Self> {
        Some(Self { period: self.period.overlap(period)?, ..self })
    }
}

/// All that is known of a chunk without its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ChunkSummary<U> {
    /// From the start of its first row to the end of its last.
    pub period: Period,
    pub rows: u64,
    pub lowest: Rate<U>,
    pub highest: Rate<U>,
    /// It has no gap and no forecast, so no older series shows through it.
    pub is_whole: bool,
}

type Unpack<U> = fn(&[u8]) -> Vec<RateRow<U>>;

#[derive(Debug)]
struct Contents<U> {
    packed: OnceLock<(Vec<u8>, Unpack<U>)>,
    rows: OnceLock<Vec<RateRow<U>>>,
}

/// Some rows of a series, in order. Its clones share them.
#[derive(Debug, Clone)]
pub struct Chunk<U> {
    pub summary: ChunkSummary<U>,
    contents: Arc<Contents<U>>,
}

impl<U: Unit> Chunk<U> {
    /// Takes rows in order, and not overlapping. `None` if there are none.
    pub fn of(rows: Vec<RateRow<U>>) -> Option<Self> {
        let rates = || rows.iter().map(|row| row.rate);
        let chunk = Self::unread(ChunkSummary {
            period: Period::new(rows.first()?.period.since, rows.last()?.period.until),
            rows: rows.len() as u64,
            lowest: rates().min_by_key(|rate| rate.billionths())?,
            highest: rates().max_by_key(|rate| rate.billionths())?,
            is_whole: rows.iter().all(|row| !row.is_forecast)
                && rows.windows(2).all(|pair| pair[0].period.until == pair[1].period.since),
        });
        chunk.contents.rows.get_or_init(|| rows);
        Some(chunk)
    }

    /// One that has no rows until it is given them by [`Self::supply`].
    pub fn unread(summary: ChunkSummary<U>) -> Self {
        let contents = Contents { packed: OnceLock::new(), rows: OnceLock::new() };
        Self { summary, contents: Arc::new(contents) }
    }

    /// Gives it its rows, as `unpack` will make them of `packed`.
    pub fn supply(&self, packed: Vec<u8>, unpack: Unpack<U>) {
        self.contents.packed.get_or_init(|| (packed, unpack));
    }

    /// Its rows, or none while it is unread.
    pub fn rows(&self) -> &[RateRow<U>] {
        let Contents { packed, rows } = &*self.contents;
        match packed.get() {
            Some((packed, unpack)) => rows.get_or_init(|| unpack(packed)),
            None => rows.get().map_or(&[], Vec::as_slice),
        }
    }
}

impl<U: Unit> PartialEq for Chunk<U> {
    fn eq(&self, other: &Self) -> bool {
        self.summary == other.summary && self.rows() == other.rows()
    }
}

impl<U: Unit> Eq for Chunk<U> {}

/// A loaded table of rates.
#[derive(Debug, Clone)]
pub struct RateRows<U> {
    /// From the start of its first row to the end of its last, empty rows included.
    pub span: Period,
    /// In order, and not overlapping. The rest of the span is unknown.
    pub chunks: Vec<Chunk<U>>,
    /// The weekly plan before it does not return after it, and the next one always ends it. The
    /// series in a ledger of version 8 or older were billed so.
    pub ends_weekly: bool,
}

impl<U: Unit> PartialEq for RateRows<U> {
    fn eq(&self, other: &Self) -> bool {
        (self.span, self.ends_weekly, &self.chunks)
            == (other.span, other.ends_weekly, &other.chunks)
    }
}

impl<U: Unit> Eq for RateRows<U> {}

impl<U: Unit> RateRows<U> {
    /// In order.
    pub fn rows(&self) -> impl Iterator<Item = RateRow<U>> {
        self.chunks.iter().flat_map(|chunk| chunk.rows()).copied()
    }

    /// The number of its rows, read or not.
    pub fn count(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.summary.rows).sum()
    }

    /// The parts of its span that have no row.
    pub fn gaps(&self) -> impl Iterator<Item = Period> {
        let ends = [self.span.since].into_iter().chain(self.rows().map(|row| row.period.until));
        let starts = self.rows().map(|row| row.period.since).chain([self.span.until]);
        let between = ends.zip(starts).map(|(since, until)| Period::new(since, until));
        between.filter(|gap| !gap.length().is_zero())
    }

    /// These rows with the `newer` in their place, except that no forecast replaces a settled row.
    pub fn updated(&self, newer: &Self) -> Self {
        let settled = |all: &Self| Vec::from_iter(all.rows().filter(|row| !row.is_forecast));
        let layers = [settled(newer), settled(self), newer.rows().collect(), self.rows().collect()];
        layers.into_iter().reduce(filled).into_iter().flatten().collect()
    }
}

/// The `upper` rows, and the parts of the `lower` ones that lie between them.
fn filled<U: Unit>(mut upper: Vec<RateRow<U>>, lower: Vec<RateRow<U>>) -> Vec<RateRow<U>> {
    let mut showing = Vec::new();
    for row in lower {
        let mut rest = row.period;
        let first = upper.partition_point(|over| over.period.until <= rest.since);
        for over in upper[first..].iter().take_while(|over| over.period.since < row.period.until) {
            showing.extend(row.within(Period::new(rest.since, over.period.since)));
            rest.since = over.period.until;
        }
        showing.extend(row.within(rest));
    }
    upper.append(&mut showing);
    upper.sort_by_key(|row| row.period.since);
    upper
}

/// Takes rows in order, and not overlapping.
impl<U: Unit> FromIterator<RateRow<U>> for RateRows<U> {
    fn from_iter<I: IntoIterator<Item = RateRow<U>>>(rows: I) -> Self {
        let stretch =
            |row: &RateRow<U>| row.period.since.seconds().div_euclid(CHUNK.as_secs() as i64);
        let (mut rows, mut chunks) = (rows.into_iter().peekable(), Vec::new());
        while let Some(own) = rows.peek().map(stretch) {
            let mut part: Vec<_> =
                std::iter::from_fn(|| rows.next_if(|row| stretch(row) == own)).collect();
            part.shrink_to_fit();
            chunks.extend(Chunk::of(part));
        }
        let span = chunks.iter().map(|chunk| chunk.summary.period).reduce(Period::hull);
        let span = span.unwrap_or(Period::NONE);
        Self { span, chunks, ends_weekly: false }
    }
}

/// Takes settled rates in order, and not overlapping.
impl<U: Unit> FromIterator<(Period, Rate<U>)> for RateRows<U> {
    fn from_iter<I: IntoIterator<Item = (Period, Rate<U>)>>(rates: I) -> Self {
        rates
            .into_iter()
            .map(|(period, rate)| RateRow { period, rate, is_forecast: false })
            .collect()
    }
}
