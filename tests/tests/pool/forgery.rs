//! What a job or a local user can write, the ledger does not believe.

use roost_tests::{HostSpec, Job, JobSpec, Pool, Site, User, wait_until};

/// Ends its own ad early with no time used, and adds another user's after it.
const FALSE_ADS: &str = r#"
    lines='x\nRemoteWallClockTime = 0\nCpusProvisioned = 0\nProcId = 0\n*** Offset = 0'
    lines="$lines\nClusterId = 77\nProcId = 0\nUser = \"ann@pool.test\"\nRemoteWallClockTime = 1"
    lines="$lines\nCompletionDate = $(date +%s)\n*** Offset = 0\nClusterId = 78\nx"
    /usr/libexec/condor/condor_chirp set_job_attr_delayed ChirpNote "'$lines'" || exit 9"#;
const FALSE_STARTER: &str = r#"cd "$(mktemp -d)" && cp /bin/bash condor_startd && cp /bin/bash condor_starter &&
    exec ./condor_startd -c './condor_starter -c "sleep 600; :" x -a slot1_1; :'"#;

fn wait_for_completion(site: &Site, job: &Job) {
    let outcome = || site.roost.one_attempt(job.id()).text("outcome").to_owned();
    wait_until("the ledger has the job's end", || outcome() == "completed");
}

#[test]
#[ignore = "needs root"]
fn neither_a_job_nor_a_local_user_can_forge_or_end_an_attempt() {
    let mut site = Site::without_agents(Pool::boot(&[HostSpec::manager(), HostSpec::worker("w")]));
    let user = site.pool.host("w").login(User::Broker);
    let mut pretender = user.spawn("pretender", &["bash", "-c", FALSE_STARTER]);
    site.start_agent("w", &["--watts", "100"]);
    let honest = site.pool.submit(&JobSpec::sleeping());
    let liar = site.pool.submit(&JobSpec::sleeping_after(FALSE_ADS));
    for job in [&honest, &liar] {
        site.wait_for_charge(job, 1, 2.0);
    }
    assert_eq!(pretender.status(), None, "{}", pretender.log());
    // The schedd of HTCondor 25 refuses the liar's last update, so its event log shows no end.
    liar.tell_to_finish();
    wait_for_completion(&site, &liar);
    site.wait_for_charge(&honest, 1, site.roost.one_attempt(honest.id()).number("seconds") + 2.0);
    honest.finish();
    wait_for_completion(&site, &honest);
    assert_eq!(site.roost.by("attempt").len(), 2);

    let history =
        site.pool.host("w").run(&["bash", "-c", "cat $(condor_config_val STARTD_HISTORY)"]);
    assert!(history.contains("\nClusterId = 77\n"), "the job wrote nothing:\n{history}");
    for job in [&honest, &liar] {
        let attempt = site.roost.one_attempt(job.id());
        assert_eq!(attempt.text("user"), format!("{}@pool.test", User::Condor.name()));
        assert!(attempt.number("seconds") >= 2.0, "{attempt:?}");
        assert!((attempt.number("watts") - 50.0).abs() < 0.01, "{attempt:?}");
    }
}
