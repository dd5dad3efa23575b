//! Finds the RAPL zones, Intel's and AMD's alike, that can be counted without overlap.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roost_model::Energy;

use crate::sysfs;

const MSR: &str = "intel-rapl:";
const MMIO: &str = "intel-rapl-mmio:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    /// `psys`: the packages, the memory and the board.
    Platform,
    Package,
    Dram,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Zone {
    /// Such as `intel-rapl:0 (package-0)`. Names alone repeat.
    pub label: String,
    pub domain: Domain,
    /// Zones of one socket may mirror one counter.
    pub socket: String,
    pub file: PathBuf,
    pub range: Option<Energy>,
}

/// The zones to read, and a note on each of the others.
pub fn find(sysfs: &Path) -> (Vec<Zone>, Vec<String>) {
    let zones_in = |folder: &Path| {
        let is_zone =
            |path: &PathBuf| [MSR, MMIO].iter().any(|p| sysfs::file_name(path).starts_with(p));
        sysfs::entries(folder).into_iter().filter(is_zone).collect::<Vec<_>>()
    };
    let listed = zones_in(&sysfs.join("class/powercap"));
    let nested = listed.iter().flat_map(|zone| zones_in(zone));
    let folders: BTreeMap<String, (String, PathBuf)> = (nested.chain(listed.iter().cloned()))
        .map(|folder| {
            let name = sysfs::text(&folder.join("name")).unwrap_or_default();
            (sysfs::file_name(&folder).to_owned(), (name, folder))
        })
        .collect();

    let (mut zones, mut notes) = (Vec::new(), Vec::new());
    for (id, (name, folder)) in &folders {
        let label = format!("{id} ({name})");
        let Some(domain) = domain(name) else {
            let inside = ["core", "uncore"].contains(&name.as_str());
            let why = if inside { "already inside its package" } else { "not a known domain" };
            notes.push(format!("passed over {label}: {why}"));
            continue;
        };
        let by_msr = |(id, (name, _)): (&String, &(String, _))| {
            id.starts_with(MSR) && self::domain(name) == Some(domain)
        };
        if id.starts_with(MMIO) && folders.iter().any(by_msr) {
            notes.push(format!("passed over {label}: a twin of an intel-rapl zone"));
            continue;
        }
        let parent = id.rsplit_once(':').and_then(|(parent, _)| folders.get(parent));
        let socket = match (domain, parent) {
            (Domain::Package, _) => name,
            (_, Some((package, _))) => package,
            (_, None) => id,
        };
        let range = sysfs::number(&folder.join("max_energy_range_uj")).ok().filter(|&uj| uj > 0);
        zones.push(Zone {
            label,
            domain,
            socket: socket.split("-die-").next().unwrap_or(socket).to_owned(),
            file: folder.join("energy_uj"),
            range: range.map(|uj| Energy::from_microjoules(uj.into())),
        });
    }
    (zones, notes)
}

fn domain(name: &str) -> Option<Domain> {
    match name.split('-').next()? {
        "psys" => Some(Domain::Platform),
        "package" => Some(Domain::Package),
        "dram" => Some(Domain::Dram),
        _ => None,
    }
}
