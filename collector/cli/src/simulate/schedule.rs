//! `roost simulate schedule`: a trace's waits under a queueing policy.

use std::time::Duration;

use roost_program::table::Table;
use roost_program::{Failure, progress};
use roost_sim::report::{Axis, Plot, Report, Section};
use roost_sim::trace::{self, Curve, Discipline, Trace};

use super::{Html, Source};
use crate::context::Context;

/// Schedule a trace's jobs on interchangeable CPUs, and show their mean wait
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost simulate schedule trace.swf.gz --cpus 100 --policy easy
  roost --data-dir /var/lib/roost simulate schedule --cpus 256 --policy fcfs --html waits.html")]
pub struct Schedule {
    #[command(flatten)]
    source: Source,
    /// The pool's size [default: the trace's MaxProcs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cpus: Option<u32>,
    #[arg(long, value_enum)]
    policy: Policy,
    #[command(flatten)]
    html: Html,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Policy {
    /// First come, first served
    Fcfs,
    /// A later job may go first, if by the estimates that does not delay the head of the queue
    Easy,
}

impl Schedule {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let (trace, cpus) = self.source.load_for(self.cpus, context)?;
        let (discipline, name) = match self.policy {
            Policy::Fcfs => (Discipline::Fcfs, "First come, first served"),
            Policy::Easy => (Discipline::Easy, "EASY backfilling"),
        };
        let bar = progress::waiting("simulating");
        let schedule = trace::Schedule::new(&trace.jobs, cpus, discipline);
        drop(bar);
        context.view.of(table(&trace, &schedule))?.print(context.format)?;
        self.html.write(|| report(name, &trace, &schedule).section(self.source.describe(&trace)))
    }
}

fn table(trace: &Trace, schedule: &trace::Schedule<'_>) -> Table {
    let columns =
        ["jobs", "skipped", "core_seconds", "mean_wait_s", "utilisation", "max_wait_s", "span_s"];
    let mut table = Table::new(columns);
    table.push([
        (trace.jobs.len() as u64).into(),
        trace.skipped.into(),
        trace.core_seconds().into(),
        schedule.mean_wait_seconds().into(),
        schedule.utilisation().into(),
        schedule.waits().max().into(),
        schedule.span().into(),
    ]);
    table
}

fn report(name: &str, trace: &Trace, schedule: &trace::Schedule<'_>) -> Report {
    let first = trace.jobs[0].submit;
    let mut busy = Curve::over(first..first + schedule.span());
    let mut queued = busy.clone();
    for (job, &start) in trace.jobs.iter().zip(&schedule.starts) {
        busy.add(start..start + job.run, job.cpus.into());
        queued.add(job.submit..start, 1.0);
    }
    let over_time = |title: &str, unit: &str, curve: &Curve| {
        Plot::new(title, Axis::linear(curve.time_label()), Axis::linear(unit))
            .line(title, curve.points())
    };
    let waits = Plot::new("Waits", Axis::log("seconds"), Axis::linear("% of jobs started by then"))
        .line("simulated", started_by(schedule.waits()))
        .line("as recorded", started_by(trace.jobs.iter().map(|job| job.wait)));
    let lead = format!("The trace's jobs, scheduled afresh on {} CPUs.", schedule.cpus);
    Report::new(name, lead)
        .headline("Jobs", trace.jobs.len().to_string())
        .headline("Mean wait", format!("{:.0} s", schedule.mean_wait_seconds()))
        .headline("Utilisation", format!("{:.1}%", 100.0 * schedule.utilisation()))
        .section(Section::new("Result").table(table(trace, schedule)).plot(waits))
        .section(
            Section::new("Over time").plot(over_time("Busy CPUs", "CPUs", &busy)).plot(over_time(
                "Queue",
                "waiting jobs",
                &queued,
            )),
        )
}

/// The share of `waits` that are no longer than each of a rising series of times, from 1 s.
fn started_by(waits: impl Iterator<Item = Duration>) -> Vec<(f64, f64)> {
    const GROWTH: f64 = 1.1;
    let mut waits: Vec<f64> = waits.map(|wait| wait.as_secs_f64()).collect();
    waits.sort_by(f64::total_cmp);
    let longest = waits.last().copied().unwrap_or_default();
    let times = std::iter::successors(Some(1.0), |&at| (at < longest).then_some(at * GROWTH));
    let share = |at| waits.partition_point(|&wait| wait <= at) as f64 / waits.len() as f64;
    times.map(|at| (at, 100.0 * share(at))).collect()
}
