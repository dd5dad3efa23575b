//! Which BMC belongs to which node.

use std::path::PathBuf;

use roost_bmc::Bmc;
use roost_bmc::redfish::{Access, Fingerprint, Origin};
use roost_core::NodePattern;
use roost_model::NodeName;
use serde::{Deserialize, Deserializer};

use super::parsed::Parsed;

/// One `[[power.bmc]]` table. In its address `{node}` stands for a node's name, and `{host}` for
/// the part of that before the first dot.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct BmcRule(Table);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    nodes: Parsed<NodePattern>,
    redfish: Option<String>,
    ipmi: Option<String>,
    credentials: Option<PathBuf>,
    certificate: Option<PathBuf>,
    fingerprint: Option<Fingerprint>,
}

impl TryFrom<Table> for BmcRule {
    type Error = String;
    fn try_from(table: Table) -> Result<Self, String> {
        table.bmc("node1.example.org")?.check().map_err(|failure| failure.to_string())?;
        Ok(Self(table))
    }
}

impl Table {
    fn bmc(&self, node: &str) -> Result<Bmc, String> {
        let fill = |address: &str| {
            let host = node.split('.').next().unwrap_or(node);
            let filled = address.replace("{node}", node).replace("{host}", host);
            match filled.contains(['{', '}']) {
                true => Err("only {node} and {host} can stand in a BMC's address".to_owned()),
                false => Ok(filled),
            }
        };
        let (credentials, certificate) = (self.credentials.clone(), self.certificate.clone());
        let fingerprint = self.fingerprint.clone();
        match (&self.redfish, &self.ipmi) {
            (Some(url), None) => {
                let url = Origin::try_from(fill(url)?).map_err(|error| error.to_string())?;
                Ok(Bmc::Redfish(Access { url, credentials, certificate, fingerprint }))
            }
            (None, Some(_)) if certificate.is_some() || fingerprint.is_some() => {
                Err("`certificate` and `fingerprint` go with `redfish`, not `ipmi`".to_owned())
            }
            (None, Some(host)) => {
                let credentials = credentials.ok_or("`ipmi` needs a `credentials` file")?;
                Ok(Bmc::Ipmi { host: fill(host)?, credentials })
            }
            _ => Err("give either `redfish` or `ipmi`".to_owned()),
        }
    }
}

/// By the first rule that matches. An agent chooses its own name, so a name goes into an address
/// only if it is a plain host name.
pub(super) fn bmc_of(rules: &[BmcRule], node: &NodeName) -> Option<Bmc> {
    let BmcRule(table) = rules.iter().find(|rule| rule.0.nodes.0.matches(node))?;
    let name = node.as_str();
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_named = table.redfish.iter().chain(&table.ipmi).any(|address| address.contains('{'));
    table.bmc(name).ok().filter(|_| is_plain || !is_named)
}

/// Reads `wake_command`, which is often a BMC's tool and so may give its password away.
pub(super) fn wake_command<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<String>, D::Error> {
    let command = String::deserialize(input)?;
    roost_bmc::check_command(&command).map_err(serde::de::Error::custom)?;
    Ok(Some(command))
}

#[cfg(test)]
mod tests {
    use roost_program::{config, files};

    use super::*;
    use crate::power::PowerOptions;

    #[test]
    fn settings_that_give_a_bmcs_password_away_are_refused() {
        let dir = tempfile::tempdir().unwrap();
        let [login, settings] = ["login", "power.toml"].map(|name| dir.path().join(name));
        let refusal = |text: &str, mode| {
            files::replace(&login, b"op:hush", mode).unwrap();
            std::fs::write(&settings, text).unwrap();
            config::load::<PowerOptions>(Some(&settings)).err().map(|failure| failure.to_string())
        };
        let rule = |address| format!("[[bmc]]\nnodes = '*'\n{address}\ncredentials = {login:?}");
        for address in ["redfish = 'https://{host}-bmc'", "ipmi = '{host}-bmc'"] {
            assert_eq!(refusal(&rule(address), 0o640), None);
            assert!(refusal(&rule(address), 0o644).unwrap().contains("everyone can read"));
        }
        let clear = refusal(&rule("redfish = 'http://{host}-bmc'"), 0o640).unwrap();
        assert!(clear.contains("never sent over http://"));
        let line = refusal("wake_command = 'ipmitool -P hush chassis power on'", 0o640).unwrap();
        assert!(line.contains("on a command line") && !line.contains("hush"));
    }

    #[test]
    fn only_a_plain_name_goes_into_an_address() {
        let rules = [BmcRule(Table {
            nodes: Parsed("rack*".parse().unwrap()),
            redfish: None,
            ipmi: Some("{host}-bmc.example.org".into()),
            credentials: Some("/etc/roost/bmc".into()),
            certificate: None,
            fingerprint: None,
        })];
        let bmc = |name: &str| bmc_of(&rules, &name.parse().unwrap());
        let (host, credentials) = ("rack1-bmc.example.org".into(), "/etc/roost/bmc".into());
        assert_eq!(bmc("rack1.example.org"), Some(Bmc::Ipmi { host, credentials }));
        assert_eq!(bmc("rack1:1/"), None);
        assert_eq!(bmc("lab1"), None);
    }
}
