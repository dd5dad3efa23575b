//! The agreements' histories, which are only ever added to.

use roost_terms::agreement::{AgreementId, Event, JobRange, Negotiation};

use super::AgreementBook;
use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::{params, sql};

impl AgreementBook<'_> {
    /// Adds to an agreement's history.
    pub fn note(&self, agreement: AgreementId, event: &Event) -> Result<()> {
        self.add_event(agreement, None, event)
    }

    /// Adds those of its events that the history lacks.
    pub fn note_negotiation(&self, negotiation: &Negotiation) -> Result<()> {
        negotiation.events.iter().enumerate().try_for_each(|(place, event)| {
            self.add_event(negotiation.agreement.id, Some((negotiation.id, place)), event)
        })
    }

    fn add_event(&self, id: AgreementId, key: Option<(u64, usize)>, event: &Event) -> Result<()> {
        // PostgreSQL's text cannot hold a NUL.
        let plain = |text: &str| text.replace('\0', "\u{fffd}");
        self.db.send(
            "INSERT INTO agreement_events (agreement, negotiation, place, at, version, party, kind,
                 policy, cluster, first_proc, last_proc, detail, cause)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            params![
                id.number(),
                key.map(|(negotiation, _)| Int(negotiation)),
                key.map(|(_, place)| place),
                Int(event.at),
                event.version,
                event.party.name(),
                event.kind.name(),
                event.policy.as_deref().map(plain),
                event.jobs.map(|jobs| jobs.cluster),
                event.jobs.map(|jobs| jobs.first),
                event.jobs.map(|jobs| jobs.last),
                plain(&event.detail),
                plain(&event.trigger),
            ],
        )
    }

    /// In the order in which the pool learnt of them, since the parties' clocks may differ.
    pub fn history(&self, agreement: AgreementId) -> Result<Vec<Event>> {
        let sql =
            "SELECT at, version, party, kind, policy, cluster, first_proc, last_proc, detail, cause
             FROM agreement_events WHERE agreement = ? ORDER BY id";
        self.db.query_all(sql, [agreement.number()], |row| {
            let range = |cluster| Ok(JobRange { cluster, first: row.get(6)?, last: row.get(7)? });
            let jobs: Option<sql::Result<JobRange>> = row.get::<Option<u32>>(5)?.map(range);
            Ok(Event {
                at: int(row, 0)?,
                version: row.get(1)?,
                party: text(row, 2)?,
                kind: text(row, 3)?,
                policy: row.get(4)?,
                jobs: jobs.transpose()?,
                detail: row.get(8)?,
                trigger: row.get(9)?,
            })
        })
    }
}
