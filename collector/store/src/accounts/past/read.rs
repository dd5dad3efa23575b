//! Gives the audit the recorded attempts that no agent reported.

use std::collections::{BTreeMap, BTreeSet};

use roost_core::accounts::past::{self, Learnt, Recorded, Site};
use roost_core::accounts::{AttemptAccount, Evidence};
use roost_model::{JobId, Period};

use super::directory::Directory;
use super::rows;
use crate::accounts::attempts::{self, select_attempts};
use crate::accounts::snapshot::Detail;
use crate::accounts::{Snapshot, energy};
use crate::columns::Int;
use crate::error::Result;
use crate::params;
use crate::sql::{self, Connection};

/// So many jobs' records share a round trip.
const JOBS_AT_ONCE: usize = 500;

const COVERED: &str = "its node was metered, so its energy is in that node's idle and other energy";

impl Snapshot<'_> {
    /// Visits the attempts in `period` that HTCondor recorded and no agent metered: the imported
    /// ones, those heard of from a schedd, and those that ran while their node's agent was down.
    pub fn each_unmetered(
        &self,
        period: Period,
        mut visit: impl FnMut(AttemptAccount),
    ) -> Result<()> {
        let mut visit = |account: AttemptAccount| {
            if account.audit(period).is_some() {
                visit(account);
            }
        };
        let mut missed = self.db.prepare(select_attempts!(
            "WHERE is_metered = 0 AND started < ? AND ended >= ? AND duration > 0
                 AND schedd IS NOT NULL
             ORDER BY id"
        ))?;
        let missed = missed.query_map([Int(period.until), Int(period.since)], attempts::read)?;
        self.read(missed.collect::<sql::Result<_>>()?, period, Detail::Full, |_, one| visit(one))?;
        let (directory, mut hosts) = (Directory::new(&self.nodes), BTreeMap::<_, Vec<_>>::new());
        for one in unmetered(self, period)? {
            hosts.entry(one.host_key()).or_default().push(one);
        }
        hosts.values().flat_map(past::by_machine).try_for_each(|own| {
            let attempts = own.into_iter().cloned().collect();
            visit_machine(self, &directory, attempts, |_| true, &mut visit)
        })
    }
}

/// What the records add to the agent's attempt in `row`.
pub(crate) fn learnt(db: &Connection, row: i64, job: JobId) -> Result<Learnt> {
    let known = rows::load(db, job)?;
    if known.is_empty() {
        return Ok(Learnt::default());
    }
    Ok(learnt_from(known, row, rows::metered(db, job)?))
}

/// The same for each of many attempts, in two round trips.
pub(crate) fn learnt_of(snapshot: &Snapshot<'_>, all: &[(i64, JobId)]) -> Result<Vec<Learnt>> {
    let db = &snapshot.db;
    rows::ask_ahead(db, rows::RECORDED, all.iter().map(|&(_, job)| job))?;
    let known = all.iter().map(|&(_, job)| rows::load(db, job)).collect::<Result<Vec<_>>>()?;
    rows::ask_ahead(db, rows::METERED, known.iter().filter_map(|known| Some(known.first()?.job)))?;
    let of_node = |id| {
        let node = snapshot.node(id);
        let machine = node.and_then(|node| node.facts.as_ref()?.machine.clone());
        Ok((machine, node.and_then(|node| node.skew_micros).unwrap_or(0)))
    };
    let learnt = |(&(row, job), known): (&(i64, JobId), Vec<Recorded>)| match known.is_empty() {
        true => Ok(Learnt::default()),
        false => Ok(learnt_from(known, row, rows::metered_on(db, job, of_node)?)),
    };
    all.iter().zip(known).map(learnt).collect()
}

fn learnt_from(
    known: Vec<Recorded>,
    row: i64,
    (rows, metered): (Vec<i64>, Vec<Recorded>),
) -> Learnt {
    let mut all = rows.into_iter().zip(past::resolve(known, &metered).learnt);
    all.find(|(id, _)| *id == row).map(|(_, learnt)| learnt).unwrap_or_default()
}

