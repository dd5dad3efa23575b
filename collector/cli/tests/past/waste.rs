//! Projects, failures and unused resources, as histories and event logs give them.

use serde_json::json;

use super::{Desk, ad, event, started, submitted};

const HOUR: [i64; 2] = [0, 3600];

#[test]
fn a_history_gives_the_same_waste_audited_and_imported() {
    let desk = Desk::new();
    let ads = [
        "ProjectName = \"p\"\nGrant = \"g\"\nAcctGroup = \"portal\"\nAcctGroupUser = \"zoe\"\n\
         ExitBySignal = false\nExitCode = 3\nRemoteUserCpu = 3600.0\nRequestMemory = 2048",
        "ProjectName = \"q\"\nExitBySignal = false\nExitCode = 0\nRemoteUserCpu = 900.0\n\
         RequestMemory = 8192\nResidentSetSize = 1048576\nRequestGPUs = 1\nGPUsAverageUsage = 0.25",
        "",
    ];
    desk.write("history", (1..).zip(ads).map(|(n, more)| ad(n, HOUR, more)).collect::<String>());
    desk.write(
        "machines.csv",
        "node,watts,cores,gpus,gpu_watts,memory_gib,hs23\nw1,600,4,1,200,8,10\n",
    );
    let columns = "project core_hours cpu_hours gpu_hours memory_gib_hours memory_used_gib_hours \
                   hs23_hours failed_facility_joules";
    let causes = "project idle_gpus_facility_joules unused_cores_facility_joules \
                  unused_memory_facility_joules all_waste_facility_joules";
    desk.ok("import history --machines machines.csv");
    for command in ["audit history --machines machines.csv", "report"] {
        assert_eq!(
            desk.columns(&format!("{command} --by project"), columns),
            json!([
                ["p", 1, 1, 0, 2, null, 10, 360_000],
                ["q", 1, 0.25, 1, 8, 1, 10, 0],
                [null, 1, null, 0, null, null, 10, null]
            ])
        );
        let wasted = desk.columns(&format!("{command} --by project --wasted"), causes);
        assert_eq!(wasted[1], json!(["p", 0, 0, 0, 360_000]));
        // Three quarters of the GPU's 200 W and of the core's 100 W, and three more cores' 100 W.
        let joules = wasted[0].as_array().unwrap()[1..].iter().map(|cell| cell.as_f64().unwrap());
        let watts: Vec<f64> = joules.map(|joules| (joules / 3600.0).round()).collect();
        assert_eq!(watts, [150.0, 75.0, 300.0, 525.0]);
        let people = format!("{command} --by group-user --group Portal");
        assert_eq!(desk.columns(&people, "group_user"), json!([["zoe"]]));
        assert_eq!(desk.run(&format!("{command} --group port")).status, 2);
    }
    for (attribute, first) in [("grant", "g"), ("AcctGroup", "portal")] {
        let line = format!("audit history --watts 9 --by project --project-attribute {attribute}");
        assert_eq!(desk.columns(&line, "project"), json!([[first], [null]]));
    }
    assert!(desk.run("audit history --by cost-centre").said.contains("roost import"));
}

#[test]
fn an_event_log_gives_the_exit_the_memory_and_the_use_of_gpus() {
    let desk = Desk::new();
    let end = "Job terminated.\n\t(0) Abnormal termination (signal 11)\n\
        \tPartitionable Resources :    Usage  Request Allocated Assigned\n\
        \t   Cpus                 :                 2         2 \n\
        \t   Gpus (Average)       :     0.50        1         1 \"GPU-a\"\n\
        \t   Memory (MB)          :      512     2048      2176 ";
    desk.write("log", [submitted(1, 0), started(1, 0, "w1", 2), event(5, 1, 3600, end)].concat());
    let columns = "failed_facility_joules gpu_hours gpu_used_hours memory_mib memory_used_mib";
    assert_eq!(
        desk.columns("audit log --watts 100 --by attempt", columns),
        json!([[360_000, 1, 0.5, 2048, 512]])
    );
}
