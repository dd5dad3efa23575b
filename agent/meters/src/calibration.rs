//! The calibration file: readings at set loads, for one hardware model.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use roost_model::Watts;
use roost_program::{Failure, config, files};
use serde::Deserialize;

use crate::math::{Errors, Fit, LoadCurve, Point};
use crate::reading::machine_watts;
use crate::sysfs;

/// In the data directory.
pub const FILE: &str = "calibration.toml";
/// The mean error on the checks beyond which a calibration is refused.
pub const MOST_ERROR: f64 = 0.10;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    pub hardware_model: String,
    /// The readings that are fitted.
    pub fit: Vec<Reading>,
    /// The readings that the fit is judged on.
    pub check: Vec<Reading>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Reading(pub Point);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    load_percent: f64,
    watts: f64,
    rapl_watts: Option<Watts>,
    gpu_watts: Option<Watts>,
}

impl TryFrom<Written> for Reading {
    type Error = String;

    fn try_from(row: Written) -> Result<Self, String> {
        if !(0.0..=100.0).contains(&row.load_percent) {
            return Err(format!("`load_percent` is {}: give 0 to 100", row.load_percent));
        }
        Ok(Self(Point {
            load: row.load_percent / 100.0,
            watts: machine_watts(row.watts)?.get(),
            rapl: row.rapl_watts.map(Watts::get),
            gpus: row.gpu_watts.map_or(0.0, Watts::get),
        }))
    }
}

impl Calibration {
    /// The fit, and its errors on the checks.
    pub fn judge(&self, prior: &LoadCurve) -> Option<(Fit, Errors)> {
        let points = |rows: &[Reading]| rows.iter().map(|row| row.0).collect::<Vec<_>>();
        let fit = Fit::new(&points(&self.fit), prior)?;
        let errors = fit.errors(&points(&self.check));
        Some((fit.proved(errors, MOST_ERROR), errors))
    }

    pub fn to_toml(&self) -> String {
        // With no control characters in it, a JSON string is a TOML string.
        let model = serde_json::Value::from(self.hardware_model.as_str());
        let mut text = format!("# Written by roost-agent calibrate.\nhardware_model = {model}\n");
        for (key, rows) in [("fit", &self.fit), ("check", &self.check)] {
            let _ = writeln!(text, "\n{key} = [");
            for Reading(point) in rows {
                let (percent, watts) = (point.load * 100.0, point.watts);
                let _ = write!(text, "  {{ load_percent = {percent:.2}, watts = {watts:.2}");
                let gpus = Some(point.gpus).filter(|&watts| watts > 0.0);
                for (key, watts) in [("rapl_watts", point.rapl), ("gpu_watts", gpus)] {
                    text.extend(watts.map(|watts| format!(", {key} = {watts:.2}")));
                }
                text += " },\n";
            }
            text += "]\n";
        }
        text
    }
}

/// The calibration for `model` in `place`, a file or a folder of them.
///
/// A missing one, or one for other hardware, is no failure: a fleet may share one configuration,
/// and a node must still be metered while a file server is down.
pub fn find(
    place: &Path,
    model: &str,
    prior: &LoadCurve,
) -> Result<Option<(PathBuf, Fit)>, Failure> {
    if !place.exists() {
        tracing::warn!("running with no calibration: there is no {}", place.display());
        return Ok(None);
    }
    let is_folder = place.is_dir();
    let mut files = if is_folder { sysfs::entries(place) } else { vec![place.to_owned()] };
    files.retain(|file| !is_folder || file.extension().is_some_and(|end| end == "toml"));
    let mut others = Vec::new();
    for file in files {
        let calibration: Calibration = match config::load(Some(&file)) {
            Ok(calibration) => calibration,
            Err(failure) if is_folder => {
                tracing::warn!("passing over a calibration: {failure}");
                continue;
            }
            Err(failure) => return Err(failure),
        };
        if calibration.hardware_model.trim() != model {
            others.push(format!("{:?}", calibration.hardware_model));
            continue;
        }
        match calibration.judge(prior) {
            Some((fit, _)) if fit.is_proved() => return Ok(Some((file, fit))),
            _ => tracing::warn!(
                "not using {}: its `fit` readings do not predict its `check` readings within {}%; \
                 run `roost-agent calibrate` again",
                file.display(),
                MOST_ERROR * 100.0
            ),
        }
    }
    if !others.is_empty() {
        tracing::warn!(
            "not using the calibration in {}: it is for {}, and this node is {model:?}; \
             run `roost-agent calibrate` on a node of this model",
            place.display(),
            others.join(" and ")
        );
    }
    Ok(None)
}

/// The text of the calibration in a data directory, for the collector to keep.
pub fn own_calibration(data_dir: &Path) -> Option<String> {
    files::read_text(&data_dir.join(FILE)).ok()
}

/// Puts back the calibration that a reinstall wiped, unless a new one has been made since.
pub fn restore_calibration(data_dir: &Path, text: &str) {
    let file = data_dir.join(FILE);
    if file.exists() {
        return;
    }
    let written = files::replace(&file, text.as_bytes(), 0o644).map_err(Failure::failed);
    match written.and_then(|()| config::load::<Calibration>(Some(&file))) {
        Ok(_) => tracing::info!("the collector gave this node its calibration back"),
        Err(failure) => {
            // A file that cannot be read would stop the agent's next start.
            let _ = std::fs::remove_file(&file);
            tracing::warn!("cannot take this node's calibration back: {failure}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_calibration_follows_rapl_when_it_is_read_back() {
        let reading = |load: f64| {
            let rapl = 20.0 + 100.0 * load;
            Reading(Point { load, watts: 80.0 + 1.25 * rapl, rapl: Some(rapl), gpus: 30.0 })
        };
        let calibration = Calibration {
            hardware_model: "Maker \"X\" \\ Pro™".to_owned(),
            fit: [0.0, 0.1, 0.3, 0.5, 0.75, 1.0].map(reading).into(),
            check: [0.2, 0.4, 0.85].map(reading).into(),
        };
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE), calibration.to_toml()).unwrap();
        let found =
            find(folder.path(), &calibration.hardware_model, &LoadCurve::typical(16.0, 74.0));
        let fit = found.unwrap().unwrap().1;
        assert!((fit.host_watts(0.5, Some(200.0), 30.0) - 300.0).abs() < 1e-6);
        assert_eq!((fit.curve().watts(0.0), fit.idle_gpus()), (75.0, 30.0));
    }
}
