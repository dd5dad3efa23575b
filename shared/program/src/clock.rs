//! The wall clock.

use roost_model::Timestamp;

/// The current time, for labels only: this clock can step.
pub fn now() -> Timestamp {
    jiff::Timestamp::now().into()
}
