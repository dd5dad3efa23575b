//! The part of a [`Usage`] that changes with every reading, in few bytes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Member, Usage};
use crate::cpu::ProcessId;

/// Its times, which are all whole microseconds; its rate; and its members, if they have changed.
#[derive(Serialize, Deserialize)]
pub struct Progress([u64; 5], f64, Option<Vec<(u32, u32, [u64; 2])>>);

fn micros(time: Duration) -> u64 {
    time.as_micros() as u64
}

impl Usage {
    /// `None` if anything but its counts and its members has changed since `earlier`.
    pub fn progress_since(&self, earlier: &Self) -> Option<Progress> {
        let count = self.cgroup.as_ref().map(|(_, count)| *count).unwrap_or_default();
        let times = [self.total, self.read, count, self.tree_read, self.since_tree].map(micros);
        let brief = |it: &Member| (it.id.pid, it.parent, [it.id.started, it.cpu].map(micros));
        let members =
            (self.members != earlier.members).then(|| self.members.iter().map(brief).collect());
        (self.lasting() == earlier.lasting()).then_some(Progress(times, self.rate, members))
    }

    pub fn advance(&mut self, Progress(times, rate, members): Progress) {
        let count;
        [self.total, self.read, count, self.tree_read, self.since_tree] =
            times.map(Duration::from_micros);
        self.cgroup.iter_mut().for_each(|cgroup| cgroup.1 = count);
        self.rate = rate;
        let whole = |(pid, parent, times): (u32, u32, [u64; 2])| {
            let [started, cpu] = times.map(Duration::from_micros);
            Member { id: ProcessId { pid, started }, parent, cpu }
        };
        if let Some(members) = members {
            self.members = members.into_iter().map(whole).collect();
        }
    }

    fn lasting(&self) -> impl PartialEq {
        let Self {
            root,
            slot,
            cgroup,
            in_container,
            in_virtual_machine,
            virtual_machine,
            members: _,
            total: _,
            read: _,
            rate: _,
            tree_read: _,
            since_tree: _,
            edition: _,
        } = self;
        let cgroup = cgroup.as_ref().map(|(cgroup, _)| cgroup);
        (root, slot, cgroup, in_container, in_virtual_machine, virtual_machine)
    }
}
