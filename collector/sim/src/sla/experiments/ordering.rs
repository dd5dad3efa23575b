//! Ordering by one, two and three parameters, against a random order.

use roost_core::agreements::sla::best_weights;
use roost_terms::sla::Expression;

use super::trials::{CPUS, Case, Trials};
use super::{Finding, Measure, Scale};
use crate::sla::{Goal, Order, Setup, SimulationError, Workload};

const PARAMETERS: [&str; 6] = ["T_F", "T_S", "t_D", "t_L", "A", "N_CPU"];
/// The slides' own choice of parameters.
const PATTERNS: [&str; 2] = ["T_F + w1*A", "T_F + w1*A + w2*t_L"];
/// Orders and weights are chosen on seeds from here on, and measured on others.
const FIRST_TRAINING_SEED: u64 = 1 << 32;

pub(super) fn run(scale: Scale) -> Result<Vec<Finding>, SimulationError> {
    let workload = Workload::new(scale.jobs, CPUS);
    let training = Trials::new(&workload, FIRST_TRAINING_SEED, scale.seeds.div_ceil(2))?;
    let trials = Trials::new(&workload, 1, scale.seeds)?;
    let setup = |order: &Expression| Setup::new(CPUS, Order::Lowest(order.clone()));
    let random: Case = ("random".to_owned(), Setup::new(CPUS, Order::Random), None);
    let singles = PARAMETERS.iter().flat_map(|name| [name.parse(), format!("-{name}").parse()]);
    let singles: Vec<Expression> = singles.collect::<Result<_, _>>()?;
    let mut cases = vec![random.clone()];
    cases.extend(singles.iter().map(|order| (order.to_string(), setup(order), Some(0))));
    let mut findings =
        trials.compare("one parameter", &cases, &[Measure::Accepted, Measure::Cpu])?;
    for (setting, goal, measure) in [
        ("most agreements", Goal::Agreements, Measure::Accepted),
        ("most CPU", Goal::Cpu, Measure::Cpu),
        ("most income", Goal::Income, Measure::Income),
    ] {
        let score = |order: &Expression| -> Result<i128, SimulationError> {
            Ok(training.each(&setup(order), |outcome| outcome.score(goal))?.iter().sum())
        };
        let scores = singles.iter().map(score).collect::<Result<Vec<_>, _>>()?;
        let best = singles.iter().zip(scores).max_by_key(|&(_, score)| score);
        let mut orders = Vec::from_iter(best.map(|(order, _)| order.clone()));
        for pattern in PATTERNS {
            orders.push(best_weights(pattern, score)?);
        }
        let mut cases = vec![random.clone()];
        cases.extend(
            (0..).zip(&orders).map(|(before, it)| (it.to_string(), setup(it), Some(before))),
        );
        findings.extend(trials.compare(setting, &cases, &[measure])?);
    }
    Ok(findings)
}
