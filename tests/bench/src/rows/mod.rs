//! The benchmarks, one for each name on the command line.

mod agent;
mod audit;
mod collector;
mod import;
mod ingest;
mod outage;
mod planning;
mod postgres;
mod replay;
mod reports;
mod scaling;
mod simulator;
mod start;
mod statement;
mod submit;
mod sweep;
mod year;

use crate::figure::Figure;
use crate::run::Run;

type Row = fn(&Run) -> Vec<Figure>;

pub const ALL: &[(&str, Row)] = &[
    ("agent", agent::run),
    ("start", start::run),
    ("ingest", ingest::run),
    ("postgres", postgres::run),
    ("collector", collector::beside_prometheus),
    ("fleet", collector::ten_times),
    ("outage", outage::run),
    ("year", year::run),
    ("reports", reports::run),
    ("statement", statement::run),
    ("audit", audit::run),
    ("import", import::run),
    ("scaling", scaling::run),
    ("planning", planning::run),
    ("simulator", simulator::run),
    ("replay", replay::run),
    ("submit", submit::run),
    ("sweep", sweep::run),
];
