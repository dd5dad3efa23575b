//! Stands in for a test host's firmware and network card.
//!
//! `roost-test-nic card [PASSWORD]` runs as the host's root. `roost-test-nic suspend` is the agent's
//! suspend command. From then on HTCondor and the agent are stopped and the host answers nothing,
//! until its own magic packet comes down the wire.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;

use pnet_datalink::{Channel, Config};
use rustix::process::{Pid, Signal, kill_process};

const SOCKET: &str = "/run/nic.socket";
/// While this file exists, the card ignores every packet.
const DEAF: &str = "/run/nic.deaf";

fn main() {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert!(
        host.trim().ends_with(".pool.test"),
        "this stops processes: run it only in a test pool"
    );
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("card") => card(arguments.get(1).map_or("", String::as_str)),
        Some("suspend") => {
            let resumed = UnixStream::connect(SOCKET).unwrap().read_exact(&mut [0]);
            std::process::exit(resumed.is_err().into())
        }
        _ => panic!("usage: roost-test-nic card [PASSWORD] | suspend"),
    }
}

fn card(password: &str) {
    let byte = |hex| u8::from_str_radix(hex, 16).unwrap();
    let password: Vec<u8> = password.split_terminator(':').map(byte).collect();
    let interface = pnet_datalink::interfaces().into_iter().find(|i| i.name == "eth0").unwrap();
    let magic = [vec![0xff; 6], interface.mac.unwrap().octets().repeat(16), password].concat();
    let listener = UnixListener::bind(SOCKET).unwrap();
    fs::set_permissions(SOCKET, Permissions::from_mode(0o666)).unwrap();
    println!("ready");
    for command in listener.incoming() {
        let config = Config { promiscuous: false, ..Config::default() };
        let Ok(Channel::Ethernet(_, mut wire)) = pnet_datalink::channel(&interface, config) else {
            panic!("cannot listen on eth0")
        };
        let stopped = stop_daemons();
        silence("add");
        let has_job = stopped.values().any(|name| name == "condor_starter");
        println!("asleep{}", if has_job { " with a job" } else { "" });
        loop {
            let is_magic = wire.next().unwrap().windows(magic.len()).any(|bytes| bytes == magic);
            if is_magic && !Path::new(DEAF).exists() {
                break;
            }
        }
        println!("woken");
        silence("delete");
        stopped.keys().for_each(|&pid| signal(pid, Signal::CONT));
        // The agent may have given up on its command.
        let _ = command.unwrap().write_all(&[0]);
    }
}

/// Gives their ids and names. It looks again until there is no new one, since they may be forking.
fn stop_daemons() -> BTreeMap<i32, String> {
    let mut stopped = BTreeMap::new();
    loop {
        let named = |entry: fs::DirEntry| {
            let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
            Some((pid, fs::read_to_string(entry.path().join("comm")).ok()?.trim().to_owned()))
        };
        let new: Vec<(i32, String)> = (fs::read_dir("/proc").unwrap().flatten().filter_map(named))
            .filter(|(_, name)| name.starts_with("condor_") || name == "roost-agent")
            .filter(|(pid, _)| !stopped.contains_key(pid))
            .collect();
        if new.is_empty() {
            return stopped;
        }
        new.iter().for_each(|&(pid, _)| signal(pid, Signal::STOP));
        stopped.extend(new);
    }
}

/// A process may have ended since it was listed.
fn signal(pid: i32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid).unwrap(), signal);
}

/// The kernel of a stopped daemon would still accept its connections.
fn silence(verb: &str) {
    let rule = Command::new("ip").args(["rule", verb, "priority", "1", "blackhole"]).status();
    assert!(rule.unwrap().success());
}
