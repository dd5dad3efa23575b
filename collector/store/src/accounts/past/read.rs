//! Gives the audit the recorded attempts that no agent reported.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use roost_core::accounts::past::{self, Learnt, Recorded, Site};
use roost_core::accounts::{AttemptAccount, Evidence};
use roost_model::matching::is_same_host;
use roost_model::{JobId, NodeName, Period};

use super::rows;
use crate::accounts::attempts::{self, select_attempts};
use crate::accounts::snapshot::Detail;
use crate::accounts::{Snapshot, energy};
use crate::columns::Int;
use crate::error::Result;
use crate::sql::{self, Connection};
use crate::{Node, params};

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
        visit_all(self, unmetered(self, period, false)?, &mut visit)
    }

    /// Visits every imported attempt that may have a part in `period`.
    pub fn each_imported(
        &self,
        period: Period,
        mut visit: impl FnMut(AttemptAccount),
    ) -> Result<()> {
        visit_all(self, unmetered(self, period, true)?, &mut visit)
    }
}

/// The imported attempts of every job with this number.
pub(crate) fn attempts_of(
    snapshot: &Snapshot<'_>,
    id: JobId,
    schedd: Option<&str>,
) -> Result<Vec<AttemptAccount>> {
    let own = of_job(snapshot, id)?.into_iter().filter(|one| one.is_imported);
    let extents = own.map(|one| one.extent().unwrap_or(Period::new(one.start, one.start)));
    let Some(Period { since, until }) = extents.reduce(Period::hull) else { return Ok(Vec::new()) };
    let mut accounts = Vec::new();
    // With the other jobs of that time, which may have shared its machines.
    let period = Period::new(since, until + std::time::Duration::from_micros(1));
    snapshot.each_imported(period, |account| {
        let job = account.attempt.job.as_ref();
        if job.is_some_and(|job| job.id == id && schedd.is_none_or(|name| name == job.schedd)) {
            accounts.push(account);
        }
    })?;
    Ok(accounts)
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

fn of_job(snapshot: &Snapshot<'_>, job: JobId) -> Result<Vec<Recorded>> {
    let known = match snapshot.edits.jobs.get(&job) {
        Some(edited) => edited.clone(),
        None => rows::load(&snapshot.db, job)?,
    };
    let (_, metered) = rows::metered(&snapshot.db, job)?;
    Ok(past::resolve(known, &metered).unmetered)
}

fn unmetered(
    snapshot: &Snapshot<'_>,
    period: Period,
    imported_only: bool,
) -> Result<Vec<Recorded>> {
    let mut query = snapshot.db.prepare(if imported_only {
        "SELECT DISTINCT cluster, proc FROM recorded_attempts INDEXED BY imported_attempts
         WHERE coalesce(ended, started) >= ? AND started < ? AND is_imported = 1"
    } else {
        "SELECT DISTINCT cluster, proc FROM recorded_attempts INDEXED BY recorded_attempts_by_end
         WHERE coalesce(ended, started) >= ? AND started < ?"
    })?;
    let bounds = params![Int(period.since), Int(period.until)];
    let jobs =
        query.query_map(bounds, |row| Ok(JobId { cluster: row.get(0)?, proc: row.get(1)? }))?;
    let is_wanted = |one: &Recorded| one.touches(period) && (one.is_imported || !imported_only);
    let mut jobs = jobs.collect::<sql::Result<BTreeSet<JobId>>>()?;
    let edited = snapshot.edits.jobs.iter().filter(|(_, records)| records.iter().any(is_wanted));
    jobs.extend(edited.map(|(&job, _)| job));
    let mut all = Vec::new();
    for job in jobs {
        all.extend(of_job(snapshot, job)?.into_iter().filter(is_wanted));
    }
    Ok(all)
}

fn visit_all(
    snapshot: &Snapshot<'_>,
    attempts: Vec<Recorded>,
    visit: &mut dyn FnMut(AttemptAccount),
) -> Result<()> {
    let directory = Directory::new(if attempts.is_empty() { &[] } else { &snapshot.nodes });
    let mut machines = BTreeMap::<String, Vec<Recorded>>::new();
    attempts.into_iter().for_each(|one| machines.entry(one.host_key()).or_default().push(one));
    for own in machines.values().flat_map(past::by_machine) {
        let mut attempts: Vec<Recorded> = own.into_iter().cloned().collect();
        let mut places = Vec::new();
        for one in &mut attempts {
            let name = one.node_name();
            let enrolled = directory.find(name.as_str());
            let within = enrolled.zip(one.extent());
            let is_covered =
                within.map_or(Ok(false), |(node, at)| energy::covers(&snapshot.db, node.id, at))?;
            one.draw = one.draw.filter(|_| !is_covered);
            places.push((enrolled.map_or(name, |node| node.name.clone()), is_covered));
        }
        let node: &NodeName = &places[0].0;
        let (pue, pricing) = (snapshot.pue.of(node), snapshot.pricing.clone());
        let mut site = Site::new(node.clone(), pue, pricing, &attempts);
        for (one, (node, is_covered)) in attempts.iter().zip(places) {
            if node != site.node {
                (site.pue, site.node) = (snapshot.pue.of(&node), node);
            }
            let mut account = one.account(&site);
            if let (Evidence::Logged(logged), true) = (&mut account.evidence, is_covered) {
                logged.note = Some(COVERED.to_owned());
            }
            visit(account);
        }
    }
    Ok(())
}

/// The enrolled nodes, by their addresses and by the first part of HTCondor's name for each.
struct Directory<'a>(BTreeMap<String, Vec<&'a Node>>);

impl<'a> Directory<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let mut all = BTreeMap::<String, Vec<&Node>>::new();
        for node in nodes {
            let interfaces = node.facts.iter().flat_map(|facts| &facts.interfaces);
            let addresses = interfaces.flat_map(|one| &one.networks).map(|(at, _)| at.to_string());
            for key in addresses.chain([Self::short(Self::machine(node))]) {
                all.entry(key).or_default().push(node);
            }
        }
        Self(all)
    }

    fn machine(node: &Node) -> &str {
        node.facts.as_ref().and_then(|facts| facts.machine.as_deref()).unwrap_or(node.name.as_str())
    }

    fn short(name: &str) -> String {
        name.split('.').next().unwrap_or(name).to_lowercase()
    }

    /// The one node that has this name or address.
    fn find(&self, name: &str) -> Option<&'a Node> {
        let is_address = name.parse::<IpAddr>().is_ok();
        let found = self.0.get(&if is_address { name.to_owned() } else { Self::short(name) })?;
        let mut found =
            found.iter().filter(|node| is_address || is_same_host(Self::machine(node), name));
        found.next().copied().filter(|first| found.all(|other| other.id == first.id))
    }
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
