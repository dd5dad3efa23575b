//! `roost collectors`.

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::Ledger;
use roost_store::collectors::Member;

use crate::Context;

/// List the collectors that are running on a ledger in PostgreSQL, and say which one plans
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost collectors")]
pub struct Collectors {}

impl Collectors {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut table = Table::new(["host", "listen", "started", "plans", "nodes"]);
        for Member { about, leads, nodes } in context.open()?.collectors()? {
            let (host, listen) = (about.host.as_str().into(), about.listen.as_str().into());
            table.push([
                host,
                listen,
                about.started.into(),
                if leads { "yes" } else { "no" }.into(),
                nodes.into(),
            ]);
        }
        if Ledger::database(&context.data_dir)?.is_none() {
            context.note("this ledger is in SQLite, which has one collector and lists none");
        }
        context.rows(table)
    }
}
