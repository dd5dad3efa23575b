//! What every command shares: which ledger, which format, and who is asking.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use roost_program::table::Format;
use roost_program::{Failure, clock};
use roost_server::{DEFAULT_DATA_DIR, ledger_failure};
use roost_store::{Author, Store};

#[derive(Debug, clap::Args)]
#[command(next_display_order = 100)]
pub struct Context {
    /// The collector's data directory [default: /var/lib/roost]
    #[arg(long, value_name = "DIR", global = true)]
    pub data_dir: Option<PathBuf>,
    /// CSV and JSON are not rounded
    #[arg(long, value_enum, default_value_t, global = true)]
    pub format: Format,
}

impl Context {
    pub fn ledger_dir(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR))
    }

    pub fn open(&self) -> Result<Store, Failure> {
        Store::open(self.ledger_dir()).map_err(ledger_failure)
    }

    /// For settings, which may be made before the collector first runs.
    pub fn open_or_create(&self) -> Result<Store, Failure> {
        let is_new = !Store::path(self.ledger_dir()).exists();
        let store = Store::open_or_create(self.ledger_dir()).map_err(ledger_failure)?;
        if is_new {
            note(format_args!("made a new ledger in {}", self.ledger_dir().display()));
        }
        Ok(store)
    }
}

/// The user's id is the kernel's word; the name beside it is only what the environment says.
pub fn author() -> Author {
    let uid = rustix::process::getuid().as_raw();
    let name = match ["SUDO_USER", "USER"].into_iter().find_map(|name| std::env::var(name).ok()) {
        Some(name) => format!("uid {uid} ({name})"),
        None => format!("uid {uid}"),
    };
    Author { name, at: clock::now() }
}

/// Says something on standard error, which may be closed.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "roost: {message}");
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| note(format_args!("warning: {warning}")));
}
