//! The clock curve that was measured on this node, as its data directory keeps it.

use std::path::Path;

use roost_model::power::ClockCurve;
use serde::{Deserialize, Serialize};

pub const FILE: &str = "clock-curve.json";

#[derive(Serialize, Deserialize)]
struct Saved {
    hardware_model: String,
    curve: ClockCurve,
}

pub fn to_json(hardware_model: String, curve: ClockCurve) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec_pretty(&Saved { hardware_model, curve })
}

/// The curve in a data directory, if there is one; or why it is of no use to a node of `model`.
pub fn own_curve(data_dir: &Path, model: &str) -> Result<Option<ClockCurve>, String> {
    let file = data_dir.join(FILE);
    let read = || match std::fs::read(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
        Ok(bytes) => match serde_json::from_slice::<Saved>(&bytes) {
            Ok(saved) if saved.hardware_model == model => Ok(Some(saved.curve)),
            Ok(saved) => Err(format!("it is from {:?}", saved.hardware_model)),
            Err(error) => Err(error.to_string()),
        },
    };
    read().map_err(|cause| format!("not using {}: {cause}", file.display()))
}
