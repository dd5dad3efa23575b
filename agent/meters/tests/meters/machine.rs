//! Whole-machine meters: which wins, what happens when one fails, and what is learnt from them.

use std::fs;
use std::time::Duration;

use roost_meters::{Interval, Kind, LoadCurve, MeterConfig, Meters};
use roost_model::{Quality, Watts};

use crate::support::{
    SECOND, Tree, await_measured, await_no_reading, eventually, open, read_until,
};

const ACPI: &str = "class/hwmon/hwmon3/device/power1_average";

fn with_acpi(watts: u64) -> Tree {
    let tree = Tree::new();
    tree.put("class/hwmon/hwmon3/device/name", "power_meter");
    tree.put(ACPI, watts * 1_000_000);
    tree
}

fn with_plug(tree: &Tree) -> MeterConfig {
    MeterConfig { command: Some(format!("cat '{}'", tree.path("plug").display())), ..tree.config() }
}

#[test]
fn a_declared_draw_overrides_every_meter_and_is_all_idle() {
    let tree = with_acpi(300);
    let mut meters = open(&MeterConfig { watts: Some(Watts::whole(100)), ..tree.config() });
    for draw in [meters.read(SECOND), meters.estimate(SECOND.awake, SECOND.awake)] {
        assert_eq!((draw.total.joules(), draw.idle.joules()), (100.0, 100.0));
        assert_eq!((draw.quality, draw.gpus.len()), (Quality::Declared, 0));
    }
    assert_eq!(meters.full_load(), Watts::whole(100));
    assert_eq!(meters.asleep(), (Watts::whole(5), Quality::Modelled));
}

#[test]
fn hwmon_at_4294967295000_is_no_reading() {
    let tree = with_acpi(300);
    let mut meters = tree.open();
    await_measured(&mut meters, "hwmon", 300.0);
    tree.put(ACPI, 4_294_967_295_000_u64);
    await_no_reading(&mut meters);
    tree.put(ACPI, 310_000_000);
    await_measured(&mut meters, "hwmon", 310.0);
}

#[test]
fn sensors_of_parts_are_passed_over_unless_listed() {
    let tree = with_acpi(300);
    for (hwmon, name) in [(0, "power_meter"), (1, "pmbus"), (2, "pmbus")] {
        tree.put(&format!("class/hwmon/hwmon{hwmon}/name"), name);
        tree.put(&format!("class/hwmon/hwmon{hwmon}/power1_input"), 400_000_000);
    }
    tree.put("class/hwmon/hwmon0/power1_oem_info", "Module Power Socket 0");
    await_measured(&mut tree.open(), "hwmon", 300.0);
    let listed = MeterConfig { hwmon: vec!["pmbus/power1".into()], ..tree.config() };
    await_measured(&mut open(&listed), "hwmon", 800.0);
}

#[test]
fn an_acpi_meter_with_no_hwmon_chip_is_the_machines() {
    let tree = Tree::new();
    tree.put("bus/acpi/drivers/power_meter/ACPI000D:00/power1_average", 287_000_000);
    tree.put("bus/acpi/drivers/power_meter/ACPI000D:00/power1_average_interval", 1000);
    tree.put("bus/acpi/drivers/power_meter/uevent", "");
    await_measured(&mut tree.open(), "hwmon", 287.0);

    tree.put("class/hwmon/hwmon0/name", "power_meter");
    tree.put("class/hwmon/hwmon0/power1_average", 287_000_000);
    let listed = MeterConfig { hwmon: vec!["power_meter/power1".into()], ..tree.config() };
    await_measured(&mut open(&listed), "hwmon", 287.0);
}

#[test]
fn graces_nested_meters_count_once_and_each_can_be_named() {
    let tree = Tree::new();
    let put = |socket: usize, parts: &[(&str, u64)]| {
        for (hwmon, (part, watts)) in (4 * socket..).zip(parts) {
            let folder = format!("class/hwmon/hwmon{hwmon}");
            tree.put(&format!("{folder}/name"), "power_meter");
            tree.put(&format!("{folder}/device/power1_average"), watts * 1_000_000);
            let title = format!("{part} Power Socket {socket}");
            tree.put(&format!("{folder}/device/power1_oem_info"), title);
        }
    };
    let reads = |name: &str, watts| {
        let config = MeterConfig { hwmon: vec![name.into()], ..tree.config() };
        await_measured(&mut open(&config), "hwmon", watts);
    };
    put(0, &[("CPU", 61), ("Module", 412), ("Grace", 84), ("SysIO", 8)]);
    reads("power_meter/power1", 412.0);
    reads("power_meter/Grace Power Socket 0", 84.0);
    reads("hwmon0/power1", 61.0);
    put(1, &[("Module", 400), ("Grace", 80)]);
    reads("power_meter/power1", 812.0);
}

