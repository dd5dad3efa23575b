//! Reads a period's items: from the roll-ups where they stand, and else from the attempts.

use std::collections::HashMap;
use std::sync::Arc;

use roost_core::accounts::{
    AttemptAccount, Figures, Filter, Grouping, Head, Item, Total, Totals, Unpacking,
    UnreadableItems,
};
use roost_model::Period;
use roost_terms::Calendar;

use super::items::Kind;
use crate::accounts::past::imported::extent;
use crate::accounts::snapshot::{Detail, Snapshot};
use crate::columns::{Int, int};
use crate::error::Result;
use crate::params;

/// Reading one attempt of a user's takes as long as passing over so many items, and reading all of
/// one node's as long as passing over those of so many nodes.
const ITEMS_PER_ATTEMPT: u64 = 400;
const NODES_PER_NODE: usize = 50;

/// The briefs and the rests of one segment.
type Packed<'a> = (&'a [u8], &'a [u8]);

/// Where some items come from.
enum Source<'a> {
    Segment(Unpacking<'a>, Packed<'a>),
    /// With the part of the period that no roll-up covers.
    Attempt(&'a AttemptAccount, Period),
}

type Visitor<'a> = &'a mut dyn FnMut(Source<'_>) -> std::result::Result<(), UnreadableItems>;

/// How much of each item is needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needed {
    /// Its head and its [`Figures`], but for cost and carbon.
    Brief,
    /// Those too.
    Amounts,
    /// Its head and its total.
    Total,
    /// Its facts as well, which are not stored for a metered attempt.
    Facts,
}

/// What is asked of the items.
#[derive(Clone, Copy)]
struct Asked<'a> {
    period: Period,
    filter: &'a Filter,
    needed: Needed,
}

