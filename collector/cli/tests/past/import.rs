//! Imports are repeatable, and never count what an agent measured.

use roost_model::{Entry, Exit, Timestamp};
use roost_store::Ledger;
use roost_store::accounts::{Delivery, News};
use serde_json::{Value, json};

use crate::fixture::*;
use crate::*;

impl Desk {
    /// How many attempts were added, detailed, unchanged and metered.
    fn import(&self, text: &str, flags: &str) -> Value {
        self.write("file", text);
        self.columns(&format!("import file {flags}"), "added detailed unchanged metered")[0].take()
    }

    fn attempts(&self) -> Value {
        self.columns("report --by attempt", "attempt user node seconds outcome it_joules quality")
    }

    /// The agent on w2 reports the job's second attempt, by a clock that is `ahead`.
    fn agent_reports(&self, ahead: i64, exit: Exit) {
        let mut store = crate::postgres::create_ledger(&self.0.path().join("ledger"));
        let node = node(&mut store, "w2");
        let facts = roost_model::NodeFacts { machine: Some("w2.example.org".into()), ..facts() };
        let news = News::Connected { facts, clock: at(ahead) };
        store.ingest(&[Delivery { news, ..delivery(node, Vec::new()) }]).unwrap();
        let attempt = Entry::Attempt(attempt(2, "ann", 150 + ahead, 200, exit));
        let sample = Entry::Sample(sample(1, 150 + ahead, 200, &[2]));
        send(&mut store, node, numbered(1, [attempt, sample]));
    }
}

fn both_declared(user: Option<&str>) -> Value {
    json!([
        [1, user, "w1.example.org", 100, "evicted", 1000, "declared"],
        [2, user, "w2.example.org", 200, "completed", 2000, "declared"],
    ])
}

#[test]
fn an_import_is_logged_once_and_shows_as_the_audit_does() {
    let (desk, log) = (Desk::new(), story().concat());
    assert_eq!(desk.import(&log, "--watts 10"), json!([2, 0, 0, 0]));
    assert_eq!(desk.import(&log, "--watts 10"), json!([0, 0, 2, 0]));
    assert_eq!(desk.attempts(), both_declared(None));
    for by in ["attempt", "job", "node", "month"] {
        // Without a filter, a report by date has columns for the whole pool too.
        let [audit, report] = ["audit file --watts 10", "report --schedd submit"]
            .map(|command| desk.ok(&format!("{command} --by {by} --format csv")).out);
        assert_eq!(audit, report);
    }
    let change = "imported file: attempts added 2, given more detail 0";
    assert_eq!(desk.columns("changes", "change"), json!([[change]]));
    assert_eq!(desk.columns("job 7.0", "facility_joules"), json!([[1000], [2000]]));
    assert_eq!(desk.columns("nodes", "node"), json!([]));
    desk.ok("verify");
    desk.ok("pue set 2");
    assert_eq!(desk.columns("report", "facility_joules"), json!([[6000]]));
}

#[test]
fn overlapping_files_only_add_detail_in_any_order() {
    let files = [story()[..2].concat(), story()[3..].concat(), story().concat(), history()];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2], [2, 0, 3, 1]] {
        let desk = Desk::new();
        order.iter().for_each(|&file| drop(desk.import(&files[file], "--watts 10")));
        assert_eq!(desk.attempts(), both_declared(Some("ann")), "{order:?}");
        let changes = desk.columns("changes", "change");
        files.iter().for_each(|file| drop(desk.import(file, "--watts 10")));
        assert_eq!(desk.columns("changes", "change"), changes, "{order:?}");
    }
}

