//! `roost simulate sla`: what a resource accepts, fails and earns under an order of allocation.

use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use roost_core::agreements::sla::{Protocol, Wording, best_weights};
use roost_model::{Period, Timestamp};
use roost_program::table::{Cell, Table};
use roost_program::{Failure, duration, files, note, progress};
use roost_sim::report::{Axis, Plot, Report, Section};
use roost_sim::sla::workload::{self, DEFAULT_TIGHTNESS};
use roost_sim::sla::{self, Agreement, Fate, Order, Outcome, Setup, Site, Tightness};
use roost_sim::trace::{self, Curve, Kind};
use roost_terms::Price;
use roost_terms::sla::{Expression, PriceList};

use super::{Html, Source, source};
use crate::context::Context;

/// A record of estimates needs time to pass, so uncertain agreements are decided day by day.
const UNCERTAIN_BATCH: Duration = Duration::from_secs(24 * 3600);
const MOST_ROUNDS: i64 = 100;

/// Allocate a workload of agreements in a given order, run it, and show what was accepted and earned
#[derive(Debug, clap::Args)]
#[command(
    mut_arg("trace", |it| it.value_name("WORKLOAD").help("\
        A table from `roost workload`, or any trace that `simulate schedule` reads; - is standard \
        input. Without it, the ledger in --data-dir is replayed")),
    after_help = "\
Examples:
  roost simulate sla workload.csv --cpus 64 --order 'T_F + 0.05*A'
  roost simulate sla workload.csv --cpus 64 --order 'T_F + w1*A + w2*t_L' --best-for income
  roost simulate sla trace.swf.gz --cpus 64,32@18:00-08:00 --order random --rounds 3"
)]
pub struct Sla {
    #[command(flatten)]
    source: Source,
    /// Each resource's CPUs, with its opening hours if it closes: 64,16@18:00-08:00
    #[arg(long, value_name = "N", required = true, value_delimiter = ',')]
    cpus: Vec<Site>,
    /// `random`, or an expression of T_S, T_F, t_D, t_L, A, N_CPU and other terms; lowest first
    #[arg(long, value_name = "EXPR", default_value = "T_F", allow_hyphen_values = true)]
    order: String,
    /// Search for the weights w1, w2 and w3 in the order that do best on this workload
    #[arg(long, value_enum, value_name = "GOAL")]
    best_for: Option<Goal>,
    /// How many offers each user may make, heeding the counter-offers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=MOST_ROUNDS))]
    rounds: u32,
    /// Make users word ranges and formulas as constants
    #[arg(long)]
    traditional: bool,
    /// What is booked for a job
    #[arg(long, value_enum, default_value = "confidence")]
    book: Book,
    /// Decide the requests of each such time as it begins [default: all at once; 1d if any job's
    /// run time is uncertain]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    batch: Option<Duration>,
    /// B_RES: a number, or an expression of R_ld and t_curr
    #[arg(long, value_name = "EXPR")]
    bandwidth: Option<Expression>,
    /// The flat price of a core-hour, for agreements that name no price
    #[arg(long, value_name = "PRICE", default_value = "1")]
    core_hour: Price,
    /// The deadlines given to a trace's jobs, as for `roost workload`
    #[arg(long, value_name = "MIX", default_value = DEFAULT_TIGHTNESS)]
    tightness: Tightness,
    /// For a random order and a trace's deadlines
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    html: Html,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Goal {
    Agreements,
    Cpu,
    Income,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Book {
    /// Its maximum, where it has one
    Maximum,
    Estimate,
    /// Its estimate, weighed by its user's record
    Confidence,
}

impl Sla {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let order = if self.best_for.is_some() { Ok(Order::Random) } else { self.order.parse() };
        let order = order.map_err(Failure::bad_input)?;
        let prices = PriceList::new(self.core_hour);
        prices.check()?;
        let (workload, skipped) = self.load(context)?;
        let is_uncertain = workload.iter().any(Agreement::is_uncertain);
        let wording = if self.traditional { Wording::Traditional } else { Wording::Expressive };
        let mut setup = Setup {
            sites: self.cpus.clone(),
            bandwidth: self.bandwidth.clone(),
            order,
            protocol: Protocol { wording, rounds: self.rounds },
            trust: match self.book {
                Book::Maximum => sla::Trust::Maximum,
                Book::Estimate => sla::Trust::Estimate,
                Book::Confidence => sla::Trust::Learnt,
            },
            batch: self.batch.or(is_uncertain.then_some(UNCERTAIN_BATCH)),
            prices,
            seed: self.seed,
        };
        let (mut order, bar) = (self.order.clone(), progress::waiting("simulating"));
        if let Some(goal) = self.best_for {
            let goal = match goal {
                Goal::Agreements => sla::Goal::Agreements,
                Goal::Cpu => sla::Goal::Cpu,
                Goal::Income => sla::Goal::Income,
            };
            let best = best_weights(&order, |order| {
                let trial = Setup { order: Order::Lowest(order.clone()), ..setup.clone() };
                trial.simulate(&workload).map(|outcome| outcome.score(goal))
            });
            let best = best.map_err(Failure::bad_input)?;
            (order, setup.order) = (best.to_string(), Order::Lowest(best));
        }
        let outcome = setup.simulate(&workload).map_err(Failure::bad_input)?;
        drop(bar);
        let table = table(&outcome, skipped, &order);
        let brief =
            table.clone().brief("jobs accepted_percent cpu_percent failed_percent income order");
        context.view.of(brief)?.print(context.format)?;
        self.html.write(|| report(&self.source.name(), &workload, &outcome, table))
    }

    /// With the count of records that were skipped.
    fn load(&self, context: &Context) -> Result<(Vec<Agreement>, u64), Failure> {
        let name = self.source.name();
        let unreadable = |error| Failure::bad_input(format!("{name}: cannot read it: {error}"));
        let trace = match self.source.open()?.map(sniff).transpose().map_err(unreadable)? {
            None => self.source.load(context)?,
            Some((Kind::Other, source)) => {
                let mut bytes = Vec::new();
                source
                    .take(files::MAX_TEXT_BYTES + 1)
                    .read_to_end(&mut bytes)
                    .map_err(unreadable)?;
                if bytes.len() as u64 > files::MAX_TEXT_BYTES {
                    return Err(Failure::bad_input(format!("{name} is over 64 MiB")));
                }
                let (workload, notes) = sla::table::read(&name, bytes)?;
                notes.iter().for_each(note);
                return Ok((workload, 0));
            }
            Some((_, text)) => source::parse(&name, text)?,
        };
        Ok((workload::from_trace(&trace.jobs, &self.tightness, self.seed), trace.skipped))
    }
}

fn table(outcome: &Outcome, skipped: u64, order: &str) -> Table {
    let (columns, cells): (Vec<_>, Vec<Cell>) = [
        ("jobs", (outcome.fates.len() as u64).into()),
        ("accepted_percent", outcome.accepted_percent().into()),
        ("cpu_percent", outcome.cpu_percent().into()),
        ("failed_percent", outcome.failed_percent().into()),
        ("income", Cell::Decimal(outcome.income().to_places(2))),
        ("utilisation_percent", outcome.utilisation_percent().into()),
        ("offers_per_job", outcome.offers_per_job().into()),
        ("skipped", skipped.into()),
        ("order", order.into()),
    ]
    .into_iter()
    .unzip();
    let mut table = Table::new(columns);
    table.push(cells);
    table
}

fn report(name: &str, workload: &[Agreement], outcome: &Outcome, table: Table) -> Report {
    let times = |it: Period| it.since.since(Timestamp::MIN)..it.until.since(Timestamp::MIN);
    let whole = outcome.fates.iter().filter_map(|fate| fate.ran).fold(outcome.span, Period::hull);
    let mut met = Curve::over(times(whole));
    let mut late = met.clone();
    for fate in &outcome.fates {
        if let (Some(deal), Some(ran)) = (fate.deal, fate.ran) {
            let curve = if fate.is_met() { &mut met } else { &mut late };
            curve.add(times(ran), deal.allocation.conditions.cpus.into());
        }
    }
    let busy = Plot::new("Busy CPUs", Axis::linear(met.time_label()), Axis::linear("CPUs"))
        .line("in time", met.points())
        .line("late", late.points());
    let pairs = || workload.iter().zip(&outcome.fates);
    let share = || Axis::linear("% accepted");
    let sizes = pairs().map(|(it, fate)| (it.terms.usual_cpus().ilog2(), fate));
    let sizes = Plot::new("Accepted by size", Axis::log("CPUs, from"), share())
        .line("accepted", accepted(sizes).map(|(power, share)| (power.exp2(), share)));
    let tenths =
        pairs().filter_map(|(it, fate)| Some((((it.tightness()? * 10.0) as u32).min(9), fate)));
    let tightness =
        Plot::new("Accepted by tightness", Axis::linear("t_D over the window"), share())
            .bars("accepted", accepted(tenths).map(|(tenth, share)| (tenth / 10.0 + 0.05, share)));
    Report::new("Agreements", format!("The requests in {name}, allocated and run."))
        .headline("Accepted", format!("{:.1}%", outcome.accepted_percent()))
        .headline("Of the work", format!("{:.1}%", outcome.cpu_percent()))
        .headline("Failed", format!("{:.1}%", outcome.failed_percent()))
        .headline("Income", outcome.income().to_places(2))
        .section(Section::new("Result").table(table).plot(busy))
        .section(Section::new("Who was accepted").plot(sizes).plot(tightness))
}

/// The percentage accepted in each class.
fn accepted<'a>(all: impl Iterator<Item = (u32, &'a Fate)>) -> impl Iterator<Item = (f64, f64)> {
    let mut classes = std::collections::BTreeMap::<u32, (f64, f64)>::new();
    for (class, fate) in all {
        let (accepted, count) = classes.entry(class).or_default();
        *accepted += f64::from(u8::from(fate.deal.is_some()));
        *count += 1.0;
    }
    classes.into_iter().map(|(class, (accepted, count))| (class.into(), 100.0 * accepted / count))
}

/// As for a trace, but a workbook is a table and not an archive to be refused.
fn sniff(source: Box<dyn Read + Send>) -> io::Result<(Kind, Box<dyn Read + Send>)> {
    let mut source = BufReader::new(source);
    if sla::table::is_workbook(source.fill_buf()?) {
        return Ok((Kind::Other, Box::new(source)));
    }
    trace::sniff(source)
}
