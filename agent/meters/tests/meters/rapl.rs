//! RAPL's zones and counters.

use std::time::Duration;

use roost_meters::{Interval, Meters};
use roost_model::{Energy, Quality};

use crate::support::{RANGE, SECOND, Tree, counter};

const PACKAGE: &str = "intel-rapl:0";

fn joules(meters: &mut Meters) -> Option<f64> {
    meters.read(SECOND).inputs.rapl.map(Energy::joules)
}

/// Each zone is its folder, its name, its first value and the joules that it then draws.
fn counted(zones: &[(&str, &str, u64, u64)]) -> Option<f64> {
    let tree = Tree::new();
    zones.iter().for_each(|&(id, name, first, _)| tree.zone(id, name, first));
    let mut meters = tree.open();
    let readings = [(); 5].map(|()| {
        zones.iter().for_each(|&(id, _, _, joules)| tree.advance(id, joules));
        joules(&mut meters)
    });
    assert_eq!(readings, [readings[0]; 5]);
    readings[0]
}

fn one_package(first: u64) -> (Tree, Meters) {
    let tree = Tree::new();
    tree.zone(PACKAGE, "package-0", first);
    let meters = tree.open();
    (tree, meters)
}

#[test]
fn each_zone_wraps_at_its_own_range() {
    let tree = Tree::new();
    tree.zone(PACKAGE, "package-0", 262_100_000_000);
    tree.zone("intel-rapl:0:1", "dram", 65_710_000_000);
    tree.put("class/powercap/intel-rapl:0:1/max_energy_range_uj", 65_712_999_613_u64);
    let mut meters = tree.open();
    tree.put(&counter(PACKAGE), 56_671_150);
    tree.put(&counter("intel-rapl:0:1"), 7_000_387);
    assert_eq!(joules(&mut meters), Some(110.0));
    assert_eq!(meters.longest_interval().as_secs(), 82);
}

#[test]
fn after_a_stall_the_counters_energy_is_not_known() {
    let (tree, mut meters) = one_package(0);
    tree.advance(PACKAGE, 500);
    let draw = meters.read(Interval { awake: Duration::from_secs(3600), ..SECOND });
    assert_eq!((draw.inputs.rapl, draw.inputs.meter.as_str()), (None, "model"));
    tree.advance(PACKAGE, 40);
    assert_eq!(joules(&mut meters), Some(40.0));
}

#[test]
fn a_restart_is_no_spike() {
    let (tree, mut meters) = one_package(100_000_000_000);
    tree.put(&counter(PACKAGE), 3_000_000);
    assert_eq!(joules(&mut meters), None);
    tree.advance(PACKAGE, 40);
    assert_eq!(joules(&mut meters), Some(40.0));
}

#[test]
fn a_drop_during_a_suspend_is_a_restart_even_where_it_could_be_a_wrap() {
    let (tree, mut meters) = one_package(RANGE - 900_000_000);
    tree.put(&counter(PACKAGE), 3_000_000);
    assert_eq!(meters.read(Interval { suspended: true, ..SECOND }).inputs.rapl, None);
}

#[test]
fn psys_counts_alone_where_it_is_sound_and_otherwise_packages_and_dram() {
    let with_psys = |psys| {
        counted(&[
            (PACKAGE, "package-0", 1, 60),
            ("intel-rapl:0:0", "core", 2, 40),
            ("intel-rapl:0:1", "uncore", 3, 5),
            ("intel-rapl:0:2", "dram", 4, 8),
            ("intel-rapl:1", "psys", 5, psys),
            ("intel-rapl-mmio:0", "package-0", 7_000_000_000, 60),
            ("intel-rapl-mmio:0:0", "dram", 8_000_000_000, 8),
        ])
    };
    assert_eq!([95, 12, 0].map(with_psys), [Some(95.0), Some(68.0), Some(68.0)]);
    assert_eq!(counted(&[("intel-rapl-mmio:0", "package-0", 1, 60)]), Some(60.0));
}

#[test]
fn dies_that_mirror_one_counter_count_once_and_others_twice() {
    let dies = |second| {
        let first = (PACKAGE, "package-0-die-0", RANGE - 100_000_000, 68);
        counted(&[first, ("intel-rapl:1", "package-0-die-1", second, 68)])
    };
    assert_eq!(dies(RANGE - 99_990_000), Some(68.0));
    assert_eq!(dies(5_000_000_000), Some(136.0));
}

#[test]
fn four_sockets_zones_named_dram_all_count() {
    let names: Vec<[String; 3]> = (0..4)
        .map(|n| [format!("intel-rapl:{n}"), format!("package-{n}"), format!("intel-rapl:{n}:0")])
        .collect();
    let zones =
        names.iter().flat_map(|[id, name, dram]| [(&**id, &**name, 0, 100), (dram, "dram", 0, 10)]);
    assert_eq!(counted(&zones.collect::<Vec<_>>()), Some(440.0));
}

#[test]
fn a_counter_that_stands_still_is_not_a_draw_of_zero() {
    let draw = one_package(5).1.read(SECOND);
    assert_eq!((draw.inputs.meter.as_str(), draw.quality), ("model", Quality::Modelled));
    // A small virtual machine's share of its host is about a watt for each CPU.
    assert!(draw.total.joules() > 0.5);
}

#[test]
fn one_unreadable_socket_is_no_reading_until_it_returns() {
    let tree = Tree::new();
    tree.zone(PACKAGE, "package-0", 0);
    tree.zone("intel-rapl:1", "package-1", 0);
    let mut meters = tree.open();
    let readings = ["", "9000000", "39000000"].map(|second| {
        tree.advance(PACKAGE, 40);
        tree.put(&counter("intel-rapl:1"), second);
        joules(&mut meters)
    });
    assert_eq!(readings, [None, None, Some(70.0)]);
}

#[test]
fn zones_whose_driver_loads_later_are_taken_up() {
    let tree = Tree::new();
    let mut meters = tree.open();
    tree.zone(PACKAGE, "package-0", 0);
    meters.read(Interval { awake: Duration::from_secs(300), ..SECOND });
    tree.advance(PACKAGE, 40);
    assert_eq!(joules(&mut meters), Some(40.0));
}
