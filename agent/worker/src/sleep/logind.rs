//! Speaks to systemd-logind through `busctl`. It is asked only around a sleep, so a D-Bus library
//! would be megabytes of the agent that are idle all day. Everything here blocks.

use std::time::{Duration, Instant};

use roost_model::Timestamp;
use roost_model::power::{Hindrance, SleepKind};
use roost_program::{Subprocess, SubprocessError};

use super::people::{self, Inhibitor, Lock, Session, first_of};
use crate::config::SleepConfig;

const SERVICE: &str = "org.freedesktop.login1";
const MANAGER: [&str; 2] = ["/org/freedesktop/login1", "org.freedesktop.login1.Manager"];
const TIMEOUT: Duration = Duration::from_secs(15);
/// `SD_LOGIND_ROOT_CHECK_INHIBITORS`: without it, an agent run as root would override them.
const CHECK_INHIBITORS: &str = "1";
const POLL: Duration = Duration::from_millis(100);
/// How often logind is asked whether an accepted suspend is still on its way.
const ASK_EVERY: Duration = Duration::from_secs(2);
/// Allows for writing a large memory to disk.
const LONGEST_PREPARATION: Duration = Duration::from_secs(600);

fn busctl(verb: &str, object: [&str; 2], rest: &[&str]) -> Result<Vec<String>, SubprocessError> {
    let options = ["--system", "--allow-interactive-authorization=no", verb, SERVICE];
    let tool = Subprocess::new("busctl").args(options).args(object).args(rest).timeout(TIMEOUT);
    tool.run().map(|answer| words(&answer))
}

/// The items of an answer that is an array of structures with `N` fields.
fn list<const N: usize>(method: &str) -> Result<Vec<[String; N]>, SubprocessError> {
    let mut words = busctl("call", MANAGER, &[method])?.into_iter().skip(2).peekable();
    let next = || {
        words.peek()?;
        Some(std::array::from_fn(|_| words.next().unwrap_or_default()))
    };
    Ok(std::iter::from_fn(next).collect())
}

fn properties<const N: usize>(object: [&str; 2], names: [&str; N]) -> Option<[String; N]> {
    let words = busctl("get-property", object, &names).ok()?;
    words.into_iter().skip(1).step_by(2).collect::<Vec<_>>().try_into().ok()
}

pub fn inhibitors() -> Result<Vec<Inhibitor>, SubprocessError> {
    let inhibitor = |[what, who, why, mode, _uid, _pid]: [_; 6]| Inhibitor { what, who, why, mode };
    Ok(list("ListInhibitors")?.into_iter().map(inhibitor).collect())
}

pub fn sessions() -> Result<Vec<Session>, SubprocessError> {
    let session = |[_id, _uid, user, registration, path]: [String; 5]| {
        let names = [
            "Class",
            "Type",
            "State",
            "RemoteHost",
            "TTY",
            "LockedHint",
            "IdleSinceHint",
            "IdleHint",
        ];
        // One that cannot be read has no class, and counts as a person.
        let [class, kind, state, host, tty, locked, since, idle] =
            properties([&path, "org.freedesktop.login1.Session"], names).unwrap_or_default();
        let lock = match since.parse().map(Timestamp::from_micros) {
            Ok(since) if locked == "true" && idle == "true" && since > Timestamp::MIN => {
                Lock::LockedAndIdle(roost_program::clock::now().since(since))
            }
            _ => Lock::InUse,
        };
        Session { user, class, kind, state, place: first_of([host, tty, registration]), lock }
    };
    Ok(list("ListSessions")?.into_iter().map(session).collect())
}

fn method(kind: SleepKind) -> &'static str {
    match kind {
        SleepKind::Suspend => "Suspend",
        SleepKind::Hibernate => "Hibernate",
        SleepKind::PowerOff => "PowerOff",
    }
}

