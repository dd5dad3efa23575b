//! The workload generator, and the simulation of agreements.

mod generator;
mod simulation;

use roost_program::table::Format;
use roost_sim::sla::{Agreement, table};

#[track_caller]
fn read(text: &str) -> Vec<Agreement> {
    table::read("w.csv", text).unwrap().0
}

fn csv(workload: &[Agreement]) -> String {
    let mut bytes = Vec::new();
    table::write(workload).write(Format::Csv, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
