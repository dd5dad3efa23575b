//! Looks at the queue again and again: follows its jobs, writes the terms into them, and deals
//! with rogues.

mod claims;
mod energy;
mod follow;
mod look;
mod mend;
mod rogue;
mod sanction;
mod state;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use roost_condor::ToolError;
use roost_program::clock;
use roost_terms::agreement::Sanction;
use rustix::process::{Pid, test_kill_process};

use self::look::Look;
pub use self::state::Watch;
use crate::account;
use crate::records::Held;
use crate::schedd::{self, Host, View};
use crate::sighting::Sighting;

/// The packaged broker's user.
const ACCOUNT: &str = "roost-broker";
/// The schedd is left alone for this many times as long as it took to list the queue.
const REST_FACTOR: u32 = 3;
/// How often HTCondor's configuration is read again, in looks.
const LOOKS_PER_READING: u32 = 6;
/// How long a submitter is waited for that was cut off by a restart of the broker.
const LONGEST_SUBMISSION: Duration = Duration::from_secs(3600);

impl Watch {
    /// A new broker follows only what ends from now on.
    pub fn mark_history(&mut self) {
        if let Err(error) = self.try_mark_history() {
            self.warning.raise(&error);
        }
    }

    fn try_mark_history(&self) -> Result<(), ToolError> {
        if !self.broker.book().records.site.has_read_history {
            let newest = schedd::newest_in_history()?;
            self.broker.change(|records| {
                (records.site.read_up_to, records.site.has_read_history) = (newest, true);
            });
        }
        Ok(())
    }

    pub fn run(mut self, poll: Duration, pokes: &Receiver<()>) {
        let mut has_failed = false;
        for looks in 0.. {
            if has_failed || looks % LOOKS_PER_READING == 0 {
                self.read_host(looks == 0);
            }
            let began = Instant::now();
            let viewed = self.look();
            let rest = began.elapsed() * REST_FACTOR;
            let rested = Instant::now() + rest;
            has_failed = viewed.is_err();
            match viewed {
                Ok(view) => {
                    self.remove_own_jobs(&view);
                    self.act(&view);
                    self.mend();
                    self.show_energy(&view, poll);
                }
                Err(error) => self.warning.raise(&error),
            }
            let _ = pokes.recv_timeout(poll);
            std::thread::sleep(rested.saturating_duration_since(Instant::now()));
        }
    }

    fn read_host(&self, is_first: bool) {
        let Ok(host) = Host::read(&self.host_name) else { return };
        let mut known = self.broker.host();
        if !host.stand_ins.is_empty() && (is_first || known.stand_ins.is_empty()) {
            tracing::warn!(
                "HTCondor lacks Roost's drop-in, so only `roost submit` gets the policies: install \
                 what `roost-broker condor-config` prints"
            );
        }
        *known = host;
    }

    fn look(&mut self) -> Result<View, ToolError> {
        self.try_mark_history()?;
        // Whoever had finished before the view was begun has all of their jobs in it.
        let (finished, read_up_to) = {
            let records = &self.broker.book().records;
            let calling = self.broker.calling();
            let is_busy = |id, held: &Held| calling.contains(id) || self.is_still_submitting(held);
            let finished = records.agreements.iter().filter(|(id, held)| !is_busy(id, held));
            (finished.map(|(id, _)| *id).collect(), records.site.read_up_to)
        };
        let view = schedd::view(read_up_to)?;
        let strangers: BTreeSet<&str> = {
            let clusters = &self.broker.book().records.clusters;
            let all = view.factories.iter().chain(&view.queue).chain(&view.left);
            all.filter(|it| !clusters.contains_key(&it.job.cluster)).map(|it| &*it.owner).collect()
        };
        // One owner's slow directory must not keep the others' jobs from being followed.
        let groups = strangers.into_iter().map(|it| (it, account::groups(it).unwrap_or_default()));
        let look = Look {
            view: &view,
            now: clock::now(),
            finished,
            groups: groups.collect(),
            schedd: self.broker.host().schedd.clone(),
            attentive_since: self.broker.attentive_since(),
        };
        self.broker.change(|records| follow::follow(records, &look));
        Ok(view)
    }

    fn is_still_submitting(&self, held: &Held) -> bool {
        let lives = |pid| match Pid::from_raw(pid) {
            Some(pid) => test_kill_process(pid) != Err(rustix::io::Errno::SRCH),
            None => true,
        };
        self.cut_off.contains(&held.submission.id)
            && clock::now().since(held.submission.made) < LONGEST_SUBMISSION
            && held.submitter.is_some_and(lives)
    }

    /// Roost 0.1 queued `/bin/true` under the broker's account on HTCondor 25. Where that
    /// account cannot run jobs, HTCondor would start it again for ever.
    fn remove_own_jobs(&mut self, view: &View) {
        let is_own = |job: &&Sighting| {
            job.owner == ACCOUNT && job.label == "/bin/true" && !job.state.has_ended()
        };
        for job in view.queue.iter().filter(is_own).map(|own| own.job) {
            match schedd::stop(job, Sanction::Remove, "Roost: queued by its broker in error") {
                Ok(()) => tracing::info!("removed job {job}, which an earlier broker had queued"),
                Err(error) => self.refused(&error),
            }
        }
    }
}
