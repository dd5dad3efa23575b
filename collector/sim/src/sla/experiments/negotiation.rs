//! Expressive against traditional terms, with one offer and with several.

use roost_core::agreements::sla::{Protocol, Wording};
use roost_terms::sla::{Number, SlaError};

use super::trials::{CPUS, Trials};
use super::{Finding, Measure, Scale};
use crate::sla::{Setup, SimulationError, Site, Style, Workload};

const SITES: [&str; 3] = ["32", "16", "16@18:00-08:00"];
/// The mean of the sites' open processors, over those of the largest.
const CAPACITY: f64 = (48.0 + 16.0 * 14.0 / 24.0) / 32.0;
const ROUNDS: u32 = 5;
/// With a traffic of 1 for each processor after the first, jobs slow down beyond 9 to 17 of them.
const BANDWIDTH: &str = "16 * (1 - R_ld / 2)";
/// Which terms get more agreements accepted turns on this.
const ORDERS: [&str; 2] = ["T_S", "T_F"];
const CASES: [(&str, Wording, u32, Option<usize>); 4] = [
    ("traditional, single", Wording::Traditional, 1, None),
    ("expressive, single", Wording::Expressive, 1, Some(0)),
    ("traditional, multiple", Wording::Traditional, ROUNDS, None),
    ("expressive, multiple", Wording::Expressive, ROUNDS, Some(2)),
];

pub(super) fn run(scale: Scale) -> Result<Vec<Finding>, SimulationError> {
    let sites = SITES.iter().map(|site| site.parse()).collect::<Result<Vec<Site>, _>>();
    let sites = sites.map_err(SlaError::from)?;
    let mut findings = Vec::new();
    for (scenario, traffic) in [("variable CPUs", None), ("variable bandwidth", Some(Number::ONE))]
    {
        let style = Style::Expressive { traffic };
        let workload = Workload { style, load: CAPACITY, ..Workload::new(scale.jobs, 32) };
        let trials = Trials::new(&workload, 1, scale.seeds)?;
        for order in ORDERS {
            let bandwidth = traffic.map(|_| BANDWIDTH.parse()).transpose()?;
            let base =
                Setup { sites: sites.clone(), bandwidth, ..Setup::new(CPUS, order.parse()?) };
            let cases = CASES.map(|(name, wording, rounds, versus)| {
                let protocol = Protocol { wording, rounds };
                (name.to_owned(), Setup { protocol, ..base.clone() }, versus)
            });
            let measures = [Measure::Accepted, Measure::Cpu, Measure::Offers];
            findings.extend(trials.compare(
                &format!("{scenario}, by {order}"),
                &cases,
                &measures,
            )?);
        }
    }
    Ok(findings)
}
