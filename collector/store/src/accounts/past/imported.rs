//! Reads the imported attempts one machine at a time, and only the machines that are asked for.
//!
//! An attempt's charge depends on those that ran beside it. So each is read with all that shared
//! its machine at any time in its life, and is charged the same whatever the period or the filter.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::time::Duration;

use roost_core::accounts::past::{self, Recorded};
use roost_core::accounts::{AttemptAccount, Filter, merged};
use roost_model::{JobId, NodeName, Period, Timestamp};

use super::directory::Directory;
use super::read::{of_job, of_jobs, visit_machine};
use super::rows;
use crate::accounts::Snapshot;
use crate::accounts::edits::name_of;
use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::params;
use crate::sql::{self, Connection, Row};

const IMPORTED: &str = "recorded_attempts WHERE is_imported = 1";
/// Clocks that differ by less make no difference to which attempts are one.
const SKEW_STEP_MICROS: i64 = 10_000_000;

/// The machines' windows that share a round trip are at most so many, and together so long.
const WINDOWS_AT_ONCE: usize = 256;
const TIME_AT_ONCE: Duration = Duration::from_secs(100 * 86_400);
/// Without the count, PostgreSQL would look for the first start among those of all machines.
const REACH_ON: &str = "SELECT min(started), max(coalesce(ended, started)), count(*)
                        FROM recorded_attempts INDEXED BY imported_by_machine
                        WHERE is_imported = 1 AND coalesce(node, address, '') = ?
                            AND coalesce(ended, started) >= ? AND started < ?";

/// The lives of some attempts, both ends included, by the name that they give their machine.
type Lives = HashMap<String, Vec<Period>>;

/// A record that says nothing but such a name.
fn named(name: &str) -> Recorded {
    let has_port = name.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let is_address = has_port && name.parse::<IpAddr>().is_err();
    let (node, address) = (!is_address && !name.is_empty(), is_address);
    let [node, address] = [node, address].map(|is| is.then(|| name.into()));
    Recorded { node, address, ..Recorded::new(JobId { cluster: 0, proc: 0 }, Timestamp::MIN) }
}

fn lives<'a>(attempts: impl IntoIterator<Item = &'a Recorded>) -> Lives {
    let mut lives = Lives::new();
    for one in attempts.into_iter().filter(|one| one.is_imported) {
        lives.entry(name_of(one).to_owned()).or_default().push(one.life());
    }
    lives
}

/// Whether they share a moment, with both ends of each included.
pub(crate) fn meets(one: Period, other: Period) -> bool {
    one.since <= other.until && one.until >= other.since
}

fn hull(row: &Row<'_>) -> sql::Result<Option<Period>> {
    Ok(maybe(row, 0)?.zip(maybe(row, 1)?).map(|(since, until)| Period::new(since, until)))
}

/// From the first start of an imported attempt to the last end.
pub(crate) fn extent(db: &Connection) -> Result<Option<Period>> {
    let sql = "SELECT (SELECT min(started) FROM recorded_attempts WHERE is_imported = 1),
                   (SELECT max(coalesce(ended, started)) FROM recorded_attempts WHERE is_imported = 1)";
    Ok(db.query_row(sql, [], hull)?)
}

/// The same among those that may have a part in `period`.
pub(crate) fn reach(db: &Connection, period: Period) -> Result<Option<Period>> {
    let sql = "SELECT min(started), max(coalesce(ended, started))
               FROM recorded_attempts INDEXED BY imported_attempts
               WHERE is_imported = 1 AND coalesce(ended, started) >= ? AND started < ?";
    Ok(db.query_row(sql, [Int(period.since), Int(period.until)], hull)?)
}

/// The imported attempts of every job with this number.
pub(crate) fn attempts_of(
    snapshot: &Snapshot<'_>,
    id: JobId,
    schedd: Option<&str>,
) -> Result<Vec<AttemptAccount>> {
    let (lives, mut accounts) = (lives(&of_job(snapshot, id)?), Vec::new());
    if !lives.is_empty() {
        snapshot.each_beside(Period::ALL, &Filter::default(), Some(&lives), &mut |account| {
            let job = account.attempt.job.as_ref();
            if job.is_some_and(|job| job.id == id && schedd.is_none_or(|name| name == job.schedd)) {
                accounts.push(account);
            }
        })?;
    }
    Ok(accounts)
}

