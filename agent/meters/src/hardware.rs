//! Finds out what the machine is: its hardware model, by which nodes share what they measure, and
//! the parts from which its draw is estimated.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use roost_model::hardware::{Description, Estimate, Form};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};

use crate::math::Typical;
use crate::source::zones::{self, Domain};
use crate::sysfs;

/// In the maker's or the product's name. Only x86 has a CPU flag that says so.
const HYPERVISORS: [&str; 7] =
    ["qemu", "kvm", "vmware", "virtual", "openstack", "compute engine", "amazon ec2"];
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

/// What this machine is estimated to draw.
pub fn estimate(sysfs: &Path) -> Estimate {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Description {
        cpu: system.cpus().first().map_or("", |cpu| cpu.brand()),
        threads: Some(system.cpus().len() as u32),
        memory_gib: Some(system.total_memory() as f64 / f64::from(1 << 30)),
        ..from_sysfs(sysfs, has_hypervisor_flag())
    };
    machine.estimate().expect("the threads are given")
}

/// What is assumed of this machine until a meter says otherwise.
pub fn typical(sysfs: &Path) -> Typical {
    let has_memory = zones::find(sysfs).0.iter().any(|zone| zone.domain == Domain::Dram);
    Typical::new(&estimate(sysfs), has_memory)
}

fn from_sysfs(sysfs: &Path, has_hypervisor_flag: bool) -> Description<'static> {
    let dmi = |file| sysfs::text(&sysfs.join("class/dmi/id").join(file)).unwrap_or_default();
    let product = format!("{} {}", dmi("sys_vendor"), dmi("product_name")).to_lowercase();
    let is_named_so =
        HYPERVISORS.iter().any(|name| product.contains(name)) && !product.contains(".metal");
    let cpus = sysfs::entries(&sysfs.join("devices/system/cpu"));
    let socket = |cpu: &Path| sysfs::number(&cpu.join("topology/physical_package_id")).ok();
    let sockets: BTreeSet<u64> = cpus.iter().filter_map(|cpu| socket(cpu)).collect();
    // The limit of the first constraint is the package's rated power. A die has only a part of it.
    let zones = zones::find(sysfs).0;
    let rated = (zones.iter())
        .filter(|zone| zone.domain == Domain::Package && !zone.label.contains("-die-"))
        .filter_map(|zone| {
            sysfs::number(&zone.file.with_file_name("constraint_0_max_power_uw")).ok()
        })
        .map(|microwatts| microwatts as f64 / 1e6)
        .find(|watts| (2.0..=1000.0).contains(watts));
    Description {
        // Without ACPI, Arm's kernels have given each cluster of cores as a package.
        sockets: Some(sockets.len() as u32).filter(|count| (1..=16).contains(count)),
        rated_watts: rated,
        // SMBIOS's types of enclosure.
        chassis: match dmi("chassis_type").parse() {
            Ok(8..=11 | 14 | 30..=32) => Some(Form::Laptop),
            Ok(3..=7 | 13 | 15 | 16 | 35 | 36) => Some(Form::Desktop),
            _ => None,
        },
        is_virtual: Some(has_hypervisor_flag || is_named_so),
        ..Description::default()
    }
}

fn has_hypervisor_flag() -> bool {
    let lines =
        File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
    // The first CPU's lines alone: the kernel is slow to write those of hundreds.
    let mut first = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
    first.any(|line| line.starts_with("flags") && line.split(' ').any(|flag| flag == "hypervisor"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(files: &[(&str, &str)]) -> Description<'static> {
        let sysfs = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = sysfs.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        from_sysfs(sysfs.path(), false)
    }

    #[test]
    fn sockets_rating_chassis_and_hypervisor_are_read_from_sysfs() {
        let server = described(&[
            ("devices/system/cpu/cpu0/topology/physical_package_id", "0"),
            ("devices/system/cpu/cpu1/topology/physical_package_id", "1"),
            ("devices/system/cpu/cpu2/topology/physical_package_id", "0"),
            ("class/powercap/intel-rapl:0/name", "package-0"),
            ("class/powercap/intel-rapl:0/constraint_0_max_power_uw", "205000000"),
            ("class/dmi/id/chassis_type", "23"),
            ("class/dmi/id/sys_vendor", "Amazon EC2"),
            ("class/dmi/id/product_name", "m5.metal"),
        ]);
        let (sockets, rated_watts, is_virtual) = (Some(2), Some(205.0), Some(false));
        assert_eq!(server, Description { sockets, rated_watts, is_virtual, ..Default::default() });
        let laptop = described(&[
            ("class/powercap/intel-rapl:0/name", "package-0"),
            ("class/powercap/intel-rapl:0/constraint_0_max_power_uw", "0"),
            ("class/dmi/id/chassis_type", "10"),
        ]);
        assert_eq!((laptop.chassis, laptop.rated_watts), (Some(Form::Laptop), None));
        assert_eq!(described(&[("class/dmi/id/sys_vendor", "QEMU")]).is_virtual, Some(true));
    }
}
