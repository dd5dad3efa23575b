//! Runs a meter's program, and kills it with all that it started if it hangs.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use roost_program::files;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

/// Far more than any reading; it stops a runaway program from filling memory.
const MOST_OUTPUT: usize = 64 << 10;
/// How soon a silent program's end, or the agent's, is noticed.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// A program closes its pipes a moment before it can be waited for.
const EXITING: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

/// What `command` printed. Errors never quote the command, which may hold a password.
pub fn output(
    command: &mut Command,
    timeout: Duration,
    closing: &dyn Fn() -> bool,
) -> Result<String, String> {
    command.env("LC_ALL", "C").env_remove("NOTIFY_SOCKET").process_group(0);
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("cannot be run: {error}"))?;
    let watched = watch(&mut child, timeout, closing);
    if watched.is_err() && !matches!(child.try_wait(), Ok(Some(_))) {
        // Not yet waited for, so its id cannot have passed to another process.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.wait();
    }
    let (status, [out, err]) = watched.map_err(|error| error.to_string())?;
    if status.success() {
        return Ok(out);
    }
    let said = err.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let said: String = said.chars().filter(|c| !c.is_control()).take(200).collect();
    Err(format!("failed ({status}) {said}").trim_end().to_owned())
}

fn watch(
    child: &mut Child,
    timeout: Duration,
    closing: &dyn Fn() -> bool,
) -> io::Result<(ExitStatus, [String; 2])> {
    let began = Instant::now();
    let fds = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
    let mut pipes = fds.map(|fd| (fd.map(File::from), Vec::new()));
    for pipe in pipes.iter().filter_map(|pipe| pipe.0.as_ref()) {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    loop {
        // Its exit ends the wait, though a process that it left behind may hold the pipes open.
        let status = child.try_wait()?;
        for (pipe, bytes) in &mut pipes {
            match pipe.as_mut().map(|pipe| pipe.take(MOST_OUTPUT as u64 + 1).read_to_end(bytes)) {
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => *pipe = None,
            }
            if bytes.len() > MOST_OUTPUT {
                return Err(io::Error::other("printed more than 64 KiB"));
            }
        }
        if let Some(status) = status {
            return Ok((status, pipes.map(|(_, bytes)| files::decode(&bytes))));
        }
        if began.elapsed() >= timeout || closing() {
            return Err(io::Error::other(format!("gave no answer in {timeout:?} and was killed")));
        }
        let open = pipes.iter().filter_map(|pipe| pipe.0.as_ref());
        let mut open: Vec<PollFd> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let wait = if open.is_empty() { &EXITING } else { &TICK };
        let _ = poll(&mut open, Some(wait));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Result<String, String> {
        output(Command::new("sh").args(["-c", script]), timeout, &|| false)
    }

    #[test]
    fn a_hung_program_is_killed_at_its_timeout() {
        let error = shell("sleep 600", Duration::from_millis(100)).unwrap_err();
        assert_eq!(error, "gave no answer in 100ms and was killed");
    }

    #[test]
    fn a_failure_gives_the_programs_own_words_and_not_its_output() {
        let error = shell("echo 120; echo no route >&2; exit 3", Duration::MAX).unwrap_err();
        assert_eq!(error, "failed (exit status: 3) no route");
    }

    #[test]
    fn endless_output_is_cut_off() {
        assert_eq!(shell("yes", Duration::MAX).unwrap_err(), "printed more than 64 KiB");
    }
}
