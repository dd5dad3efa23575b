//! Calibration files, and the hardware model that they are for.

use std::time::Duration;

use roost_meters::{Interval, MeterConfig, Meters, hardware_model};
use roost_model::{Quality, Watts};

use crate::support::{SECOND, Tree, open};

fn file(model: &str, check_watts: u16) -> String {
    format!(
        "hardware_model = {model:?}\n\
         fit = [{{ load_percent = 0, watts = 60 }}, {{ load_percent = 100, watts = 160 }}]\n\
         check = [{{ load_percent = 50, watts = {check_watts} }}]"
    )
}

fn quality_at_idle(tree: &Tree, place: &str) -> Quality {
    let mut meters = open(&MeterConfig { calibration: Some(tree.path(place)), ..tree.config() });
    let draw = meters.read(Interval { awake: Duration::from_secs(1000), ..SECOND });
    if draw.quality == Quality::Calibrated {
        assert_eq!((draw.total.joules(), meters.full_load()), (60_000.0, Watts::whole(160)));
    }
    draw.quality
}

#[test]
fn a_node_takes_its_own_models_file_from_a_shared_folder() {
    let tree = Tree::new();
    tree.put("shared/a.toml", file("Another, 4 CPUs", 110));
    tree.put("shared/b.toml", "damaged");
    assert_eq!(quality_at_idle(&tree, "shared"), Quality::Modelled);
    assert_eq!(quality_at_idle(&tree, "shared/a.toml"), Quality::Modelled);
    tree.put("shared/c.toml", file(&hardware_model(&tree.path("")), 110));
    assert_eq!(quality_at_idle(&tree, "shared"), Quality::Calibrated);
}

#[test]
fn a_calibration_that_fails_its_own_checks_is_not_used() {
    let tree = Tree::new();
    tree.put("c.toml", file(&hardware_model(&tree.path("")), 150));
    assert_eq!(quality_at_idle(&tree, "c.toml"), Quality::Modelled);
}

#[test]
fn a_damaged_file_is_refused_by_name_and_line() {
    let tree = Tree::new();
    tree.put("calibration.toml", file("Any", 0));
    let failure = Meters::open(&tree.config(), Some(&tree.path("")), SECOND.awake).unwrap_err();
    assert!(failure.to_string().contains("calibration.toml, line 3"), "{failure}");
}

#[test]
fn the_board_names_a_machine_whose_maker_did_not() {
    let tree = Tree::new();
    tree.put("class/dmi/id/sys_vendor", "To Be Filled By O.E.M.");
    tree.put("class/dmi/id/product_name", "System Product Name");
    tree.put("class/dmi/id/board_vendor", "ASRock");
    tree.put("class/dmi/id/board_name", "B450M  Pro4 ");
    assert!(hardware_model(&tree.path("")).starts_with("ASRock B450M Pro4, "));
}
