//! Asks the pool's collector, or a startd, for ads.

use std::collections::BTreeSet;
use std::time::Duration;

use super::PoolError;
use crate::{Ad, Tool, quote};

/// A startd that is awake answers in milliseconds.
const DIRECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Slots are the default. `-startd` means them only in old versions, and `-slots` only in new ones.
pub const SLOTS: Option<&str> = None;

/// `kind` is one of `condor_status`'s options, such as `-submitters`.
pub fn ads<'a>(
    kind: Option<&str>,
    constraint: &str,
    attributes: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<Ad>, PoolError> {
    let attributes = attributes.into_iter().collect::<Vec<_>>().join(",");
    let words = ["-constraint", constraint, "-long", "-attributes", &attributes];
    Ok(Ad::parse_all(&Tool::new("condor_status").args(kind).args(words).run()?))
}

/// The whole ads of a machine's slots, as the pool last heard of them.
pub fn slots_in_pool(machine: &str) -> Result<String, PoolError> {
    let constraint = format!("Machine == {}", quote(machine));
    Ok(Tool::new("condor_status").args(["-long", "-constraint", &constraint]).run()?)
}

/// The same from the startds that sent `ads`, if all of them answer.
pub fn slots_at_source<'a>(machine: &str, ads: impl Iterator<Item = &'a Ad>) -> Option<String> {
    let addresses: BTreeSet<String> = ads.map(address).collect::<Option<_>>()?;
    let constraint = format!("Machine == {}", quote(machine));
    let ask = |address: &String| {
        let words = ["-direct", address, "-long", "-constraint", &constraint];
        let text = Tool::new("condor_status").args(words).timeout(DIRECT_TIMEOUT).run().ok()?;
        Some(text + "\n").filter(|text| !text.trim().is_empty())
    };
    addresses.iter().map(ask).collect::<Option<String>>().filter(|text| !text.is_empty())
}

/// A daemon's address, which a tool cannot mistake for an option.
fn address(ad: &Ad) -> Option<String> {
    ad.string("MyAddress").filter(|address| address.starts_with('<') && address.ends_with('>'))
}
