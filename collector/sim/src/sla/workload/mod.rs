//! Makes workloads of agreements, from a seed or from a trace.

mod arrivals;
mod feitelson;
mod tightness;

use std::time::Duration;

use fastrand::Rng;
use roost_model::Timestamp;
use roost_terms::sla::{Cpus, Expression, HORIZON, MAX_CPU_CHOICES, Number, SlaError, Terms};

use super::Agreement;
use crate::trace::Job;

pub use arrivals::arrival_rate;
pub use feitelson::size_chances;
pub use tightness::{DEFAULT_TIGHTNESS, Tightness};

/// As CSV they stay under the 64 MiB that a table may have.
pub const MAX_GENERATED_JOBS: u32 = 500_000;
/// The largest resource, and so the widest job, that a generated workload may have.
pub const MAX_GENERATED_CPUS: u32 = 1_000_000;
/// The working day's rate as it begins.
pub const DEFAULT_NIGHT_RATE: f64 = 0.721;
const USERS: u32 = 20;

/// The settings from which a seed generates agreements.
#[derive(Debug, Clone, PartialEq)]
pub struct Workload {
    pub jobs: u32,
    /// The widest job, and the resource that `load` is a share of.
    pub cpus: u32,
    pub load: f64,
    pub night_rate: f64,
    pub tightness: Tightness,
    pub style: Style,
}

/// The kind of terms that generated jobs ask for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Style {
    Traditional,
    /// Half to twice the processors will do. The traffic is for each one after the first.
    Expressive {
        traffic: Option<Number>,
    },
    /// The standard deviation of the logarithm of run time over estimate, for any one user.
    Uncertain {
        error: f64,
    },
}

impl Workload {
    /// Traditional terms at a load of 1, with the default tightness and night rate.
    pub fn new(jobs: u32, cpus: u32) -> Self {
        let (night_rate, tightness) = (DEFAULT_NIGHT_RATE, Tightness::default());
        Self { jobs, cpus, load: 1.0, night_rate, tightness, style: Style::Traditional }
    }

    /// In order of arrival. A job's repeats take the arrivals that follow it.
    pub fn generate(&self, seed: u64) -> Result<Vec<Agreement>, SlaError> {
        let (mut rng, model) = (Rng::with_seed(seed), feitelson::Model::new(self.cpus));
        let mut shapes = Vec::new();
        while shapes.len() < self.jobs as usize {
            let (shape, user) = (model.draw(&mut rng), rng.u32(..USERS));
            shapes.extend((0..shape.repeats).map(|_| (shape, user)));
        }
        shapes.truncate(self.jobs as usize);
        let area: f64 =
            shapes.iter().map(|(it, _)| it.run.as_secs_f64() * f64::from(it.cpus)).sum();
        let seconds = area / (f64::from(self.cpus) * self.load);
        if seconds > Timestamp::MAX.seconds() as f64 / 2.0 {
            return Err(SlaError::Terms(
                "at this load the jobs take thousands of years".to_owned(),
            ));
        }
        let times = arrivals::arrivals(shapes.len(), seconds, self.night_rate, &mut rng);
        let agreement = |((shape, user), time): ((feitelson::Shape, u32), i64)| {
            self.agreement(shape.cpus, shape.run, user, Timestamp::from_seconds(time), &mut rng)
        };
        shapes.into_iter().zip(times).map(agreement).collect()
    }

