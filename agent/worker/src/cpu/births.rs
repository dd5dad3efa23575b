//! Whether any process has been born, which is far cheaper to learn than which.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::followed::read;
use super::processes::YOUNG;

pub struct Births {
    /// Gives the last pid that the kernel gave out. A kernel may lack it.
    file: Option<File>,
    /// That pid, and when it was first read.
    last: Option<(u32, Duration)>,
    asked: Duration,
}

impl Births {
    pub fn new(proc: &Path) -> Self {
        let file = File::open(proc.join("sys/kernel/ns_last_pid")).ok();
        Self { file, last: None, asked: Duration::ZERO }
    }

    /// Whether every process could already be listed when this was last asked. One has its pid a
    /// moment before it has its folder.
    pub fn are_all_listed(&mut self, uptime: Duration) -> bool {
        let pid = self.file.as_ref().and_then(|file| read(file, |text| text.trim().parse().ok()));
        let same = self.last.filter(|&(last, _)| Some(last) == pid);
        self.last = same.or(pid.map(|pid| (pid, uptime)));
        let asked = std::mem::replace(&mut self.asked, uptime);
        same.is_some_and(|(_, since)| since + YOUNG <= asked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::scratch::Machine;

    #[test]
    fn all_are_listed_once_a_listing_has_come_well_after_the_last_birth() {
        let machine = Machine::new();
        let born = |pid: u32| machine.file("proc/sys/kernel/ns_last_pid", &format!("{pid}\n"));
        born(7);
        let mut births = Births::new(&machine.path("proc"));
        let listed =
            [(7, 10), (7, 11), (7, 20), (7, 30), (8, 40), (8, 50), (8, 60)].map(|(pid, at)| {
                born(pid);
                births.are_all_listed(Duration::from_secs(at))
            });
        assert_eq!(listed, [false, false, false, true, false, false, true]);
    }
}
