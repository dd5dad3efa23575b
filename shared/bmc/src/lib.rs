//! Talks to a machine's BMC. Everything here blocks.
//!
//! The collector powers machines on with [`Bmc::power_on`], and the agent's meters read them through
//! [`redfish::Service`]. Another protocol is a module of its own and a variant of [`Bmc`].

mod command;
mod credentials;
mod ipmi;
mod power_on;
pub mod redfish;

use std::fmt;
use std::path::PathBuf;

pub use command::check_command;
pub use power_on::PowerOn;
use redfish::{Access, Service};
use roost_program::Failure;

/// A BMC that can power its machine on. A credentials file holds `user:password`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bmc {
    Redfish(Access),
    /// IPMI 2.0 over LAN, through `ipmitool`. The host may have a `:PORT`.
    Ipmi {
        host: String,
        credentials: PathBuf,
    },
}

/// Names the BMC and the cause, and never a password.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BmcError(String);

impl fmt::Display for BmcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BmcError {}

impl Bmc {
    /// Refuses settings that would give the password away. It does not connect.
    pub fn check(&self) -> Result<(), Failure> {
        match self {
            Self::Redfish(access) => access.check(),
            Self::Ipmi { credentials, .. } => credentials::refuse_if_public(credentials),
        }
    }

    /// Never resets, cycles or presses the button of a machine, whatever state it is in.
    pub fn power_on(&self) -> Result<PowerOn, BmcError> {
        match self {
            Self::Redfish(access) => (Service::new(access).map_err(|error| error.to_string()))
                .and_then(|mut service| redfish::power_on(&mut service))
                .map_err(|cause| BmcError(format!("{}: {cause}", access.url))),
            Self::Ipmi { host, credentials } => {
                ipmi::power_on("ipmitool".as_ref(), host, credentials)
                    .map_err(|cause| BmcError(format!("IPMI at {}: {cause}", host.escape_debug())))
            }
        }
    }
}
