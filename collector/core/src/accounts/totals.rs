//! Adds attempts up by one key or two.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::tz::TimeZone;
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;

use super::grouping::{Place, Sorting, Subject};
use super::{AttemptAccount, CostCentres, Filter, Grouping, Item, Key, Rollup, Total};

/// Running totals over one period. Memory follows the number of keys, not of attempts.
#[derive(Debug, Clone)]
pub struct Totals {
    first: Grouping,
    second: Option<Grouping>,
    sorting: Sorting,
    totals: BTreeMap<[Place; 2], Total>,
}

impl Totals {
    /// Empty totals. Rows by date follow the calendar of `zone`.
    pub fn new(grouping: Grouping, period: Period, zone: TimeZone) -> Self {
        let (centres, filters, spellings) = Default::default();
        let sorting = Sorting { period, zone, centres, filters, spellings };
        Self { first: grouping, second: None, sorting, totals: BTreeMap::new() }
    }

    /// Divides each row by a second key, if one is given.
    pub fn then_by(self, second: Option<Grouping>) -> Self {
        Self { second, ..self }
    }

    /// Says who pays. Without it, all attempts are unassigned.
    pub fn with_centres(mut self, centres: CostCentres) -> Self {
        self.sorting.centres = Some(Arc::new(centres));
        self
    }

    /// From here on, counts only what was `asked` for and is `visible` to the caller.
    pub fn narrow(&mut self, asked: &Filter, visible: &Filter) {
        self.sorting.filters = Arc::new([asked.clone(), visible.clone()]);
    }

    /// The time that is counted. What attempts drew outside it is left out.
    pub fn period(&self) -> Period {
        self.sorting.period
    }

    /// Whether one of its keys is such.
    pub fn is_by(&self, any: &[Grouping]) -> bool {
        any.contains(&self.first) || self.second.is_some_and(|second| any.contains(&second))
    }

    /// Counts the attempt in each row that it falls in, which by a dated key may be several.
    pub fn add(&mut self, account: &AttemptAccount) {
        self.add_by(account, |window| Total::of(account, window));
    }

    /// Takes what a rolled-up attempt has in `gap`: a part of the period that no roll-up covers.
    pub fn add_in_gap(&mut self, account: &AttemptAccount, gap: Period) {
        self.add_by(account, |window| Total::in_gap(account, window, gap));
    }

    fn add_by(&mut self, account: &AttemptAccount, part: impl Fn(Period) -> Option<Total>) {
        for (window, places) in self.rows_of(account) {
            if let Some(mut total) = part(window) {
                if self.is_by(&[Grouping::Job]) {
                    total.latest = Some((account.attempt.start, account.outcome()));
                    total.is_clipped = account.is_clipped_by(window);
                }
                *self.totals.entry(places).or_default() += total;
            }
        }
    }

    fn rows_of(&mut self, account: &AttemptAccount) -> Vec<(Period, [Place; 2])> {
        if !self.sorting.filters.iter().all(|filter| filter.admits(account)) {
            return Vec::new();
        }
        let windows = self.sorting.filters[0].windows(&account.node, self.period());
        let rows = self.rows(Subject::Account(account), account.extent());
        if windows == [self.period()] {
            return rows;
        }
        let clipped = rows.iter().flat_map(|(all, places)| {
            windows.iter().filter_map(|window| Some((all.overlap(*window)?, places.clone())))
        });
        clipped.collect()
    }

    /// The rows in which some attempts may have a part during `extent`, each with all its time.
    fn rows(&mut self, attempts: Subject<'_>, extent: Period) -> Vec<(Period, [Place; 2])> {
        let firsts = self.sorting.places(self.first, attempts, extent).into_iter();
        let Some(second) = self.second else {
            return firsts.map(|(all, first)| (all, [first, Place::Row(Key::Unknown)])).collect();
        };
        let (seconds, mut rows) = (self.sorting.places(second, attempts, extent), Vec::new());
        for (all, first) in firsts {
            for (other, second) in &seconds {
                rows.extend(
                    all.overlap(*other).map(|both| (both, [first.clone(), second.clone()])),
                );
            }
        }
        rows
    }

