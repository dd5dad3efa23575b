//! The jobs behind a cost centre's bill, as rows.

use roost_core::accounts::Shares;
use roost_core::accounts::statement::JobCharge;
use roost_program::table::Cell;

use crate::rows::{Row, row};

/// The figures have columns of their own, so that a file's `amount` adds up with or without them.
/// `None` gives the same columns, empty.
pub(super) fn cells(charge: Option<&JobCharge>) -> Row {
    let (job, audit) = (charge.and_then(|one| one.job.as_ref()), charge.map(|one| &one.audit));
    row! {
        "schedd": job.map(|job| &*job.schedd).filter(|schedd| !schedd.is_empty()),
        "job": job.map(|job| Cell::text(job.id)),
        "seconds": charge.map(|one| one.seconds.as_secs_f64()),
        "share_percent": charge.map(|one| Cell::Decimal(Shares::percent(one.share).to_string())),
        "job_facility_kwh": audit.map(|audit| audit.facility.kwh()),
        "job_cost": audit.and_then(|audit| audit.cost.amount).map(|cost| Cell::Decimal(cost.to_string())),
        "job_co2e_kg": audit.and_then(|audit| audit.carbon.amount).map(|kg| Cell::Decimal(kg.to_string())),
        "quality": audit.and_then(|audit| audit.quality).map(|quality| quality.name()),
    }
}

pub(super) fn user(charge: &JobCharge) -> Option<&str> {
    charge.job.as_ref().map(|job| job.user.as_str()).filter(|user| !user.is_empty())
}
