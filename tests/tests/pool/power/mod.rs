//! Sleeping and waking, with workers that are down until their own magic packet arrives.

mod automatic;
mod closing;
mod limits;
mod matching;
mod pausing;

use roost_tests::{HostSpec, PowerSite};

/// Roost decides, at a test's pace.
const AUTO: &str = r#"
    mode = "auto"
    idle_for = "2s"
    wear_delay = "0s"
    min_awake = "5s"
    poll = "1s""#;

/// Nodes sleep and wake only when told to.
const BY_HAND: &str = r#"poll = "1s""#;

fn boot(manager: HostSpec, workers: &[(HostSpec, u32)], power: &str) -> PowerSite {
    PowerSite::boot(env!("CARGO_BIN_EXE_roost-test-nic").as_ref(), manager, workers, power)
}

fn start(workers: &[(HostSpec, u32)], power: &str) -> PowerSite {
    let mut power = boot(HostSpec::manager(), workers, power);
    power.start_agents();
    power
}
