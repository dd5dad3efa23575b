//! What every command shares: which collector, which format, and who is asking.

use std::path::{Path, PathBuf};

use roost_commands::DEFAULT_DATA_DIR;
use roost_program::Failure;
use roost_program::table::{Format, View};

#[derive(Debug, clap::Args)]
#[command(next_display_order = 100)]
pub struct Context {
    /// The collector's data directory [default: /var/lib/roost]
    #[arg(long, value_name = "DIR", global = true)]
    pub data_dir: Option<PathBuf>,
    /// A collector's HTTP address, in place of --data-dir. The token is read from ROOST_TOKEN
    #[arg(long, global = true)]
    url: Option<String>,
    /// For --url: trust the authorities in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE", global = true, env = "ROOST_CA_FILE")]
    pub ca_file: Option<PathBuf>,
    /// CSV and JSON are not rounded
    #[arg(long, value_enum, default_value_t, global = true)]
    pub format: Format,
    #[arg(skip)]
    pub view: View,
}

impl Context {
    pub fn url(&self) -> Result<Option<&str>, Failure> {
        // Clap misses a conflict between flags on either side of a subcommand.
        if self.url.is_some() && self.data_dir.is_some() {
            return Err(Failure::bad_input("give --url or --data-dir, not both"));
        }
        Ok(self.url.as_deref())
    }

    /// The user's id is the kernel's word; the name beside it is only what the environment says.
    pub fn local(&self) -> roost_commands::Context {
        let uid = rustix::process::getuid().as_raw();
        let name = match ["SUDO_USER", "USER"].into_iter().find_map(|key| std::env::var(key).ok()) {
            Some(name) => format!("uid {uid} ({name})"),
            None => format!("uid {uid}"),
        };
        let data_dir = self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR));
        let mut context = roost_commands::Context::local(data_dir, self.format, name);
        context.view = self.view.clone();
        context
    }
}
