//! Roost's attributes in the machine ad. The agent writes them to a file, and a cron job of the
//! startd's passes them on, so the agent needs no right over HTCondor.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use roost_link::Settings;
use roost_model::power::Restriction;
use roost_model::{NodeFacts, Timestamp};
use roost_program::files;

use super::restraint::{self, Restraint};

pub(super) const FILE: &str = "machine.ad";
pub const CLOSED_UNTIL: &str = "RoostClosedUntil";
/// Not an attribute, but what the next agent and the feed need to know of restrictions, in JSON.
const RESTRAINT: &str = "RoostRestraint";
pub(super) const ANNOUNCED: &str = "RoostAnnounced";
const UNDEFINED: &str = "undefined";

/// The figures are those at full load, so that a machine does not look efficient by being idle.
fn attributes(facts: &NodeFacts, &Settings { pue, hs23 }: &Settings) -> String {
    let mut text =
        format!("RoostWatts = {:.1}\nRoostPue = {:?}\n", facts.full_load.get(), pue.get());
    if let Some(efficiency) = facts.kflops_per_facility_watt(pue) {
        text += &format!("RoostKflopsPerWatt = {efficiency:.1}\n");
    }
    // A startd keeps an attribute that is merely left out.
    let by_hs23 = hs23.and_then(|hs23| facts.per_facility_watt(hs23, pue));
    let by_hs23 = by_hs23.map_or(UNDEFINED.to_owned(), |ratio| format!("{ratio:.4}"));
    text + &format!("RoostHepScorePerWatt = {by_hs23}\n")
}

/// The agent's side of the file.
pub struct MachineAd {
    file: PathBuf,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    figures: String,
    /// For a sleep, which comes before a restriction's closure.
    closed_until: i64,
    restraint: Restraint,
    announced: i64,
    /// The last write failed.
    is_unwritten: bool,
}

impl Contents {
    fn announce(&mut self) {
        self.announced = roost_program::clock::now().seconds().max(self.announced + 1);
    }
}

impl MachineAd {
    /// Keeps the figures that an earlier agent wrote, and ends its lease and its restriction.
    pub fn open(data_dir: &Path) -> Self {
        let file = data_dir.join(FILE);
        let earlier = std::fs::read_to_string(&file).unwrap_or_default();
        let figures = without(
            &without(&earlier, &[CLOSED_UNTIL, ANNOUNCED, RESTRAINT]),
            &restraint::ATTRIBUTES,
        );
        let mut restraint = restraint_in(&earlier);
        let was_held =
            restraint.set(Restriction::NONE, 1.0, roost_program::clock::now(), Duration::ZERO);
        let contents = Mutex::new(Contents { figures, restraint, ..Contents::default() });
        let ad = Self { file, contents };
        if (was_held || value(&earlier, CLOSED_UNTIL).is_some_and(|until| until != "0"))
            && let Err(error) = ad.announce()
        {
            tracing::warn!("the node stays closed until its lease ends: {error}");
        }
        ad
    }

    pub fn set_figures(&self, facts: &NodeFacts, settings: &Settings) -> io::Result<()> {
        let figures = attributes(facts, settings);
        let is_written = |it: &Contents| it.figures == figures && !it.is_unwritten;
        if is_written(&self.contents()) && self.file.exists() {
            return Ok(());
        }
        self.change(|contents| contents.figures = figures)
    }

    /// Closes the node until this many seconds after 1970; 0 opens it. The pool is not told: an
    /// update sent now could replace the offline ad that stands for the node while it sleeps.
    pub fn close_until(&self, seconds: i64) -> io::Result<()> {
        self.change(|contents| contents.closed_until = seconds)
    }

    /// Shows that the node is `held`, at `speed`, from `now` for the time that is `left`.
    pub fn restrict(
        &self,
        held: Restriction,
        speed: f64,
        now: Timestamp,
        left: Duration,
    ) -> io::Result<()> {
        let mut restraint = self.contents().restraint.clone();
        if !restraint.set(held, speed, now, left) && !self.contents().is_unwritten {
            return Ok(());
        }
        self.change(|contents| {
            contents.restraint = restraint;
            // The pool must know of a closure and of its renewals, but not of a node falling asleep.
            if contents.closed_until == 0 {
                contents.announce();
            }
        })
    }

    /// Has the startd send its ads to the pool at once.
    pub fn announce(&self) -> io::Result<()> {
        self.change(Contents::announce)
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("no thread panics while it holds the ad")
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) -> io::Result<()> {
        let mut contents = self.contents();
        change(&mut contents);
        let Contents { figures, closed_until, restraint, announced, .. } = &*contents;
        let closed_until = if *closed_until == 0 { restraint.closed_until } else { *closed_until };
        let mut text =
            format!("{figures}{CLOSED_UNTIL} = {closed_until}\n{}", restraint.attributes());
        if *restraint != Restraint::default() {
            text += &format!("{RESTRAINT} = {}\n", serde_json::to_string(restraint)?);
        }
        if *announced != 0 {
            text += &format!("{ANNOUNCED} = {announced}\n");
        }
        let written = files::replace(&self.file, text.as_bytes(), 0o644);
        contents.is_unwritten = written.is_err();
        written.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", self.file.display()))
        })
    }
}

/// The attributes that the file's `text` stands for. Whoever can write it may close and pause the
/// node, but can give it only numbers.
pub(super) fn for_startd(text: &str) -> String {
    let lost = restraint_in(text).lost.attribute();
    let ours = text.lines().filter(|line| is_ours(line)).flat_map(|line| [line, "\n"]);
    ours.chain([lost.as_str()]).collect()
}

fn restraint_in(text: &str) -> Restraint {
    value(text, RESTRAINT).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

pub(super) fn value<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "))
}

pub(super) fn without(text: &str, names: &[&str]) -> String {
    let is_kept = |line: &&str| names.iter().all(|name| value(line, name).is_none());
    text.split_inclusive('\n').filter(is_kept).collect()
}

fn is_ours(line: &str) -> bool {
    line.split_once(" = ").is_some_and(|(name, value)| {
        let is_name =
            name.starts_with("Roost") && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_name && (value == UNDEFINED || value.parse::<f64>().is_ok_and(f64::is_finite))
    })
}

#[cfg(test)]
mod tests {
    use roost_model::{KflopsSource, Pue, Watts};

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
            hs23: None,
        };
        for (hs23, ratio) in [(None, "undefined"), (Some(15.0), "0.2500")] {
            let text = attributes(&facts, &Settings { pue: Pue::new(1.5).unwrap(), hs23 });
            let by_kflops = "RoostWatts = 160.0\nRoostPue = 1.5\nRoostKflopsPerWatt = 25000.0\n";
            assert_eq!(text, format!("{by_kflops}RoostHepScorePerWatt = {ratio}\n"));
            assert!(text.lines().all(is_ours));
        }
        assert!(!is_ours("Start = 1") && !is_ours("RoostPue = Start"));
    }

    #[test]
    fn a_new_agent_ends_the_lease_of_one_that_crashed_and_keeps_its_figures() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(FILE);
        std::fs::write(&file, "RoostWatts = 160.0\nRoostClosedUntil = 4000000000\n").unwrap();
        MachineAd::open(folder.path());
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(text.starts_with("RoostWatts = 160.0\nRoostClosedUntil = 0\nRoostAnnounced = "));
        assert!(text.lines().all(is_ours));
    }
}
