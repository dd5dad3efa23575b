//! What a user sees of their jobs' energy: in HTCondor's queue and history, and through the broker.

use roost_tests::{HostSpec, Pool, Site, Submitter, User, assert_close, eventually};

use super::UNTIL_FINISH;

/// `RoostFacilityJoules` and `RoostTotalFacilityJoules`, once the job has left the queue.
fn in_history(user: &Submitter, cluster: &str) -> Vec<Option<f64>> {
    eventually("the job has left the queue", || {
        let asked = "-af RoostFacilityJoules RoostTotalFacilityJoules";
        let values = user.try_run(&format!("condor_history {cluster} {asked}"))?;
        let joules = |value: &str| (value != "undefined").then(|| value.parse().unwrap());
        let found: Vec<_> = values.split_whitespace().map(joules).collect();
        (found.len() == 2).then_some(found).ok_or(values)
    })
}

#[test]
#[ignore = "needs root"]
fn htcondors_history_has_a_jobs_total_energy_or_none() {
    let manager = HostSpec::manager().config("PERIODIC_EXPR_INTERVAL = 1");
    let mut site = Site::with_settings(Pool::boot(&[manager, HostSpec::worker("worker1")]), "");
    site.start_agent("worker1", &["--watts", "100"]);
    let mut user = Submitter::start(&site);
    user.describe("job", UNTIL_FINISH, "+RoostTotalFacilityJoules = 1");

    // With the broker dead the job leaves at once, and its ad has only a figure from its middle.
    let first = user.submit("condor_submit job.sub");
    eventually("the queue shows the energy so far", || {
        let value = user.try_run(&format!("condor_q {first} -af RoostFacilityJoules"))?;
        value.trim().parse::<f64>().ok().filter(|&joules| joules > 0.0).ok_or(value)
    });
    user.broker.kill();
    user.run("touch finish");
    assert_eq!(in_history(&user, &first), [None, None]);

    let host = site.pool.manager();
    host.configure_condor("61-linger.conf", "ROOST_LINGER = 600");
    host.run(&["condor_reconfig", "-schedd"]);
    eventually("the schedd lets jobs linger", || {
        let asked = ["condor_config_val", "-schedd", "JOB_TRANSFORM_NAMES"];
        let names = host.login(User::Condor).try_run(&asked)?;
        names.contains("RoostLinger").then_some(()).ok_or(names)
    });
    user.broker.restart();
    user.wait_until_connected();
    let second = user.submit("rm finish; condor_submit job.sub");
    user.wait_for(&second, "'RoostFacilityJoules > 0'", "true");
    user.run(&format!("condor_vacate_job {second}"));
    eventually("it runs again", || {
        let attempts = user.rows("report --by attempt");
        (attempts.len() == 3).then_some(()).ok_or(format!("{attempts:?}"))
    });
    user.run("touch finish");
    let totals = in_history(&user, &second);
    let jobs = user.rows("report --by job");
    assert_eq!(jobs[1].number("attempts"), 2.0);
    for total in totals {
        assert_close("the total", total.unwrap(), jobs[1].number("facility_joules"), 0.051);
    }

    for asked in [format!("job {second}.0"), "report --by user --sort attempts --wide".to_owned()] {
        eventually("the broker answers as the ledger does", || {
            let own = user.run(&format!("roost {asked}"));
            let admins = site.roost.run(&asked.split(' ').collect::<Vec<_>>());
            (own == admins.trim()).then_some(()).ok_or(format!("{own}\n{admins}"))
        });
    }
    let stranger = host.login(User::Broker);
    assert_eq!(stranger.run(&["roost", "report", "--format", "json"]).trim(), "[]");
    assert!(stranger.try_run(&["roost", "job", &format!("{second}.0")]).is_err());

    let [hour, two] = ["", "--estimate 2h"].map(|it| user.rows(&format!("quote job.sub {it}")));
    assert!(two[0].flag("accepted") && two[0].is_unknown("deadline"), "{two:?}");
    let kwh = [hour, two].map(|quote| quote[0].number("facility_kwh"));
    assert!(kwh[0] > 0.0, "{kwh:?}");
    assert_close("two hours of it", kwh[1], 2.0 * kwh[0], 1e-6);
}
