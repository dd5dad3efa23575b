//! The files in `cases`, each in the shape of a kind of job that is easily miscounted.

use serde_json::{Value, json};

use crate::*;

impl Desk {
    /// The columns of `files`' audit at 1,000 W, which importing them one by one must give too.
    #[track_caller]
    fn figures(files: &str, by: &str, names: &str) -> Value {
        let desk = Self::with_cases(files);
        let audit = desk.columns(&format!("audit {files} --watts 1000 --by {by}"), names);
        let forwards: Vec<&str> = files.split(' ').collect();
        for order in [forwards.clone(), forwards.into_iter().rev().collect()] {
            let desk = Self::with_cases(files);
            order.iter().for_each(|file| drop(desk.ok(&format!("import {file} --watts 1000"))));
            assert_eq!(desk.columns(&format!("report --by {by}"), names), audit, "{order:?}");
        }
        audit
    }
}

#[test]
fn a_parallel_job_is_one_attempt_on_three_machines() {
    for files in ["parallel.log", "parallel.history", "parallel.log parallel.history"] {
        let total = Desk::figures(files, "job", "attempts facility_kwh wasted_facility_joules");
        assert_eq!(total, json!([[1, 3, 0]]), "{files}");
        let rows = Desk::figures(files, "node", "node it_joules");
        let nodes = [1, 2, 3].map(|node| json!([format!("n{node}.example.org"), 3_600_000]));
        assert_eq!(rows, json!(nodes), "{files}");
        let rows = Desk::figures(files, "attempt", "attempt outcome");
        assert_eq!(rows, json!(vec![json!([1, "completed"]); 3]), "{files}");
    }
}

#[test]
fn a_job_removed_while_running_is_removed_and_a_file_with_no_banner_is_whole() {
    let file = "removed-while-running.history";
    assert_eq!(
        Desk::figures(file, "attempt", "seconds outcome note"),
        json!([[600, "removed", null]])
    );
    assert_eq!(Desk::with_cases(file).ok(&format!("audit {file} --watts 1")).said, "");
}

#[test]
fn a_routed_job_counts_once() {
    for files in ["routed.history", "routed.log"] {
        assert_eq!(
            Desk::figures(files, "job", "job facility_kwh"),
            json!([["71.0", 1]]),
            "{files}"
        );
    }
    // The two files put its start a minute apart.
    let both = Desk::figures("routed.log routed.history", "job", "job attempts facility_kwh");
    assert_eq!(both, json!([["71.0", 1, 1]]));
}

#[test]
fn an_owner_cannot_pass_a_job_off_as_routed() {
    let desk = Desk::new();
    desk.write("history", ad(1, [0, 3600], "RoutedToJobId = \"2.0\""));
    assert_eq!(desk.columns("audit history --watts 1000", "facility_kwh"), json!([[1]]));
}

#[test]
fn dagman_and_local_jobs_are_free_without_a_shared_port() {
    for files in ["no-shared-port.log", "no-shared-port.log no-shared-port.history"] {
        assert_eq!(
            Desk::figures(files, "job", "job facility_kwh"),
            json!([["81.0", 1]]),
            "{files}"
        );
    }
}

#[test]
fn where_a_log_names_no_slots_the_history_tells_a_local_job_from_one_on_the_submit_hosts_startd() {
    let old_log = |desk: &Desk| {
        let log = std::fs::read_to_string(desk.0.path().join("no-shared-port.log")).unwrap();
        desk.write("old.log", log.replace("\tSlotName: slot1_1@w1.example.org\n", ""));
    };
    for files in ["old.log no-shared-port.history", "no-shared-port.history old.log"] {
        let desk = Desk::with_cases("no-shared-port.log no-shared-port.history");
        old_log(&desk);
        assert_eq!(desk.columns("audit old.log", "job"), json!([["81.0"], ["82.0"]]));
        assert_eq!(desk.columns(&format!("audit {files}"), "job"), json!([["81.0"]]));
        files.split(' ').for_each(|file| drop(desk.ok(&format!("import {file} --watts 1000"))));
        assert_eq!(desk.columns("report", "job facility_kwh"), json!([["81.0", 1]]), "{files}");
    }
}

#[test]
fn a_range_of_nodes_is_its_names_and_no_others() {
    let desk = Desk::with_cases("node-ranges.csv node-ranges.history");
    let audit = |flags, names| {
        desk.columns(
            &format!("audit node-ranges.history --machines node-ranges.csv {flags}"),
            names,
        )
    };
    assert_eq!(audit("--by attempt", "watts"), json!([[900], [900], [100], [2000]]));
    assert_eq!(audit("--by user", "facility_kwh"), json!([[3.9]]));
}

#[test]
fn a_trace_with_only_max_nodes_has_that_many_cpus() {
    let desk = Desk::with_cases("max-nodes-only.swf");
    let line = "simulate schedule max-nodes-only.swf --policy fcfs";
    assert_eq!(desk.columns(line, "jobs mean_wait_s"), json!([[2, 45]]));
}

