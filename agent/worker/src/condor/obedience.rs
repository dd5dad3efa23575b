//! Asks the startd whether its policy heeds the closure and the pause in the machine ad.

use std::path::Path;

use roost_condor::Ad;

use super::gate;
use super::restraint::PAUSED_UNTIL;
use super::survey::{Paths, Stamp, configurations, slots};

/// Each has a twin for vanilla jobs, which replaces it where the site has set one.
const POLICY: [&str; 4] = ["WANT_SUSPEND", "SUSPEND", "CONTINUE", "PREEMPT"];

#[derive(Debug, Clone, PartialEq)]
pub enum Unable {
    NoStartd,
    NotClosed,
    /// A later file, or the slot's type, replaces what the drop-in set.
    Overridden {
        slot: String,
        setting: String,
    },
}

pub struct Obedience {
    pub closes: Result<(), Unable>,
    pub pauses: Result<(), Unable>,
}

impl Obedience {
    /// Whether the node can be closed and paused. A startd that is restarting or slow to answer is
    /// taken to obey as it did `before`, or a limit would lose its hold on the node.
    pub fn abilities(&self, before: (bool, bool)) -> (bool, bool) {
        let is_able = |answer: &Result<(), Unable>, before| match answer {
            Err(Unable::NoStartd) => before,
            answer => answer.is_ok(),
        };
        (is_able(&self.closes, before.0), is_able(&self.pauses, before.1))
    }
}

fn settings() -> impl Iterator<Item = String> {
    POLICY.into_iter().flat_map(|name| [name.to_owned(), format!("{name}_VANILLA")])
}

/// The startd, as it was when it was last asked.
#[derive(Default)]
pub struct Startd {
    paths: Paths,
    stamp: Stamp,
}

impl Startd {
    /// Blocks.
    pub fn ask(&mut self) -> Obedience {
        self.paths = Paths::find().unwrap_or_default();
        self.stamp = self.paths.stamp();
        ask(&self.paths)
    }

    /// Whether it has started, stopped or been reconfigured since.
    pub fn has_changed(&self) -> bool {
        self.paths.stamp() != self.stamp
    }

    /// The folder in which that shows, if HTCondor has named one.
    pub fn folder(&self) -> Option<&Path> {
        self.paths.address.as_ref()?.parent()
    }
}

fn ask(paths: &Paths) -> Obedience {
    let Some(address) = paths.startd_address() else {
        return Obedience { closes: Err(Unable::NoStartd), pauses: Err(Unable::NoStartd) };
    };
    let slots = slots(&address, gate::ATTRIBUTES).or(Err(Unable::NoStartd));
    let closes = slots.and_then(|slots| gate::read(&slots).map(drop).or(Err(Unable::NotClosed)));
    let attributes = settings().fold("Name".to_owned(), |list, name| list + "," + &name);
    let policies = closes.clone().and_then(|()| {
        let found = configurations(&address, &attributes).ok();
        found.filter(|slots| !slots.is_empty()).ok_or(Unable::NoStartd)
    });
    Obedience { closes, pauses: policies.and_then(|slots| pauses(&slots)) }
}

fn pauses(slots: &[Ad]) -> Result<(), Unable> {
    for (slot, setting) in slots.iter().flat_map(|slot| settings().map(move |name| (slot, name))) {
        let heeds = match slot.expression(&setting) {
            Some(expression) => expression.contains(PAUSED_UNTIL),
            None => !POLICY.contains(&setting.as_str()),
        };
        if !heeds {
            let slot = slot.string("Name").unwrap_or_default();
            return Err(Unable::Overridden { slot, setting });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_startd_that_does_not_answer_is_taken_to_obey_as_it_did() {
        let all = |answer: Result<(), Unable>| Obedience { closes: answer.clone(), pauses: answer };
        for before in [(true, true), (true, false), (false, false)] {
            assert_eq!(all(Err(Unable::NoStartd)).abilities(before), before);
            assert_eq!(all(Err(Unable::NotClosed)).abilities(before), (false, false));
            assert_eq!(all(Ok(())).abilities(before), (true, true));
        }
    }

    #[test]
    fn a_pause_is_offered_only_while_no_setting_replaces_the_drop_ins() {
        let ours = POLICY.map(|name| format!("{name} = time() < MY.RoostPausedUntil\n")).concat();
        let slot = |more| Ad::parse(&format!("Name = \"slot1\"\n{ours}{more}"));
        assert_eq!(pauses(&[slot("")]), Ok(()));
        for (more, setting) in
            [("CONTINUE = true", "CONTINUE"), ("PREEMPT_VANILLA = false", "PREEMPT_VANILLA")]
        {
            let (name, setting) = ("slot1".to_owned(), setting.to_owned());
            assert_eq!(
                pauses(&[slot(""), slot(more)]),
                Err(Unable::Overridden { slot: name, setting })
            );
        }
    }
}