/// The recorded attempts with these numbers that no agent reported.
pub(super) fn of_jobs(snapshot: &Snapshot<'_>, jobs: &[JobId]) -> Result<Vec<Recorded>> {
    let mut all = Vec::new();
    for jobs in jobs.chunks(JOBS_AT_ONCE) {
        for sql in [rows::RECORDED, rows::METERED] {
            rows::ask_ahead(&snapshot.db, sql, jobs.iter().copied())?;
        }
        for &job in jobs {
            all.extend(of_job(snapshot, job)?);
        }
    }
    Ok(all)
}

/// The recorded attempts with this number that no agent reported.
pub(super) fn of_job(snapshot: &Snapshot<'_>, job: JobId) -> Result<Vec<Recorded>> {
    let known = rows::load(&snapshot.db, job)?;
    let (_, metered) = rows::metered(&snapshot.db, job)?;
    Ok(past::resolve(known, &metered).unmetered)
}

fn unmetered(snapshot: &Snapshot<'_>, period: Period) -> Result<Vec<Recorded>> {
    let sql = "SELECT cluster, proc FROM recorded_attempts INDEXED BY recorded_attempts_by_end
               WHERE is_imported = 0 AND coalesce(ended, started) >= ?1 AND started < ?2
               UNION ALL
               SELECT cluster, proc FROM recorded_attempts INDEXED BY imported_attempts
               WHERE is_imported = 1 AND coalesce(ended, started) >= ?1 AND started < ?2";
    let job = |row: &sql::Row<'_>| Ok(JobId { cluster: row.get(0)?, proc: row.get(1)? });
    let jobs: BTreeSet<JobId> =
        snapshot.db.query_all(sql, params![Int(period.since), Int(period.until)], job)?;
    let mut all = of_jobs(snapshot, &Vec::from_iter(jobs))?;
    all.retain(|one| one.touches(period));
    Ok(all)
}

/// Visits the accounts of those that are wanted among `attempts`, which ran on one machine.
pub(super) fn visit_machine(
    snapshot: &Snapshot<'_>,
    directory: &Directory<'_>,
    mut attempts: Vec<Recorded>,
    is_wanted: impl Fn(&Recorded) -> bool,
    visit: &mut dyn FnMut(AttemptAccount),
) -> Result<()> {
    let (mut places, mut last) = (Vec::new(), None);
    for one in &mut attempts {
        let name = one.node_name();
        let enrolled = match &last {
            Some((same, enrolled)) if *same == name => *enrolled,
            _ => last.insert((name.clone(), directory.find(name.as_str()))).1,
        };
        let is_covered = match enrolled.zip(one.extent()) {
            Some((node, at)) if node.sampled.is_some_and(|all| all.overlap(at).is_some()) => {
                energy::covers(&snapshot.db, node.id, at)?
            }
            _ => false,
        };
        one.draw = one.draw.filter(|_| !is_covered);
        places.push((enrolled.map_or(name, |node| node.name.clone()), enrolled, is_covered));
    }
    let Some((node, ..)) = places.first() else { return Ok(()) };
    let (pue, pricing) = (snapshot.pue.of(node), snapshot.pricing.clone());
    let mut site = Site::new(node.clone(), pue, pricing, &attempts);
    for (one, (node, enrolled, is_covered)) in attempts.iter().zip(places) {
        if !is_wanted(one) {
            continue;
        }
        if node != site.node {
            (site.pue, site.node) = (snapshot.pue.of(&node), node);
        }
        site.hs23 = enrolled.and_then(|node| node.hs23);
        let mut account = one.account(&site);
        if let (Evidence::Logged(logged), true) = (&mut account.evidence, is_covered) {
            logged.note = Some(COVERED.to_owned());
        }
        visit(account);
    }
    Ok(())
}

/// Unrolls the attempts of `job` whose checkpoint is no longer the one that its records give.
pub(super) fn heed_checkpoints(db: &Connection, job: JobId) -> Result<()> {
    let all: Vec<_> = db.query_all(rows::METERED, [job.cluster, job.proc], attempts::read)?;
    for stored in all {
        if stored.rolled != Some(learnt(db, stored.row, job)?.checkpoint) {
            attempts::unroll(db, &stored)?;
        }
    }
    Ok(())
}
