//! Ads as each version of the startd writes them.

use roost_condor::{Ad, starter_exit};
use roost_model::Exit;

/// A process that ran from 1000 to 1060, with `more` laid over its ad.
fn exit(more: &[&str]) -> Exit {
    let ad = "JobStatus = 4\nStarterExitStatus = 0\nJobStartDate = 1000\nJobDuration = 60.2\n\
              ExitBySignal = false\nExitCode = 0\nExitSignal = 15";
    starter_exit(&Ad::parse(&format!("{ad}\n{}", more.join("\n"))))
}

const NO_TICKETS: &str = "BytesSent = 0.0";

#[test]
fn only_a_ticket_dated_at_the_exit_proves_it() {
    let dated = |when| exit(&[&format!("ToE = [ How = \"OF_ITS_OWN_ACCORD\"; When = {when} ]")]);
    assert_eq!(dated(1060), Exit::Code(0));
    for stale_or_forged in [999, 1000, 1030, 2000] {
        assert_eq!(dated(stale_or_forged), Exit::Interrupted);
    }
}

#[test]
fn without_tickets_an_exit_counts_unless_something_stopped_it() {
    assert_eq!(exit(&[NO_TICKETS]), Exit::Code(0));
    assert_eq!(exit(&[NO_TICKETS, "ExitBySignal = true", "ExitSignal = 11"]), Exit::Signal(11));
    for sign in [
        "VacateReasonCode = 1009",
        "BadputCausedByDraining = true",
        "ExitBySignal = true",
        "SuccessCheckpointExitCode = 0",
        "JobDuration = undefined",
    ] {
        assert_eq!(exit(&[NO_TICKETS, sign]), Exit::Interrupted, "{sign}");
    }
}

#[test]
fn a_starter_that_dies_or_loses_its_shadow_is_lost() {
    assert_eq!(exit(&[NO_TICKETS, "JobStatus = 3", "StarterExitStatus = 9"]), Exit::Lost);
    assert_eq!(exit(&[NO_TICKETS, "StarterExitStatus = 512"]), Exit::Lost);
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn field_data_machine_ad() {
    let data = std::env::var("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA names the data folder");
    let ad = Ad::parse(&std::fs::read_to_string(data + "/condor-logs/small1slot.ad").unwrap());
    assert_eq!(
        ["State", "Activity", "JobId"].map(|n| ad.string(n).unwrap()),
        ["Claimed", "Busy", "2.0"]
    );
    let numbers = ["Cpus", "DetectedCpus", "Memory", "JobStart"].map(|n| ad.integer(n).unwrap());
    assert_eq!(numbers, [1, 8, 15940, 1_417_808_369]);
    let id = roost_condor::GlobalJobId::parse(&ad.string("GlobalJobId").unwrap()).unwrap();
    assert_eq!(
        (id.schedd.as_str(), id.submitted.unwrap().seconds()),
        ("ingwe.cs.wisc.edu", 1_417_808_351)
    );
}
