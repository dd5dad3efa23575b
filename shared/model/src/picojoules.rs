//! Facility energy as stored documents keep it, for `#[serde(with)]`.

use serde::{Deserialize, Deserializer, Serializer};

use crate::FacilityEnergy;

/// Writes the energy as one exact integer.
pub fn serialize<S: Serializer>(energy: &FacilityEnergy, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_u128(energy.picojoules())
}

/// Reads an integer as so many picojoules.
pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<FacilityEnergy, D::Error> {
    u128::deserialize(input).map(FacilityEnergy::from_picojoules)
}
