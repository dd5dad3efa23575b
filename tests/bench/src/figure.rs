//! One measurement of Roost beside its peer, and whether it meets its target.

use roost_program::table::{Cell, Table};

/// A bound on Roost's figure divided by its peer's.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The figure is there to be read.
    None,
}

#[derive(Debug, Clone)]
pub struct Figure {
    pub what: String,
    pub unit: &'static str,
    pub roost: f64,
    /// What it stands beside.
    pub peer_name: &'static str,
    pub peer: f64,
    pub target: Target,
}

pub fn table(figures: &[(&str, Figure)], is_judged: bool) -> Table {
    let columns = ["row", "what", "unit", "roost", "beside", "peer", "ratio", "target", "met"];
    let mut table = Table::new(columns);
    for (row, Figure { what, unit, roost, peer_name, peer, target }) in figures {
        let ratio = roost / peer;
        let judged = match *target {
            Target::AtMost(most) => Some((format!("at most {most}"), ratio <= most)),
            Target::AtLeast(least) => Some((format!("at least {least}"), ratio >= least)),
            Target::None => None,
        };
        let (target, is_met) = judged.unzip();
        table.push([
            Cell::text(row),
            Cell::text(what),
            Cell::text(unit),
            Cell::Number(*roost),
            Cell::text(peer_name),
            Cell::Number(*peer),
            if ratio.is_finite() { Cell::Decimal(format!("{ratio:.3}")) } else { Cell::Unknown },
            target.into(),
            is_met.filter(|_| is_judged).map(|is_met| if is_met { "yes" } else { "no" }).into(),
        ]);
    }
    table
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
