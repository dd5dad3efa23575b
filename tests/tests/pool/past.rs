//! HTCondor's own records agree with the agents', and show the attempts that no agent saw.

use std::collections::BTreeSet;

use roost_tests::{HostSpec, Job, JobSpec, Pool, Row, Site, User};
use roost_tests::{assert_close, eventually, wait_until};

const EPOCHS: &str = "/var/spool/condor/epoch_history";
/// The agents' times are within 2 s of the event log's, and an ad's dates are whole seconds.
const TOLERANCE_SECONDS: f64 = 3.0;

#[test]
#[ignore = "needs root"]
fn the_audits_of_the_logs_agree_with_the_agents_and_the_statement_lists_the_rest() {
    let mut hosts = Vec::from(Pool::usual_hosts());
    hosts.push(HostSpec::submit_host("submit"));
    let pool = Pool::boot(&hosts);
    pool.host("submit").configure_condor("99-no-epochs.conf", "JOB_EPOCH_HISTORY =\n");
    let mut site = Site::without_agents(pool);
    site.start_agent("worker1", &["--watts", "100"]);
    let checkpoints = JobSpec::sleeping_after(r#"mkdir "$JOB_DIR/saved" && sleep 3 && exit 85"#)
        .with("checkpoint_exit_code = 85")
        .with("should_transfer_files = YES");
    let vacated = site.pool.submit(&checkpoints.on("worker1"));
    let held = site.pool.submit(&JobSpec::sleeping().on("worker1"));
    let unmetered = site.pool.submit(&JobSpec::script("sleep 1").on("worker2"));
    let remote = Job::submit(site.pool.host("submit"), &JobSpec::script("sleep 1").on("worker2"));
    for job in [&vacated, &held] {
        job.wait_for_start(1);
        site.wait_for_charge(job, 1, 2.0);
    }
    vacated.order("condor_vacate_job");
    held.order("condor_hold");
    vacated.wait_for_start(2);
    vacated.finish();
    held.wait_for_event("Job was held");
    unmetered.wait_for_end(1);
    wait_until("the other schedd's history has its job", || {
        site.pool.host("submit").read("/var/spool/condor/history").contains("***")
    });
    site.audit(&[&vacated, &held]);
    let metered = site.roost.by("attempt");

    let manager = site.pool.manager();
    let publish = |path: &str, text: &str| manager.write(path, text, User::Root, 0o644);
    publish("/pool/machines.csv", "Node;Power (kW);Cores\nworker*;0,1;2\n");
    publish("/pool/jobs.log", &[&vacated, &held].map(|job| job.read("events.log")).concat());
    let read = |command: &[&str], file| {
        site.roost.rows(&[command, &[file, "--machines", "/pool/machines.csv"]].concat())
    };
    let audit = |file| read(&["audit", "--by", "attempt", "--node", "worker1*"], file);
    assert_agree(&audit("/pool/jobs.log"), &metered, &["outcome"]);
    eventually("the epoch history has every run", || {
        publish("/pool/epochs", &manager.read(EPOCHS));
        let rows = read(&["audit", "--by", "attempt"], "/pool/epochs");
        (rows.len() == 4).then_some(()).ok_or_else(|| format!("{rows:#?}"))
    });
    let epochs = audit("/pool/epochs");
    assert_agree(&epochs, &metered, &["schedd", "user"]);
    // Before HTCondor 25.4 an epoch's ad does not tell a hold from a removal.
    let outcomes: Vec<&str> = epochs.iter().map(|row| row.text("outcome")).collect();
    assert_eq!(outcomes[..2], ["evicted", "completed"]);
    assert!(outcomes[2] == "held" || epochs[2].text("note").contains("why it ended"));

    let first = &read(&["import"], "/pool/jobs.log")[0];
    assert_eq!([first.number("added"), first.number("metered")], [0.0, 3.0]);
    let energy = |rows: &[Row]| rows.iter().map(|row| row.number("it_joules")).collect::<Vec<_>>();
    assert_eq!(energy(&site.roost.by("attempt")), energy(&metered));

    // The collector reads the schedds when it starts, and then once a minute.
    site.collector.stop();
    site.collector.restart();
    eventually("the statement lists the unmetered attempts", || {
        let listed = unmetered_in_statements(&site, [&unmetered, &remote]);
        let expected = [&unmetered, &remote]
            .map(|job| format!("{} {} worker2.pool.test", job.schedd(), job.id()));
        (listed == expected.into()).then_some(()).ok_or_else(|| format!("{listed:?}"))
    });
    assert_eq!(site.roost.by("attempt").len(), metered.len());
    let evicted = &site.roost.attempts(vacated.id())[0];
    let saved = evicted.number("facility_joules") - evicted.number("wasted_facility_joules");
    assert!(saved >= 50.0, "the work before its checkpoint is not wasted: {evicted:?}");

    let second = &read(&["import"], "/pool/epochs")[0];
    assert_eq!([second.number("added"), second.number("metered")], [1.0, 3.0]);
    assert_eq!(site.roost.one_attempt(unmetered.id()).text("quality"), "declared");
    assert_eq!(site.roost.rows(&["nodes"]).len(), 1);
    site.roost.run(&["verify"]);
}

/// What the statements list for the months in which `jobs` started.
fn unmetered_in_statements(site: &Site, jobs: [&Job; 2]) -> BTreeSet<String> {
    let months = jobs.map(|job| job.attempts()[0].start.strftime("%Y-%m").to_string());
    let rows = months
        .iter()
        .flat_map(|month| site.roost.rows(&["statement", month, "--part", "unmetered"]));
    rows.map(|row| ["schedd", "job", "node"].map(|name| row.text(name)).join(" ")).collect()
}

#[track_caller]
fn assert_agree(audited: &[Row], metered: &[Row], also: &[&str]) {
    assert_eq!(audited.len(), metered.len(), "{audited:#?} against {metered:#?}");
    for (audited, metered) in audited.iter().zip(metered) {
        let both = format!("{audited:?} against {metered:?}");
        for column in ["job", "node", "quality"].iter().chain(also) {
            assert_eq!(audited.text(column), metered.text(column), "{both}");
        }
        assert_eq!(audited.number("attempt"), metered.number("attempt"), "{both}");
        for column in ["start", "end"] {
            let apart = audited.time(column).duration_since(metered.time(column));
            assert_close(&both, apart.as_secs_f64(), 0.0, TOLERANCE_SECONDS);
        }
        // One of two cores, at 100 W.
        assert_close(&both, audited.number("it_joules"), 50.0 * audited.number("seconds"), 1e-3);
        let joules = [audited, metered].map(|row| row.number("it_joules"));
        assert_close(&both, joules[0], joules[1], 50.0 * 2.0 * TOLERANCE_SECONDS);
    }
}
