//! `roost collectors`.

use roost_program::Failure;
use roost_store::Ledger;
use roost_store::collectors::Member;

use crate::Context;
use crate::rows::table_of;

/// List the collectors that are running on a ledger in PostgreSQL, and say which one plans
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost collectors")]
pub struct Collectors {}

impl Collectors {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let table = table_of! {
            for Member { about, leads, nodes } in context.open()?.collectors()?;
            "host": about.host,
            "listen": about.listen,
            "started": about.started,
            "plans": if leads { "yes" } else { "no" },
            "nodes": nodes,
        };
        if Ledger::database(&context.data_dir)?.is_none() {
            context.note("this ledger is in SQLite, which has one collector and lists none");
        }
        context.rows(table)
    }
}
