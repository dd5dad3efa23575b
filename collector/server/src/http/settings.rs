//! The `[web]` table of the collector's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

/// How the HTTP server is named and certified, and which proxy it believes.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// The host names by which people reach it, besides this machine's own.
    pub names: Vec<String>,
    /// A chain in PEM. Without it, the collector's own authority issues one.
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub proxy: Option<ProxySettings>,
}

/// A sign-on proxy, whose word is taken on who a caller is.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProxySettings {
    /// The header in which it names the user.
    pub header: String,
    /// Where it calls from: addresses, or networks such as `10.0.0.0/28`.
    pub addresses: Vec<String>,
    /// Holds what it sends in `X-Roost-Proxy-Secret`.
    pub secret_file: Option<PathBuf>,
    /// Makes HTCondor's name of a user whom the proxy names with no domain. Without it, such
    /// a user must be in one of the lists.
    pub user_domain: Option<String>,
    #[serde(default)]
    pub admins: Vec<String>,
    #[serde(default)]
    pub viewers: Vec<String>,
    /// For each accounting group, the users who see its jobs in place of their own.
    #[serde(default)]
    pub groups: BTreeMap<String, Vec<String>>,
}
