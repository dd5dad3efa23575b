//! Marks the closed months that a write has touched, so that the next draft reads them again.

use roost_model::Period;

use crate::columns::Int;
use crate::error::Result;
use crate::sql::Connection;

/// This must go with any change to what was drawn, run or settled in `period`, which may be
/// a single moment.
pub(crate) fn forget(db: &Connection, period: Period) -> Result<()> {
    let sql = "DELETE FROM reconciled_months WHERE until > ?1 AND (since < ?2 OR since <= ?1)";
    db.send(sql, [Int(period.since), Int(period.until)])
}
