//! The benchmarks, one for each name on the command line.

use crate::Run;
use crate::figure::Figure;

type Row = fn(&Run) -> Vec<Figure>;

pub const ALL: &[(&str, Row)] = &[
    // rows
];
