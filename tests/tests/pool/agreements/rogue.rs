//! Jobs that come another way are adopted, and rogue ones are warned and then removed.

use roost_tests::{HostSpec, Pool, Site, Submitter, eventually};

use super::{UNTIL_FINISH, agreement_with, worker_of};

const LIMITS: &str = r#"
    [agreements.rogue]
    max_restarts = 1
    max_run_time = "4s"
    grace = "10s"
    "#;
const STRICT: &str = "action = \"remove\"\nunbrokered = \"rogue\"";
const PYTHON: &str = r#"python3 -c '
import htcondor2 as htcondor
job = htcondor.Submit(open("long.sub").read())
job["rank"] = "TARGET.Memory"
print("submitted to cluster %d." % htcondor.Schedd().submit(job).cluster())'"#;

#[test]
#[ignore = "needs root"]
fn rogue_jobs_are_warned_and_removed_and_honest_ones_are_not() {
    let pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1").cores(8)]);
    let mut site = Site::with_settings(pool, LIMITS);
    site.start_agent("worker1", &["--watts", "80"]);
    let mut user = Submitter::start(&site);
    user.describe("long", UNTIL_FINISH, "");
    user.describe("short", "true", "");

    let older = user.submit(PYTHON);
    let hooks = "'unparse(Rank)' 'unparse(RoostRank)' RoostPriority";
    user.wait_for(
        &older,
        hooks,
        "MY.RoostBothRanks TARGET.RoostHepScorePerWatt ?: TARGET.RoostKflopsPerWatt ?: 0 normal",
    );
    assert_eq!(agreement_with(&user, &older, "origin", "adopted").text("ranking"), "efficient");
    let restarted = restart_blamelessly(&site, &user);
    assert_eq!(worker_of(&user, &restarted), "worker1");
    user.wait_for_event(&older, &["changed", "warn: running for"]);

    site.change_settings(&format!("{LIMITS}{STRICT}"));
    user.wait_until_connected();
    let long = user.submit("roost submit long.sub");
    let kept = user.submit("roost submit long.sub");
    let answer = format!("until roost agreement keep {kept}; do sleep 0.3; done");
    let looping = user.submit("roost submit short.sub -append on_exit_remove=false");
    assert!(user.run(&answer).starts_with("1 job is kept until"));

    let direct = user.submit("condor_submit long.sub");
    let id = user.values(&kept, "RoostAgreement");
    let copy = user.submit(&format!("condor_submit long.sub -a '+RoostAgreement = \"{id}\"'"));
    user.write("two.dag", "JOB A short.sub\nJOB B short.sub\nPARENT A CHILD B\n");
    let dag = user.submit("roost submit two.dag --priority low -maxidle 5");

    for (cluster, why) in [
        (&direct, "not submitted through the broker"),
        (&copy, "not submitted through the broker"),
        (&long, "running for"),
        (&looping, "restarted"),
    ] {
        user.wait_for(cluster, "JobStatus", "3");
        assert!(user.values(cluster, "RemoveReason").contains(why), "{cluster}");
        user.wait_for_event(cluster, &["changed", "remove: ", why]);
        agreement_with(&user, cluster, "state", "ended");
    }
    assert!(user.values(&long, "RoostWarning").contains("It will be removed unless you run"));
    let letters = user.run("cat letters");
    assert!(
        letters.contains(&format!("warn htcondor@pool.test\njob {long}.0: running for")),
        "{letters}"
    );
    assert!(
        letters.contains(&format!("remove htcondor@pool.test\njob {looping}.0: restarted")),
        "{letters}"
    );

    let whole = agreement_with(&user, &dag, "state", "ended");
    assert_eq!((whole.text("origin"), whole.number("jobs")), ("dag", 3.0));
    let nodes = user.run(&format!(
        "condor_history -constraint DAGManJobId=={dag} -af JobStatus RoostPriority RoostAgreement"
    ));
    assert_eq!(nodes, [format!("4 low {}", whole.text("agreement")).as_str(); 2].join("\n"));

    user.wait_for(&kept, "'RoostFacilityJoules > 0'", "true");
    user.run("touch finish");
    for cluster in [&older, &kept] {
        assert_eq!(worker_of(&user, cluster), "worker1");
    }
    user.wait_for_event(&kept, &["kept", "spared until"]);
    assert!(!user.run(&format!("roost agreement show {restarted}")).contains("restarted"));
}

/// Gives a job that has taken two checkpoints, and that the worker has evicted twice.
fn restart_blamelessly(site: &Site, user: &Submitter) -> String {
    let script = format!(
        "echo >> starts; [ $(wc -l < starts) -gt 2 ] || exit 85\n\
         [ $(wc -l < starts) -gt 4 ] || {{ {UNTIL_FINISH}; }}"
    );
    user.describe("blameless", &script, "checkpoint_exit_code = 85\nshould_transfer_files = yes");
    let cluster = user.submit("roost submit blameless.sub");
    for starts in ["3", "4"] {
        eventually(&format!("the job has had {starts} starts"), || {
            let counted = user.try_run("wc -l < starts")?;
            (counted.trim() == starts).then_some(()).ok_or(counted)
        });
        site.pool.host("worker1").run(&["condor_vacate", "-fast"]);
    }
    cluster
}