    /// The roll-ups that it can take, the longest first. They know neither jobs nor nodes.
    pub fn rollups(&self) -> &'static [Calendar] {
        use Grouping::{Job, Node, NodeGroup, Submission};
        if self.is_by(&[Job, Submission, Node, NodeGroup])
            || self.sorting.filters.iter().any(|it| it.is_about_nodes() || !it.jobs.is_empty())
        {
            &[]
        } else if self.is_by(&[Grouping::Calendar(Calendar::Day)]) {
            &[Calendar::Day]
        } else {
            &[Calendar::Month, Calendar::Day]
        }
    }

    /// Takes one of its [`Self::rollups`] that lies inside the period. It refuses one in which
    /// some attempts change their row, as a user does who moves to another cost centre.
    #[must_use]
    pub fn add_rollup(&mut self, rollup: &Rollup) -> bool {
        let (date, filters, mut found) =
            (rollup.period(), self.sorting.filters.clone(), Vec::new());
        for (labels, total) in rollup.totals() {
            if filters.iter().all(|filter| filter.admits_labels(labels)) {
                let mut rows = self.rows(Subject::Labelled(labels), date).into_iter();
                let Some(row) = rows.find(|(all, _)| all.hull(date) == *all) else { return false };
                found.push((row, total));
            }
        }
        let mut midnights = BTreeMap::new();
        for ((Period { since, .. }, places), total) in found {
            let midnight = *midnights.entry(since).or_insert_with(|| self.midnight_before(since));
            *self.totals.entry(places).or_default() += total(midnight);
        }
        true
    }

    /// Whether it can take items, which cannot be cut in time.
    pub fn takes_items(&self) -> bool {
        let is_dated = |by| matches!(by, Grouping::Calendar(_) | Grouping::CostCentre);
        !is_dated(self.first) && !self.second.is_some_and(is_dated)
    }

    /// Takes an item of its period that its filters admit, if it [`Self::takes_items`]. The item's
    /// node is in `node_groups` throughout, as [`Filter::node_groups_in`] gives them.
    pub fn add_item(&mut self, item: &Item, node_groups: Option<&str>) {
        let is_by_job = self.is_by(&[Grouping::Job]);
        for (_, places) in self.rows(Subject::Item(item.head(), node_groups), self.period()) {
            *self.totals.entry(places).or_default() +=
                if is_by_job { item.total_by_job() } else { item.total };
        }
    }

    fn midnight_before(&self, time: Timestamp) -> Timestamp {
        Calendar::Day.holding(time, &self.sorting.zone).since
    }

    /// For totals by one key: in order of key, with the unknown last.
    pub fn into_rows(self) -> impl Iterator<Item = (Key, Total)> {
        self.into_table().into_iter().map(|([key, _], total)| (key, total))
    }

    /// By both keys. The second is unknown if there is only one.
    pub fn into_table(self) -> BTreeMap<[Key; 2], Total> {
        let is_group = [Some(self.first), self.second]
            .map(|by| matches!(by, Some(Grouping::Group | Grouping::Subgroup)));
        let mut table = BTreeMap::<_, Total>::new();
        for (places, total) in self.totals {
            let shares = places.iter().find_map(|place| match place {
                Place::Shared(shares) => Some(shares),
                Place::Row(_) => None,
            });
            let mut add = |payer: Option<String>, total| {
                let keys = [0, 1].map(|at| match &places[at] {
                    Place::Row(Key::Name(name)) if is_group[at] => {
                        Key::Name(self.sorting.spellings[name].clone())
                    }
                    Place::Row(key) => key.clone(),
                    Place::Shared(_) => payer.clone().map_or(Key::Unknown, Key::Name),
                });
                *table.entry(keys).or_default() += total;
            };
            match shares.filter(|shares| shares.sole().is_none()) {
                Some(shares) => (shares.iter().zip(total.shares(&shares.weights())))
                    .for_each(|((payer, _), share)| add(Some(payer.to_string()), share)),
                None => add(shares.and_then(|shares| Some(shares.sole()?.to_string())), total),
            }
        }
        table
    }
}
