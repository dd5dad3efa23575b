//! Who is using the machine: logind's sessions and inhibitors, and utmp's logins.

use std::fs;
use std::path::Path;
use std::time::Duration;

use roost_model::power::{Hindrance, SleepKind};
use rustix::process::{Pid, test_kill_process};

use crate::config::SleepConfig;

/// Names and reasons are other people's text, and go to the collector.
const MAX_TEXT_CHARS: usize = 120;
const MAX_HINDRANCES: usize = 8;

#[derive(Debug, Default)]
pub struct Session {
    pub user: String,
    pub class: String,
    /// logind's `Type`.
    pub kind: String,
    pub state: String,
    /// A remote host, a terminal or a seat.
    pub place: String,
    pub lock: Lock,
}

#[derive(Debug, Default)]
pub enum Lock {
    /// logind's files do not say.
    #[default]
    Unknown,
    InUse,
    LockedAndIdle(Duration),
}

#[derive(Debug)]
pub struct Inhibitor {
    /// A list such as `sleep:shutdown`.
    pub what: String,
    pub who: String,
    pub why: String,
    pub mode: String,
}

impl Session {
    fn is_login(&self) -> bool {
        // Besides `user` there are `user-early`, `user-light` and more. A missing class is a doubt.
        self.class.starts_with("user") || self.class.is_empty()
    }

    fn is_person(&self, config: &SleepConfig) -> bool {
        // Processes left after a logout, as in tmux, survive a suspend but not a power-off.
        let has_left = self.state == "closing" && config.kind != SleepKind::PowerOff;
        let is_desktop = matches!(self.kind.as_str(), "x11" | "wayland" | "mir");
        let is_away = config.ignore_locked_after.is_some_and(|enough| match self.lock {
            // Left to the check before a sleep, which asks logind.
            Lock::Unknown => is_desktop,
            Lock::InUse => false,
            Lock::LockedAndIdle(idle) => is_desktop && idle >= enough,
        });
        self.is_login() && !has_left && !is_away
    }
}

impl Inhibitor {
    fn blocks(&self, kind: SleepKind) -> bool {
        let is_ours = |what| what == "sleep" || what == "shutdown" && kind == SleepKind::PowerOff;
        self.mode.starts_with("block") && self.what.split(':').any(is_ours)
    }
}

pub fn hindrances(
    sessions: &[Session],
    inhibitors: &[Inhibitor],
    config: &SleepConfig,
) -> Vec<Hindrance> {
    let people = sessions.iter().filter(|session| session.is_person(config));
    let people = people.map(|session| Hindrance::Person(pair(&session.user, &session.place)));
    let blocks = inhibitors.iter().filter(|inhibitor| inhibitor.blocks(config.kind));
    let blocks = blocks.map(|inhibitor| Hindrance::Inhibitor(pair(&inhibitor.who, &inhibitor.why)));
    people.take(MAX_HINDRANCES).chain(blocks.take(MAX_HINDRANCES)).collect()
}

fn pair(first: &str, second: &str) -> String {
    let text = if second.is_empty() { first.to_owned() } else { format!("{first} ({second})") };
    text.chars().filter(|letter| !letter.is_control()).take(MAX_TEXT_CHARS).collect()
}

/// From files alone, so it is cheap enough for every sample.
pub fn from_files(config: &SleepConfig) -> Vec<Hindrance> {
    let run = config.run_dir();
    let mut sessions = records(&run.join("systemd/sessions"), |field| Session {
        user: field("USER"),
        class: field("CLASS"),
        kind: field("TYPE"),
        state: field("STATE"),
        place: first_of(["REMOTE_HOST", "TTY", "SEAT"].map(field)),
        lock: Lock::Unknown,
    });
    let inhibitors = records(&run.join("systemd/inhibit"), |field| Inhibitor {
        what: field("WHAT"),
        who: field("WHO"),
        why: field("WHY"),
        mode: field("MODE"),
    });
    // Clusters often take pam_systemd out of SSH, so utmp counts even beside logind.
    let mut logins = utmp(&fs::read(run.join("utmp")).unwrap_or_default());
    logins.retain(|login| {
        let mut own = sessions.iter().filter(|session| session.user == login.user);
        !own.any(|session| {
            session.is_login() && session.state != "closing" || session.class == "greeter"
        })
    });
    sessions.extend(logins);
    hindrances(&sessions, &inhibitors, config)
}

pub fn first_of<const N: usize>(places: [String; N]) -> String {
    places.into_iter().find(|place| !place.is_empty()).unwrap_or_default()
}

/// Reads a folder of logind's `KEY=value` files, in the order of their names.
fn records<T>(folder: &Path, read: impl Fn(&dyn Fn(&str) -> String) -> T) -> Vec<T> {
    // Beside each is a named pipe, `ID.ref`, which would block, and at times a draft, `.#ID`.
    let is_record = |entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().contains(&b'.');
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter(is_record).map(|entry| entry.path()).collect();
    files.sort();
    let record = |bytes: Vec<u8>| {
        let text = String::from_utf8_lossy(&bytes);
        read(&|key| {
            let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
            value.unwrap_or_default().trim_matches('"').to_owned()
        })
    };
    files.iter().flat_map(fs::read).map(record).collect()
}

