//! `roost simulate slides`: the published SLA experiments, over many seeds.

use clap::value_parser;
use roost_commands::one_of;
use roost_program::table::Table;
use roost_program::{Failure, progress};
use roost_sim::report::{Axis, Plot, Report, Section};
use roost_sim::sla::experiments::{Experiment, FEWEST_SEEDS, Finding, Interval, Scale};

use super::Html;
use crate::context::Context;

/// Every seed's workload is in memory at once: at these limits, some 5 GB.
const MOST_SEEDS: i64 = 200;
const MOST_JOBS: i64 = 20_000;

/// Repeat the experiments of the slides "SLA Aware Systems", with 95% confidence intervals
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost simulate slides --html slides.html
  roost simulate slides estimates --seeds 50 --format csv")]
pub struct Slides {
    /// [default: all]
    #[arg(value_name = "EXPERIMENT", value_parser = one_of(Experiment::ALL, Experiment::name))]
    experiments: Vec<Experiment>,
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(i64::from(FEWEST_SEEDS)..=MOST_SEEDS))]
    seeds: u32,
    /// In each workload
    #[arg(long, value_name = "N", default_value_t = 2500, value_parser = value_parser!(u32).range(10..=MOST_JOBS))]
    jobs: u32,
    #[command(flatten)]
    html: Html,
}

impl Slides {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let scale = Scale { seeds: self.seeds, jobs: self.jobs };
        let chosen = |it: &Experiment| self.experiments.is_empty() || self.experiments.contains(it);
        let mut results = Vec::new();
        let chosen: Vec<_> = Experiment::ALL.into_iter().filter(chosen).collect();
        let bar = progress::steps("simulating", chosen.len());
        for experiment in bar.wrap_iter(chosen.into_iter()) {
            bar.set_message(experiment.name());
            results.push((experiment, experiment.run(scale).map_err(Failure::failed)?));
        }
        drop(bar);
        let table = table(&results).brief("experiment setting case measure mean versus? gain?");
        context.view.of(table)?.print(context.format)?;
        self.html.write(|| {
            let Scale { seeds, jobs } = scale;
            let lead = format!("Means over {seeds} workloads of {jobs} jobs, with 95% intervals.");
            let sections = results.iter().flat_map(|(it, findings)| sections(*it, findings));
            sections.fold(Report::new("SLA experiments", lead), Report::section)
        })
    }
}

fn table(results: &[(Experiment, Vec<Finding>)]) -> Table {
    let named = ["experiment", "setting", "case", "measure", "mean", "low", "high"];
    let mut table = Table::new([&named[..], &["versus", "gain", "gain_low", "gain_high"]].concat());
    for (experiment, findings) in results {
        for Finding { setting, case, measure, value, versus } in findings {
            let gain = versus.as_ref().map(|(_, gain)| gain);
            table.push([
                experiment.name().into(),
                setting.as_str().into(),
                case.as_str().into(),
                measure.name().into(),
                value.mean.into(),
                value.low.into(),
                value.high.into(),
                versus.as_ref().map(|(other, _)| other.as_str()).into(),
                gain.map(|it| it.mean).into(),
                gain.map(|it| it.low).into(),
                gain.map(|it| it.high).into(),
            ]);
        }
    }
    table
}

fn sections(experiment: Experiment, findings: &[Finding]) -> impl Iterator<Item = Section> {
    let alike = |a: &Finding, b: &Finding| (&a.setting, a.measure) == (&b.setting, b.measure);
    let comparisons = findings.chunk_by(alike).map(move |cases| {
        let (setting, measure) = (&cases[0].setting, cases[0].measure.name());
        let mut table = Table::new(["case", measure, "versus", "gain"]);
        let shown = |it: &Interval| format!("{:.2} ± {:.2}", it.mean, it.high - it.mean);
        for Finding { case, value, versus, .. } in cases {
            let (other, gain) =
                versus.as_ref().map(|(it, gain)| (it.as_str(), shown(gain))).unzip();
            table.push([case.as_str().into(), shown(value).into(), other.into(), gain.into()]);
        }
        let names = Axis::categories("", cases.iter().map(|it| it.case.clone()).collect());
        let values = || (0..).map(f64::from).zip(cases.iter().map(|it| it.value));
        let plot = Plot::new(measure, names, Axis::linear(measure))
            .points("mean", values().map(|(at, it)| (at, it.mean)))
            .intervals(values().map(|(at, it)| (at, it.low, it.high)));
        Section::new(format!("{}: {setting}", experiment.name())).table(table).plot(plot)
    });
    let claim =
        Section::new(format!("The slides on {}", experiment.name())).text(experiment.claim());
    std::iter::once(claim).chain(comparisons)
}
