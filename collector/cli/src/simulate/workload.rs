//! `roost workload`: a seeded workload of agreements.

use std::ops::RangeInclusive;

use clap::value_parser;
use roost_program::Failure;
use roost_program::table::{Format, print_text};
use roost_sim::report::{Axis, Plot, Report, Section};
use roost_sim::sla::workload::{
    self, DEFAULT_NIGHT_RATE, DEFAULT_TIGHTNESS, MAX_GENERATED_CPUS, MAX_GENERATED_JOBS,
};
use roost_sim::sla::{self, Agreement, Style, Tightness};
use roost_sim::trace::{Job, swf};
use roost_terms::sla::Number;

use super::Html;
use crate::context::Context;

/// Generate a workload of service-level agreements, as CSV on standard output
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost workload --seed 1 --jobs 2000 --cpus 64 > workload.csv
  roost workload --seed 1 --jobs 2000 --cpus 64 --estimate-error 0.2 --swf --html shape.html")]
pub struct Workload {
    /// The same seed gives the same workload
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_GENERATED_JOBS.into()))]
    jobs: u32,
    /// The size of the resource, and of the widest job
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_GENERATED_CPUS.into()))]
    cpus: u32,
    /// The work offered, over what the CPUs can do
    #[arg(long, default_value_t = 1.0, value_parser = within(0.001..=1000.0))]
    load: f64,
    /// The arrival rate from 18:00 to 08:30. By day it runs from 0.721 to 5.58
    #[arg(long, value_name = "RATE", default_value_t = DEFAULT_NIGHT_RATE, value_parser = within(0.0..=100.0))]
    night_rate: f64,
    /// Run time over window, as values or ranges with weights. 0 is no deadline, 1 a reservation
    #[arg(long, value_name = "MIX", default_value = DEFAULT_TIGHTNESS)]
    tightness: Tightness,
    /// Give each job an estimate and a maximum, with this deviation of log(run time / estimate)
    #[arg(long, value_name = "SIGMA", value_parser = within(0.0..=2.0))]
    estimate_error: Option<f64>,
    /// Let each job run on half to twice its processors
    #[arg(long, conflicts_with = "estimate_error")]
    expressive: bool,
    /// Give each job this traffic for every processor after its first
    #[arg(long, value_name = "B_0", requires = "expressive")]
    traffic: Option<Number>,
    /// Write the Standard Workload Format, which has no deadlines or prices
    #[arg(long)]
    swf: bool,
    #[command(flatten)]
    html: Html,
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
    }
}

impl Workload {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let style = match self.estimate_error {
            Some(error) => Style::Uncertain { error },
            None if self.expressive => Style::Expressive { traffic: self.traffic },
            None => Style::Traditional,
        };
        let Self { jobs, cpus, load, night_rate, tightness, .. } = self;
        let model = sla::Workload { jobs, cpus, load, night_rate, tightness, style };
        let agreements = model.generate(self.seed).map_err(Failure::bad_input)?;
        let jobs = workload::to_trace(&agreements).map_err(Failure::bad_input)?;
        if self.swf {
            let (mut text, note) =
                (Vec::new(), format!("made by roost workload, seed {}", self.seed));
            swf::write(&jobs, cpus, &note, &mut text).map_err(Failure::failed)?;
            print_text(&String::from_utf8_lossy(&text))?;
        } else {
            // It is made to be read back, which an aligned table is not.
            let format = if context.format == Format::Json { Format::Json } else { Format::Csv };
            sla::table::write(&agreements).print(format)?;
        }
        self.html.write(|| report(&model, self.seed, &agreements, &jobs))
    }
}

fn report(model: &sla::Workload, seed: u64, agreements: &[Agreement], jobs: &[Job]) -> Report {
    let share = || Axis::linear("% of jobs");
    let hours = jobs.iter().map(|job| job.submit.as_secs_f64() / 3600.0 % 24.0);
    let rate = |step: u32| workload::arrival_rate((f64::from(step) + 0.5) / 12.0, model.night_rate);
    let daily: f64 = (0..24 * 12).map(rate).sum::<f64>() / 12.0;
    let cycle = (0..24 * 12).map(|step| (f64::from(step) / 12.0, 100.0 * rate(step) / daily));
    let arrivals = Plot::new("Arrivals", Axis::linear("hour of the day"), share())
        .bars("generated", histogram(hours, 1.0))
        .line("model", cycle);
    let bins = histogram(jobs.iter().map(|job| f64::from(job.cpus)), 1.0);
    let sizes: Vec<_> = bins.into_iter().map(|(middle, share)| (middle.floor(), share)).collect();
    let widest = sizes.last().map_or(1, |&(size, _)| size as usize).min(MOST_PLOTTED_SIZES);
    let chances = workload::size_chances(model.cpus).into_iter().take(widest);
    let sizes = Plot::new("Sizes", Axis::log("CPUs"), Axis::log("% of jobs"))
        .points("generated", sizes)
        .line("model", (1..).zip(chances).map(|(size, it)| (f64::from(size), 100.0 * it)));
    let runs = histogram(jobs.iter().map(|job| job.run.as_secs_f64().log10()), 0.2);
    let runs = Plot::new("Run times", Axis::log("seconds"), share())
        .line("generated", runs.into_iter().map(|(power, share)| (10f64.powf(power), share)));
    let tightness = agreements.iter().filter_map(Agreement::tightness).map(|it| it.min(0.999));
    let tightness = Plot::new("Tightness", Axis::linear("t_D over the window"), share())
        .bars("generated", histogram(tightness, 0.05));
    let mut shape = Section::new("Its shape").plot(arrivals).plot(sizes).plot(runs).plot(tightness);
    if matches!(model.style, Style::Uncertain { .. }) {
        let used = jobs.iter().filter_map(|job| Some(job.run.div_duration_f64(job.estimate?)));
        let plot = Plot::new("Use of the maximum", Axis::linear("run time over maximum"), share());
        shape = shape.plot(plot.bars("generated", histogram(used.map(|it| it.min(0.999)), 0.05)));
    }
    let span = jobs.last().map_or(0.0, |job| job.submit.as_secs_f64() / 3600.0);
    let work: f64 = jobs.iter().map(Job::core_seconds).sum();
    Report::new("A generated workload", format!("For {} CPUs, from seed {seed}.", model.cpus))
        .headline("Jobs", jobs.len().to_string())
        .headline("Last arrival", format!("{span:.0} h"))
        .headline("Core-hours", format!("{:.0}", work / 3600.0))
        .section(shape)
}

/// Beyond it the model's line is a smear, and the page grows large.
const MOST_PLOTTED_SIZES: usize = 2048;

/// The middle of each bin that has any of `values`, and its percentage of them.
fn histogram(values: impl Iterator<Item = f64>, width: f64) -> Vec<(f64, f64)> {
    let mut bins = std::collections::BTreeMap::<i64, f64>::new();
    values.for_each(|value| *bins.entry((value / width).floor() as i64).or_default() += 1.0);
    let all: f64 = bins.values().sum();
    bins.into_iter().map(|(bin, count)| ((bin as f64 + 0.5) * width, 100.0 * count / all)).collect()
}
