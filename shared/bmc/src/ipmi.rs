//! Powers a machine on through `ipmitool`.

use std::net::{Ipv6Addr, SocketAddr};
use std::path::Path;

use roost_program::Subprocess;

use crate::credentials;
use crate::power_on::PowerOn;

pub fn power_on(program: &Path, address: &str, credentials: &Path) -> Result<PowerOn, String> {
    let (host, port) = split(address).ok_or("give the BMC as HOST or HOST:PORT")?;
    let pair = credentials::read(credentials).map_err(|error| error.to_string())?;
    let (user, password) = pair.split_once(':').unwrap_or((&pair, ""));
    let power = |verb: &str| {
        Subprocess::new(program)
            // Two tries of two seconds for each message. An operator's account is enough.
            .args(["-I", "lanplus", "-N", "2", "-R", "2", "-L", "OPERATOR"])
            .args(["-H", &host, "-p", &port.to_string(), "-U", user])
            .args(["-E", "chassis", "power", verb])
            // Every user can read a process's arguments, but not its environment.
            .variable("IPMITOOL_PASSWORD", password)
            .run()
            .map_err(|error| error.to_string())
    };
    match power("status")?.split_whitespace().next_back() {
        Some("on") => Ok(PowerOn::AlreadyOn),
        Some("off") => power("on").map(|_| PowerOn::Started),
        _ => Err("ipmitool did not say whether the power is on".into()),
    }
}

fn split(address: &str) -> Option<(String, u16)> {
    const PORT: u16 = 623;
    let address = address.trim();
    if let Ok(socket) = address.parse::<SocketAddr>() {
        return Some((socket.ip().to_string(), socket.port()));
    }
    if let Ok(ip) = address.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        return Some((ip.to_string(), PORT));
    }
    let (host, port) = match address.split_once(':') {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (address, PORT),
    };
    let is_name = host.starts_with(|c: char| c.is_ascii_alphanumeric())
        && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_name.then(|| (host.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    /// Gives the outcome, and each run's password and arguments.
    fn with_ipmitool(body: &str) -> (Result<PowerOn, String>, String) {
        let dir = tempfile::tempdir().unwrap();
        let [source, program, file] = ["source", "tool", "bmc"].map(|name| dir.path().join(name));
        let script = format!("#!/bin/sh\necho \"$IPMITOOL_PASSWORD $*\" >>\"$0.log\"\n{body}\n");
        fs::write(&source, script).unwrap();
        // By another process: a child of this one could inherit it open, and make it "busy".
        assert!(Command::new("install").arg(&source).arg(&program).status().unwrap().success());
        roost_program::files::replace(&file, "\u{feff}admin:s3:cret\r\n".as_bytes(), 0o600)
            .unwrap();
        let outcome = power_on(&program, "bmc.test:6230", &file);
        (outcome, fs::read_to_string(program.with_extension("log")).unwrap())
    }

    const CALL: &str =
        "s3:cret -I lanplus -N 2 -R 2 -L OPERATOR -H bmc.test -p 6230 -U admin -E chassis power";

    #[test]
    fn only_a_machine_that_is_off_is_told_anything() {
        let off = with_ipmitool("echo Chassis Power is off");
        assert_eq!(off, (Ok(PowerOn::Started), format!("{CALL} status\n{CALL} on\n")));
        let on = with_ipmitool("echo Chassis Power is on");
        assert_eq!(on, (Ok(PowerOn::AlreadyOn), format!("{CALL} status\n")));
    }

    #[test]
    fn a_failure_is_given_in_ipmitools_words() {
        let (outcome, runs) = with_ipmitool("echo Error: Unable to establish session >&2; exit 1");
        assert!(outcome.unwrap_err().ends_with("Error: Unable to establish session"));
        assert_eq!(runs.lines().count(), 1);
    }

    #[test]
    fn an_address_is_a_host_and_never_an_option() {
        assert_eq!(split(" n1-bmc "), Some(("n1-bmc".into(), 623)));
        assert_eq!(split("2001:db8::1"), Some(("2001:db8::1".into(), 623)));
        assert_eq!(split("[2001:db8::1]:700"), Some(("2001:db8::1".into(), 700)));
        assert_eq!(["", "-a", "a b", "a:x", "https://a"].map(split), [const { None }; 5]);
    }
}
