//! Where an agent's attempts come from.

use roost_model::{KflopsSource, Moment, NodeFacts, Splitter};

use crate::alarm::Alarm;
use crate::condor::Worker;
use crate::local::Local;
use crate::view::View;

pub enum Source {
    Condor(Box<Worker>),
    Local(Box<Local>),
}

impl Source {
    /// Reads what must be read before the processes are. Says whether they need to be.
    pub fn listen(&mut self, alarm: &Alarm) -> bool {
        match self {
            Self::Condor(worker) => {
                worker.listen(alarm);
                worker.is_installed()
            }
            Self::Local(_) => true,
        }
    }

    /// Says whether an attempt started or ended.
    pub fn update(&mut self, view: &View<'_>, alarm: &Alarm, splitter: &mut Splitter) -> bool {
        match self {
            Self::Condor(worker) => worker.update(view, alarm, splitter),
            Self::Local(local) => local.update(view, splitter),
        }
    }

    pub fn read_cpu(&mut self, view: &View<'_>, splitter: &mut Splitter) {
        match self {
            Self::Condor(worker) => worker.read_cpu(view, splitter),
            Self::Local(local) => local.read_cpu(view, splitter),
        }
    }

    /// The moment beyond which the splitter should not yet settle.
    pub fn hold(&self, now: Moment) -> Option<Moment> {
        self.worker()?.hold(now)
    }

    /// When to look again, if that must be sooner than the next sample.
    pub fn next_look(&self, now: Moment) -> Option<Moment> {
        self.worker()?.next_look(now)
    }

    /// Puts HTCondor's figures in place of the agent's own.
    pub fn correct(&self, facts: &mut NodeFacts) {
        let Some(condor) = self.worker().map(|worker| &worker.saved) else { return };
        facts.machine.clone_from(&condor.machine);
        facts.cores = condor.cores.unwrap_or(facts.cores);
        facts.hs23 = condor.hs23;
        facts.kflops = condor.kflops.map(|kflops| (kflops, KflopsSource::Condor)).or(facts.kflops);
    }

    pub fn worker(&self) -> Option<&Worker> {
        match self {
            Self::Condor(worker) => Some(worker),
            Self::Local(_) => None,
        }
    }

    pub fn local(&self) -> Option<&Local> {
        match self {
            Self::Condor(_) => None,
            Self::Local(local) => Some(local),
        }
    }
}
