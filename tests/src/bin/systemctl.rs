//! Stands in for `systemctl` on a test host, where systemd cannot run without the cgroups.
//!
//! It runs the installed unit's own commands, as its user, in its folders and with its umask and
//! capabilities, and waits to be told that the daemon is ready. It applies no sandbox.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use roost_tests::eventually;
use rustix::process::{Pid, Signal, kill_process};

const SYSTEMDS_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin";
const READY_TIMEOUT: Duration = Duration::from_secs(60);

fn main() {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert!(host.trim().ends_with(".pool.test"), "run this only in a test pool");
    let (options, words): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let (verb, is_now) = (words[0].as_str(), options.iter().any(|option| option == "--now"));
    for name in &words[1..] {
        let unit = Unit::load(name.trim_end_matches(".service"));
        match verb {
            "enable" | "disable" if !is_now => {}
            "start" | "enable" => unit.start(),
            "stop" | "disable" => unit.stop(),
            "try-restart" if unit.running().is_none() => {}
            "restart" | "try-restart" => {
                unit.stop();
                unit.start();
            }
            "show" => println!("{}", unit.running().map_or(0, |pid| pid.as_raw_nonzero().get())),
            _ => panic!("the stand-in has no `{verb}`"),
        }
    }
}

struct Unit {
    name: String,
    text: String,
}

impl Unit {
    fn load(name: &str) -> Self {
        let text = fs::read_to_string(format!("/usr/lib/systemd/system/{name}.service"));
        Self { name: name.to_owned(), text: text.expect("the unit is installed") }
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }

    fn pid_file(&self) -> String {
        format!("/run/{}.pid", self.name)
    }

    fn running(&self) -> Option<Pid> {
        let pid: i32 = fs::read_to_string(self.pid_file()).ok()?.parse().unwrap();
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        Pid::from_raw(pid).filter(|_| !status.contains("(zombie)"))
    }

    fn stop(&self) {
        let Some(pid) = self.running() else { return };
        kill_process(pid, Signal::TERM).unwrap();
        eventually("it stops", || self.running().map_or(Ok(()), |pid| Err(format!("{pid:?}"))));
    }

    fn start(&self) {
        if self.running().is_some() {
            return;
        }
        let (user, group) = (self.setting("User").unwrap(), self.setting("Group").unwrap());
        for (kind, parent) in [("State", "/var/lib"), ("Runtime", "/run")] {
            let Some(folder) = self.setting(&format!("{kind}Directory")) else { continue };
            let mode = self.setting(&format!("{kind}DirectoryMode")).unwrap_or("0755");
            let mut install = Command::new("install");
            install.args(["-d", "-o", user, "-g", group, "-m", mode]);
            assert!(install.arg(Path::new(parent).join(folder)).status().unwrap().success());
        }
        if let Some(as_root) = self.setting("ExecStartPre") {
            let line = as_root.strip_prefix("-+").expect("an optional step for root");
            Command::new("sh").args(["-c", line]).status().unwrap();
        }

        let path = format!("/run/{}.notify", self.name);
        let _ = fs::remove_file(&path);
        let socket = UnixDatagram::bind(&path).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
        let log_path = format!("/var/log/{}.log", self.name);
        let log = File::options().create(true).append(true).open(&log_path).unwrap();
        let mut daemon = Command::new("setpriv");
        daemon.args(["--reuid", user, "--regid", group, "--init-groups", "--no-new-privs"]);
        if let Some(right) = self.setting("AmbientCapabilities") {
            let right = right.replace("CAP_", "+").to_lowercase();
            daemon.args(["--inh-caps", &right, "--ambient-caps", &right]);
        }
        let (umask, line) = (self.setting("UMask").unwrap(), self.setting("ExecStart").unwrap());
        daemon.args(["sh", "-c", &format!("umask {umask}; exec {}", line.replace("$$", "$"))]);
        daemon.env_clear().env("PATH", SYSTEMDS_PATH).env("NOTIFY_SOCKET", path);
        daemon.current_dir("/").stdin(Stdio::null());
        // The host's first process reaps it.
        #[allow(clippy::zombie_processes)]
        let daemon = daemon.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        fs::write(self.pid_file(), daemon.id().to_string()).unwrap();

        socket.set_read_timeout(Some(READY_TIMEOUT)).unwrap();
        let mut message = [0; 256];
        while !message.starts_with(b"READY=1") {
            let told = socket.recv(&mut message);
            assert!(told.is_ok(), "it is not ready:\n{}", fs::read_to_string(&log_path).unwrap());
        }
    }
}
