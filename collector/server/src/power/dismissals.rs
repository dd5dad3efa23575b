//! Keeps the planner's nodes in step with those that an admin renames or retires.

use roost_core::power::Planner;
use roost_program::clock;
use roost_store::access::{Cause, Dismissal};

use super::PowerOptions;
use super::ads::Ads;
use super::directory::Directory;

/// A revoked node stays, so that one that sleeps can still be woken.
pub(super) fn heed(
    Dismissal { name, cause, .. }: Dismissal,
    (planner, directory, ads): (&mut Planner, &mut Directory, &mut Ads),
    options: &PowerOptions,
) {
    let now = clock::now();
    match cause {
        Cause::Revoked => {}
        Cause::Retired => {
            directory.entries.remove(&name);
            planner.forget(&name, now);
        }
        Cause::Renamed(new) => {
            planner.disconnected(&name, now);
            planner.rename(&name, &new, now);
            ads.rename(&name, &new);
            let Some(mut entry) = directory.entries.remove(&name) else { return };
            entry.connection = None;
            // It may have connected under its new name already.
            if directory.entries.entry(new.clone()).or_insert(entry).connection.is_some() {
                planner.connected(&new, now);
            }
            directory.describe(&new, options, planner);
        }
    }
}
