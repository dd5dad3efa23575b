//! The settings by which a BMC is reached.

use std::path::PathBuf;

use roost_program::Failure;

use super::origin::Origin;
use super::tls::Fingerprint;
use crate::credentials;

/// Where a BMC is, how to know it and how to log in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub url: Origin,
    /// A file that holds `user:password`.
    pub credentials: Option<PathBuf>,
    /// A PEM or DER file with BMCs' own certificates, or their issuer's.
    pub certificate: Option<PathBuf>,
    /// The SHA-256 of the BMC's own certificate.
    pub fingerprint: Option<Fingerprint>,
}

impl Access {
    /// Refuses to give the password away. Links and redirects never leave `url`, so this covers them.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        match &self.credentials {
            Some(_) if self.url.exposes_a_password() => Err(credentials::unencrypted()),
            Some(file) => credentials::refuse_if_public(file),
            None => Ok(()),
        }
    }
}
