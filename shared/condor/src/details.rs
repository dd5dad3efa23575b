//! An attempt's project, group user, memory and use of GPUs, by an ad or an event.

use roost_model::{Details, Footprint};

use crate::Ad;
use crate::attributes::Attributes;

/// The attribute that holds a job's project, unless the site names another.
pub const PROJECT_ATTRIBUTE: &str = "ProjectName";

/// The details in a job's ad or its slot's. `project` names an attribute.
pub fn details(ad: &Ad, project: &str) -> Details {
    let project = ad.string(project).filter(|name| !name.is_empty());
    Details {
        project,
        group_user: group_user(ad),
        footprint: with_slot(footprint(ad), slot_mib(ad)),
    }
}

/// Older submit files set only `AccountingGroup`, which is the group, a dot and the user. A slot's
/// ad adds `@domain`.
pub(crate) fn group_user(ad: &impl Attributes) -> Option<String> {
    let joined =
        || Some(ad.string("AccountingGroup")?.split('@').next()?.rsplit_once('.')?.1.into());
    ad.string("AcctGroupUser").or_else(joined).filter(|name| !name.is_empty())
}

/// The memory of the slot.
pub(crate) fn slot_mib(ad: &impl Attributes) -> Option<u32> {
    whole(ad.real("MemoryProvisioned").or_else(|| ad.real("Memory"))?)
}

/// A request can be an expression, and then only the slot shows what it came to.
pub(crate) fn with_slot(footprint: Footprint, slot_mib: Option<u32>) -> Footprint {
    Footprint { memory_mib: footprint.memory_mib.or(slot_mib), ..footprint }
}

fn whole(number: f64) -> Option<u32> {
    (0.0..=f64::from(u32::MAX)).contains(&number).then_some(number.ceil() as u32)
}

/// HTCondor gives a use of 0 for a job that ended before its memory was first measured.
pub(crate) fn footprint(ad: &impl Attributes) -> Footprint {
    let used = ad.real("MemoryUsage").or_else(|| Some(ad.real("ResidentSetSize")? / 1024.0));
    Footprint {
        memory_mib: ad.real("RequestMemory").and_then(whole),
        memory_used_mib: used.and_then(whole).filter(|&mib| mib > 0),
        gpus_used: ad.real("GPUsAverageUsage").and_then(|gpus| whole((gpus * 1000.0).round())),
        node_mib_per_core: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_computed_request_is_the_slots_memory_and_use_is_the_resident_set() {
        let ad = Ad::parse(
            "RequestMemory = ifthenelse(MemoryUsage =!= undefined,MemoryUsage,1)\n\
             MemoryProvisioned = 128\nMemoryUsage = ((ResidentSetSize + 1023) / 1024)\n\
             ResidentSetSize = 5224\nGPUsAverageUsage = 0.0314\nProjectName = \"a\"\n\
             Grant = \"b\"\nAccountingGroup = \"physics.hep.ann@pool.test\"",
        );
        let Details { project, group_user, footprint } = details(&ad, "Grant");
        assert_eq!((project.as_deref(), group_user.as_deref()), (Some("b"), Some("ann")));
        let Footprint { memory_mib, memory_used_mib, gpus_used, .. } = footprint;
        assert_eq!([memory_mib, memory_used_mib, gpus_used], [128, 6, 31].map(Some));
        let unmeasured = Ad::parse("ResidentSetSize = 0\nRequestMemory = -1");
        assert_eq!(details(&unmeasured, PROJECT_ATTRIBUTE), Details::default());
    }
}