#[test]
fn acpis_five_minute_mean_is_not_charged_as_it_comes_and_teaches_nothing() {
    let (tree, data) = (with_acpi(3000), Tree::new());
    tree.put(&format!("{ACPI}_interval"), 300_000);
    let mut meters = Meters::open(&tree.config(), Some(&data.path("")), SECOND.awake).unwrap();
    let first = read_until(&mut meters, |draw| draw.inputs.machine.is_some());
    assert_eq!(first.quality, Quality::Modelled);
    assert!(first.total.joules() < 2000.0);

    let ten = Interval { awake: Duration::from_secs(10), ..SECOND };
    (0..200).for_each(|_| drop(meters.read(ten)));
    let last = meters.read(ten);
    assert_eq!((last.quality, last.total.joules().round()), (Quality::Calibrated, 30_000.0));
    meters.save();
    let learnt = fs::read_to_string(data.path("learnt-power.json")).unwrap();
    assert!(!learnt.contains("hwmon"), "{learnt}");

    // After a restart the correction serves at once, but only for the same estimate and meter.
    let restarted =
        |config: &MeterConfig| Meters::open(config, Some(&data.path("")), ten.awake).unwrap();
    let first_under = |config: &MeterConfig| {
        let mut meters = restarted(config);
        eventually(|| Some(meters.read(ten)).filter(|draw| draw.inputs.machine.is_some()))
    };
    assert_eq!(first_under(&tree.config()).quality, Quality::Calibrated);
    let curve = LoadCurve::from_percent(&[(0.0, 100.0), (100.0, 300.0)]).ok();
    assert_eq!(first_under(&MeterConfig { curve, ..tree.config() }).total.joules(), 1000.0);
    tree.put(ACPI, 0);
    assert!(restarted(&tree.config()).read(ten).total.joules() < 20_000.0);
}

#[test]
fn the_best_meter_wins_gives_way_when_it_fails_and_is_taken_up_again() {
    let tree = with_acpi(300);
    tree.zone("intel-rapl:0", "package-0", 0);
    tree.put("plug", "340,5 W");
    let mut meters = open(&with_plug(&tree));
    await_measured(&mut meters, "command", 340.5);
    tree.put("plug", "offline");
    tree.put(ACPI, 305_000_000);
    await_measured(&mut meters, "hwmon", 305.0);
    tree.put("plug", "350");
    await_measured(&mut meters, "command", 350.0);
    await_measured(
        &mut open(&MeterConfig { ignore: vec![Kind::Command], ..with_plug(&tree) }),
        "hwmon",
        305.0,
    );
}

#[test]
fn a_hung_command_stalls_nothing_and_dies_with_its_children() {
    let tree = with_acpi(300);
    let command = Some(format!("sleep 600 & echo $! >>'{}'; wait", tree.path("pids").display()));
    let mut meters = open(&MeterConfig { command, ..tree.config() });
    await_measured(&mut meters, "hwmon", 300.0);
    let pids =
        eventually(|| fs::read_to_string(tree.path("pids")).ok().filter(|p| p.contains('\n')));
    drop(meters);
    let stat = format!("/proc/{}/stat", pids.lines().next().unwrap());
    eventually(|| fs::read_to_string(&stat).map_or(Some(()), |s| s.contains(") Z").then_some(())));
}

#[test]
fn what_was_learnt_outlives_a_restart_but_not_a_change_of_hardware() {
    let (tree, data) = (with_acpi(3000), Tree::new());
    let start = || Meters::open(&tree.config(), Some(&data.path("")), SECOND.awake).unwrap();
    let mut meters = start();
    await_measured(&mut meters, "hwmon", 3000.0);
    // Two hundred intervals of ten seconds pass at once, which no clock of sysinfo's can follow.
    (0..200).for_each(|_| drop(meters.read(Interval { awake: Duration::from_secs(10), ..SECOND })));
    meters.save();
    drop(meters);

    tree.put(ACPI, 0);
    let draw = start().read(Interval { awake: Duration::from_secs(1000), ..SECOND });
    assert_eq!((draw.quality, draw.total.joules()), (Quality::Calibrated, 3e6));
    assert_eq!(draw.idle, draw.total);

    tree.put("class/dmi/id/product_name", "Another");
    assert_eq!(start().read(SECOND).quality, Quality::Modelled);
    data.put("learnt-power.json", "{\"hardware");
    assert_eq!(start().read(SECOND).quality, Quality::Modelled);
}
