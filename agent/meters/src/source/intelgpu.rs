//! Reads Intel's discrete GPUs, whose hwmon chips have energy counters and no power sensor.

use std::path::{Path, PathBuf};

use roost_model::{Energy, Watts};

use super::meter::{Answer, Search};
use super::outage::Outage;
use super::polled::Mean;
use super::sensor;
use crate::math::{Counter, LONG_ENOUGH, Step};
use crate::reading::GPU_CEILING;
use crate::{Interval, Kind, sysfs};

/// The `i915_gtN` chips are tiles, which `i915` includes.
const CHIPS: [&str; 2] = ["xe", "i915"];

#[derive(Debug)]
struct Card {
    /// The `hwmonN` folder.
    device: PathBuf,
    file: PathBuf,
    names: Vec<String>,
    counter: Counter,
    least: Option<Watts>,
}

#[derive(Debug, Default)]
pub struct IntelGpus {
    cards: Vec<Card>,
    outage: Outage,
}

impl IntelGpus {
    pub(super) fn search(&mut self, sysfs: &Path) -> Search {
        let mut found: Vec<(PathBuf, PathBuf)> = (sysfs::entries(&sysfs.join("class/hwmon")))
            .into_iter()
            .filter_map(|device| Some((counter_file(&device)?, device)))
            .collect();
        found.sort_by_key(|(_, device)| device.join("device").canonicalize().ok());
        if !self.cards.iter().map(|card| &card.file).eq(found.iter().map(|(file, _)| file)) {
            // HTCondor finds these through OpenCL, which goes by PCI address among cards of one model.
            let model = |device: &Path| sysfs::text(&device.join("device/device"));
            let is_one_model = found.windows(2).all(|pair| model(&pair[0].1) == model(&pair[1].1));
            let card = |(index, (file, device)): (usize, (PathBuf, PathBuf))| {
                let mut names = vec![format!("intelgpu:{}", sysfs::file_name(&device))];
                names.extend(is_one_model.then(|| format!("OCL{index}")));
                Card { device, file, names, counter: Counter::new(None, GPU_CEILING), least: None }
            };
            self.cards = found.into_iter().enumerate().map(card).collect();
            self.read(Interval::NONE);
        }
        if self.is_empty() { Search::absent("no xe or i915 counter") } else { Search::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.cards.is_empty()
    }

    pub fn read(&mut self, interval: Interval) -> Vec<Mean> {
        let means: Vec<Mean> = self.cards.iter_mut().map(|card| card.read(interval)).collect();
        let fault = means.iter().find_map(|mean| mean.answer.watts.clone().err());
        self.outage.update(Kind::Intelgpu, fault);
        means
    }

    pub fn findings(&self) -> Vec<String> {
        let found = |card: &Card| {
            format!("found {} ({})", card.names.join(" = "), sysfs::file_name(&card.file))
        };
        let outage = self.outage.cause().map(|cause| format!("no reading: {cause}"));
        self.cards.iter().map(found).chain(outage).collect()
    }
}

/// The counter labelled `card`, which includes the one labelled `pkg`. Some cards have only that.
fn counter_file(device: &Path) -> Option<PathBuf> {
    sysfs::text(&device.join("name")).filter(|chip| CHIPS.contains(&chip.as_str()))?;
    let file = |channel: u8, attribute| device.join(format!("energy{channel}_{attribute}"));
    let is_part = |&channel: &u8| sysfs::text(&file(channel, "label")).as_deref() != Some("card");
    let channel = (1..=2).filter(|&channel| file(channel, "input").exists()).min_by_key(is_part)?;
    Some(file(channel, "input"))
}

impl Card {
    fn read(&mut self, interval: Interval) -> Mean {
        let energy = self.energy(interval);
        let answer = energy.map(|energy| energy.mean_watts(interval.awake).unwrap_or_default());
        let watts = answer.clone().ok();
        let is_least = |watts: &Watts| self.least.is_none_or(|least| *watts < least);
        if interval.awake >= LONG_ENOUGH {
            self.least = watts.filter(is_least).or(self.least);
        }
        Mean { answer: Answer::gpu(self.names.clone(), answer), watts, least: self.least }
    }

    fn energy(&mut self, interval: Interval) -> Result<Energy, String> {
        let is_down = sensor::is_powered_down(&self.device);
        let value = (!is_down).then(|| sysfs::number(&self.file)).transpose();
        if interval.suspended || !matches!(value, Ok(Some(_))) {
            self.counter.forget();
        }
        let Some(value) = value? else { return Ok(Energy::ZERO) };
        match self.counter.step(Energy::from_microjoules(value.into()), interval.awake) {
            Step::First => Ok(self.least.unwrap_or_default() * interval.awake),
            step => step.energy().ok_or_else(|| format!("{} restarted", self.file.display())),
        }
    }
}