    fn agreement(
        &self,
        cpus: u32,
        run: Duration,
        user: u32,
        earliest: Timestamp,
        rng: &mut Rng,
    ) -> Result<Agreement, SlaError> {
        let mut terms = fixed(earliest, cpus);
        let mut actual = None;
        match self.style {
            Style::Traditional => terms.estimate = Some(Expression::duration(run)),
            Style::Expressive { traffic } => {
                let reach = MAX_CPU_CHOICES as u32 / 2 - 1;
                let fewest = cpus.div_ceil(2).max(cpus.saturating_sub(reach));
                terms.cpus = Cpus::any_of(fewest..=(cpus * 2).min(cpus + reach).min(self.cpus));
                terms.uniprocessor = Some(Expression::duration(run * cpus));
                terms.traffic = traffic.map(|it| format!("{it}*(N_CPU-1)").parse()).transpose()?;
            }
            Style::Uncertain { error } => {
                // Users range evenly from those who run a deviation under to a deviation over.
                let habit = 2.0 * f64::from(user) / f64::from(USERS - 1) - 1.0;
                let times = |deviations: f64| {
                    let seconds = run.as_secs_f64() * (error * deviations).exp();
                    Duration::from_secs((seconds.round() as u64).max(1)).min(HORIZON)
                };
                // The model gives the true run time, and the user's guess strays from it.
                let off = (habit + normal(rng)).min(3.0);
                terms.estimate = Some(Expression::duration(times(-off)));
                terms.maximum = Some(Expression::duration(times(3.0 - off)));
                actual = Some(Expression::duration(run));
            }
        }
        let lengths = terms.under(terms.at_rest(terms.usual_cpus())).lengths()?;
        let longest = lengths.maximum().unwrap_or(lengths.expected());
        let window = self.tightness.window(longest, rng);
        terms.deadline = earliest + window;
        if actual.is_none() {
            // In cents: 1 for a core-hour, and up to as much again for a tight deadline.
            let [run, window, longest] = [run, window, longest].map(|it| u128::from(it.as_secs()));
            let cents = (run * u128::from(cpus) * (window + longest)).div_ceil(36 * window) as i64;
            let money =
                |cents| Number::whole(cents).over(Number::whole(100)).map(Expression::number);
            (terms.price, terms.penalty) = (money(cents), money(cents / 2));
        }
        Ok(Agreement { terms, user: format!("user{}", user + 1), run: actual })
    }
}

fn fixed(earliest: Timestamp, cpus: u32) -> Terms {
    Terms { earliest: Some(earliest), cpus: Cpus::any_of([cpus]), ..Terms::by(earliest + HORIZON) }
}

/// By Box and Muller's method.
fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// A trace has no deadlines, so they are drawn. The time that a user asked for is the estimate.
pub fn from_trace(jobs: &[Job], tightness: &Tightness, seed: u64) -> Vec<Agreement> {
    let mut rng = Rng::with_seed(seed);
    let whole = |time: Duration| Duration::from_secs(time.as_secs_f64().ceil() as u64).min(HORIZON);
    let agreement = |job: &Job| {
        let earliest = Timestamp::MIN + job.submit;
        let (run, estimate) = (whole(job.run), job.estimate.filter(|it| !it.is_zero()).map(whole));
        let terms = Terms {
            deadline: earliest + tightness.window(estimate.unwrap_or(run), &mut rng),
            estimate: Some(Expression::duration(estimate.unwrap_or(run))),
            ..fixed(earliest, job.cpus)
        };
        let user = job.user.map(|user| user.to_string()).unwrap_or_default();
        Agreement { terms, user, run: estimate.map(|_| Expression::duration(run)) }
    };
    jobs.iter().map(agreement).collect()
}

/// Each on its usual number of processors. A trace has no place for a deadline or a price.
pub fn to_trace(workload: &[Agreement]) -> Result<Vec<Job>, SlaError> {
    let job = |agreement: &Agreement| {
        let conditions = agreement.terms.at_rest(agreement.terms.usual_cpus());
        let lengths = agreement.terms.under(conditions).lengths()?;
        Ok(Job {
            submit: agreement.earliest().since(Timestamp::MIN),
            wait: Duration::ZERO,
            run: agreement.run_under(conditions)?,
            cpus: conditions.cpus,
            estimate: lengths.maximum().or(lengths.estimate()),
            user: agreement.user.trim_start_matches("user").parse().ok(),
        })
    };
    workload.iter().map(job).collect()
}
