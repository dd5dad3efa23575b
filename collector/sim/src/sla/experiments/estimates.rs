//! Booking estimates against booking maxima, with more work offered than the resource can do.

use std::time::Duration;

use super::trials::{CPUS, Trials};
use super::{Finding, Measure, Scale};
use crate::sla::{Setup, SimulationError, Style, Trust, Workload};

const LOAD: f64 = 2.0;
/// The slides give no figure for the error, and the result turns on it.
const ERRORS: [f64; 3] = [0.1, 0.2, 0.3];
/// The shorter the batch, the sooner the time that a job left unused can be promised again.
const BATCH_HOURS: [u64; 2] = [24, 1];

pub(super) fn run(scale: Scale) -> Result<Vec<Finding>, SimulationError> {
    let base = Setup::new(CPUS, "T_F".parse()?);
    let mut findings = Vec::new();
    for error in ERRORS {
        let style = Style::Uncertain { error };
        let workload = Workload { style, load: LOAD, ..Workload::new(scale.jobs, CPUS) };
        let trials = Trials::new(&workload, 1, scale.seeds)?;
        for hours in BATCH_HOURS {
            let batch = Some(Duration::from_secs(hours * 3600));
            let cases = [
                ("maxima", Trust::Maximum, None),
                ("estimates", Trust::Estimate, Some(0)),
                ("estimates with confidence", Trust::Learnt, Some(0)),
            ];
            let cases = cases.map(|(name, trust, versus)| {
                (name.to_owned(), Setup { trust, batch, ..base.clone() }, versus)
            });
            let setting = format!("error {error}, batches of {hours} h");
            findings.extend(trials.compare(
                &setting,
                &cases,
                &[Measure::Utilisation, Measure::Failed],
            )?);
        }
    }
    Ok(findings)
}
