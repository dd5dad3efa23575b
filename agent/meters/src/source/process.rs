//! Runs a meter's program, and words its faults for the admin.

use roost_program::{Subprocess, SubprocessError, files};
use rustix::io::Errno;

/// What `program` printed. Errors never quote its arguments, which may hold a password.
pub fn output(program: Subprocess, closing: &dyn Fn() -> bool) -> Result<String, String> {
    let output = program.variable("LC_ALL", "C").answer(closing).map_err(|error| match error {
        SubprocessError::TimedOut { after, .. } => {
            format!("gave no answer in {after:?} and was killed")
        }
        SubprocessError::TooMuchOutput { limit, .. } => {
            format!("printed more than {} KiB", limit >> 10)
        }
        SubprocessError::Io { source, .. } => format!("cannot be run: {source}"),
        SubprocessError::NotInstalled { .. } => format!("cannot be run: {}", Errno::NOENT),
        error @ SubprocessError::Failed { .. } => error.to_string(),
    })?;
    if output.status.success() {
        return Ok(files::decode(&output.stdout));
    }
    let said = files::decode(&output.stderr);
    let said = said.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let said: String = said.chars().filter(|c| !c.is_control()).take(200).collect();
    Err(format!("failed ({}) {said}", output.status).trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn shell(script: &str, timeout: Duration) -> Result<String, String> {
        output(Subprocess::new("sh").args(["-c", script]).timeout(timeout), &|| false)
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
    fn a_process_left_behind_does_not_hold_up_the_reading() {
        let leaves = "(while echo >&2; do sleep 1; done) & echo 120";
        assert_eq!(shell(leaves, Duration::from_secs(60)).unwrap(), "120\n");
    }

    #[test]
    fn a_missing_program_is_said_to_be_missing() {
        let error = output(Subprocess::new("/no/ipmitool"), &|| false).unwrap_err();
        assert_eq!(error, "cannot be run: No such file or directory (os error 2)");
    }

    #[test]
    fn endless_output_is_cut_off() {
        assert_eq!(shell("yes", Duration::MAX).unwrap_err(), "printed more than 64 KiB");
    }
}
