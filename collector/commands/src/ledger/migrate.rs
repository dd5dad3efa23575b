//! `roost migrate`, which has no route: it needs the collector to be stopped.

use std::path::PathBuf;

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Database, Ledger};

use crate::Context;
use crate::lock::Lock;

/// Move the ledger from SQLite into an empty PostgreSQL database, and check every row of the copy
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  systemctl stop roost-collector
  roost migrate --to postgresql://roost@db.example.org/roost --password-file /etc/roost/db-password
  systemctl start roost-collector")]
pub struct Migrate {
    /// The database, with no password in it
    #[arg(long, value_name = "URL")]
    to: String,
    /// A file whose first line is the password [default: PGPASSWORD]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
}

impl Migrate {
    /// Moves the ledger and lists the rows of each table. It fails while a collector is running.
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let database = Database::new(&self.to, self.password_file.as_deref());
        let (database, data_dir) = (database.map_err(Failure::bad_input)?, &context.data_dir);
        let _lock = Ledger::exists(data_dir).then(|| Lock::take(data_dir)).transpose()?;
        let mut table = Table::new(["table", "rows"]);
        for moved in Ledger::move_to(data_dir, &database)? {
            table.push([moved.table.as_str().into(), moved.rows.into()]);
        }
        context.rows(table)?;
        context.note(format_args!(
            "the ledger is now in {database}, and its old file is {}",
            data_dir.join(Ledger::MOVED).display()
        ));
        Ok(())
    }
}
