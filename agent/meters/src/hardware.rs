//! Names the hardware model, by which nodes share a calibration.

use std::path::Path;

use sysinfo::{CpuRefreshKind, System};

use crate::sysfs;

/// What firmware says when the maker has filled nothing in.
const PLACEHOLDERS: [&str; 6] = [
    "to be filled by o.e.m.",
    "system manufacturer",
    "system product name",
    "default string",
    "not specified",
    "super server",
];

/// Such as `Dell Inc. PowerEdge R640, Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz, 64 CPUs`.
pub fn hardware_model(sysfs: &Path) -> String {
    let dmi = |files: [&str; 2]| {
        let mut names =
            files.iter().filter_map(|file| sysfs::text(&sysfs.join("class/dmi/id").join(file)));
        names.find(|name| !PLACEHOLDERS.contains(&name.to_lowercase().as_str()))
    };
    let names = [dmi(["sys_vendor", "board_vendor"]), dmi(["product_name", "board_name"])];
    let machine = Some(names.into_iter().flatten().collect::<Vec<_>>().join(" "))
        .filter(|name| !name.is_empty())
        .or_else(|| sysfs::text(&sysfs.join("firmware/devicetree/base/model")));
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let cpu = system.cpus().first().map(|cpu| cpu.brand().to_owned());
    let parts = [machine, cpu, Some(format!("{} CPUs", system.cpus().len()))];
    let tidy = |part: String| {
        let words = part.split(|c: char| c.is_whitespace() || c.is_control());
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let parts = parts.into_iter().flatten().map(tidy).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(", ")
}
