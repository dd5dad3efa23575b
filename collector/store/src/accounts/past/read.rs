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
    let (rows, metered) = rows::metered(db, job)?;
    let mut all = rows.into_iter().zip(past::resolve(known, &metered).learnt);
    Ok(all.find(|(id, _)| *id == row).map(|(_, learnt)| learnt).unwrap_or_default())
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
    let is_wanted = |one: &Recorded| one.touches(period);
    let mut all = Vec::new();
    for job in jobs {
        all.extend(of_job(snapshot, job)?.into_iter().filter(is_wanted));
    }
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