/// While an inhibitor blocks the sleep, logind answers as it does when the polkit rule is missing.
pub fn allows(config: &SleepConfig) -> Result<(), Hindrance> {
    let question = format!("Can{}", method(config.kind));
    let ask = || match busctl("call", MANAGER, &[&question]) {
        Ok(mut words) => Ok(words.pop().unwrap_or_default()),
        Err(error) => Err(Hindrance::CannotSleep(error.to_string())),
    };
    if ask()? == "yes" {
        return Ok(());
    }
    let blocks = people::hindrances(&[], &inhibitors().unwrap_or_default(), config);
    // An inhibitor may have ended since the first answer.
    let answer = ask()?;
    let hint = match (answer.as_str(), blocks.into_iter().next()) {
        ("yes", _) => return Ok(()),
        ("na", _) => ": the machine or its kernel does not support it",
        (_, Some(inhibitor)) => return Err(inhibitor),
        ("no" | "challenge", None) => ": install Roost's polkit rule",
        _ => "",
    };
    Err(Hindrance::CannotSleep(format!("logind answers {question} with `{answer}`{hint}")))
}

/// The methods with flags came with systemd 248. An error cannot show one to be missing: the bus
/// denies a user every method that logind's policy does not list, in the words of any other denial.
fn lacks(method: &str) -> bool {
    let object = [MANAGER[0], "org.freedesktop.DBus.Introspectable"];
    busctl("call", object, &["Introspect"]).is_ok_and(|xml| !xml.concat().contains(method))
}

/// Returns when `has_slept`, or when the sleep has failed. A power-off that works never returns.
pub fn sleep(kind: SleepKind, has_slept: impl Fn() -> bool) -> Result<(), String> {
    let with_flags = format!("{}WithFlags", method(kind));
    let asked = match busctl("call", MANAGER, &[&with_flags, "t", CHECK_INHIBITORS]) {
        Err(SubprocessError::Failed { .. }) if lacks(&with_flags) => {
            busctl("call", MANAGER, &[method(kind), "b", "false"])
        }
        asked => asked,
    };
    let preparing = match kind {
        SleepKind::PowerOff => "PreparingForShutdown",
        _ => "PreparingForSleep",
    };
    let is_preparing = || properties(MANAGER, [preparing]).map(|[answer]| answer == "true");
    // A call that failed only to get its answer may still be carried out.
    if let Err(error) = asked
        && !has_slept()
        && is_preparing() != Some(true)
    {
        return Err(format!("logind refused: {error}"));
    }
    let (accepted, mut last_asked) = (Instant::now(), Instant::now());
    while !has_slept() {
        if last_asked.elapsed() >= ASK_EVERY {
            let is_over = is_preparing() == Some(false) || accepted.elapsed() > LONGEST_PREPARATION;
            if is_over && !has_slept() {
                return Err("logind accepted, but the machine did not sleep".to_owned());
            }
            last_asked = Instant::now();
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Splits busctl's terse output, whose strings are quoted and escaped as in C. Its JSON would be
/// simpler, but is newer than the systemd of Enterprise Linux 8.
fn words(answer: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), answer.trim_ascii().as_bytes());
    while let Some(&first) = rest.first() {
        let (is_quoted, mut word) = (first == b'"', Vec::new());
        rest = &rest[usize::from(is_quoted)..];
        loop {
            let (byte, length) = match *rest {
                [] => break,
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                    ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
                }
                [b'\\', control, ..] if control.is_ascii_lowercase() => (b' ', 2),
                [b'\\', itself, ..] => (itself, 2),
                [b'"', ..] if is_quoted => break,
                [b' ' | b'\n', ..] if !is_quoted => break,
                [byte, ..] => (byte, 1),
            };
            word.push(byte);
            rest = &rest[length..];
        }
        rest = rest.get(1..).unwrap_or_default().trim_ascii_start();
        words.push(String::from_utf8_lossy(&word).into_owned());
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_stays_one_word_whatever_it_holds() {
        let answer = "a(ssu) 1 \"\" \"Zo\\303\\253 \\\"block\\\"\\n\\\\\" 1000\n";
        assert_eq!(words(answer), ["a(ssu)", "1", "", "Zoë \"block\" \\", "1000"]);
    }
}
