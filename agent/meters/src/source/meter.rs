//! What a kind of meter provides: a [`Search`] for its devices, and a [`Meter`] to ask them.

use std::time::Duration;

use roost_model::Watts;

use super::enclosure::Coverage;

/// How long one command or request may take.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// Is asked for its watts on a thread of its own. An error is shown to the admin as it is.
pub trait Meter: Send + 'static {
    /// May block. `closing` turns true when the answer is no longer wanted.
    fn ask(&mut self, closing: &dyn Fn() -> bool) -> Result<Vec<Answer>, String>;
}

/// What came of looking for one kind of meter.
#[derive(Default)]
pub struct Search {
    pub meter: Option<Box<dyn Meter>>,
    /// What was passed over, and why.
    pub notes: Vec<String>,
}

impl Search {
    pub fn found(meter: impl Meter) -> Self {
        Self { meter: Some(Box::new(meter)), notes: Vec::new() }
    }

    pub fn absent(why: impl std::fmt::Display) -> Self {
        Self { meter: None, notes: vec![format!("not found: {why}")] }
    }
}

/// One device's answer. A whole-machine meter has one device, with no names.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// The first name identifies the device.
    pub names: Vec<String>,
    /// What is being read, for people.
    pub label: String,
    pub watts: Result<Watts, String>,
    pub coverage: Coverage,
    pub slices: Slices,
}

impl Answer {
    pub fn machine(label: impl Into<String>, watts: Watts, coverage: Coverage) -> Vec<Self> {
        let (names, slices) = Default::default();
        vec![Self { names, label: label.into(), watts: Ok(watts), coverage, slices }]
    }

    pub fn gpu(names: Vec<String>, watts: Result<Watts, String>) -> Self {
        let (coverage, slices) = Default::default();
        Self { label: names.join(" = "), names, watts, coverage, slices }
    }
}

/// How MIG has cut a card up, in its compute slices: seven on an A100 or H100, four on an A30.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Slices {
    /// Each MIG device's name and size.
    pub devices: Vec<(String, u32)>,
    /// The whole card's size, of which some may be in no device.
    pub card: u32,
}
