//! Finds the row that holds at a time, among series that lie over one another.

use roost_model::{Period, Timestamp};
use roost_terms::Unit;

use super::{Chunk, RateRow};

/// Time, cut at the edges of every chunk, with the chunks that can show in each part.
#[derive(Debug, Clone)]
pub(super) struct Layers<U> {
    edges: Vec<Timestamp>,
    /// For the part that starts at each edge: chunks with their settings' indexes, the last made
    /// first. Those under a whole chunk are left out, so they are never read.
    parts: Vec<Vec<(usize, Chunk<U>)>>,
}

impl<U> Default for Layers<U> {
    fn default() -> Self {
        Self { edges: Vec::new(), parts: Vec::new() }
    }
}

impl<U: Unit> Layers<U> {
    /// Takes each chunk with its setting's index and the time for which it holds, the last made
    /// first.
    pub fn new(chunks: &[(usize, Period, &Chunk<U>)]) -> Self {
        let mut edges: Vec<_> = chunks.iter().flat_map(|(_, it, _)| [it.since, it.until]).collect();
        edges.sort_unstable();
        edges.dedup();
        let mut parts = vec![Vec::<(usize, Chunk<U>)>::new(); edges.len()];
        for &(index, period, chunk) in chunks {
            let [first, last] =
                [period.since, period.until].map(|time| edges.partition_point(|&edge| edge < time));
            for part in &mut parts[first..last] {
                if part.last().is_none_or(|(_, above)| !above.summary.is_whole) {
                    part.push((index, chunk.clone()));
                }
            }
        }
        Self { edges, parts }
    }

    /// The row at `time` with its setting's index, and a later time until which that is so. A
    /// settled row outranks any forecast.
    pub fn at(&self, time: Timestamp) -> (Option<(usize, RateRow<U>)>, Timestamp) {
        let next = self.edges.partition_point(|&edge| edge <= time);
        let mut until = self.edges.get(next).copied().unwrap_or(Timestamp::MAX);
        let mut forecast = None;
        for (index, chunk) in next.checked_sub(1).map_or(&[][..], |part| &self.parts[part]) {
            let rows = chunk.rows();
            match rows.get(rows.partition_point(|row| row.period.until <= time)) {
                Some(row) if row.period.since > time => until = until.min(row.period.since),
                Some(&row) => {
                    until = until.min(row.period.until);
                    if !row.is_forecast {
                        return (Some((*index, row)), until);
                    }
                    forecast = forecast.or(Some((*index, row)));
                }
                None => {}
            }
        }
        (forecast, until)
    }

    /// The chunks that can show in `period`, some of them several times.
    pub fn during(&self, period: Period) -> impl Iterator<Item = (usize, &Chunk<U>)> {
        let parts = self.edges.windows(2).zip(&self.parts);
        let parts = parts.filter(move |(ends, _)| ends[0] < period.until && period.since < ends[1]);
        parts.flat_map(|(_, part)| part).map(|(index, chunk)| (*index, chunk))
    }
}
