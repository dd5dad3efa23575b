//! The harness itself: that its pool works, is walled in, and goes away.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use roost_tests::{Condor, HostSpec, JobSpec, Pool, Subnet, User, wait_until};

#[test]
#[ignore = "needs root"]
fn a_job_runs_behind_the_router_and_its_wire_can_be_watched() {
    let far = HostSpec::worker("worker2").subnet(Subnet::Far).default_update_interval();
    let mut pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1"), far]);
    pool.start_condor();
    let job = pool.submit(&JobSpec::script("ip -brief address show dev eth0").on("worker2"));
    job.wait_for_end(1);

    let version = pool.manager().run(&["condor_version"]);
    let expected = match Condor::under_test() {
        Condor::V23 => "$CondorVersion: 23.9.",
        Condor::V25 => "$CondorVersion: 25.",
    };
    assert!(version.starts_with(expected), "{version}");
    assert!(job.read("stdout").contains(" 198.51.100.3/24"), "{}", job.read("stdout"));
    assert_eq!(job.attempts()[0].node, "worker2.pool.test");
    assert_eq!(job.attempts()[0].outcome, "completed");
    let learnt = pool.switch().run(&["bridge", "fdb", "show", "brport", "worker2"]);
    assert!(learnt.contains(&pool.host("worker2").mac()), "{learnt}");
    assert_eq!(pool.host("worker2").run(&["condor_config_val", "UPDATE_INTERVAL"]), "300\n");
}

#[test]
#[ignore = "needs root"]
fn htcondor_has_no_privilege_no_cgroups_and_no_way_out() {
    let mut pool = Pool::boot(&Pool::usual_hosts());
    pool.start_condor();
    let worker = pool.host("worker1");

    assert_eq!(
        worker.run(&["ps", "-C", "condor_master,condor_startd", "-o", "uid:1="]),
        "2000\n2000\n"
    );
    assert_eq!(worker.run(&["ls", "/sys"]), "");
    assert!(!worker.run(&["cat", "/proc/self/mountinfo"]).contains("cgroup"));
    assert_eq!(pool.switch().run(&["ip", "route", "show", "default"]), "");
    let agent = worker.login(User::Agent);
    assert!(agent.try_run(&["condor_reconfig", "-startd"]).is_err());
    assert!(agent.try_run(&["touch", "/var/lib/condor/execute/file"]).is_err());
}

/// Set when this test program is started again to be the one that is killed.
const VICTIM: &str = "ROOST_TEST_VICTIM";

#[test]
#[ignore = "needs root"]
fn a_pool_ends_when_its_test_is_killed() {
    if std::env::var_os(VICTIM).is_some() {
        let mut pool = Pool::boot(&Pool::usual_hosts());
        pool.start_condor();
        let worker = pool.host("worker1");
        let mut stopped = worker.login(User::Agent).spawn("sleep", &["sleep", "600"]);
        stopped.signal("STOP");
        eprintln!("{} {}", worker.init_pid(), worker.path("/pool").parent().unwrap().display());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let name = "harness::a_pool_ends_when_its_test_is_killed";
    let mut victim = Command::new(std::env::current_exe().unwrap())
        .args([name, "--exact", "--ignored", "--nocapture"])
        .env(VICTIM, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(victim.stderr.take().unwrap()).read_line(&mut line).unwrap();
    let (init, folder) = line.trim_end().split_once(' ').expect("a process id and a folder");
    let namespace = fs::read_link(format!("/proc/{init}/ns/pid")).expect(&line);
    assert!(processes_in(&namespace) > 3);

    victim.kill().unwrap();
    victim.wait().unwrap();
    wait_until("the worker's processes have gone", || {
        !Path::new(&format!("/proc/{init}")).exists()
    });
    fs::remove_dir_all(folder).unwrap();
}

fn processes_in(namespace: &Path) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let namespaces = processes.filter_map(|entry| fs::read_link(entry.path().join("ns/pid")).ok());
    namespaces.filter(|own| own == namespace).count()
}