/// The logins in a utmp(5) file whose processes still live.
fn utmp(file: &[u8]) -> Vec<Session> {
    let login = |record: &[u8]| {
        let text = |field: &[u8]| {
            String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default())
                .into_owned()
        };
        let kind = i16::from_ne_bytes(*record.first_chunk()?);
        let pid = Pid::from_raw(i32::from_ne_bytes(*record[4..].first_chunk()?).max(0))?;
        let (line, user, host) = (&record[8..40], text(&record[44..76]), &record[76..332]);
        // GDM enters its greeter under this name.
        let is_login = kind == libc::USER_PROCESS && user != "(unknown)";
        (is_login && test_kill_process(pid) != Err(rustix::io::Errno::SRCH)).then(|| Session {
            user,
            place: first_of([text(host), text(line)]),
            ..Session::default()
        })
    };
    file.chunks_exact(size_of::<libc::utmpx>()).filter_map(login).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &[u8])], config: SleepConfig) -> Vec<String> {
        let run = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            fs::create_dir_all(run.path().join(name).parent().unwrap()).unwrap();
            fs::write(run.path().join(name), contents).unwrap();
        }
        let config = SleepConfig { run_dir: Some(run.path().into()), ..config };
        from_files(&config).iter().map(Hindrance::to_string).collect()
    }

    fn session(fields: &str, kind: SleepKind) -> Vec<String> {
        let text = format!("# This is private data.\nUSER=ann\n{}\n", fields.replace(' ', "\n"));
        found(
            &[("systemd/sessions/7", text.as_bytes())],
            SleepConfig { kind, ..Default::default() },
        )
    }

    fn login(user: &str, pid: u32) -> Vec<u8> {
        let mut record = vec![0; size_of::<libc::utmpx>()];
        let fields: [(usize, &[u8]); 4] = [
            (0, &7i16.to_ne_bytes()),
            (4, &pid.to_ne_bytes()),
            (8, b"pts/0"),
            (44, user.as_bytes()),
        ];
        fields.iter().for_each(|(at, bytes)| record[*at..][..bytes.len()].copy_from_slice(bytes));
        record
    }

    #[test]
    fn someone_over_ssh_or_at_the_desk_keeps_the_node_awake() {
        let ssh = session("CLASS=user STATE=active TYPE=tty REMOTE_HOST=far", SleepKind::Suspend);
        assert_eq!(ssh, ["someone is logged in: ann (far)"]);
        let desk = session("CLASS=user STATE=online TYPE=wayland SEAT=seat0", SleepKind::Suspend);
        assert_eq!(desk, ["someone is logged in: ann (seat0)"]);
    }

    #[test]
    fn a_greeter_a_lingering_manager_and_a_background_session_are_nobody() {
        for class in ["greeter", "lock-screen", "manager", "manager-early", "background"] {
            let fields = format!("CLASS={class} STATE=active TYPE=wayland");
            assert_eq!(session(&fields, SleepKind::PowerOff), [""; 0], "{class}");
        }
    }

    #[test]
    fn processes_left_after_a_logout_stop_only_a_power_off() {
        assert_eq!(session("CLASS=user STATE=closing", SleepKind::Suspend).len(), 0);
        assert_eq!(session("CLASS=user STATE=closing", SleepKind::PowerOff).len(), 1);
    }

    #[test]
    fn only_block_inhibitors_of_what_would_be_done_count() {
        for (what, mode, kind, blocks) in [
            ("idle:sleep", "block", SleepKind::Suspend, true),
            ("sleep", "block-weak", SleepKind::PowerOff, true),
            ("sleep", "delay", SleepKind::Suspend, false),
            ("handle-suspend-key", "block", SleepKind::Suspend, false),
            ("shutdown", "block", SleepKind::Hibernate, false),
            ("shutdown", "block", SleepKind::PowerOff, true),
        ] {
            let text = format!("WHAT={what}\nMODE={mode}\nWHO=apt\nWHY=upgrading\n");
            let config = SleepConfig { kind, ..Default::default() };
            let expected = blocks.then_some("a program inhibits sleep: apt (upgrading)");
            assert_eq!(
                found(&[("systemd/inhibit/3", text.as_bytes())], config),
                expected.as_slice()
            );
        }
    }

    #[test]
    fn utmp_shows_the_living_logins_that_logind_does_not() {
        let (living, dead) = (std::process::id(), i32::MAX as u32);
        let logins = [("ann", living), ("bob", dead), ("(unknown)", living), ("sddm", living)];
        let utmp = logins.map(|(user, pid)| login(user, pid)).concat();
        let files: [(&str, &[u8]); 3] = [
            ("utmp", &utmp),
            ("systemd/sessions/c1", b"USER=sddm\nCLASS=greeter\n"),
            ("systemd/sessions/2", b"USER=ann\nCLASS=manager\n"),
        ];
        assert_eq!(found(&files, SleepConfig::default()), ["someone is logged in: ann (pts/0)"]);
    }
}
