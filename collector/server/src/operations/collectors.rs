//! `roost collectors`.

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::Store;
use roost_store::collectors::Member;

use super::Context;
use crate::ledger_failure;

/// List the collectors that are running on a ledger in PostgreSQL, and say which one plans
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost collectors")]
pub struct Collectors {}

impl Collectors {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut table = Table::new(["host", "listen", "started", "plans", "nodes"]);
        for Member { about, leads, nodes } in
            context.open()?.collectors().map_err(ledger_failure)?
        {
            let (host, listen) = (about.host.as_str().into(), about.listen.as_str().into());
            table.push([
                host,
                listen,
                about.started.into(),
                if leads { "yes" } else { "no" }.into(),
                nodes.into(),
            ]);
        }
        if Store::database(&context.data_dir).map_err(ledger_failure)?.is_none() {
            context.note("this ledger is in SQLite, which has one collector and lists none");
        }
        context.rows(table)
    }
}
