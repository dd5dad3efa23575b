//! NVIDIA GPUs through a stand-in for NVML, and AMD and Intel GPUs through hwmon.

use roost_meters::{MeterConfig, Meters};
use roost_model::{
    AttemptId, Draw, Entry, Job, JobId, Moment, Power, Quality, Splitter, Timestamp,
};

use crate::support::{SECOND, Tree, open, read_until};

const A: &str = "GPU-c4a646d7-aa14-1dd1-f1b0-57288cda864d";
const B: &str = "GPU-6a96bd13-70bc-6494-6d62-1b77a9a7f29f";

fn nvidia(gpus: &str) -> (Tree, Meters) {
    let tree = Tree::new();
    tree.put("gpus", gpus);
    let meters = open(&MeterConfig { nvml_library: Some(tree.library("nvml.c")), ..tree.config() });
    (tree, meters)
}

/// Waits for the GPUs to show these whole watts, and gives their names.
fn await_watts(meters: &mut Meters, watts: &[f64]) -> Vec<String> {
    let matches =
        |draw: &Draw| draw.gpus.iter().map(|g| g.energy.joules().round()).eq(watts.to_vec());
    read_until(meters, matches).gpus.iter().map(|gpu| gpu.names.join(" ")).collect()
}

#[test]
fn one_gpu_that_does_not_support_a_query_leaves_the_others_counted() {
    let (_tree, mut meters) =
        nvidia(&format!("{A} V100 70000 -1 -\nGPU-0 V100 -1 -1 -\n{B} V100 250000 -1 -"));
    let names = await_watts(&mut meters, &[70.0, 250.0]);
    assert_eq!(names, [format!("{A} GPU-c4a646d7 CUDA0"), format!("{B} GPU-6a96bd13 CUDA2")]);
    let draw = read_until(&mut meters, |draw| draw.gpus.len() == 2);
    assert!(draw.total.joules() >= 320.0 + draw.idle.joules() - 1e-3);
    assert_eq!(draw.quality, Quality::Modelled);
}

#[test]
fn the_energy_counter_comes_before_the_momentary_draw() {
    let (_tree, mut meters) = nvidia(&format!("{A} H100 70000 300 -"));
    assert_eq!(await_watts(&mut meters, &[300.0]), [format!("{A} GPU-c4a646d7 CUDA0 OCL0")]);
}

#[test]
fn numbers_are_not_claimed_where_cuda_may_count_otherwise() {
    let (_tree, mut mixed) = nvidia(&format!("{A} T4 9000 -1 -\n{B} H100 70000 -1 -"));
    assert_eq!(await_watts(&mut mixed, &[9.0, 70.0])[1], format!("{B} GPU-6a96bd13"));
    let (_tree, mut sliced) =
        nvidia(&format!("{A} H100 9000 -1 -\n{B} H100 70000 -1 MIG-115b3463:7"));
    assert_eq!(await_watts(&mut sliced, &[9.0, 70.0])[1], format!("MIG-115b3463 {B} GPU-6a96bd13"));
}

/// What each of these jobs is charged for GPUs, when they run side by side through `draw`.
fn charges(draw: &Draw, assigned: &[&[&str]]) -> Vec<f64> {
    let mut splitter = Splitter::new(Moment::ZERO, Timestamp::MIN);
    for (number, gpus) in (1..).zip(assigned) {
        let job = Job {
            schedd: "submit".into(),
            id: JobId { cluster: 1, proc: 0 },
            submitted: None,
            user: "ann".into(),
            group: None,
            cores: 1,
            gpus: gpus.iter().map(|&name| name.into()).collect(),
        };
        splitter.start(AttemptId(number), "slot1".into(), Moment::ZERO);
        splitter.describe(AttemptId(number), job);
    }
    let end = Moment::ZERO + SECOND.awake;
    splitter.add(Moment::ZERO..end, Power::Awake(draw.clone()));
    let Some(Entry::Sample(sample)) = splitter.settle(end, 4).pop() else { panic!("no sample") };
    assert_eq!(sample.total, draw.total);
    sample.shares.iter().map(|share| share.gpu.joules().round()).collect()
}

