//! What each machine of the pool has in all, whether it is free, busy or asleep.

use std::collections::BTreeMap;

use roost_model::power::Resources;

use super::{PoolError, status};

/// Each machine's totals by its name. One whose ad lacks its cores or memory is left out.
pub fn machines() -> Result<BTreeMap<String, Resources>, PoolError> {
    let attributes = ["Machine", "TotalCpus", "TotalMemory", "TotalGPUs"];
    let ads = status::ads(status::SLOTS, "SlotID =?= 1 && DynamicSlot =!= true", attributes)?;
    let machines = ads.iter().filter_map(|ad| {
        let (cores, memory_mib) = (ad.real("TotalCpus")? as u32, ad.real("TotalMemory")? as u64);
        let gpus = ad.real("TotalGPUs").unwrap_or(0.0) as u32;
        Some((ad.string("Machine")?, Resources { cores, memory_mib, gpus }))
    });
    Ok(machines.collect())
}
