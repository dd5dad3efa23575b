//! Reads what Redfish's resources have in common: links and names.

use serde_json::Value;

/// Accelerator trays call themselves chassis, and even systems, of any type.
pub const ACCELERATORS: [&str; 6] = ["gpu", "hgx", "dpu", "ubb", "bluefield", "accelerator"];

/// The targets of one link or of an array of them.
pub fn links(value: &Value) -> Vec<String> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter_map(|link| Some(link["@odata.id"].as_str()?.to_owned())).collect()
}

/// Whether the chassis or system with this link or `Id` is a GPU tray, a network card or the like.
pub fn is_accelerator(link: &str) -> bool {
    let name = link.trim_end_matches('/').rsplit('/').next().unwrap_or(link).to_lowercase();
    ACCELERATORS.iter().any(|word| name.contains(word))
}
