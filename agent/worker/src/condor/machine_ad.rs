//! Roost's attributes in the machine ad. The agent writes them to a file, and a cron job of the
//! startd's passes them on, so the agent needs no right over HTCondor.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use roost_model::{NodeFacts, Pue};
use roost_program::files;

use crate::alarm::Alarm;
use crate::clock;

const FILE: &str = "machine.ad";
/// How often the feed looks for a data directory that does not exist yet.
const RETRY: Duration = Duration::from_secs(5);

/// The figures are those at full load, so that a machine does not look efficient by being idle.
fn attributes(facts: &NodeFacts, pue: Pue) -> String {
    let mut text =
        format!("RoostWatts = {:.1}\nRoostPue = {:?}\n", facts.full_load.get(), pue.get());
    if let Some(efficiency) = facts.kflops_per_facility_watt(pue) {
        text += &format!("RoostKflopsPerWatt = {efficiency:.1}\n");
    }
    text
}

pub fn write(data_dir: &Path, facts: &NodeFacts, pue: Pue) -> io::Result<()> {
    files::replace(&data_dir.join(FILE), attributes(facts, pue).as_bytes(), 0o644)
}

/// Prints the attributes whenever they change, until the startd goes away.
pub fn feed(data_dir: &Path) -> io::Result<()> {
    let (alarm, startd) = (Alarm::new()?, std::os::unix::process::parent_id());
    let mut printed = String::new();
    while std::os::unix::process::parent_id() == startd {
        alarm.watch_folder(data_dir);
        let text = std::fs::read_to_string(data_dir.join(FILE)).unwrap_or_default();
        if text != printed {
            let mut out = io::stdout().lock();
            // Whoever can write the file must not gain a say in the startd's policy.
            text.lines()
                .filter(|line| is_ours(line))
                .try_for_each(|line| writeln!(out, "{line}"))?;
            writeln!(out, "- update:true")?;
            printed = text;
        }
        alarm.wait_until(clock::uptime() + RETRY)?;
    }
    Ok(())
}

fn is_ours(line: &str) -> bool {
    line.split_once(" = ").is_some_and(|(name, value)| {
        let is_name =
            name.starts_with("Roost") && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_name && value.parse::<f64>().is_ok_and(f64::is_finite)
    })
}

#[cfg(test)]
mod tests {
    use roost_model::{KflopsSource, Watts};

    use super::*;

    #[test]
    fn efficiency_is_all_cores_kflops_over_facility_watts_at_full_load() {
        let facts = NodeFacts {
            agent_version: String::new(),
            machine: None,
            hardware: String::new(),
            cores: 4,
            kflops: Some((1_500_000, KflopsSource::Condor)),
            full_load: Watts::whole(160),
            interfaces: vec![],
            interval: Duration::ZERO,
        };
        let text = attributes(&facts, Pue::new(1.5).unwrap());
        assert_eq!(text, "RoostWatts = 160.0\nRoostPue = 1.5\nRoostKflopsPerWatt = 25000.0\n");
        assert!(text.lines().all(is_ours));
        assert!(!is_ours("Start = 1") && !is_ours("RoostPue = Start"));
    }
}
