//! Submission agreements, and which clusters are theirs.

use std::collections::BTreeMap;

use roost_core::agreements::policy::{Account, Booking};
use roost_model::{NodeName, Period, Timestamp};
use roost_terms::agreement::{
    AgreementId, Event, EventKind, Party, State, Submission, Task, Waking,
};
use serde::{Deserialize, Serialize};

use super::AgreementBook;
use crate::columns::{Int, json, to_json};
use crate::error::Result;
use crate::params;
use crate::sql::{self, Params};

/// A submission with all that the pool keeps beside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    pub submission: Submission,
    pub broker: NodeName,
    /// The one negotiation that may now change its terms, and when it began.
    pub negotiating: Option<(u64, Timestamp)>,
    pub booking: Option<Booking>,
    /// Its DAG's nodes as the broker last reported them. The last may be yet to be agreed.
    pub all_tasks: Vec<Task>,
    /// Why its deadline is in doubt.
    pub risk: Option<String>,
    /// When its history last told of the backlog rule.
    pub relieved: Option<Timestamp>,
    pub jobs: u64,
    pub ended_jobs: u64,
    pub ended: Option<Timestamp>,
    /// The sum of its jobs'.
    pub account: Account,
}

impl Agreement {
    /// For a submission that `broker` has just brought.
    pub fn new(submission: Submission, broker: NodeName) -> Self {
        Self {
            submission,
            broker,
            negotiating: None,
            booking: None,
            all_tasks: Vec::new(),
            risk: None,
            relieved: None,
            jobs: 0,
            ended_jobs: 0,
            ended: None,
            account: Account::default(),
        }
    }

    /// The same as its submission's.
    pub fn id(&self) -> AgreementId {
        self.submission.id
    }

    /// Ends it, which frees what it has booked. Gives the event's kind and detail.
    pub fn close(&mut self, at: Timestamp) -> (EventKind, &'static str) {
        let (state, kind, detail) = match self.jobs {
            0 => (State::Abandoned, EventKind::Abandoned, "no job was queued"),
            _ => (State::Ended, EventKind::Ended, "its last job has left the queue"),
        };
        (self.submission.state, self.ended) = (state, Some(at));
        (self.negotiating, self.risk) = (None, None);
        (kind, detail)
    }

    /// An event of the pool's about the whole submission.
    pub fn event(&self, kind: EventKind, at: Timestamp, detail: String, trigger: &str) -> Event {
        let (version, trigger) = (self.submission.version, trigger.to_owned());
        Event { at, version, party: Party::Pool, kind, policy: None, jobs: None, detail, trigger }
    }
}

/// Which agreements to list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Made(Period),
    MadeWithDeadlines(Period),
    /// Those that are being negotiated, or are open and have a booking.
    Watched,
}

impl AgreementBook<'_> {
    /// Adds it, or replaces what was stored of it.
    pub fn save(&self, agreement: &Agreement) -> Result<()> {
        let submission = &agreement.submission;
        let is_booked = agreement.booking.is_some() && submission.state.is_open();
        let sql = "INSERT INTO submissions VALUES (?, ?, ?, ?, ?, ?)
                   ON CONFLICT (agreement) DO UPDATE SET is_watched = excluded.is_watched,
                       has_deadline = excluded.has_deadline, waking = excluded.waking,
                       body = excluded.body";
        self.db.send(
            sql,
            params![
                submission.id.number(),
                Int(submission.made),
                is_booked || agreement.negotiating.is_some(),
                submission.terms.deadline.is_some(),
                to_json(&submission.terms.waking),
                to_json(agreement),
            ],
        )
    }

    /// The submission's agreement as it now stands, or `None` if the ledger has none of that id.
    pub fn agreement(&self, id: AgreementId) -> Result<Option<Agreement>> {
        Ok(self.select("SELECT body FROM submissions WHERE agreement = ?", [id.number()])?.pop())
    }

    /// Oldest first.
    pub fn agreements(&self, scope: Scope) -> Result<Vec<Agreement>> {
        let (sql, period) = match scope {
            Scope::Made(period) => {
                ("SELECT body FROM submissions WHERE made >= ? AND made < ? ORDER BY made", period)
            }
            Scope::MadeWithDeadlines(period) => (
                "SELECT body FROM submissions WHERE has_deadline = 1 AND made >= ? AND made < ?
                 ORDER BY made",
                period,
            ),
            Scope::Watched => {
                let sql = "SELECT body FROM submissions WHERE is_watched = 1 ORDER BY agreement";
                return self.select(sql, []);
            }
        };
        self.select(sql, [Int(period.since), Int(period.until)])
    }

    /// Of every schedd that has had a cluster of this number, oldest first.
    pub fn agreements_of(&self, cluster: u32) -> Result<Vec<Agreement>> {
        let sql = "SELECT body FROM submissions
                   WHERE agreement IN (SELECT agreement FROM clusters WHERE cluster = ?)
                   ORDER BY made";
        self.select(sql, [cluster])
    }

    fn select(&self, sql: &str, params: impl Params) -> Result<Vec<Agreement>> {
        let mut query = self.db.prepare(sql)?;
        let mut visible = Vec::new();
        for agreement in query.query_map(params, |row| json::<Agreement>(row, 0))? {
            let agreement = agreement?;
            let group = match self.visible.groups.is_empty() {
                true => None,
                false => self.accounting_group(&agreement.submission)?,
            };
            if self.visible.admits_owner(&agreement.submission.user, group.as_deref()) {
                visible.push(agreement);
            }
        }
        Ok(visible)
    }

    /// The one under which all of its attempts ran, if there is one.
    fn accounting_group(&self, submission: &Submission) -> Result<Option<String>> {
        let sql = "SELECT DISTINCT group_name FROM clusters JOIN attempts
                       ON attempts.cluster = clusters.cluster AND attempts.schedd = clusters.schedd
                   WHERE agreement = ? AND user_name = ? LIMIT 2";
        let groups: Vec<Option<String>> =
            self.db.query_all(sql, params![submission.id.number(), submission.user], |row| {
                row.get(0)
            })?;
        Ok(<[_; 1]>::try_from(groups).ok().and_then(|[group]| group))
    }

    /// Says whether the cluster is this agreement's now. It is not if another had it first.
    pub fn bind(
        &self,
        submission: &Submission,
        cluster: u32,
        submitted: Timestamp,
    ) -> Result<bool> {
        let key = (&submission.schedd, cluster, Int(submitted));
        self.db.execute(
            "INSERT INTO clusters VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            params![key.0, key.1, key.2, submission.id.number()],
        )?;
        let sql =
            "SELECT agreement FROM clusters WHERE schedd = ? AND cluster = ? AND submitted = ?";
        let owner = self.db.query_first(sql, params![key.0, key.1, key.2], |row| row.get(0))?;
        Ok(owner == Some(submission.id.number()))
    }

    /// The agreement of each of these clusters that has one, and what it says of waking.
    pub fn wakings(
        &self,
        schedd: &str,
        clusters: impl IntoIterator<Item = u32>,
    ) -> Result<BTreeMap<u32, (AgreementId, Waking)>> {
        let sql = "SELECT cluster, clusters.agreement, waking
                   FROM clusters JOIN submissions ON submissions.agreement = clusters.agreement
                   WHERE schedd = ? AND cluster IN (SELECT value FROM json_each(?))
                   ORDER BY submitted";
        let clusters = sql::list(clusters.into_iter().map(i64::from));
        self.db.query_all(sql, [schedd, &clusters], |row| {
            Ok((row.get(0)?, (AgreementId::from_number(row.get(1)?), json(row, 2)?)))
        })
    }
}
