//! Submits jobs to a test pool and steers them.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::event_log::{self, Attempt};
use crate::{Host, Login, User, eventually, wait_until};

/// What a job is to be: a shell script, and lines for its submit file.
#[derive(Debug, Clone)]
pub struct JobSpec {
    script: String,
    submit: String,
}

impl JobSpec {
    /// The script finds its own folder, which all hosts share, in `$JOB_DIR`.
    pub fn script(script: &str) -> Self {
        Self { script: script.to_owned(), submit: String::new() }
    }

    /// Sleeps until [`Job::finish`].
    pub fn sleeping() -> Self {
        Self::sleeping_after("")
    }

    /// Runs `prelude`, then sleeps until [`Job::finish`]. It uses no CPU meanwhile.
    pub fn sleeping_after(prelude: &str) -> Self {
        Self::script(&format!(
            r#"{prelude}
            exec 3<> <(:)
            : >"$JOB_DIR/running"
            until [ -e "$JOB_DIR/finish" ]; do read -r -t 0.2 -u 3; done
            exit 0"#
        ))
    }

    /// Keeps one core busy until [`Job::finish`].
    pub fn busy() -> Self {
        Self::script(r#": >"$JOB_DIR/running"; until [ -e "$JOB_DIR/finish" ]; do :; done"#)
    }

    /// Lets it run only on `worker`.
    #[must_use]
    pub fn on(self, worker: &str) -> Self {
        self.with(&format!("requirements = {}", only_on(worker)))
    }

    /// Adds a line to the submit file.
    #[must_use]
    pub fn with(mut self, line: &str) -> Self {
        self.submit.extend([line, "\n"]);
        self
    }
}

/// A job in the pool's queue, or past it.
pub struct Job {
    id: String,
    schedd: String,
    owner: Login,
    /// `$JOB_DIR`, as the test reaches it.
    folder: PathBuf,
}

impl Job {
    pub fn submit(schedd: &Host, JobSpec { script, submit }: &JobSpec) -> Self {
        static SUBMITTED: AtomicU32 = AtomicU32::new(0);
        let dir = format!("/pool/job{}", SUBMITTED.fetch_add(1, Ordering::Relaxed));
        let file = format!("{dir}/job.sub");
        let description = format!(
            "executable = /bin/bash
             transfer_executable = false
             arguments = {dir}/job.sh
             environment = JOB_DIR={dir}
             initialdir = {dir}
             log = events.log
             output = stdout
             error = stderr
             request_memory = 64
             request_disk = 1024
             {submit}
             queue\n"
        );
        schedd.make_dir(&dir, User::Condor, 0o755);
        schedd.write(&format!("{dir}/job.sh"), script, User::Condor, 0o644);
        schedd.write(&file, &description, User::Condor, 0o644);
        let range = schedd.run(&["condor_submit", "-terse", &file]);
        let id = range.split_whitespace().next().expect("condor_submit prints the id").to_owned();
        let (owner, folder) = (schedd.login(User::Condor), schedd.path(&dir));
        // A schedd that is not root's has its user in its name.
        Self {
            id,
            schedd: format!("{}@{}", User::Condor.name(), schedd.full_name()),
            owner,
            folder,
        }
    }

    pub fn schedd(&self) -> &str {
        &self.schedd
    }

    /// `cluster.proc`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A file in the job's folder, such as `stdout` or `events.log`.
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default()
    }

    /// What HTCondor's own event log says so far.
    pub fn attempts(&self) -> Vec<Attempt> {
        event_log::attempts(&self.read("events.log"))
    }

    /// The same in brief, such as `["evicted on worker1", "completed on worker2"]`.
    pub fn history(&self) -> Vec<String> {
        let brief =
            |a: &Attempt| format!("{} on {}", a.outcome, a.node.trim_end_matches(".pool.test"));
        self.attempts().iter().map(brief).collect()
    }

    /// Waits until the event log holds `text`.
    #[track_caller]
    pub fn wait_for_event(&self, text: &str) {
        eventually(&format!("job {} logs `{text}`", self.id), || {
            let log = self.read("events.log");
            log.contains(text).then_some(()).ok_or(log)
        });
    }

    /// Waits until attempt `number`, counted from 1, of a sleeping or busy job is in its loop.
    #[track_caller]
    pub fn wait_for_start(&self, number: usize) {
        self.wait_for("starts", number, |_| true);
        let running = self.folder.join("running");
        wait_until("the job's script runs", || fs::remove_file(&running).is_ok());
    }

    #[track_caller]
    pub fn wait_for_end(&self, number: usize) {
        self.wait_for("ends", number, |attempt| attempt.end.is_some());
    }

    /// Tells a sleeping or busy job to exit, and waits until it has.
    #[track_caller]
    pub fn finish(&self) {
        self.tell_to_finish();
        self.wait_for_end(self.attempts().len().max(1));
    }

    pub fn tell_to_finish(&self) {
        fs::write(self.folder.join("finish"), "").unwrap();
    }

    /// Runs a tool such as `condor_hold` or `condor_vacate_job` on the job, as its owner.
    #[track_caller]
    pub fn order(&self, tool: &str) {
        self.owner.run(&[tool, &self.id]);
    }

    #[track_caller]
    pub fn edit(&self, attribute: &str, expression: &str) {
        self.owner.run(&["condor_qedit", &self.id, attribute, expression]);
    }

    /// Lets its next attempt run only on `worker`.
    #[track_caller]
    pub fn send_to(&self, worker: &str) {
        self.edit("Requirements", &only_on(worker));
    }

    #[track_caller]
    fn wait_for(&self, verb: &str, number: usize, reached: impl Fn(&Attempt) -> bool) {
        eventually(&format!("attempt {number} of job {} {verb}", self.id), || {
            match self.attempts().get(number - 1).is_some_and(&reached) {
                true => Ok(()),
                false => Err(self.read("events.log")),
            }
        });
    }
}

fn only_on(worker: &str) -> String {
    format!(r#"TARGET.Machine == "{worker}.pool.test""#)
}
