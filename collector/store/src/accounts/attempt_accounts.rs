//! Finds the attempts of a period or of a job, and makes their accounts node by node.

use std::collections::{BTreeSet, HashMap};

use roost_core::accounts::{AttemptAccount, Filter};
use roost_model::user::is_within;
use roost_model::{JobId, Period, Timestamp};

use super::attempts::{self, Stored, select_attempts};
use super::reader::NodeReader;
use super::snapshot::Detail;
use super::{Snapshot, past, rollups};
use crate::columns::Int;
use crate::error::Result;
use crate::{Node, NodeId, params, sql};

/// So many attempts are read together. Memory then does not follow the period's length.
const ATTEMPTS_AT_ONCE: usize = 4096;

type Visitor<'a> = &'a mut dyn FnMut(AttemptAccount);

impl Snapshot<'_> {
    /// Visits every attempt that may have a part in `period`, ready to be audited over it.
    pub fn each_attempt(&self, period: Period, visit: impl FnMut(AttemptAccount)) -> Result<()> {
        self.each_admitted(period, &Filter::default(), visit)
    }

    /// The same for those that `filter` admits. The nodes that it leaves out are not read.
    pub fn each_admitted(
        &self,
        period: Period,
        filter: &Filter,
        mut visit: impl FnMut(AttemptAccount),
    ) -> Result<()> {
        self.each_rolled(period, period, filter, Detail::Full, &mut visit)?;
        self.each_not_rolled(period, filter, Detail::Full, &mut visit)?;
        self.each_admitted_import(period, filter, &mut visit)
    }

    /// The agents' attempts that have yet to settle, and so are in no roll-up.
    pub(crate) fn each_not_rolled(
        &self,
        period: Period,
        filter: &Filter,
        detail: Detail,
        visit: Visitor<'_>,
    ) -> Result<()> {
        let mut query = self.db.prepare(select_attempts!(
            "INDEXED BY attempts_unrolled
             WHERE rolled = 0 AND first_quarter < ? AND (last_quarter >= ? OR ended IS NULL)
             ORDER BY node, id"
        ))?;
        let bounds = [Int(period.until), Int(period.since.quarter_hour())];
        self.admitted(query.query_map(bounds, attempts::read)?, period, filter, detail, visit)
    }

    /// The rolled attempts that may have a part in `part`, ready to be audited over `period`.
    pub(crate) fn each_rolled(
        &self,
        part: Period,
        period: Period,
        filter: &Filter,
        detail: Detail,
        visit: Visitor<'_>,
    ) -> Result<()> {
        let reach = rollups::reach(&self.db)?;
        let Some(reach) = reach.filter(|reach| reach.all.overlap(part).is_some()) else {
            return Ok(());
        };
        if !filter.jobs.is_empty() {
            let sql =
                select_attempts!("WHERE cluster = ? AND proc = ? AND rolled = 1 ORDER BY node");
            let mut query = self.db.prepare(sql)?;
            for job in BTreeSet::from_iter(&filter.jobs) {
                let found = query.query_map([job.cluster, job.proc], attempts::read)?;
                self.admitted(found, period, filter, detail, visit)?;
            }
            return Ok(());
        }
        let (since, latest) = (part.since.quarter_hour(), part.until + reach.longest);
        if let Some(users) = self.users_of(filter, "user_name", "attempts WHERE rolled = 1")? {
            let mut query = self.db.prepare(select_attempts!(
                "INDEXED BY rolled_by_user
                 WHERE rolled = 1 AND user_name = ? AND last_quarter >= ? AND last_quarter < ?
                     AND first_quarter < ?
                 ORDER BY node, last_quarter"
            ))?;
            for user in users {
                let bounds = params![user, Int(since), Int(latest), Int(part.until)];
                self.admitted(
                    query.query_map(bounds, attempts::read)?,
                    period,
                    filter,
                    detail,
                    visit,
                )?;
            }
            return Ok(());
        }
        let mut query = self.db.prepare(select_attempts!(
            "INDEXED BY attempts_rolled
             WHERE rolled = 1 AND node = ? AND last_quarter >= ? AND last_quarter < ?
                 AND first_quarter < ?
             ORDER BY last_quarter"
        ))?;
        for node in self.nodes.iter().filter(|node| filter.admits_node(&node.name)) {
            let bounds = params![node.id.0, Int(since), Int(latest), Int(part.until)];
            self.admitted(query.query_map(bounds, attempts::read)?, period, filter, detail, visit)?;
        }
        Ok(())
    }

    /// Those among the `users` of some `rows` whom the filter may admit and the caller may see, or
    /// `None` if neither names a user.
    pub(crate) fn users_of(
        &self,
        filter: &Filter,
        users: &str,
        rows: &str,
    ) -> Result<Option<Vec<String>>> {
        if !filter.is_about_users() && !self.visible.is_about_users() {
            return Ok(None);
        }
        let mut all = self.db.distinct(users, rows)?;
        all.retain(|user| filter.may_admit_user(user) && self.visible.may_admit_user(user));
        Ok(Some(all))
    }

    /// Passes over the attempts that a filter leaves out before their energy is read.
    fn admitted(
        &self,
        found: impl Iterator<Item = sql::Result<Stored>>,
        period: Period,
        filter: &Filter,
        detail: Detail,
        visit: Visitor<'_>,
    ) -> Result<()> {
        let is_admitted = |one: &Stored| {
            [filter, self.visible].iter().all(|filter| {
                self.node(one.node).is_some_and(|node| filter.admits_node(&node.name))
                    && filter.admits_job(one.attempt.job.as_ref(), one.outcome())
            })
        };
        let mut found = found.filter(|one| one.as_ref().map_or(true, is_admitted)).peekable();
        while found.peek().is_some() {
            let some = found.by_ref().take(ATTEMPTS_AT_ONCE).collect::<sql::Result<_>>()?;
            self.read(some, period, detail, |_, account| visit(account))?;
        }
        Ok(())
    }

    /// Visits the account of each of `attempts` in their order, with its row.
    pub(crate) fn read(
        &self,
        attempts: Vec<Stored>,
        period: Period,
        detail: Detail,
        mut visit: impl FnMut(i64, AttemptAccount),
    ) -> Result<()> {
        let mut rest = attempts.into_iter().peekable();
        while let Some(id) = rest.peek().map(|one| one.node) {
            let of_node = std::iter::from_fn(|| rest.next_if(|one| one.node == id)).collect();
            if let Some(node) = self.node(id) {
                NodeReader::new(self, node, period).accounts(of_node, detail, &mut visit)?;
            }
        }
        Ok(())
    }

    pub(crate) fn node(&self, id: NodeId) -> Option<&Node> {
        let places = || self.nodes.iter().map(|node| node.id).zip(0..).collect::<HashMap<_, _>>();
        self.node_places.get_or_init(places).get(&id).map(|&place| &self.nodes[place])
    }

    /// When an attempt last saved its work.
    pub(crate) fn checkpoint(&self, stored: &Stored) -> Result<Option<Timestamp>> {
        match (stored.rolled, &stored.attempt.job) {
            (None, Some(job)) => Ok(past::learnt(&self.db, stored.row, job.id)?.checkpoint),
            (settled, _) => Ok(settled.flatten()),
        }
    }

    /// Whether the caller may see a job of this accounting group or its subgroups, of any time.
    pub fn has_accounting_group(&self, name: &str) -> Result<bool> {
        if self.visible.groups.iter().any(|own| own.eq_ignore_ascii_case(name)) {
            return Ok(true);
        }
        for table in ["attempts", "recorded_attempts"] {
            let sql = format!(
                "SELECT DISTINCT user_name, group_name FROM {table}
                 WHERE lower(substr(group_name, 1, length(?1))) = lower(?1)"
            );
            let mut query = self.db.prepare(&sql)?;
            let pair =
                |row: &sql::Row<'_>| Ok((row.get::<Option<String>>(0)?, row.get::<String>(1)?));
            for found in query.query_map([name], pair)? {
                let (user, group) = found?;
                if is_within(&group, name)
                    && self.visible.admits_owner(&user.unwrap_or_default(), Some(&group))
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The attempts of every job with this number, in order of start.
    pub fn attempts_of(&self, id: JobId, schedd: Option<&str>) -> Result<Vec<AttemptAccount>> {
        let mut query = self.db.prepare(select_attempts!(
            "WHERE cluster = ? AND proc = ? AND schedd = coalesce(?, schedd) ORDER BY started, id"
        ))?;
        let found = query.query_map(params![id.cluster, id.proc, schedd], attempts::read)?;
        let mut accounts = Vec::new();
        let (all, mut add) = (Filter::default(), |account| accounts.push(account));
        self.admitted(found, Period::ALL, &all, Detail::Full, &mut add)?;
        let imported = past::attempts_of(self, id, schedd)?.into_iter();
        accounts.extend(imported.filter(|account| self.visible.admits(account)));
        accounts.sort_by_key(|account| account.attempt.start);
        Ok(accounts)
    }
}