impl Snapshot<'_> {
    /// Visits every imported attempt that may have a part in `period`.
    pub fn each_imported(
        &self,
        period: Period,
        mut visit: impl FnMut(AttemptAccount),
    ) -> Result<()> {
        self.each_beside(period, &Filter::default(), None, &mut visit)
    }

    /// The same for those that `filter` admits and the caller may see.
    pub(crate) fn each_admitted_import(
        &self,
        period: Period,
        filter: &Filter,
        visit: &mut dyn FnMut(AttemptAccount),
    ) -> Result<()> {
        let lives = match filter.jobs.is_empty() {
            true => self.lives_of_users(period, filter)?,
            false => Some(lives(&of_jobs(self, &filter.jobs)?)),
        };
        self.each_beside(period, filter, lives.as_ref(), &mut |account| {
            if filter.admits(&account) && self.visible.admits(&account) {
                visit(account);
            }
        })
    }

    /// `None` if no users are named. A record with no user may take one from another of its job.
    fn lives_of_users(&self, period: Period, filter: &Filter) -> Result<Option<Lives>> {
        let users = self.users_of(filter, "coalesce(user_name, '')", IMPORTED)?;
        let Some(users) = users else { return Ok(None) };
        let sql = "SELECT coalesce(node, address, ''), started, coalesce(ended, started)
                   FROM recorded_attempts INDEXED BY imported_by_user
                   WHERE is_imported = 1 AND coalesce(user_name, '') = ?
                       AND coalesce(ended, started) >= ? AND started < ?";
        let mut lives = Lives::new();
        for user in users.into_iter().chain([String::new()]) {
            self.db.each_row(sql, params![user, Int(period.since), Int(period.until)], |row| {
                lives.entry(row.get(0)?).or_default().push(Period::new(int(row, 1)?, int(row, 2)?));
                Ok(())
            })?;
        }
        Ok(Some(lives))
    }

    /// Visits those of `period` on the nodes that `filter` admits. With `lives`, it reads only what
    /// ran beside them.
    fn each_beside(
        &self,
        period: Period,
        filter: &Filter,
        lives: Option<&Lives>,
        visit: &mut dyn FnMut(AttemptAccount),
    ) -> Result<()> {
        let stored = extent(&self.db)?;
        let all = stored.into_iter().chain(self.edits.extent).reduce(Period::hull);
        if all.is_none_or(|all| all.since >= period.until || all.until < period.since) {
            return Ok(());
        }
        let names = self.machine_names()?;
        let directory = Directory::new(&self.nodes);
        let is_admitted = |name: &&Recorded| {
            let name = name.node_name();
            filter.admits_node(directory.find(name.as_str()).map_or(&name, |node| &node.name))
        };
        if lives.is_none() && stored.is_some_and(|all| meets(all, period)) {
            let mut query = self.db.prepare(REACH_ON)?;
            for name in names.iter().filter(is_admitted).map(name_of) {
                query.ask_ahead(params![name, Int(period.since), Int(period.until)])?;
            }
        }
        let (mut waiting, mut time) = (Vec::new(), Duration::ZERO);
        for machine in &past::by_machine(&names) {
            let mut windows = Vec::new();
            for name in machine.iter().copied().filter(is_admitted).map(name_of) {
                match lives {
                    Some(lives) => windows.extend(lives.get(name).into_iter().flatten()),
                    None => windows.extend(self.reach_on(name, period, stored)?),
                }
            }
            for window in merged(windows) {
                waiting.push((machine.clone(), window));
                time += window.length();
                if waiting.len() == WINDOWS_AT_ONCE || time >= TIME_AT_ONCE {
                    self.visit_windows(&waiting, (period, stored), &directory, visit)?;
                    (waiting, time) = Default::default();
                }
            }
        }
        self.visit_windows(&waiting, (period, stored), &directory, visit)
    }

    /// Visits those of `period` that started in each window, on the machine that has those names.
    fn visit_windows(
        &self,
        windows: &[(Vec<&Recorded>, Period)],
        (period, stored): (Period, Option<Period>),
        directory: &Directory<'_>,
        visit: &mut dyn FnMut(AttemptAccount),
    ) -> Result<()> {
        for (machine, window) in windows {
            if stored.is_some_and(|all| meets(all, *window)) {
                let mut names = machine.iter().copied().map(name_of);
                names.try_for_each(|name| rows::ask_ahead_on(&self.db, (name, *window)))?;
            }
        }
        for (machine, window) in windows {
            let mut attempts = Vec::new();
            for name in machine.iter().copied().map(name_of) {
                attempts.extend(self.attempts_on(name, *window, stored)?);
            }
            let is_wanted = |one: &Recorded| one.start >= window.since && one.touches(period);
            visit_machine(self, directory, attempts, is_wanted, visit)?;
        }
        Ok(())
    }

    fn imported_names(&self) -> Result<Vec<String>> {
        self.db.distinct("coalesce(node, address, '')", IMPORTED)
    }

    /// Each name that they give a machine, with the node that reports show for it.
    pub(crate) fn imported_nodes(&self) -> Result<Vec<(String, NodeName)>> {
        let directory = Directory::new(&self.nodes);
        let shown = |name: String| {
            let own = named(&name).node_name();
            (name, directory.find(own.as_str()).map_or(own, |node| node.name.clone()))
        };
        Ok(self.imported_names()?.into_iter().map(shown).collect())
    }

    /// Each name of a machine, with those that an import would add, as a record that says no more.
    fn machine_names(&self) -> Result<Vec<Recorded>> {
        let stored = self.imported_names()?;
        let names = BTreeSet::from_iter(stored.iter().chain(self.edits.names()));
        Ok(names.into_iter().map(|name| named(name)).collect())
    }

    /// As [`reach`], for one name of a machine. All that the ledger holds lies in `stored`.
    fn reach_on(
        &self,
        name: &str,
        period: Period,
        stored: Option<Period>,
    ) -> Result<Option<Period>> {
        let edited = self.edits.reach_on(name, period)?;
        if !stored.is_some_and(|all| meets(all, period)) {
            return Ok(edited);
        }
        let key = params![name, Int(period.since), Int(period.until)];
        let stored = self.db.query_row(REACH_ON, key, hull)?;
        Ok(edited.into_iter().chain(stored).reduce(Period::hull))
    }

    /// Those under one name of a machine in `window`, both ends included.
    fn attempts_on(
        &self,
        name: &str,
        window: Period,
        stored: Option<Period>,
    ) -> Result<Vec<Recorded>> {
        let (replaced, mut attempts) = self.edits.on(name, window)?;
        if !stored.is_some_and(|all| meets(all, window)) {
            return Ok(attempts);
        }
        let is_within =
            |one: &Recorded| one.is_imported && name_of(one) == name && meets(one.life(), window);
        rows::each_job_on(&self.db, (name, window), |known, is_metered| {
            let job = known[0].job;
            if !replaced.contains(&job) {
                let metered = if is_metered { rows::metered(&self.db, job)?.1 } else { Vec::new() };
                attempts
                    .extend(past::resolve(known, &metered).unmetered.into_iter().filter(is_within));
            }
            Ok(())
        })?;
        Ok(attempts)
    }

    /// Hashes what the enrolled nodes change about the imported attempts, which all lie in `all`.
    /// A node that enrols after them, and has no settings or score of its own, changes nothing.
    pub(crate) fn hash_directory(&self, all: Period) -> Result<u64> {
        let (directory, mut hasher) = (Directory::new(&self.nodes), DefaultHasher::new());
        let was_sampled = |node: &crate::Node| node.sampled.is_some_and(|at| at.since <= all.until);
        let names = self.machine_names()?;
        // A new name may join two others into one machine, or part them.
        for machine in past::by_machine(&names).into_iter().filter(|names| names.len() > 1) {
            Vec::from_iter(machine.into_iter().map(name_of)).hash(&mut hasher);
        }
        for name in names.iter().map(Recorded::node_name) {
            let Some(node) = directory.find(name.as_str()) else { continue };
            let differs = || node.name != name && self.pue.of(&node.name) != self.pue.of(&name);
            if was_sampled(node) || node.hs23.is_some() || differs() {
                (&name, &node.name, node.hs23.map(f64::to_bits)).hash(&mut hasher);
            }
        }
        for node in self.nodes.iter().filter(|node| was_sampled(node)) {
            let machine = node.facts.as_ref().map(|facts| &facts.machine);
            (machine, node.skew_micros.unwrap_or(0) / SKEW_STEP_MICROS).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }
}
