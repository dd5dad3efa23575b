//! Clocks on a scratch sysfs tree, and GPUs' power limits through a stand-in for NVML.

use roost_meters::MeterConfig;
use roost_meters::clocks::{self, Controls, Outcome};
use roost_model::Watts;
use roost_model::power::{Frequency, GpuRange};

use crate::support::Tree;

const DONE: Outcome = Outcome { clock: Ok(()), gpus: Ok(()) };

fn file(policy: usize, name: &str) -> String {
    format!("devices/system/cpu/cpufreq/policy{policy}/{name}")
}

/// Each policy's least, most and present clock, in MHz.
fn machine(policies: &[[u32; 3]]) -> Tree {
    let tree = Tree::new();
    for (policy, clocks) in policies.iter().enumerate() {
        for (name, mhz) in
            ["cpuinfo_min_freq", "cpuinfo_max_freq", "scaling_max_freq"].iter().zip(clocks)
        {
            tree.put(&file(policy, name), mhz * 1000);
        }
    }
    tree
}

fn thousands(tree: &Tree, file: &str) -> u32 {
    std::fs::read_to_string(tree.path(file)).unwrap().trim().parse::<u32>().unwrap() / 1000
}

fn caps<const N: usize>(tree: &Tree) -> [u32; N] {
    std::array::from_fn(|policy| thousands(tree, &file(policy, "scaling_max_freq")))
}

fn mhz(mhz: u32) -> Option<Frequency> {
    Some(Frequency::from_khz(mhz * 1000))
}

#[test]
fn the_settings_are_the_drivers_own_or_a_dozen_steps_over_its_range() {
    let settings = |tree: &Tree| {
        clocks::settings(&tree.path(""))
            .map(|all| Vec::from_iter(all.iter().map(|it| it.khz() / 1000)))
    };
    let tree = machine(&[[800, 3050, 3050]]);
    let steps = [3050, 2900, 2700, 2500, 2300, 2100, 1900, 1700, 1500, 1300, 1100, 800];
    assert_eq!(settings(&tree).unwrap(), steps);
    tree.put(&file(0, "scaling_available_frequencies"), "2350000 2000000 800000 ");
    assert_eq!(settings(&tree).unwrap(), [3050, 2350, 2000, 800]);
    assert!(settings(&machine(&[])).unwrap_err().contains("no cpufreq"));
    assert!(settings(&machine(&[[2000; 3]])).unwrap_err().contains("only one clock"));
}

#[test]
fn a_cap_keeps_within_each_policy_and_the_sites_own_cap_comes_back_after_a_crash() {
    let tree = machine(&[[800, 3000, 3000], [1200, 2000, 2000], [800, 3000, 2200]]);
    let (config, folder) = (tree.config(), tree.path(""));
    let mut controls = Controls::open(&config, Some(&folder)).unwrap();
    assert_eq!((controls.set(mhz(2500), None), caps(&tree)), (DONE, [2500, 2000, 2200]));
    assert_eq!((controls.set(mhz(900), None), caps(&tree)), (DONE, [900, 1200, 900]));
    assert_eq!(clocks::held_clock(&folder), mhz(900));
    drop(controls);
    let mut next = Controls::open(&config, Some(&folder)).unwrap();
    assert_eq!((next.set(None, None), caps(&tree)), (DONE, [3000, 2000, 2200]));
    assert!(!clocks::is_anything_held(&folder));
}

#[test]
fn a_policy_that_cannot_be_put_back_stays_on_record_and_stops_no_other() {
    let tree = machine(&[[800, 3000, 3000]; 2]);
    let (cap, folder) = (tree.path(&file(0, "scaling_max_freq")), tree.path(""));
    let mut controls = Controls::open(&tree.config(), Some(&folder)).unwrap();
    controls.set(mhz(1000), None);
    std::fs::rename(&cap, tree.path("offline")).unwrap();
    assert!(controls.set(None, None).clock.unwrap_err().contains("policy0/scaling_max_freq"));
    assert!(clocks::is_anything_held(&folder));
    std::fs::rename(tree.path("offline"), &cap).unwrap();
    assert_eq!(caps(&tree), [1000, 3000]);
    assert_eq!((controls.set(None, None), caps(&tree)), (DONE, [3000, 3000]));
}

#[test]
fn each_gpu_is_limited_within_its_range_and_gets_its_own_limit_back() {
    let tree = Tree::new();
    tree.put("gpus", "GPU-a V100 70000 -1 -\nGPU-b V100 70000 -1 -\nGPU-old K10 70000 -1 -");
    tree.put("GPU-a", 250_000);
    tree.put("GPU-b", 150_000);
    let config = MeterConfig { nvml_library: Some(tree.library("nvml.c")), ..tree.config() };
    let range = GpuRange { least: Watts::whole(100), default: Watts::whole(250) };
    assert_eq!(clocks::gpu_ranges(&config), [range; 2]);

    let limits = || ["GPU-a", "GPU-b"].map(|gpu| thousands(&tree, gpu));
    let mut controls = Controls::open(&config, Some(&tree.path(""))).unwrap();
    assert_eq!((controls.set(None, Some(Watts::whole(175))), limits()), (DONE, [175, 150]));
    tree.put("GPU-a", 250_000);
    assert_eq!((controls.set(None, Some(Watts::whole(175))), limits()), (DONE, [175, 150]));
    assert_eq!((controls.set(None, Some(Watts::whole(1))), limits()), (DONE, [100, 100]));
    drop(controls);

    let mut next = Controls::open(&config, Some(&tree.path(""))).unwrap();
    tree.put("denied", "");
    assert!(next.set(None, None).gpus.unwrap_err().contains("permission"));
    std::fs::remove_file(tree.path("denied")).unwrap();
    assert_eq!((next.set(None, None), limits()), (DONE, [250, 150]));
}
