//! The estimate on machines as they name themselves.

use std::collections::BTreeSet;

use super::cpu::{TABLE, listed};
use super::{CpuName, Description, Estimate, Form, cpu_and_threads};

fn machine(cpu: &str, sockets: u32, threads: u32, gib: f64) -> Description<'_> {
    let (sockets, threads, memory_gib) = (Some(sockets), Some(threads), Some(gib));
    Description { cpu, sockets, threads, memory_gib, ..Description::default() }
}

fn of(machine: Description<'_>) -> Estimate {
    machine.estimate().unwrap()
}

#[test]
fn a_cpu_is_found_however_its_name_is_written() {
    let cases: [(&[&str], u32, f64); 12] = [
        (&["Intel(R) Xeon(R) CPU E5-2660 v2 @ 2.20GHz", "e5 2660V2", "E5‑2660\u{a0}v2"], 10, 95.0),
        (&["Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "Xeon E5-2670v1"], 8, 115.0),
        (&["Intel® Xeon® Gold 6130 Processor", "gold6130", "2x Xeon 6130, 2,1 GHz"], 16, 125.0),
        (&["INTEL(R) XEON(R) PLATINUM 8592+", "Xeon 8592"], 64, 350.0),
        (&["Intel(R) Xeon(R) Platinum 8480CL"], 56, 350.0),
        (&["Intel(R) Xeon(R) CPU           E5520  @ 2.27GHz"], 4, 80.0),
        (&["AMD EPYC 7452 32-Core Processor", "epyc7452", "2 × AMD 7452"], 32, 155.0),
        (&["AMD EPYC 7H12 64-Core Processor"], 64, 280.0),
        (&["AMD Opteron(TM) Processor 6262 HE"], 16, 85.0),
        (&["Intel Xeon Gold 6238"], 22, 140.0),
        (&["Ampere Altra Max M128-30"], 128, 250.0),
        (&["Neoverse-V2", "Nvidia Grace"], 72, 250.0),
    ];
    for (names, cores, watts) in cases {
        for name in names {
            let found = listed(&CpuName::new(name), None).map(|cpu| (cpu.cores, cpu.watts));
            assert_eq!(found, Some((cores, watts)), "{name}");
        }
    }
    for name in ["Intel Core i5-6500", "AMD Ryzen 7 7402", "Intel Xeon Phi 7250", "", "x"] {
        assert_eq!(listed(&CpuName::new(name), None), None, "{name}");
    }
    let (cpu, threads) = cpu_and_threads("A, Inc. R6, AMD EPYC 7452 32-Core, 128 CPUs").unwrap();
    assert_eq!((cpu.key().as_str(), threads), ("epyc 7452", 128));
}

#[test]
fn the_table_has_each_model_once_and_its_own_name_finds_it() {
    let x86: Vec<_> = TABLE.iter().filter(|cpu| cpu.family != "arm").collect();
    let names: BTreeSet<_> = x86.iter().map(|cpu| (cpu.family, cpu.model)).collect();
    assert!(names.len() == x86.len() && names.len() > 1000);
    for cpu in x86 {
        let name = CpuName::new(&format!("{} {}", cpu.family, cpu.model));
        assert_eq!(listed(&name, None), Some(*cpu));
    }
}

#[test]
fn what_is_left_out_is_usual_for_the_cpu() {
    let named = |cpu, threads| Description { cpu, threads, ..Description::default() }.estimate();
    assert_eq!(named("EPYC 7452", None), machine("EPYC 7452", 2, 128, 512.0).estimate());
    assert_eq!(named("EPYC 7452", Some(64)), machine("EPYC 7452", 1, 64, 256.0).estimate());
    let rated = ["EPYC 7402P", "4 x Xeon Gold 6130"].map(|cpu| named(cpu, None).unwrap().rated);
    assert_eq!(rated, [180.0, 500.0]);
    assert_eq!(named("Novel 1", None), None);
}

#[test]
fn an_unknown_cpu_is_rated_by_its_size_unless_it_states_its_rating() {
    let [small, large] = [16, 256].map(|threads| of(machine("Novel 1", 2, threads, 64.0)));
    assert!((80.0..250.0).contains(&small.full.get()), "{small:?}");
    assert!((500.0..900.0).contains(&large.full.get()), "{large:?}");
    let stated = |cpu| of(Description { rated_watts: Some(205.0), ..machine(cpu, 2, 64, 64.0) });
    assert_eq!((large.is_rated, stated("Novel 1").is_rated), (false, true));
    assert_eq!([stated("Novel 1").rated, stated("Xeon Gold 6130").rated], [410.0; 2]);
}

#[test]
fn the_guests_of_a_host_add_up_to_the_host() {
    let host = of(machine("AMD EPYC 7452", 2, 128, 512.0));
    // Hypervisors often give each thread a socket.
    for sockets in [1, 8] {
        let guest = of(machine("AMD EPYC 7452", sockets, 8, 32.0));
        assert!((16.0 * guest.full.get() - host.full.get()).abs() < 1.0 && guest.is_virtual);
        assert!((16.0 * guest.idle.get() - host.idle.get()).abs() < 1.0);
    }
    let hidden = ["QEMU Virtual CPU version 2.5+", "AMD EPYC-Rome Processor"];
    for cpu in hidden.into_iter().chain(["Intel Core Processor (Haswell, no TSX, IBRS)"]) {
        assert!((10.0..30.0).contains(&of(machine(cpu, 4, 4, 8.0)).full.get()), "{cpu}");
    }
    let bare = Description { is_virtual: Some(false), ..machine("AMD EPYC 7452", 1, 8, 32.0) };
    assert_eq!(of(bare).rated, 155.0);
}

#[test]
fn desktops_and_laptops_are_not_taken_for_servers() {
    let cases = [
        ("Intel(R) Core(TM) i7-8650U CPU @ 1.90GHz", 20.0..40.0),
        ("11th Gen Intel(R) Core(TM) i5-1135G7 @ 2.40GHz", 20.0..40.0),
        ("Intel(R) Core(TM) Ultra 7 155H", 50.0..100.0),
        ("AMD Ryzen AI 9 HX 370 w/ Radeon 890M", 40.0..80.0),
        ("Intel(R) Core(TM) i5-8500 CPU @ 3.00GHz", 80.0..130.0),
        ("AMD Ryzen 9 5950X 16-Core Processor", 140.0..220.0),
        ("Intel Core i7", 80.0..130.0),
        ("Intel(R) N100", 10.0..30.0),
        ("Cortex-A72", 5.0..15.0),
    ];
    for (cpu, full) in cases {
        let found = of(machine(cpu, 1, 8, 16.0));
        assert!(full.contains(&found.full.get()) && found.idle.get() < 40.0, "{cpu}: {found:?}");
        assert_eq!(found.remark(), None);
    }
    let laptop = Description { chassis: Some(Form::Laptop), ..machine("Novel 1", 1, 16, 16.0) };
    assert!(of(laptop).full.get() < 60.0);
}
