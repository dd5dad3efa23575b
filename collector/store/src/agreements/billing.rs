//! What agreements put on reports and statements: surcharges, prices and penalties.

use std::collections::BTreeMap;

use roost_core::accounts::statement::Settled;
use roost_core::agreements::policy::{Account, Surcharge, Surcharges};
use roost_model::{AttemptId, JobId, NodeName, Period, Timestamp};
use roost_terms::Cost;
use roost_terms::agreement::AgreementId;

use super::{Agreement, AgreementBook};
use crate::accounts::{Snapshot, stale};
use crate::columns::{Int, int, json, maybe_json, text};
use crate::error::Result;
use crate::{Check, params};

impl AgreementBook<'_> {
    /// Gives the one that holds: the first that was set.
    pub fn fix_surcharge(
        &self,
        (node, attempt): (&NodeName, AttemptId),
        ended: Timestamp,
        surcharge: Surcharge,
    ) -> Result<Surcharge> {
        let sql = "SELECT started FROM attempts JOIN nodes ON nodes.id = attempts.node
                   WHERE nodes.name = ? AND attempt = ?";
        let key = params![node.as_str(), Int(attempt.0)];
        let started = self.db.query_first(sql, key, |row| int(row, 0))?;
        stale::forget(&self.db, Period::new(started.unwrap_or(ended), ended))?;
        let millionths = self.db.query_row(
            "INSERT INTO surcharges VALUES (?, ?, ?, ?)
             ON CONFLICT (node, attempt) DO UPDATE SET ended = excluded.ended RETURNING millionths",
            params![node.as_str(), Int(attempt.0), Int(ended), surcharge.millionths],
            |row| row.get(0),
        )?;
        Ok(Surcharge { millionths })
    }

    /// Records what an agreement came to, for its month's statement.
    pub fn settle(&self, agreement: AgreementId, settled: &Settled) -> Result<()> {
        let sql = "INSERT INTO settlements VALUES (?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT (agreement, cluster, proc)
                   DO UPDATE SET group_name = excluded.group_name, amount = excluded.amount";
        let Settled { job, at, user, group, amount } = settled;
        let amount = amount.rounded(Cost::PLACES).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let id = agreement.number();
        stale::forget(&self.db, Period::new(*at, *at))?;
        self.db.send(sql, params![id, job.cluster, job.proc, Int(*at), user, group, amount])
    }
}

impl Snapshot<'_> {
    /// Those of every attempt that may have a part in `period`.
    pub fn surcharges(&self, period: Period) -> Result<Surcharges> {
        let sql = "SELECT attempt, node, millionths FROM surcharges WHERE ended >= ?";
        let (mut query, mut all) = (self.db.prepare(sql)?, Surcharges::default());
        let mut rows = query.query([Int(period.since)])?;
        while let Some(row) = rows.next()? {
            let on_nodes = all.0.entry(AttemptId(int(&row, 0)?)).or_default();
            on_nodes.insert(text(&row, 1)?, Surcharge { millionths: row.get(2)? });
        }
        Ok(all)
    }

    pub(crate) fn settlements(&self, period: Period) -> Result<Vec<Settled>> {
        let sql = "SELECT cluster, proc, ended, user_name, group_name, amount FROM settlements
                   WHERE ended >= ? AND ended < ?";
        self.db.query_all(sql, [Int(period.since), Int(period.until)], |row| {
            Ok(Settled {
                job: JobId { cluster: row.get(0)?, proc: row.get(1)? },
                at: int(row, 2)?,
                user: row.get(3)?,
                group: row.get(4)?,
                amount: Cost::from_billionths(row.get::<i64>(5)?.into()),
            })
        })
    }

    /// The latest agreement of this user's that has the cluster.
    pub fn agreement_of(
        &self,
        schedd: &str,
        cluster: u32,
        user: &str,
    ) -> Result<Option<Agreement>> {
        let sql =
            "SELECT body FROM clusters JOIN submissions ON submissions.agreement = clusters.agreement
             WHERE schedd = ? AND cluster = ? ORDER BY submitted DESC";
        let found: Vec<Agreement> =
            self.db.query_all(sql, params![schedd, cluster], |row| json(row, 0))?;
        Ok(found.into_iter().find(|agreement| agreement.submission.user == user))
    }

    /// Each submission's sums against its jobs', and its settlement against the statements'.
    pub(crate) fn check_agreements(&self) -> Result<Check> {
        let mut sums = BTreeMap::<i64, (u64, Account, i128)>::new();
        let sql = "SELECT agreement, account FROM job_agreements";
        self.db.each_row(sql, [], |row| {
            let sum = sums.entry(row.get(0)?).or_default();
            sum.0 += 1;
            sum.1 += maybe_json(row, 1)?.unwrap_or_default();
            Ok(())
        })?;
        let sql = "SELECT agreement, amount FROM settlements";
        self.db.each_row(sql, [], |row| {
            sums.entry(row.get(0)?).or_default().2 += i128::from(row.get::<i64>(1)?);
            Ok(())
        })?;
        let mut check = Check::new("agreements");
        let mut query = self.db.prepare("SELECT body FROM submissions ORDER BY made")?;
        for agreement in query.query_map([], |row| json::<Agreement>(row, 0))? {
            let agreement = agreement?;
            let (jobs, sum, billed) = sums.remove(&agreement.id().number()).unwrap_or_default();
            let figures = |account: Account| {
                (account.attempts, account.facility_picojoules, account.settled.unwrap_or(0))
            };
            let holds = (agreement.jobs, figures(agreement.account)) == (jobs, figures(sum))
                && sum.settled.unwrap_or(0) == billed;
            check
                .note(holds, || format!("agreement {} is not the sum of its jobs", agreement.id()));
        }
        Ok(check)
    }
}
