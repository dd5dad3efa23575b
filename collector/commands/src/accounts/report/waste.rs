//! The columns of what attempts held and used, and of each kind of waste.

use roost_core::accounts::{Audit, Held, Item, Loss, Partial, Total};
use roost_model::FacilityEnergy;
use roost_terms::Amount;

use super::columns::{Columns, energy};
use crate::rows::{self, Row, row};

/// The columns with which every row of attempts ends.
pub(super) fn resources(Total { resources, failed_attempts, waste, audit, .. }: &Total) -> Row {
    let is_judged = waste.failed.get().is_some() || *failed_attempts > 0;
    let gib = |mib: Held| mib.hours().map(|hours| hours / 1024.0);
    row! {
        "core_hours": resources.cores.hours(),
        "cpu_hours": resources.cpu.hours(),
        "gpu_hours": resources.gpus.hours(),
        "gpu_used_hours": resources.gpus_used.hours(),
        "memory_gib_hours": gib(resources.memory),
        "memory_used_gib_hours": gib(resources.memory_used),
        "hs23_hours": resources.hs23.hours(),
        "failed_attempts": is_judged.then_some(*failed_attempts),
        "failed_facility_joules": joules(waste.failed, audit),
    }
}

/// The same for one attempt's part in a period, with its own details.
pub(super) fn details(item: Option<&Item>) -> Row {
    let labels = item.map(|item| &item.head.labels);
    let facts = item.and_then(|item| item.facts.as_ref());
    let own = row! {
        "project": labels.and_then(|labels| labels.project.as_deref()),
        "group_user": labels.and_then(|labels| labels.group_user.as_deref()),
        "gpus": facts.and_then(|facts| facts.gpus).map(u64::from),
        "memory_mib": facts.and_then(|facts| facts.memory_mib).map(u64::from),
        "memory_used_mib": facts.and_then(|facts| facts.memory_used_mib).map(u64::from),
    };
    let resources = item.map_or_else(|| resources(&Total::default()), |it| resources(&it.total));
    rows::joined([resources, own])
}

fn joules(loss: Partial<Loss>, audit: &Audit) -> Option<f64> {
    energy(audit, loss.get()?.facility.joules())
}

/// What `--wasted` ranks a row by.
pub(super) fn rank(total: &Total) -> FacilityEnergy {
    total.waste.all.get().unwrap_or_default().facility
}

/// Whether `--wasted` shows the row. One whose waste went unmetered counts.
pub(super) fn has_waste(total: &Total) -> bool {
    total.wasteful > 0 || total.failed_attempts > 0 || rank(total) > FacilityEnergy::ZERO
}

impl Columns {
    /// What `--wasted` adds: the energy and the cost of each cause, and of all together.
    pub(super) fn causes(self, Total { waste, audit, wasted, .. }: &Total) -> Row {
        let cost = |loss: Partial<Loss>| {
            let Loss { facility, cost } = loss.get()?;
            let free = audit.cost.amount.filter(|_| facility == FacilityEnergy::ZERO);
            self.amount(cost.or(free.map(|_| Amount::default())))
        };
        let causes = [
            ("unused-memory", waste.unused_memory.get()),
            ("idle-gpus", waste.idle_gpus.get()),
            ("unused-cores", waste.unused_cores.get()),
            ("thrown-away", Loss::of(wasted)),
            ("failed", waste.failed.get()),
        ];
        let causes = causes.into_iter().filter_map(|(name, loss)| Some((name, loss?.facility)));
        let main = causes.max_by_key(|&(_, energy)| energy);
        row! {
            "failed_cost": cost(waste.failed),
            "unused_cores_facility_joules": joules(waste.unused_cores, audit),
            "unused_cores_cost": cost(waste.unused_cores),
            "idle_gpus_facility_joules": joules(waste.idle_gpus, audit),
            "idle_gpus_cost": cost(waste.idle_gpus),
            "unused_memory_facility_joules": joules(waste.unused_memory, audit),
            "unused_memory_cost": cost(waste.unused_memory),
            "all_waste_facility_joules": joules(waste.all, audit),
            "all_waste_facility_kwh": waste.all.get().and_then(|all| energy(audit, all.facility.kwh())),
            "all_waste_cost": cost(waste.all),
            "main_waste": main.filter(|(_, energy)| *energy > FacilityEnergy::ZERO).map(|main| main.0),
        }
    }
}
