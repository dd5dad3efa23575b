//! How attempts share a machine and its GPUs.

use serde_json::{Value, json};

use crate::*;

/// The energy of each job in `history`, which its audit and its import must agree on.
#[track_caller]
fn joules(history: &str, machines: &str, flags: &str) -> Value {
    let desk = Desk::new();
    desk.write("history", history);
    desk.write("m.csv", machines);
    let line = format!("history --machines m.csv {flags}");
    desk.ok(format!("import {line}").trim());
    let audit = desk.columns(format!("audit {line}").trim(), "it_joules");
    assert_eq!(desk.columns("report", "it_joules"), audit);
    audit.as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

#[test]
fn twelve_jobs_side_by_side_are_charged_what_the_machine_drew() {
    let desk = Desk::new();
    desk.write("history", (1..=12).map(|job| ad(job, [0, 7200], "")).collect::<String>());
    let kwh = |flags| desk.columns(&format!("audit history --by user {flags}"), "facility_kwh");
    assert_eq!(kwh("--watts 500"), json!([[1]]));
    assert_eq!(kwh("--watts 500 --cores 24"), json!([[0.5]]));
    assert_eq!(kwh("--watts 500 --split whole-node"), json!([[12]]));
    assert_eq!(desk.ok("audit history --watts 500").said, "");
}

#[test]
fn a_machine_is_divided_by_cores_while_it_is_shared_and_whole_while_it_is_not() {
    let history = ad(1, [0, 100], "") + &ad(2, [60, 200], "RequestCpus = 3");
    assert_eq!(joules(&history, "node,watts\nw1,100", ""), json!([7000, 13_000]));
    assert_eq!(joules(&history, "node,watts\nw1,100", "--cores 10"), json!([1000, 4200]));

    let desk = Desk::new();
    desk.write("history", history);
    desk.ok("import history --watts 100");
    for command in ["audit history --watts 100", "report"] {
        let part = |flags| desk.columns(&format!("{command} {flags}"), "it_joules");
        assert_eq!(part("--until 2026-11-01T00:01:20"), json!([[6500], [1500]]));
        assert_eq!(part("--since 2026-11-01T00:01:20"), json!([[500], [11_500]]));
    }
    assert_eq!(desk.columns("job 1.0", "facility_joules"), json!([[7000]]));
}

#[test]
fn files_imported_apart_divide_a_machine_as_they_do_together() {
    let desk = Desk::new();
    for job in 1..=2 {
        desk.write(&format!("history{job}"), ad(job, [0, 100], ""));
        desk.ok(&format!("import history{job} --watts 100"));
    }
    assert_eq!(desk.columns("report", "it_joules"), json!([[5000], [5000]]));
}

#[test]
fn a_job_pays_for_its_gpus_and_for_its_cores_share_of_the_rest() {
    let history = ad(1, [0, 100], "RequestGPUs = 4") + &ad(2, [0, 100], "RequestCpus = 3");
    let sized = "node,watts,cores,gpus,gpu_watts\nw1,2400,64,4,440";
    assert_eq!(joules(&history, sized, ""), json!([177_000, 3000]));
    let no_cores = "node,watts,GPUs,GPU watts\nw1,2400,4,440";
    assert_eq!(joules(&history, no_cores, ""), json!([192_000, 48_000]));
    let log = started(1, 0, "w1", 1).replace("\n...", "\n\tGPUs = 2\n...") + &finished(1, 100);
    assert_eq!(joules(&log, sized, ""), json!([89_000]));
    let computed = ad(1, [0, 100], "RequestGPUs = Scale * 2\nAssignedGPUs = \"GPU-a,GPU-b\"");
    assert_eq!(joules(&computed, sized, ""), json!([89_000]));
}

#[test]
fn without_the_gpus_watts_a_gpu_job_is_unknown_unless_it_had_the_whole_machine() {
    let (gpu, cpu) = (ad(1, [0, 100], "RequestGPUs = 4"), ad(2, [0, 100], ""));
    let (sized, plain) = ("node,watts,cores\nw1,2400,64", "node,watts\nw1,2400");
    assert_eq!(joules(&(gpu.clone() + &cpu), sized, ""), json!([null, 3750]));
    assert_eq!(joules(&(gpu.clone() + &cpu), plain, ""), json!([null, 120_000]));
    assert_eq!(joules(&gpu, plain, ""), json!([240_000]));

    let desk = Desk::new();
    desk.write("history", gpu);
    let said = desk.ok("import history --watts 2400 --cores 64").said;
    assert!(said.contains("`gpus` and `gpu_watts`"), "{said}");
    desk.write("m.csv", "node,watts,cores,gpus,gpu_watts\nw1,2400,64,4,440");
    desk.ok("import history --machines m.csv");
    assert_eq!(desk.columns("report", "it_joules"), json!([[177_000]]));
    desk.write("m.csv", "node,watts,cores,gpus,gpu_watts\nw1,2400,64,4,1760");
    let Output { status, said, .. } = desk.run("audit history --machines m.csv");
    assert!(status == 2 && said.contains("the draw of one GPU"), "{said}");
}

#[test]
fn a_machine_is_one_however_its_name_is_spelt_and_two_domains_are_two_machines() {
    let on = |names: &[&str]| {
        let one = |(job, name): (u32, &&str)| ad(job, [0, 90], "").replace("w1.example.org", name);
        joules(&(1..).zip(names).map(one).collect::<String>(), "node,watts\n*,100", "")
    };
    assert_eq!(on(&["g1", "G1.example.org", "g1.example.org"]), json!([3000, 3000, 3000]));
    assert_eq!(on(&["g1.a.org", "g1.b.org", "g1-b", "g1.A"]), json!([4500, 9000, 9000, 4500]));
}

#[test]
fn attempts_that_hold_more_than_a_machine_is_said_to_have_are_charged_its_watts_and_no_more() {
    let history = ad(1, [0, 100], "") + &ad(2, [60, 200], "RequestCpus = 3");
    assert_eq!(joules(&history, "node,watts\nw1,100", "--cores 2"), json!([4000, 13_000]));
    let history = ad(1, [0, 100], "RequestGPUs = 2") + &ad(2, [0, 100], "RequestGPUs = 2");
    let sized = "node,watts,cores,gpus,gpu_watts\nw1,1000,10,2,400";
    assert_eq!(joules(&history, sized, ""), json!([42_000, 42_000]));
}

#[test]
fn a_job_whose_gpus_are_an_expression_is_unknown_unless_the_machine_has_none() {
    let history = ad(1, [0, 100], "RequestGPUs = Scale * 2");
    let on =
        |gpus| joules(&history, &format!("node,watts,cores,gpus,gpu_watts\nw1,1000,10,{gpus}"), "");
    assert_eq!(["2,400", ",", "0,"].map(on), [json!([null]), json!([null]), json!([10_000])]);
}

#[test]
fn summed_earlier_runs_are_charged_only_where_their_share_is_known() {
    let with = |flags| joules(&history(), "node,watts\n*,100", flags);
    assert_eq!(with(""), json!([30_000]));
    let crowded = history() + &ad(8, [0, 100], "") + &ad(9, [0, 100], "");
    assert_eq!(joules(&crowded, "node,watts\n*,100", ""), json!([20_000, 5000, 5000]));
    assert_eq!(with("--cores 4"), json!([15_000]));
    assert_eq!(with("--split whole-node"), json!([30_000]));
}