#[test]
fn a_measured_attempt_wins_whichever_arrives_first_and_whatever_its_clock() {
    let expected = json!([
        [1, "ann", "w1.example.org", 100, "evicted", 1000, "declared"],
        [2, "ann", "w2", 200, "completed", 5000, "measured"],
    ]);
    for ahead in [0, -110, 1000] {
        let (early, late) = (Desk::new(), Desk::new());
        early.agent_reports(ahead, Exit::Code(0));
        assert_eq!(early.import(&story().concat(), "--watts 10"), json!([1, 0, 0, 1]));
        assert_eq!(late.import(&story().concat(), "--watts 10"), json!([2, 0, 0, 0]));
        late.agent_reports(ahead, Exit::Code(0));
        for desk in [early, late] {
            assert_eq!(desk.attempts(), expected, "{ahead}");
            assert_eq!(desk.columns("report", "attempts it_joules"), json!([[2, 6000]]));
            desk.ok("verify");
        }
    }
}

#[test]
fn a_history_adds_only_the_runs_that_no_agent_reported() {
    let desk = Desk::new();
    desk.agent_reports(0, Exit::Code(0));
    assert_eq!(desk.import(&history(), "--watts 10"), json!([1, 0, 0, 1]));
    assert_eq!(desk.columns("report", "attempts seconds it_joules"), json!([[2, 300, 6000]]));
}

#[test]
fn a_history_after_the_log_adds_no_attempt() {
    let desk = Desk::new();
    desk.import(&story().concat(), "--watts 10");
    assert_eq!(desk.import(&history(), "--watts 10"), json!([0, 2, 0, 0]));
}

/// HTCondor's own files of one pool, whose jobs ended in every way that it has.
#[test]
fn files_imported_one_by_one_give_the_attempts_of_their_audit() {
    let recorded = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/condor/tests/recorded");
    let mut files = ["user.log", "epoch_history", "queue", "history", "startd_history"];
    for _ in 0..3 {
        let desk = Desk::new();
        for file in files {
            desk.write(file, std::fs::read(format!("{recorded}/{file}")).unwrap());
            desk.ok(&format!("import {file} --watts 10"));
        }
        let names = "schedd job attempt user node outcome";
        let audit = desk.columns(&format!("audit {} --by attempt", files.join(" ")), names);
        assert_eq!(audit.as_array().unwrap().len(), 37);
        assert_eq!(desk.columns("report --by attempt", names), audit, "{files:?}");
        files.rotate_left(2);
    }
}

#[test]
fn time_that_a_node_metered_is_not_charged_again() {
    let desk = Desk::new();
    desk.agent_reports(0, Exit::Code(0));
    desk.import(&[started(8, 200, "w2", 1), finished(8, 300)].concat(), "--watts 10");
    let rows = desk.columns("report", "job seconds it_joules");
    assert_eq!(rows, json!([["8.0", 100, null], ["7.0", 200, 5000]]));
    let note = desk.columns("report --by attempt", "note")[0][0].to_string();
    assert!(note.contains("its node was metered"), "{note}");
}

#[test]
fn an_attempt_that_ran_while_its_agent_was_down_is_listed_as_unmetered() {
    let desk = Desk::new();
    desk.agent_reports(0, Exit::Code(0));
    let mut store = Ledger::open(&desk.0.path().join("ledger")).unwrap();
    let w1 = node(&mut store, "w1");
    send(&mut store, w1, numbered(1, [Entry::Attempt(attempt(1, "ann", 0, 100, Exit::Lost))]));
    let listed = desk.columns("statement 2026-11 --part unmetered", "job node seconds");
    assert_eq!(listed, json!([["7.0", "w1", 100]]));
}

#[test]
fn a_log_read_in_the_wrong_zone_is_not_a_second_set_of_attempts() {
    let desk = Desk::new();
    desk.import(&story().concat(), "--watts 10 --timezone Asia/Kolkata");
    assert!(desk.ok("import file --watts 10").said.contains("check --timezone"));
    let as_first = json!([["2026-10-31T18:30:00Z"], ["2026-10-31T18:32:30Z"]]);
    assert_eq!(desk.columns("report --by attempt", "start"), as_first);
    desk.ok("import --remove file");
    desk.ok("import file --watts 10");
    let starts = json!([["2026-11-01T00:00:00Z"], ["2026-11-01T00:02:30Z"]]);
    assert_eq!(desk.columns("report --by attempt", "start"), starts);

    let desk = Desk::new();
    desk.agent_reports(0, Exit::Code(0));
    assert_eq!(desk.import(&story().concat(), "--timezone Europe/Madrid"), json!([1, 0, 0, 1]));
}