#[test]
fn a_traces_partial_executions_are_not_jobs_and_a_parallel_job_is_one() {
    let desk = Desk::with_cases("parallel.log");
    let line = |job, run, status| {
        format!("{job} 0 0 {run} 2 -1 -1 -1 -1 -1 {status} 1 1 -1 -1 -1 -1 -1\n")
    };
    let lines = [line(1, 100, 1), line(1, 60, 2), line(1, 40, 3), line(2, 5, 2), line(2, 6, 4)];
    desk.write("t.swf", lines.concat());
    let replay = |file| {
        desk.columns(
            &format!("simulate schedule {file} --cpus 8 --policy fcfs"),
            "jobs core_seconds",
        )
    };
    assert_eq!(replay("t.swf"), json!([[2, 222]]));
    assert_eq!(replay("parallel.log"), json!([[1, 10_800]]));
}

#[test]
fn a_record_with_impossible_dates_is_damaged() {
    let desk = Desk::new();
    let in_1970 = 5 - fixture::at(0).seconds();
    let files = [
        ad(1, [100, 0], "") + &ad(2, [in_1970, 100], ""),
        [started(1, 100, "w1", 1), finished(1, 0), started(2, in_1970, "w1", 1), finished(2, 100)]
            .concat(),
    ];
    for file in files {
        desk.write("file", file + &ad(3, [0, 100], ""));
        assert_eq!(desk.columns("audit file --watts 17", "job it_joules"), json!([["3.0", 1700]]));
        let said = desk.ok("audit file --watts 17").said;
        assert_eq!(said.matches("its dates are impossible").count(), 2, "{said}");
    }
}

#[test]
fn where_the_request_is_an_expression_the_slot_gives_the_cores() {
    let desk = Desk::new();
    let request = "RequestCpus = ifThenElse(WantWholeNode, TotalCpus, 1)";
    let table = "Job terminated.\n\tPartitionable Resources :    Usage  Request Allocated\n\
                 \t   Cpus                 :        1                  8";
    let files = [
        ad(1, [0, 100], &format!("{request}\nCpusProvisioned = 8")),
        ad(1, [0, 100], &format!("{request}\nMachineAttrCpus0 = 8")),
        ad(1, [0, 100], "RequestCpus = 8.0"),
        started(1, 0, "w1", 8) + &event(5, 1, 100, table),
    ];
    for file in files {
        desk.write("file", &file);
        let watts = desk.columns("audit file --watts 320 --cores 32 --by attempt", "watts");
        assert_eq!(watts, json!([[80]]), "{file}");
    }
}

#[test]
fn an_attempt_that_was_retried_is_waste_and_a_restart_from_a_checkpoint_is_not() {
    let requeued = "Job was evicted.\n\t(0) Job terminated and was requeued";
    let cases = [
        (requeued, "completed", 1000),
        ("Job was evicted. Code 1025 Subcode 0", "completed", 0),
        ("Job was evicted. Code 13 Subcode -1000", "evicted", 1000),
        ("Job was evicted. Code 12 Subcode 2", "held", 1000),
    ];
    for (ending, outcome, waste) in cases {
        let (desk, mut log) = (Desk::new(), story());
        log[2] = event(4, 7, 100, ending);
        desk.write("job.log", log.concat());
        desk.ok("import job.log --watts 10");
        for command in ["audit job.log --watts 10", "report"] {
            assert_eq!(
                desk.columns(command, "wasted_facility_joules"),
                json!([[waste]]),
                "{ending}"
            );
            assert_eq!(desk.columns(&format!("{command} --by attempt"), "outcome")[0][0], outcome);
        }
    }
}

#[test]
fn a_folder_gives_its_logs_and_names_what_else_it_holds() {
    let desk = Desk::new();
    for folder in ["logs/dag", "logs/spool/1", "empty"] {
        std::fs::create_dir_all(desk.0.path().join(folder)).unwrap();
    }
    desk.write("logs/dag/job.log", story().concat());
    desk.write("logs/job.sub", "executable = a.sh\nqueue\n");
    desk.write("logs/.job.ad", ad(2, [0, 9], ""));
    desk.write("logs/spool/history", ad(3, [500, 600], ""));
    desk.write("logs/spool/job_queue.log", "107 1 CreationTimestamp 5\n");
    desk.write("logs/spool/1/output", ad(4, [0, 9], ""));
    let expected = json!([["3.0", 1000], ["7.0", 3000]]);
    let jobs = |line| {
        let mut rows = desk.columns(line, "job it_joules");
        rows.as_array_mut().unwrap().sort_by_key(Value::to_string);
        rows
    };
    assert_eq!(jobs("audit logs --watts 10"), expected);
    assert!(desk.ok("import logs --watts 10").said.contains("histories: logs/job.sub"));
    assert_eq!(jobs("report"), expected);
    assert_eq!(desk.columns("import --remove logs/dag/job.log", "removed"), json!([[2]]));
    let Output { status, said, .. } = desk.run("audit empty");
    assert!(status == 2 && said.contains("holds no HTCondor"), "{said}");
}
