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

use roost_link::broker::Printout;
use roost_program::Failure;
use roost_program::table::{Format, print_text};

pub use keep::Keep;
pub use line::arguments;
pub use quote::Quote;
pub use submit::Submit;

use self::call::Call;
use crate::protocol::{Reply, Request, socket_path};

/// Whether this host has a broker's socket.
pub fn is_listening() -> bool {
    socket_path().exists()
}

/// Prints the caller's own agreements. Root sees all of this host's.
pub fn print(what: Printout, format: Format) -> Result<(), Failure> {
    let format = match format {
        Format::Table => "table",
        Format::Csv => "csv",
        Format::Json => "json",
    };
    let mut call = Call::open(&Request::Print { what, format: format.to_owned() }, true)?;
    while let Reply::Text(text) = call.reply()? {
        print_text(&text)?;
    }
    Ok(())
}
