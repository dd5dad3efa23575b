//! Which attempts roll-ups cover, and how their sums are packed.

use std::time::Duration;

use roost_model::Period;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::columns::{int, maybe};
use crate::error::Result;
use crate::sql::Connection;

/// By then an attempt's schedd has nearly always had its say. A later word costs a day's recount.
pub(super) const SETTLING: Duration = Duration::from_secs(600);
/// An attempt that a wrong clock dated before this is read one by one, and adds no empty years.
pub(super) const HORIZON: Duration = Duration::from_secs(10 * 365 * 86_400);
/// Far above a month of any pool, so that damage cannot ask for all of the memory.
const MAX_BYTES: usize = 1 << 30;

/// What bounds the attempts that have ever been rolled up.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub all: Period,
    pub longest: Duration,
}

pub(crate) fn reach(db: &Connection) -> Result<Option<Reach>> {
    let sql = "SELECT rolled_since, rolled_until, longest FROM upkeep";
    Ok(db.query_row(sql, [], |row| {
        let (all, longest) = (maybe(row, 0)?.zip(maybe(row, 1)?), int(row, 2)?);
        Ok(all.map(|(since, until)| Reach { all: Period::new(since, until), longest }))
    })?)
}

pub(crate) fn pack(sums: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(sums, bincode::config::standard()).expect("sums are plain data")
}

pub(super) fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Option<T> {
    let format = bincode::config::standard().with_limit::<MAX_BYTES>();
    bincode::serde::decode_from_slice(packed, format).ok().map(|(sums, _)| sums)
}
