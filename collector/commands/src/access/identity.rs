//! Who the caller is, and how a caller knows the collector.

use roost_program::Failure;
use roost_program::table::Table;

use crate::Context;

/// Show who the collector takes you for, and your role
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost --url https://roost.example.org:7446 whoami")]
pub struct Whoami {}

impl Whoami {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let zone = context.open()?.time_zone()?;
        let role = &context.caller.role;
        let mut table =
            Table::new(["name", "role", "user", "group", "timezone", "version", "centre"]);
        table.push([
            context.caller.name.as_str().into(),
            role.name().into(),
            role.user().into(),
            role.group().into(),
            zone.iana_name().into(),
            env!("CARGO_PKG_VERSION").into(),
            role.centre().into(),
        ]);
        context.rows(table)
    }
}

/// Show the certificate of the collector's own authority, in PEM, for clients to trust
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost certificate > roost-ca.pem")]
pub struct Certificate {}

impl Certificate {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let authority = super::authority::authority(&mut context.open()?)?;
        context.value("certificate", &authority.certificate().to_pem())
    }
}
