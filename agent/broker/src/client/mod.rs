//! The commands that users run on a submit host. They are the user's own process, so the broker
//! never reads a user's file or acts under a user's name.

mod call;
pub mod dag;
mod dry_run;
mod keep;
mod length;
mod line;
mod quote;
mod submit;
mod terms;
mod work;

use roost_link::broker::Command;
use roost_program::table::print_text;
use roost_program::{Failure, note};

pub use keep::Keep;
pub use line::arguments;
pub use quote::Quote;
pub use submit::Submit;

use self::call::{Call, unexpected};
use crate::protocol::{Reply, Request, socket_path};

/// Whether this host has a broker, running or not.
pub fn is_installed() -> bool {
    socket_path().exists() || std::path::Path::new(crate::DEFAULT_DATA_DIR).exists()
}

/// Has the collector run `command` on the caller's own jobs, and prints what it printed.
pub fn run(command: Command) -> Result<(), Failure> {
    let mut call = Call::open(&Request::Run(Box::new(command)), true)?;
    loop {
        match call.reply()? {
            Reply::Text(text) => print_text(&text)?,
            Reply::Remark(remark) => note(remark),
            Reply::Done => return Ok(()),
            other => return Err(unexpected(&other)),
        }
    }
}