#[test]
fn importing_again_without_the_year_moves_nothing_to_another_year() {
    let desk = Desk::new();
    desk.import(
        &story().concat().replace("2026-11-01", "11/01").replace("2026-10-31", "10/31"),
        "--watts 10 --year 2020",
    );
    assert!(desk.ok("import file --watts 10").said.contains("roost import --remove"));
    assert_eq!(desk.columns("report --by month", "month it_joules"), json!([["2020-11", 3000]]));
}

#[test]
fn a_statement_of_energy_that_no_intensity_covers_has_unknown_carbon() {
    let desk = Desk::new();
    desk.import(&story().concat(), "--watts 3600");
    desk.ok("carbon set 200 --source Supplier --from 2026-12-01");
    desk.write("centres.csv", "user,cost centre\nann,Physics\n");
    desk.ok("cost-centres load centres.csv");
    desk.write("history", history());
    desk.ok("import history --watts 3600");
    let total = |part: &str| {
        let line = format!("statement 2026-11 --part {part}");
        desk.columns(&line, "co2e_kg no_carbon_kwh").as_array().unwrap().last().cloned()
    };
    for part in ["lines", "centres", "reconciliation"] {
        assert_eq!(total(part), Some(json!([null, 0.3])), "{part}");
    }
}

#[test]
fn quick_retries_and_a_number_used_again_stay_apart() {
    let desk = Desk::new();
    let retry = |start| [started(7, start, "w1", 1), evicted(7, start + 1)].concat();
    desk.import(&[submitted(7, 0), retry(10)].concat(), "--watts 10");
    let again = [submitted(7, 86_400), retry(86_410)].concat();
    let log = [submitted(7, 0), retry(10), retry(11), retry(12), again].concat();
    assert_eq!(desk.import(&log, "--watts 10"), json!([3, 0, 1, 0]));
    assert_eq!(desk.columns("report", "attempts"), json!([[3], [1]]));
}

#[test]
fn other_watts_need_the_first_import_removed() {
    let desk = Desk::new();
    desk.import(&story().concat(), "--watts 99");
    assert!(desk.ok("import file --watts 10").said.contains("roost import --remove"));
    assert_eq!(desk.columns("report", "it_joules"), json!([[29700]]));
    assert_eq!(desk.columns("import --remove file", "removed"), json!([[2]]));
    assert_eq!(desk.attempts(), json!([]));
    desk.ok("import file --watts 10");
    assert_eq!(desk.attempts(), both_declared(None));
}

#[test]
fn a_schedds_word_gives_checkpoints_and_the_unmetered_list_but_no_energy() {
    use roost_core::accounts::past::Recorded;
    let desk = Desk::new();
    let heard = |cluster, host: &str| Recorded {
        number: 1,
        submitted: Some(at(-60)),
        node: Some(host.into()),
        end: Some(at(350)),
        outcome: roost_model::Outcome::Evicted,
        checkpoint: Some(at(310)),
        is_from_schedd: true,
        ..Recorded::new(roost_model::JobId { cluster, proc: 0 }, at(150))
    };
    let mut store = crate::postgres::create_ledger(&desk.0.path().join("ledger"));
    store.hear(&[heard(7, "w2.example.org"), heard(8, "w3.example.org")]).unwrap();
    desk.agent_reports(0, Exit::Interrupted);
    let rows = desk.columns("report", "job facility_joules wasted_facility_joules");
    assert_eq!(rows, json!([["7.0", 5000, 1000]]));
    let mut listed = |since| {
        let (period, mut nodes) = (roost_model::Period::new(since, Timestamp::MAX), Vec::new());
        store
            .snapshot()
            .unwrap()
            .each_unmetered(period, |one| nodes.push(one.node.to_string()))
            .unwrap();
        nodes
    };
    assert_eq!(listed(at(349)), ["w3.example.org"]);
    assert!(listed(at(350)).is_empty());
}
