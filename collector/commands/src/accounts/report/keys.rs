//! The columns that name a report's rows.

use roost_core::accounts::past::known;
use roost_core::accounts::{Grouping, Key};
use roost_program::table::Cell;
use roost_terms::Calendar;

use crate::rows::Row;

/// The columns that name a row, and those that tell apart rows with one name. A column that both
/// keys have is given once.
pub(super) fn columns(by: &[Grouping], keys: [Key; 2]) -> [Row; 2] {
    if let [only] = *by {
        let [key, _] = keys;
        return of_one(only, key).into();
    }
    let (leading, trailing): (Vec<Row>, Vec<Row>) =
        by.iter().zip(keys).map(|(&by, key)| of_one(by, key)).unzip();
    let mut names = Vec::new();
    [leading, trailing].map(|rows| {
        let mut row = rows.concat();
        row.retain(|&(name, _)| {
            let is_new = !names.contains(&name);
            names.push(name);
            is_new
        });
        row
    })
}

fn of_one(grouping: Grouping, key: Key) -> (Row, Row) {
    let (leading, trailing): (&[_], &[_]) = match grouping {
        Grouping::Job => (&["schedd", "job"], &["user", "submitted"]),
        Grouping::Submission => (&["schedd", "submission"], &["user"]),
        Grouping::User => (&["user"], &[]),
        Grouping::Group => (&["group"], &[]),
        Grouping::Subgroup => (&["subgroup"], &[]),
        Grouping::GroupUser => (&["group_user"], &[]),
        Grouping::Project => (&["project"], &[]),
        Grouping::CostCentre => (&["cost_centre"], &[]),
        Grouping::Node => (&["node"], &[]),
        Grouping::NodeGroup => (&["node_group"], &[]),
        Grouping::Schedd => (&["schedd"], &[]),
        Grouping::Outcome => (&["outcome"], &[]),
        Grouping::Calendar(Calendar::Day) => (&["day"], &[]),
        Grouping::Calendar(Calendar::Month) => (&["month"], &[]),
        Grouping::Calendar(Calendar::Year) => (&["year"], &[]),
    };
    let cells = match key {
        Key::Job(job) => {
            let (schedd, user) = (known(&job.schedd), known(&job.user));
            vec![schedd.into(), Cell::text(job.id), user.into(), job.submitted.into()]
        }
        Key::Submission { schedd, cluster, user } => {
            vec![known(&schedd).into(), Cell::text(cluster), known(&user).into()]
        }
        Key::Name(name) => vec![name.into()],
        Key::Date(date) => vec![Cell::text(date.strftime(match grouping {
            Grouping::Calendar(Calendar::Year) => "%Y",
            Grouping::Calendar(Calendar::Month) => "%Y-%m",
            _ => "%Y-%m-%d",
        }))],
        Key::Unknown => Vec::new(),
    };
    let mut cells = cells.into_iter();
    let mut fill = |names: &[&'static str]| -> Row {
        names.iter().map(|&name| (name, cells.next().unwrap_or(Cell::Unknown))).collect()
    };
    (fill(leading), fill(trailing))
}
