//! The CPUs' highest clock, through `scaling_max_freq`: the one control that every cpufreq driver
//! has, and that tuned and its like leave alone.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_model::power::Frequency;
use rustix::fs::{Access, access};

use crate::sysfs;

const FOLDER: &str = "devices/system/cpu/cpufreq";
const CAP: &str = "scaling_max_freq";
/// Enough to find a model's best setting, and few enough to measure in a quarter of an hour.
const MAX_SETTINGS: usize = 12;
/// Drivers with no list of their own move in steps of 100 MHz.
const STEP_KHZ: u32 = 100_000;
/// The kernel applies a new limit from a work queue, a moment after the write.
const SETTLE: Duration = Duration::from_millis(100);

/// The kilohertz to go back to, by the policy's name.
pub(super) type Originals = BTreeMap<String, u32>;

/// Some CPUs that share one clock.
struct Policy {
    folder: PathBuf,
    least: u32,
    most: u32,
}

fn khz(folder: &Path, file: &str) -> Option<u32> {
    sysfs::text(&folder.join(file))?.parse().ok()
}

/// A policy whose CPUs are all offline cannot be read, and is left out.
fn policies(root: &Path) -> Vec<Policy> {
    let policy = |folder: PathBuf| {
        let (least, most) = (khz(&folder, "cpuinfo_min_freq")?, khz(&folder, "cpuinfo_max_freq")?);
        (0 < least && least <= most).then_some(Policy { folder, least, most })
    };
    sysfs::entries(&root.join(FOLDER)).into_iter().filter_map(policy).collect()
}

/// The settings of the machine under `root`, which stands for `/sys`, highest first; or why it has
/// none.
pub fn settings(root: &Path) -> Result<Vec<Frequency>, String> {
    let Some(policy) = policies(root).into_iter().max_by_key(|policy| policy.most) else {
        return Err("the kernel offers no cpufreq: this is a virtual machine, or the firmware \
                    keeps the clock to itself"
            .to_owned());
    };
    let mut all: Vec<u32> = match sysfs::text(&policy.folder.join("scaling_available_frequencies"))
    {
        Some(list) => list.split_whitespace().filter_map(|word| word.parse().ok()).collect(),
        None => (1..=policy.most / STEP_KHZ).map(|step| step * STEP_KHZ).collect(),
    };
    all.extend([policy.least, policy.most]);
    all.retain(|khz| (policy.least..=policy.most).contains(khz));
    all.sort_unstable_by(|a, b| b.cmp(a));
    all.dedup();
    if all.len() < 2 {
        return Err("its CPUs have only one clock".to_owned());
    }
    let (kept, last) = (all.len().min(MAX_SETTINGS), all.len() - 1);
    Ok((0..kept).map(|place| Frequency::from_khz(all[place * last / (kept - 1)])).collect())
}

/// Whether this process may set every policy under `root` itself.
pub fn may_write(root: &Path) -> Result<(), String> {
    policies(root).iter().map(|policy| policy.folder.join(CAP)).try_for_each(|file| {
        access(&file, Access::WRITE_OK).map_err(|error| unwritable(&file, &error.into()))
    })
}

fn unwritable(file: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", file.display())
}

/// It is not emptied first, so that a reader of a scratch tree never finds it blank.
fn write(folder: &Path, khz: u32) -> Result<(), String> {
    let (path, text) = (folder.join(CAP), format!("{khz}\n"));
    let written = OpenOptions::new().write(true).open(&path).and_then(|mut file| {
        file.write_all(text.as_bytes())?;
        // The kernel's files have no length.
        let _ = file.set_len(text.len() as u64);
        Ok(())
    });
    written.map_err(|error| unwritable(&path, &error))
}

/// Adds the policies that `originals` lacks.
///
/// The file reads as the lowest of all limits: the site's own, the firmware's and a passing
/// thermal one. Only the first is to be put back, and it is the only one that a write can lift.
pub(super) fn note_originals(root: &Path, originals: &mut Originals) {
    let mut lowered = Vec::new();
    for policy in policies(root) {
        let name = sysfs::file_name(&policy.folder).to_owned();
        if originals.contains_key(&name) {
            continue;
        }
        originals.insert(name.clone(), policy.most);
        if let Some(found) = khz(&policy.folder, CAP).filter(|&found| found < policy.most)
            && write(&policy.folder, policy.most).is_ok()
        {
            lowered.push((name, policy, found));
        }
    }
    if !lowered.is_empty() {
        std::thread::sleep(SETTLE);
    }
    for (name, policy, found) in lowered {
        if khz(&policy.folder, CAP).is_some_and(|lifted| lifted > found) {
            // If this fails, so does the cap that follows, and that is reported.
            let _ = write(&policy.folder, found);
            originals.insert(name, found);
        }
    }
}

/// Caps every policy, or with no `cap` puts each back and forgets it. One fault stops no other.
pub(super) fn set(
    root: &Path,
    cap: Option<Frequency>,
    originals: &mut Originals,
) -> Result<(), String> {
    let mut outcome = Ok(());
    let Some(cap) = cap else {
        originals.retain(|name, &mut original| {
            let folder = root.join(FOLDER).join(name);
            let written = if folder.exists() { write(&folder, original) } else { Ok(()) };
            written.map_err(|why| outcome = Err(why)).is_err()
        });
        return outcome;
    };
    let policies = policies(root);
    if policies.is_empty() {
        return settings(root).map(drop);
    }
    for policy in policies {
        if let Some(&original) = originals.get(sysfs::file_name(&policy.folder)) {
            outcome = outcome.and(write(&policy.folder, cap.khz().max(policy.least).min(original)));
        }
    }
    outcome
}
