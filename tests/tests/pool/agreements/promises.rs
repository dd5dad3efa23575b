//! A deadline is promised only for what some worker will run, and at the pace that limits allow.

use roost_tests::{HostSpec, Pool, Site, Submitter, eventually};

const MANAGER: &str = "
LIC_LIMIT = 2
GROUP_NAMES = group_a
GROUP_QUOTA_group_a = 1
JOB_TRANSFORM_NAMES = Tag
JOB_TRANSFORM_Tag @=end
  SET Tagged true
@end";
/// It reads what only the schedd adds to a job.
const WORKER: &str = r#"
START = TARGET.Tagged && TARGET.Owner == "htcondor" && TARGET.Project =!= "banned"
DedicatedScheduler = "DedicatedScheduler@htcondor@manager.pool.test"
STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler"#;
const TERMS: &str = "--deadline +100m --estimate 1h --max-time 1h";

#[test]
#[ignore = "needs root"]
fn a_deadline_counts_disk_width_start_limits_and_quotas() {
    let worker = HostSpec::worker("worker1").cores(4).config(WORKER);
    let mut site =
        Site::with_settings(Pool::boot(&[HostSpec::manager().config(MANAGER), worker]), "");
    site.start_agent("worker1", &["--watts", "100"]);
    let user = Submitter::start(&site);
    user.write("job.sub", "executable = /bin/true\nhold = true\nqueue $(n:1)");
    let quote = |what: &str| format!("quote job.sub {what} {TERMS}");
    let is_accepted = |what: &str| user.rows(&quote(what))[0].flag("accepted");
    let refusal = |what: &str| user.refusal(&format!("roost {}", quote(what)));
    eventually("the pool's size is known", || user.try_run(&format!("roost {}", quote("n=4"))));
    assert!(is_accepted("n=4") && is_accepted("universe=parallel machine_count=4"));

    for (what, why) in [
        ("request_disk=900T", "no worker that HTCondor lists"),
        ("-a '+Project=\"banned\"'", "has a START that accepts them"),
        ("universe=parallel machine_count=5", "needs 5 slots at once"),
        ("concurrency_limits=lic:3", "the concurrency limit lic is 2, and one job needs 3"),
    ] {
        let (status, said) = refusal(what);
        assert!(status == 1 && said.contains(why), "{what}: {status}: {said}");
    }

    assert!(
        is_accepted("n=2 concurrency_limits=lic") && !is_accepted("n=3 concurrency_limits=lic")
    );
    user.submit(&format!("roost submit job.sub n=2 concurrency_limits=lic {TERMS}"));
    assert!(is_accepted("n=2") && !is_accepted("concurrency_limits=lic"));

    // The accountant shows its groups once it has had a job to negotiate for.
    user.submit("condor_submit job.sub -a hold=false -a requirements=false");
    eventually("the quota is shown", || {
        let both = is_accepted("n=2 accounting_group=group_a");
        (!both).then_some(()).ok_or("two jobs fit in a quota of one".to_owned())
    });
    assert!(is_accepted("accounting_group=group_a"));
}
