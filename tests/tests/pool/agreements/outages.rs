//! A broker, a collector or a submitter that dies or hangs costs no job and leaves no orphan.

use roost_tests::{HostSpec, Pool, Row, Site, Submitter, eventually};

use super::agreement_with;

const STRICT: &str = "[agreements.rogue]\naction = \"remove\"\nunbrokered = \"rogue\"\n";

/// Starts a submission that has its agreement, and waits for its description on the pipe `name`.
fn stall(user: &Submitter, name: &str) -> Row {
    user.run(&format!(
        "mkfifo {name}; roost submit {name} -terse > {name}.out 2>&1 & echo $! > {name}.pid"
    ));
    eventually("it is agreed", || {
        let rows = user.rows("agreement list --state agreed");
        rows.iter().find(|row| row.text("label") == name).cloned().ok_or(format!("{rows:?}"))
    })
}

#[test]
#[ignore = "needs root"]
fn no_outage_orphans_an_agreement_or_makes_an_honest_job_rogue() {
    let mut site = Site::with_settings(Pool::boot(&[HostSpec::manager()]), STRICT);
    site.roost.run(&["relationship", "set", "all", "--priorities", "low,normal,high"]);
    let mut user = Submitter::start(&site);
    user.describe("job", "true", "");

    let killed = stall(&user, "killed");
    user.run("kill -9 $(cat killed.pid)");
    agreement_with(&user, killed.text("agreement"), "state", "abandoned");

    let (slow, lost) = (stall(&user, "slow"), stall(&user, "lost"));
    user.broker.kill();
    user.run("kill -9 $(cat lost.pid)");
    let while_dead = user.submit("linked condor_submit job.sub");
    user.broker.restart();
    user.wait_until_connected();
    agreement_with(&user, lost.text("agreement"), "state", "abandoned");
    user.run("cat job.sub > slow");
    assert_eq!(
        agreement_with(&user, slow.text("agreement"), "state", "active").number("jobs"),
        1.0
    );

    user.broker.signal("STOP");
    let while_hung = user.submit("roost submit job.sub --priority low");
    user.broker.signal("CONT");
    assert_eq!(agreement_with(&user, &while_dead, "origin", "adopted").text("priority"), "normal");
    assert_eq!(agreement_with(&user, &while_hung, "origin", "adopted").text("priority"), "low");

    site.collector.signal("STOP");
    let alone = user.submit("roost submit job.sub --priority high 2> said");
    assert!(user.run("cat said").contains("the priority is normal"));
    site.collector.signal("CONT");
    user.wait_until_connected();
    user.wait_for_event(&alone, &["reconciled", "its terms hold"]);
    assert_eq!(agreement_with(&user, &alone, "origin", "submitted").text("priority"), "normal");
    eventually("what the collector agreed too late is given up", || {
        let open = user.rows("agreement list --state proposed,agreed");
        open.is_empty().then_some(()).ok_or(format!("{open:#?}"))
    });

    // Its removal shows that the rule was in force, and has passed over the four before it.
    let direct = user.submit("condor_submit job.sub");
    user.wait_for(&direct, "JobStatus", "3");
    assert_eq!(user.run("condor_q -constraint JobStatus==1 -af JobStatus"), "1\n1\n1\n1");

    site.change_settings("[agreements]\nwhen_down = \"refuse\"");
    user.wait_until_connected();
    site.collector.stop();
    let (status, why) = user.refusal("roost submit job.sub");
    assert!(status == 1 && why.contains("chosen to refuse"), "{status}: {why}");
}
