//! A Redfish client: a BMC's resources as JSON, over a connection that it keeps open.

mod access;
mod connector;
mod http;
mod origin;
mod pauses;
mod power;
mod resources;
mod service;
mod tls;

pub use access::Access;
pub use origin::Origin;
pub(crate) use power::power_on;
pub use resources::{ACCELERATORS, is_accelerator, links};
pub use service::Service;
pub use tls::Fingerprint;
