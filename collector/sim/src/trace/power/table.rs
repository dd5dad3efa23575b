//! Reads the kinds of node in a pool from the admin's table of machines.

use std::path::Path;

use roost_core::NodePattern;
use roost_model::Watts;
use roost_model::hardware::Estimate;
use roost_program::Failure;
use roost_sheets::curves::Model;
use roost_sheets::machines::{CPU, MEMORY_GIB, SOCKETS, THREADS, estimate};
use roost_sheets::{Column, Measure, Row, Sheet};

use super::{Kind, MAX_NODES};

const COLUMNS: [Column; 11] = [
    Column::text("node").aliases(&["node name", "machine", "hostname", "host", "name"]),
    Column::number("count", Measure::Count).aliases(&["nodes", "quantity"]).optional(),
    Column::number("cores", Measure::Count).aliases(&["cpus", "cpu cores"]).optional(),
    // A heading that is only a unit goes to the first column that it could be.
    Column::number("watts", Measure::Watts).aliases(&["max", "full", "power", "draw"]).optional(),
    Column::number("idle_watts", Measure::Watts).aliases(&["idle", "idle power"]).optional(),
    Column::number("sleep_watts", Measure::Watts).aliases(&["sleep", "asleep"]).optional(),
    Column::text("model").optional(),
    CPU,
    SOCKETS,
    THREADS,
    MEMORY_GIB,
];

/// What is known of a node from one source.
#[derive(Debug, Clone, Copy, Default)]
pub struct Figures {
    pub cores: Option<u32>,
    pub idle: Option<Watts>,
    pub full: Option<Watts>,
    pub asleep: Option<Watts>,
}

/// Why some figures are no node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    NoCores,
    NoIdle,
    NoFull,
    NoAsleep,
    IdleIsZero,
    AsleepOverIdle,
    IdleOverFull,
}

impl Figures {
    /// Each figure of these, or else of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            cores: self.cores.or(other.cores),
            idle: self.idle.or(other.idle),
            full: self.full.or(other.full),
            asleep: self.asleep.or(other.asleep),
        }
    }

    /// One node with these figures, and the shape of this model's curve.
    pub fn kind(self, model: Option<&Model>) -> Result<Kind, Fault> {
        let cores = self.cores.ok_or(Fault::NoCores)?;
        let (idle, full) = (self.idle.ok_or(Fault::NoIdle)?, self.full.ok_or(Fault::NoFull)?);
        let asleep = self.asleep.ok_or(Fault::NoAsleep)?;
        match () {
            () if idle.get() <= 0.0 => return Err(Fault::IdleIsZero),
            () if asleep > idle => return Err(Fault::AsleepOverIdle),
            () if idle > full => return Err(Fault::IdleOverFull),
            () => {}
        }
        let mut kind = Kind { nodes: 1, cores, idle, full, asleep, curve: None };
        model.into_iter().for_each(|model| kind.shape(&model.curve, model.idle_watts));
        Ok(kind)
    }
}

impl From<&Model> for Figures {
    fn from(model: &Model) -> Self {
        let full = Some(model.curve.highest().watts);
        Self { cores: model.threads, idle: model.idle_watts, full, asleep: None }
    }
}

impl From<Estimate> for Figures {
    fn from(Estimate { threads, idle, full, .. }: Estimate) -> Self {
        Self { cores: Some(threads), idle: Some(idle), full: Some(full), asleep: None }
    }
}

/// One kind for each row, and notes for standard error. An empty cell is filled from the row's
/// curve among `models`, then from the estimate for its CPU, and then from `usual`.
pub fn read_machines(
    path: &Path,
    models: &[Model],
    usual: Figures,
) -> Result<(Vec<Kind>, Vec<String>), Failure> {
    let Sheet { rows, mut notes } = Sheet::read(path, &COLUMNS)?;
    let mut kinds = Vec::new();
    for row in &rows {
        let watts = |column| {
            let number = row.number(column).map(|number| Watts::new(number.to_f64()));
            number.transpose().map_err(|error| row.refuse(error))
        };
        let (cores, idle) = (count(row, "cores", 1 << 16)?, watts("idle_watts")?);
        let own = Figures { cores, idle, full: watts("watts")?, asleep: watts("sleep_watts")? };
        let model = model(row, models)?;
        let mut known = own.or(model.map(Figures::from).unwrap_or_default());
        if (known.cores.is_none() || known.idle.and(known.full).is_none())
            && let Some(estimate) = estimate(row, known.cores)?
        {
            notes.extend(estimate.remark().map(|remark| format!("line {}: {remark}", row.line)));
            known = known.or(estimate.into());
        }
        let kind = known.or(usual).kind(model).map_err(|fault| row.refuse(in_a_row(fault)))?;
        kinds.push(Kind { nodes: nodes(row)?, ..kind });
    }
    Ok((kinds, notes))
}

fn in_a_row(fault: Fault) -> &'static str {
    match fault {
        Fault::NoCores => "its cores are not known; give `cores`, `cpu` or --cores-per-node",
        Fault::NoIdle => "its idle draw is not known; give `idle_watts`, `cpu` or --idle-watts",
        Fault::NoFull => "its full draw is not known; give `watts`, `cpu` or --max-watts",
        Fault::NoAsleep => "its draw asleep is not known; give `sleep_watts` or --sleep-watts",
        Fault::IdleIsZero => "its idle draw must be more than 0",
        Fault::AsleepOverIdle => "it must not draw more asleep than idle",
        Fault::IdleOverFull => "it must not draw more idle than full",
    }
}

fn count(row: &Row, column: &str, most: u32) -> Result<Option<u32>, Failure> {
    let within = |count: f64| match (1.0..=most.into()).contains(&count) {
        true => Ok(count as u32),
        false => Err(row.refuse(format!("`{column}` is {count}; give 1 to {most}"))),
    };
    row.number(column).map(|count| within(count.to_f64())).transpose()
}

fn nodes(row: &Row) -> Result<u32, Failure> {
    if let Some(count) = count(row, "count", MAX_NODES)? {
        return Ok(count);
    }
    let text = row.text("node").expect("the column is required");
    let pattern: NodePattern = text.parse().map_err(|error| row.refuse(error))?;
    if pattern.parts().iter().any(NodePattern::has_wildcards) {
        let text = text.escape_debug();
        return Err(row.refuse(format!("`{text}` could be any number of nodes; give a `count`")));
    }
    Ok(pattern.names().map_err(|error| row.refuse(error))?.len() as u32)
}

/// The curve that the row names as its model, or else the one with its name or its CPU.
fn model<'a>(row: &Row, models: &'a [Model]) -> Result<Option<&'a Model>, Failure> {
    let named = |name: &str| models.iter().find(|model| model.machine.eq_ignore_ascii_case(name));
    if let Some(name) = row.text("model").filter(|_| !models.is_empty()) {
        let fault =
            format!("--curves has no machine `{}`; leave `model` empty", name.escape_debug());
        return named(&name).map(Some).ok_or_else(|| row.refuse(fault));
    }
    let with_cpu = |cpu: String| {
        models.iter().find(|it| it.cpu.as_ref().is_some_and(|its| its.eq_ignore_ascii_case(&cpu)))
    };
    Ok(row.text("node").and_then(|name| named(&name)).or_else(|| with_cpu(row.text("cpu")?)))
}
