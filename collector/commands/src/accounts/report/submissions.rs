//! Adds each cluster's agreement and surcharge to the report by submission.

use std::collections::BTreeMap;

use roost_core::accounts::Grouping;
use roost_core::agreements::policy::Account;
use roost_program::table::{Cell, Table};
use roost_store::LedgerError;
use roost_store::accounts::Snapshot;
use roost_terms::Cost;

use super::query::Query;
use crate::rows::{self, row};

/// Gives any other report as it is.
pub(super) fn with_agreements(
    snapshot: &Snapshot<'_>,
    query: &Query,
    table: Table,
) -> Result<Table, LedgerError> {
    let place = |name: &str| table.columns().iter().position(|&column| column == name);
    let places = ["schedd", "submission", "user"].map(place);
    let ([Grouping::Submission], [Some(schedd), Some(cluster), Some(user)]) =
        (&query.by[..], places)
    else {
        return Ok(table);
    };
    let surcharges = snapshot.surcharges(query.period)?;
    let mut extras = BTreeMap::<(String, u32, String), Account>::new();
    if !surcharges.0.is_empty() && !query.wasted {
        snapshot.each_admitted(query.period, &query.filter, |attempt| {
            if let Some((job, surcharge)) = attempt.job().zip(surcharges.on(&attempt)) {
                let extra = extras.entry((job.schedd, job.id.cluster, job.user)).or_default();
                for window in query.filter.windows(&attempt.node, query.period) {
                    *extra += Account::of(&attempt, window, Some(surcharge), None);
                }
            }
        })?;
    }
    let money = |billionths| Cell::Decimal(Cost::from_billionths(billionths).to_string());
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
    // They keep the places that they have in the CSV of every release.
    let first = place("core_hours").unwrap_or(table.columns().len());
    let mut columns = table.columns().to_vec();
    columns.splice(first..first, names);
    let mut wider = Table::new(columns);
    for (cells, more) in table.rows().iter().zip(rows) {
        let mut cells = cells.to_vec();
        cells.splice(first..first, rows::cells(more));
        wider.push(cells);
    }
    Ok(wider)
}