#[test]
fn a_job_on_mig_slices_pays_by_their_sizes_and_not_for_the_rest_of_the_card() {
    let old = format!("MIG-{A}/1/0");
    let (_tree, mut meters) = nvidia(&format!("{A} A100 280000 -1 MIG-one:1,MIG-two:2,{old}:3"));
    let draw = read_until(&mut meters, |draw| !draw.gpus.is_empty());
    assert_eq!(charges(&draw, &[&["MIG-one"]]), [40.0]);
    assert_eq!(charges(&draw, &[&["MIG-one"], &["MIG-two", &old]]), [40.0, 200.0]);
    assert_eq!(charges(&draw, &[&["GPU-c4a646d7"]]), [280.0]);
}

#[test]
fn an_intel_gpu_adds_its_card_counter_and_not_the_package_or_tiles_inside_it() {
    let tree = Tree::new();
    let counters = [(0, "xe", 1, "card", 150), (0, "xe", 2, "pkg", 110), (1, "xe", 2, "pkg", 30)];
    let i915 = [(2, "i915", 1, "", 40), (3, "i915_gt0", 1, "", 35)];
    let at_second = |second: u64| {
        for (hwmon, chip, channel, label, watts) in counters.into_iter().chain(i915) {
            let folder = format!("class/hwmon/hwmon{hwmon}");
            tree.put(&format!("{folder}/name"), chip);
            tree.put(&format!("{folder}/energy{channel}_label"), label);
            tree.put(&format!("{folder}/energy{channel}_input"), second * watts * 1_000_000);
        }
    };
    at_second(5000);
    let mut meters = tree.open();
    let mut read = |second| {
        at_second(second);
        meters.read(SECOND)
    };
    let draw = read(5001);
    assert_eq!(charges(&draw, &[&["OCL0"], &["OCL1"], &["OCL2"]]), [150.0, 30.0, 40.0]);
    assert_eq!(draw.inputs.gpus.unwrap().joules(), 220.0);
    assert!(draw.total.joules() >= 220.0 + draw.idle.joules() - 1e-3);
    let after_a_reset = read(3);
    assert!(after_a_reset.gpus.is_empty() && after_a_reset.total.joules() > 220.0);
}

#[test]
fn a_late_driver_and_a_lost_gpu_are_taken_up_when_they_come() {
    let (tree, mut meters) = nvidia("");
    await_watts(&mut meters, &[]);
    for (second, watts) in [("T4", &[9.0, 70.0][..]), ("lost", &[9.0]), ("T4", &[9.0, 70.0])] {
        tree.put("gpus", format!("{A} T4 9000 -1 -\n{B} {second} 70000 -1 -"));
        await_watts(&mut meters, watts);
    }
}

#[test]
fn amd_gpus_count_under_rocms_numbers_and_an_apu_does_not() {
    let tree = Tree::new();
    tree.put("class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\ndrm_render_minor 0");
    for (hwmon, node, file, watts) in
        [(0, 3, "average", 200), (1, 1, "input", 45), (2, 2, "input", 90)]
    {
        let put =
            |file: &str, value: &str| tree.put(&format!("class/hwmon/hwmon{hwmon}/{file}"), value);
        put("name", "amdgpu");
        put(&format!("power1_{file}"), &format!("{watts}000000"));
        put(&format!("device/drm/renderD13{hwmon}/dev"), "");
        let properties = format!("simd_count 440\ndrm_render_minor 13{hwmon}");
        tree.put(&format!("class/kfd/kfd/topology/nodes/{node}/properties"), properties);
    }
    tree.put("class/hwmon/hwmon1/in1_label", "vddnb");
    tree.put("class/hwmon/hwmon2/device/unique_id", "b0c0cb9338716a18");
    tree.put("class/hwmon/hwmon2/device/device", "0x740f");
    let mut meters = tree.open();
    let expected = [
        "amdgpu:hwmon0 GPU2 OCL2",
        "amdgpu:hwmon2 GPU1 OCL1 GPU-b0ff740f-0000-1000-80c0-cb9338716a18 GPU-b0ff740f",
    ];
    assert_eq!(await_watts(&mut meters, &[200.0, 90.0]), expected);
    tree.put("class/hwmon/hwmon0/device/power/runtime_status", "suspended");
    tree.put("class/hwmon/hwmon2/power1_input", 4_294_967_295_000_u64);
    await_watts(&mut meters, &[0.0]);
}
