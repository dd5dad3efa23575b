//! The `roost-collector` program.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixDatagram;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// On loopback, and with none of HTCondor's tools in its path.
fn command(dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roost-collector"));
    command.env_clear().env("PATH", dir).arg("--data-dir").arg(dir);
    command.args(["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]);
    command
}

fn failure(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_tells_systemd_keeps_its_directory_and_exits_cleanly_on_sigterm() {
    let dir = tempfile::tempdir().unwrap();
    let socket = dir.path().join("notify");
    let systemd = UnixDatagram::bind(&socket).unwrap();
    systemd.set_read_timeout(Some(DEADLINE)).unwrap();
    let heard = || {
        let mut buffer = [0; 64];
        let length = systemd.recv(&mut buffer).unwrap();
        String::from_utf8_lossy(&buffer[..length]).trim().to_owned()
    };
    let mut first = command(dir.path());
    let mut daemon =
        Daemon(first.env("NOTIFY_SOCKET", &socket).stderr(Stdio::piped()).spawn().unwrap());
    assert_eq!(heard(), "READY=1");
    let mut log = BufReader::new(daemon.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address = log.next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();

    let (status, said) = failure(&mut command(dir.path()));
    assert!(status == Some(1) && said.contains("another collector is running"), "{said}");

    let token =
        roost_commands::access::create_token(&mut Ledger::open(dir.path()).unwrap(), DEADLINE)
            .unwrap();
    let agent = Agent::join(address, &token, "w1").await.unwrap();
    let (mut link, _) = agent.connect(address).await.unwrap();
    exchange(&mut link, &seconds(1..=2)).await;
    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    assert_eq!(heard(), "STOPPING=1");
    assert_eq!(daemon.0.wait().unwrap().code(), Some(0));
    assert_eq!(joules(dir.path()), [("w1".into(), 200.0)]);
    assert_eq!(log.find(|line| !line.contains("INFO")), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn without_htcondor_an_interrupted_attempt_stays_evicted() {
    let dir = tempfile::tempdir().unwrap();
    let log = dir.path().join("log");
    let stderr = std::fs::File::create(&log).unwrap();
    let _daemon = Daemon(command(dir.path()).stderr(stderr).spawn().unwrap());
    let said = || std::fs::read_to_string(&log).unwrap();
    eventually("it is up", || said().contains("serving HTTP")).await;
    let address = said().lines().next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
    let mut store = Ledger::open(dir.path()).unwrap();
    let token = roost_commands::access::create_token(&mut store, DEADLINE).unwrap();
    let agent = Agent::join(address, &token, "w1").await.unwrap();
    let (mut link, _) = agent.connect(address).await.unwrap();

    let (id, start) = (JobId { cluster: 7, proc: 0 }, clock::now());
    let (schedd, user) = ("localhost".into(), "ann".into());
    let job = Some(Job { schedd, id, submitted: None, user, group: None, cores: 1, gpus: vec![] });
    let end = Some(AttemptEnd { at: start, duration: Duration::ZERO, exit: Exit::Interrupted });
    let entry = Entry::Attempt(Attempt { id: AttemptId(1), slot: "slot1".into(), start, job, end });
    exchange(&mut link, &AgentMessage::Records(vec![Record { number: 1, entry }])).await;
    eventually("it has tried", || said().contains("is not in PATH")).await;

    let attempts = store.snapshot().unwrap().attempts_of(id, None).unwrap();
    assert_eq!((attempts[0].outcome(), attempts[0].verdict), (Outcome::Evicted, None));
    assert_eq!(store.schedds_to_ask(Timestamp::MAX).unwrap(), ["localhost"]);
    assert!(said().lines().all(|line| line.contains("INFO")), "{}", said());
}

#[test]
fn bad_settings_are_refused_by_name_before_anything_is_made() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("collector.toml");
    for (text, expected) in [("peu = 1.2", "unknown key `peu`"), ("pue = 0.9", "key `pue`")] {
        std::fs::write(&file, text).unwrap();
        let (status, said) = failure(command(dir.path()).arg("--config").arg(&file));
        assert_eq!(status, Some(2));
        assert!(said.contains("collector.toml, line 1") && said.contains(expected), "{said}");
    }
    let (status, said) = failure(command(dir.path()).args(["--pue", "-1"]));
    assert!(status == Some(2) && said.contains("from 1 to 10"), "{said}");
    assert!(!Ledger::path(dir.path()).exists());
}

#[test]
fn the_drop_in_names_the_binary_and_a_flag_overrides_the_file() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("collector.toml");
    std::fs::write(&file, "data_dir = '/srv/file'\nsplit = 'whole-node'\n").unwrap();
    for (flags, expected) in [(&[][..], "/srv/file"), (&["--data-dir", "/srv/flag"], "/srv/flag")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost-collector"));
        let output = command.arg("condor-config").arg("--config").arg(&file).args(flags).output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(text.contains(&format!("/roost-collector --data-dir {expected}\n")), "{text}");
        assert!(text.contains(" JOB_EPOCH_HISTORY = "), "{text}");
    }
}
