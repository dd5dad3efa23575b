//! The broker's own account may edit every job, and owns none.

use roost_tests::{HostSpec, Pool, Site, Submitter, User, eventually};

#[test]
#[ignore = "needs root"]
fn the_broker_queues_no_job_and_removes_one_that_its_account_was_left_with() {
    let site = Site::with_settings(Pool::boot(&[HostSpec::manager()]), "");
    let user = Submitter::start(&site);
    user.describe("job", "true", "");
    let adopted = user.submit("condor_submit job.sub");
    user.wait_for(&adopted, "RoostPriority", "normal");
    assert_eq!(user.run("condor_q -allusers -af ClusterId; condor_history -af ClusterId"), adopted);

    let as_broker = site.pool.manager().login(User::Broker);
    let own = as_broker.run(&["condor_submit", "-terse", "executable=/bin/true", "-queue", "1"]);
    user.wait_for(own.split('.').next().unwrap(), "Owner JobStatus", "roost-broker 3");
    assert_eq!(user.values(&adopted, "JobStatus"), "1");
}

#[test]
#[ignore = "needs root"]
fn on_25_a_schedd_that_starts_with_the_drop_in_knows_the_broker() {
    let drop_in = include_str!("../../../../systemd/condor/60-roost-broker.conf");
    let mut pool = Pool::boot(&[HostSpec::manager().config(drop_in)]);
    pool.start_condor();
    eventually("the schedd has a record of the broker's user", || {
        let known =
            pool.manager().login(User::Condor).try_run(&["condor_qusers", "-af", "User"])?;
        known.contains("roost-broker@pool.test").then_some(()).ok_or(known)
    });
}
