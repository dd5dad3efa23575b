//! What a user asks for with flags and a terms file, as an application to the broker.

use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_program::{Failure, clock, duration, files, note};
use roost_terms::agreement::{Deadline, Goal, Priority};
use roost_terms::sla;
use roost_terms::sla::{Conditions, Draft, Number, Prefer};

use super::call::Call;
use super::length::length;
use super::work::Work;
use crate::protocol::{Application, Reply, Request, zone};

#[derive(Debug, Default, clap::Args)]
pub struct Wishes {
    /// low, normal, high or highest [default: your relationship's]
    #[arg(long)]
    priority: Option<Priority>,
    /// When it must have finished, in the site's time zone: `2026-12-31 17:00`, `fri 17:00`, `+36h`
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    deadline: Option<String>,
    /// How long one job is expected to run
    #[arg(long, value_name = "DURATION", value_parser = length, allow_hyphen_values = true)]
    estimate: Option<Duration>,
    /// HTCondor holds a job that runs for longer
    #[arg(long, value_name = "DURATION", value_parser = length, allow_hyphen_values = true)]
    max_time: Option<Duration>,
    /// What slack is spent on: cheapest, cleanest or soonest [default: cheapest]
    #[arg(long)]
    prefer: Option<Goal>,
    /// A file of SLA terms, or a WS-Agreement offer. The flags override it
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
}

/// With no broker to ask, this host's own is the best guess.
pub fn site_zone() -> TimeZone {
    match Call::open(&Request::Zone, false).and_then(|mut call| call.reply()) {
        Ok(Reply::Zone(name)) => zone(&name),
        _ => TimeZone::system(),
    }
}

impl Wishes {
    pub fn has_deadline(&self) -> bool {
        self.deadline.is_some() || self.terms.is_some()
    }

    /// For a quote with no deadline: plans for the soonest start. A pool that needs more than a
    /// week says so by a counter-offer, which has a plan too.
    pub fn without_slack(self) -> Result<Self, Failure> {
        if self.prefer.is_some_and(|goal| goal != Goal::Soonest) {
            return Err(Failure::bad_input("--prefer needs a --deadline"));
        }
        let mut estimate = self.estimate;
        if estimate.or(self.max_time).is_none() {
            note("this is for jobs that run for an hour each: give --estimate for another time");
            estimate = Some(Duration::from_secs(3600));
        }
        Ok(Self { deadline: Some("+7d".to_owned()), prefer: Some(Goal::Soonest), estimate, ..self })
    }

    pub fn is_plain(&self) -> bool {
        self.priority.is_none() && self.max_time.is_none() && !self.has_deadline()
    }

    pub fn application(
        &self,
        work: &mut Work,
        zone: &TimeZone,
        is_dry_run: bool,
    ) -> Result<Application, Failure> {
        if let Some((estimate, most)) = self.estimate.zip(self.max_time).filter(|(a, b)| a > b) {
            let [estimate, most] = [estimate, most].map(duration::show);
            return Err(Failure::bad_input(format!(
                "the estimate, {estimate}, is above the maximum time, {most}"
            )));
        }
        if !self.has_deadline() && (self.estimate.is_some() || self.prefer.is_some()) {
            return Err(Failure::bad_input("--estimate and --prefer need a --deadline"));
        }
        let mut application = Application {
            priority: self.priority,
            max_time: self.max_time,
            deadline: None,
            limits: Default::default(),
            is_dag: work.line.dag().is_some(),
            label: work.line.label(),
            schedd: work.line.schedd.clone(),
            is_dry_run,
        };
        if !self.has_deadline() {
            return Ok(application);
        }
        let terms = self.sla(zone)?;
        if application.is_dag && terms.cpus.is_some() {
            return Err(Failure::bad_input(
                "a DAG's terms cannot set N_CPU: each node requests its own cores",
            ));
        }
        // The pool works a file's formulas out for the cores and the time that it offers.
        let terms_file = (self.terms.is_some() && !application.is_dag).then(|| terms.to_string());
        let (mut estimate, mut max_time) = (None, None);
        if terms_file.is_none() {
            let now = clock::now();
            let conditions =
                Conditions { now, start: now, cpus: 1, load: Number::ZERO, bandwidth: None };
            let lengths = terms.under(conditions).lengths().map_err(Failure::bad_input)?;
            (estimate, max_time) = (lengths.estimate(), lengths.maximum());
            application.max_time = max_time;
        }
        let goal = match terms.prefer {
            Prefer::Cheapest => Goal::Cheapest,
            Prefer::Cleanest => Goal::Cleanest,
            Prefer::Soonest => Goal::Soonest,
        };
        let (earliest, finish_by) = (terms.earliest, terms.deadline);
        let (tasks, descriptions): (Vec<_>, Vec<_>) =
            work.tasks(estimate, max_time)?.into_iter().unzip();
        let only_on = work.only_on()?;
        application.limits = work.limits(&descriptions);
        application.deadline =
            Some(Deadline { earliest, finish_by, goal, tasks, terms_file, only_on });
        Ok(application)
    }

    fn sla(&self, zone: &TimeZone) -> Result<sla::Terms, Failure> {
        let now = clock::now();
        let mut draft = match &self.terms {
            Some(path) => Draft::read(&files::read_text(path)?, now, zone)
                .map_err(|error| Failure::bad_input(format!("{}: {error}", path.display())))?,
            None => Draft::default(),
        };
        let seconds = |length: Duration| format!("{}s", length.as_secs());
        let flags = [
            ("deadline", self.deadline.clone()),
            ("estimate", self.estimate.map(seconds)),
            ("max-time", self.max_time.map(seconds)),
            ("prefer", self.prefer.map(|goal| goal.to_string())),
        ];
        for (key, value) in flags {
            if let Some(value) = value {
                draft.set(key, &value, now, zone).map_err(Failure::bad_input)?;
            }
        }
        draft.finish().map_err(Failure::bad_input)
    }
}
