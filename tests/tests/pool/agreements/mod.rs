//! Submissions through the broker. A pool takes long to boot, so each test makes several checks.

mod account;
mod ahead;
mod deadlines;
mod outages;
mod own_costs;
mod parity;
mod priority;
mod promises;
mod rogue;

use roost_tests::{Row, Submitter, eventually};

/// Sleeps until the file `finish` is there.
const UNTIL_FINISH: &str =
    "exec 3<> <(:); until [ -e finish ]; do read -r -t 0.2 -u 3; done; exit 0";

/// Waits until the agreement of a cluster, or the one with this id, has `column` as `expected`.
#[track_caller]
fn agreement_with(user: &Submitter, id: &str, column: &str, expected: &str) -> Row {
    eventually(&format!("the agreement of {id} has {column} as {expected}"), || {
        let rows = user.rows(&format!("agreement list --id {id}"));
        let is_it = |row: &&Row| !row.is_unknown(column) && row.text(column) == expected;
        rows.iter().find(is_it).cloned().ok_or(format!("{rows:#?}"))
    })
}

/// The worker on which a cluster's one job has completed.
#[track_caller]
fn worker_of(user: &Submitter, cluster: &str) -> String {
    user.wait_for(cluster, "JobStatus", "4");
    let slot = user.values(cluster, "LastRemoteHost");
    slot.rsplit('@').next().unwrap().trim_end_matches(".pool.test").to_owned()
}
