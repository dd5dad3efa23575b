//! The sleep's part of `roost-agent doctor`. A node that cannot sleep is still metered, so all
//! that is amiss here is a warning.

use std::fs;
use std::path::Path;

use roost_model::power::{Hindrance, SleepKind};
use roost_program::Findings;

use super::{arm, ethtool, logind, ports};
use crate::config::SleepConfig;
use crate::facts;

/// Only root can ask a card.
pub fn wake_on_lan(config: &SleepConfig, sysfs: &Path, findings: &mut Findings) {
    const CHECK: &str = "wake-on-lan";
    const OTHERWISE: &str = "or give the collector a BMC or a wake_command for this node";
    let ports = match ports::find(&facts::interfaces(), sysfs, config) {
        Ok(ports) => ports,
        Err(why) => return findings.warn(CHECK, why, format_args!("connect one, {OTHERWISE}")),
    };
    let woken = |port: &ports::Port| format!("{} is woken at {}", port.name, port.mac);
    if config.command.is_some() {
        return findings.ok(CHECK, format_args!("{}, once the command arms it", woken(&ports[0])));
    }
    if !rustix::process::geteuid().is_root() {
        return findings.warn(CHECK, "only root can ask the card", "run this as root");
    }
    let mut faults = Vec::new();
    for port in &ports {
        match ethtool::can_arm(&port.name, config.secure_on_file.is_some()) {
            Ok(()) => return findings.ok(CHECK, woken(port)),
            Err(why) => faults.push(why),
        }
    }
    findings.warn(
        CHECK,
        faults.join("; "),
        format_args!("turn it on in the firmware, {OTHERWISE}"),
    );
}

pub fn sleep_states(config: &SleepConfig, sysfs: &Path, findings: &mut Findings) {
    const CHECK: &str = "sleep";
    if let Some(command) = &config.command {
        return findings.ok(CHECK, format_args!("by the command `{command}`"));
    }
    let text = |file| fs::read_to_string(sysfs.join("power").join(file)).unwrap_or_default();
    let (states, depths) = (text("state"), text("mem_sleep"));
    let has = |state| states.split_whitespace().any(|offered| offered == state);
    let (can_suspend, can_hibernate) = (has("mem") || has("freeze"), has("disk"));
    let kinds = [("suspend", can_suspend), ("hibernate", can_hibernate), ("power-off", true)];
    let offered: Vec<_> = kinds.iter().filter(|kind| kind.1).map(|kind| kind.0).collect();
    let offered = format!("the kernel offers {}", offered.join(", "));
    match config.kind {
        SleepKind::Suspend if !can_suspend => findings.warn(CHECK, offered, OTHER_KIND),
        SleepKind::Hibernate if !can_hibernate => findings.warn(CHECK, offered, OTHER_KIND),
        SleepKind::Suspend if depths.contains("[s2idle]") => findings.warn(
            CHECK,
            format_args!("{offered}, but its suspend is s2idle, which may save little"),
            match depths.contains("deep") {
                true => "boot with mem_sleep_default=deep",
                false => "turn S3 on in the firmware, or set sleep.kind = \"power-off\"",
            },
        ),
        _ => findings.ok(CHECK, offered),
    }
    match logind::allows(config) {
        Ok(()) => findings.ok("logind", "it lets the agent sleep the machine"),
        Err(why @ Hindrance::Inhibitor(_)) => findings.warn(
            "logind",
            format_args!("{why}, so logind cannot say whether the agent may sleep the machine"),
            "run this again when that has ended",
        ),
        Err(why) => findings.warn(
            "logind",
            why,
            "install polkit and Roost's 60-roost.rules, or set sleep.command",
        ),
    }
    match arm::alarm_file(sysfs) {
        Ok(_) => findings.ok("alarm", "the clock can wake the machine if no packet does"),
        Err(why) => findings.warn("alarm", why, "turn on the firmware's wake by RTC"),
    }
}

const OTHER_KIND: &str = "set sleep.kind to one of those";
