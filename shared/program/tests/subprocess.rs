//! Running other programs within limits.

use std::time::{Duration, Instant};

use roost_program::{Subprocess, SubprocessError};

fn shell(script: &str) -> Subprocess {
    Subprocess::new("sh").args(["-c", script]).timeout(Duration::from_secs(120))
}

#[test]
fn input_larger_than_a_pipe_goes_through() {
    let text = "Name = 1\n".repeat(100_000);
    assert!(shell("cat").stdin(text.clone()).run().unwrap() == text);
    assert_eq!(shell("echo deaf").stdin(text).run().unwrap(), "deaf\n");
}

#[test]
fn each_fault_has_its_own_error() {
    let missing = Subprocess::new("condor_no_such_tool").run().unwrap_err();
    assert!(matches!(missing, SubprocessError::NotInstalled { .. }), "{missing}");
    let failed = shell("echo no collector >&2; exit 1").run().unwrap_err();
    assert!(matches!(&failed, SubprocessError::Failed { stderr, .. } if stderr == "no collector"));
    let endless = shell("cat /dev/zero").run().unwrap_err();
    assert!(matches!(endless, SubprocessError::TooMuchOutput { .. }), "{endless}");
}

#[test]
fn a_tool_that_hangs_is_killed_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pid");
    let mut timeout = Duration::from_millis(200);
    let pid = loop {
        let tool = shell("sleep 600 & echo $! >\"$0\"; wait").args([&file]).timeout(timeout);
        assert!(matches!(tool.run(), Err(SubprocessError::TimedOut { .. })));
        match std::fs::read_to_string(&file) {
            Ok(pid) if pid.ends_with('\n') => break pid,
            _ => timeout *= 2,
        }
    };
    let stat = format!("/proc/{}/stat", pid.trim());
    let deadline = Instant::now() + Duration::from_secs(60);
    while std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z ")) {
        assert!(Instant::now() < deadline, "the tool's child still runs");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_tool_cannot_speak_to_systemd() {
    if std::env::var_os("NOTIFY_SOCKET").is_some() {
        assert_eq!(shell("echo ${NOTIFY_SOCKET-unset}").run().unwrap(), "unset\n");
        return;
    }
    // Setting a variable is unsound among threads, so the test runs itself again with it set.
    let again = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("a_tool_cannot_speak_to_systemd")
        .env("NOTIFY_SOCKET", "/nonexistent")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&again.stdout).contains("ok. 1 passed"), "{again:?}");
}