impl Snapshot<'_> {
    /// Visits the items of `period` that `filter` admits and that are wanted, in no order.
    pub fn each_item(
        &self,
        (period, filter, needed): (Period, &Filter, Needed),
        is_wanted: impl Fn(&Head<&str>) -> bool,
        mut visit: impl FnMut(Item),
    ) -> Result<()> {
        let is_admitted = self.admitting(filter);
        self.each_source(Asked { period, filter, needed }, &mut |source| match source {
            Source::Segment(unpacking, packed) => {
                unpacking.each_item(packed, |it| is_admitted(it) && is_wanted(it), &mut visit)
            }
            Source::Attempt(account, gap) => {
                if is_wanted(&Head::of(account)) {
                    for (times, total) in parts(account, filter, period, gap) {
                        visit(Item::new(account, times, total));
                    }
                }
                Ok(())
            }
        })
    }

    /// The same for what ranks them, which is several times as fast.
    pub fn each_brief(
        &self,
        (period, filter, needed): (Period, &Filter, Needed),
        mut visit: impl FnMut(&Head<&str>, &Figures),
    ) -> Result<()> {
        let is_admitted = self.admitting(filter);
        self.each_source(Asked { period, filter, needed }, &mut |source| {
            match source {
                Source::Segment(unpacking, (briefs, _)) => {
                    unpacking.each_brief(briefs, |head, figures| {
                        if is_admitted(head) {
                            visit(head, figures);
                        }
                    })?;
                }
                Source::Attempt(account, gap) => {
                    for (_, mut total) in parts(account, filter, period, gap) {
                        visit(&Head::of(account), &Figures::take_from(&mut total));
                    }
                }
            }
            Ok(())
        })
    }

    /// Adds the items that stand to totals that take items, and gives the gaps between them. All
    /// the attempts that have items lie in `all`.
    pub(super) fn add_items(
        &self,
        (kind, all): (Kind, Period),
        totals: &mut Totals,
        filter: &Filter,
    ) -> Result<Vec<Period>> {
        let asked = Asked { period: totals.period(), filter, needed: Needed::Total };
        let has_groups = totals.is_by(&[Grouping::NodeGroup]) || filter.names_node_groups();
        let is_steady = |time: &Period| {
            let mut edges =
                self.pue.groups().all().flat_map(|it| [it.period.since, it.period.until]);
            !has_groups || !edges.any(|edge| time.since < edge && edge < time.until)
        };
        let time = all.overlap(asked.period).filter(is_steady);
        let Some(time) = time.filter(|_| totals.takes_items()) else {
            return Ok(vec![asked.period]);
        };
        // `None` for a node that the filter does not admit at that time.
        let groups_of = |node: &str| {
            let node = node.parse().ok()?;
            Some(filter.node_groups_in((&node, &self.pue.of(&node)), time).pop()?.1)
        };
        let (is_admitted, mut nodes) = (self.admitting(filter), HashMap::new());
        let mut add = |item: Item| {
            if !has_groups {
                return totals.add_item(&item, None);
            }
            let node = nodes.entry(item.head.node.clone());
            if let Some(groups) = node.or_insert_with_key(|node| groups_of(node)) {
                totals.add_item(&item, groups.as_deref());
            }
        };
        self.each_segment(kind, asked, &mut |source| match source {
            Source::Segment(unpacking, packed) => {
                unpacking.each_item(packed, &is_admitted, &mut add)
            }
            Source::Attempt(..) => Ok(()),
        })
    }

    fn admitting(&self, filter: &Filter) -> impl Fn(&Head<&str>) -> bool {
        let filters = [filter, self.visible].into_iter().filter(|filter| !filter.admits_all());
        let filters: Vec<Filter> = filters.cloned().collect();
        move |head| filters.iter().all(|filter| filter.admits_head(head))
    }

    fn each_source(&self, asked: Asked<'_>, visit: Visitor<'_>) -> Result<()> {
        let Asked { period, filter, .. } = asked;
        // A stored item cannot be cut where its node changes groups.
        let mut gaps = |kind| match filter.names_node_groups() {
            true => Ok(vec![period]),
            false => self.each_segment(kind, asked, visit),
        };
        let (metered, imported) = (gaps(Kind::Metered)?, gaps(Kind::Imported)?);
        let mut give = |account: AttemptAccount, gap| {
            if filter.admits(&account) {
                visit(Source::Attempt(&account, gap)).expect("an attempt is not unpacked");
            }
        };
        for gap in metered {
            self.each_rolled(gap, period, filter, Detail::Full, &mut |one| give(one, gap))?;
        }
        self.each_not_rolled(period, filter, Detail::Full, &mut |one| give(one, period))?;
        imported
            .into_iter()
            .try_for_each(|gap| self.each_admitted_import(gap, filter, &mut |one| give(one, gap)))
    }

    /// Visits the segments of the days that stand, unless the attempts are sooner read. It gives
    /// the rest of the period.
    fn each_segment(
        &self,
        kind: Kind,
        asked: Asked<'_>,
        visit: Visitor<'_>,
    ) -> Result<Vec<Period>> {
        let Asked { period, filter, needed } = asked;
        let is_stored = match kind {
            Kind::Metered => needed != Needed::Facts,
            Kind::Imported => self.edits.extent.is_none(),
        };
        if !is_stored || self.keeps_few(kind, asked)? {
            return Ok(vec![period]);
        }
        let days = self.standing_days(kind, period)?;
        let mut nodes = HashMap::<String, Arc<str>>::new();
        let (is_brief, reads_amounts) = (needed <= Needed::Amounts, needed >= Needed::Amounts);
        let needs_nodes = !is_brief || filter.is_about_nodes();
        if kind == Kind::Imported && needs_nodes && !days.is_empty() {
            let all = self.imported_nodes()?.into_iter().filter(|(name, it)| name != it.as_str());
            nodes.extend(all.map(|(name, node)| (name, node.as_str().into())));
        }
        let ([_, table], first_day) =
            (kind.tables(), Calendar::Day.holding(period.since, self.time_zone()).since);
        let columns = if is_brief { "briefs" } else { "briefs, rests" };
        let sql = format!("SELECT {columns} FROM {table} WHERE since = ? AND until = ?");
        let (mut gaps, mut since) = (Vec::new(), period.since);
        for day in days {
            let unpacking =
                Unpacking { window: period, first_day, day, reads_amounts, nodes: &nodes };
            self.db.each_row(&sql, [Int(day.since), Int(day.until)], |row| {
                let mut give = |packed: Packed<'_>| Ok(visit(Source::Segment(unpacking, packed)));
                let read = row.with_value(0, |briefs| match is_brief {
                    true => give((briefs.as_blob()?, &[])),
                    false => row.with_value(1, |rests| give((briefs.as_blob()?, rests.as_blob()?))),
                });
                Ok(read??)
            })?;
            gaps.push(Period::new(std::mem::replace(&mut since, day.until), day.since));
        }
        gaps.push(Period::new(since, period.until));
        gaps.retain(|gap| gap.since < gap.until);
        Ok(gaps)
    }

    /// The days inside `period` whose roll-ups are priced on the ledger's terms, in order.
    fn standing_days(&self, kind: Kind, period: Period) -> Result<Vec<Period>> {
        let [table, _] = kind.tables();
        let sql = format!(
            "SELECT since, until, terms FROM {table} WHERE since >= ? AND until <= ? ORDER BY since"
        );
        let mut days: Vec<(Period, u64)> =
            self.db.query_all(&sql, [Int(period.since), Int(period.until)], |row| {
                Ok((Period::new(int(row, 0)?, int(row, 1)?), int(row, 2)?))
            })?;
        days.retain(|&(day, _)| Calendar::Day.holding(day.since, self.time_zone()) == day);
        if kind == Kind::Metered {
            days.retain(|&(day, terms)| terms == self.rollup_terms(day));
        } else if !days.is_empty() {
            let directory = extent(&self.db)?.map(|all| self.hash_directory(all)).transpose()?;
            days.retain(|&(day, terms)| {
                Some(terms) == directory.map(|it| self.imported_terms(day, it))
            });
        }
        Ok(days.into_iter().map(|(day, _)| day).collect())
    }

    /// Whether an index leads to the attempts that are admitted sooner than the items would.
    fn keeps_few(&self, kind: Kind, Asked { period, filter, .. }: Asked<'_>) -> Result<bool> {
        if !filter.jobs.is_empty() {
            return Ok(true);
        }
        if filter.is_about_nodes() {
            let nodes: Vec<_> = match kind {
                Kind::Metered => self.nodes.iter().map(|node| node.name.clone()).collect(),
                Kind::Imported => self.imported_nodes()?.into_iter().map(|(_, it)| it).collect(),
            };
            let kept = nodes.iter().filter(|node| filter.admits_node(node)).count();
            if kept * NODES_PER_NODE <= nodes.len() {
                return Ok(true);
            }
        }
        let (user, rows, end) = match kind {
            Kind::Metered => ("user_name", "attempts WHERE rolled = 1", "last_quarter"),
            Kind::Imported => (
                "coalesce(user_name, '')",
                "recorded_attempts WHERE is_imported = 1",
                "coalesce(ended, started)",
            ),
        };
        let Some(users) = self.users_of(filter, user, rows)? else { return Ok(false) };
        let (since, until, [_, table]) = (Int(period.since), Int(period.until), kind.tables());
        let sql =
            format!("SELECT coalesce(sum(items), 0) FROM {table} WHERE since >= ? AND until <= ?");
        let mut left = self.db.query_value::<u64>(&sql, params![since, until])? / ITEMS_PER_ATTEMPT;
        let sql = format!(
            "SELECT count(*) FROM
                 (SELECT 1 FROM {rows} AND {user} = ? AND {end} >= ? AND {end} < ? LIMIT ?) AS few"
        );
        for user in users {
            left -= self.db.query_value::<u64>(&sql, params![user, since, until, left])?;
        }
        Ok(left > 0)
    }
}

/// Each window of `period` that the filter admits, with its part in `gap` and the total there.
fn parts(
    account: &AttemptAccount,
    filter: &Filter,
    period: Period,
    gap: Period,
) -> impl Iterator<Item = ((Period, Period), Total)> {
    filter.windows(&account.node, period).into_iter().filter_map(move |window| {
        Some(((window, window.overlap(gap)?), Total::in_gap(account, window, gap)?))
    })
}
