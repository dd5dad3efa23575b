//! Adds each cluster's agreement and surcharge to the report by submission.

use std::collections::BTreeMap;

use roost_core::agreements::policy::Account;
use roost_program::table::{Cell, Format, Table};
use roost_store::LedgerError;
use roost_store::accounts::Snapshot;
use roost_terms::Cost;

use super::query::Query;
use crate::rows::{amount, row};

/// A table for people gains the columns only where it has an agreement to show.
pub(super) fn with_agreements(
    snapshot: &Snapshot<'_>,
    query: &Query,
    table: Table,
) -> Result<Table, LedgerError> {
    let place = |name: &str| table.columns().iter().position(|&column| column == name);
    let [Some(schedd), Some(cluster), Some(user)] = ["schedd", "submission", "user"].map(place)
    else {
        return Ok(table);
    };
    let surcharges = snapshot.surcharges(query.period)?;
    let mut extras = BTreeMap::<(String, u32, String), Account>::new();
    if !surcharges.0.is_empty() && !query.wasted {
        snapshot.each_admitted(query.period, &query.filter, |attempt| {
            if let Some((job, surcharge)) = attempt.job().zip(surcharges.on(&attempt)) {
                *extras.entry((job.schedd, job.id.cluster, job.user)).or_default() +=
                    Account::of(&attempt, query.period, Some(surcharge), None);
            }
        })?;
    }
    let money = |billionths| amount(Cost::from_billionths(billionths), query.format);
    let mut rows = Vec::new();
    for cells in table.rows() {
        let key = match (&cells[schedd], &cells[cluster], &cells[user]) {
            (Cell::Text(schedd), Cell::Text(cluster), Cell::Text(user)) => {
                cluster.parse().ok().map(|cluster| (schedd.clone(), cluster, user.clone()))
            }
            _ => None,
        };
        let found = key.as_ref().map(|key| snapshot.agreement_of(&key.0, key.1, &key.2));
        let submission = found.transpose()?.flatten().map(|agreement| agreement.submission);
        let extra = key.and_then(|key| extras.get(&key));
        rows.push(row! {
            "agreement": submission.as_ref().map(|it| Cell::text(it.id)),
            "priority": submission.map(|it| it.terms.priority.name()),
            "surcharge_facility_joules": extra.and_then(Account::surcharge).map(|it| it.joules()),
            "surcharge_cost": extra.and_then(|extra| extra.surcharge_cost).map(money),
        });
    }
    let names = ["agreement", "priority", "surcharge_facility_joules", "surcharge_cost"];
    let is_shown = |&at: &usize| {
        query.format != Format::Table || rows.iter().any(|row| row[at].1 != Cell::Unknown)
    };
    let shown: Vec<usize> = (0..names.len()).filter(is_shown).collect();
    let columns = table.columns().iter().copied().chain(shown.iter().map(|&at| names[at]));
    let mut wider = Table::new(columns.collect::<Vec<_>>());
    for (cells, more) in table.rows().iter().zip(&rows) {
        let more = shown.iter().map(|&at| more[at].1.clone());
        wider.push(cells.iter().cloned().chain(more).collect::<Vec<_>>());
    }
    Ok(wider)
}
