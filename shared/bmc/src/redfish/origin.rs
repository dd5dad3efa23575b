//! A BMC's address, and the links that stay within it.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use serde::Deserialize;

/// A BMC's base URL. No request for it goes to another scheme, host or port.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin {
    pub(super) secure: bool,
    /// With no brackets round an IPv6 address.
    pub(super) host: String,
    port: u16,
    /// What a proxy puts before `/redfish`.
    prefix: String,
}

impl TryFrom<String> for Origin {
    type Error = &'static str;

    /// An error never quotes the URL, which may hold a password.
    fn try_from(url: String) -> Result<Self, Self::Error> {
        let (mut origin, path) = Self::split(url.trim())?;
        let prefix = path.split_once("/redfish").map_or(path, |(prefix, _)| prefix);
        if !is_plain(prefix) || prefix.contains(['?', '#']) {
            return Err("give only the BMC's base URL, such as https://bmc.example.org");
        }
        origin.prefix = prefix.trim_end_matches('/').to_owned();
        Ok(origin)
    }
}

impl Origin {
    fn split(url: &str) -> Result<(Self, &str), &'static str> {
        const FORM: &str = "give the BMC's URL as https://HOST or https://HOST:PORT";
        if url.contains('@') {
            return Err("the URL must hold no user or password: put them in a `credentials` file");
        }
        let (scheme, rest) = url.split_once("://").ok_or(FORM)?;
        let (secure, usual_port) = match scheme.to_ascii_lowercase().as_str() {
            "https" => (true, 443),
            "http" => (false, 80),
            _ => return Err(FORM),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| FORM)?),
            None => (authority, usual_port),
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) => address.parse::<Ipv6Addr>().map_err(|_| FORM)?.to_string(),
            None if !host.is_empty() && host.chars().all(is_name) => host.to_ascii_lowercase(),
            None => return Err(FORM),
        };
        Ok((Self { secure, host, port, prefix: String::new() }, path))
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Whether a password would cross a network unencrypted.
    pub(crate) fn exposes_a_password(&self) -> bool {
        !self.secure && !self.is_loopback()
    }

    /// The scheme, the host and any unusual port.
    pub(super) fn without_prefix(&self) -> String {
        let host =
            if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        let (scheme, usual_port) = if self.secure { ("https", 443) } else { ("http", 80) };
        let port = if self.port == usual_port { String::new() } else { format!(":{}", self.port) };
        format!("{scheme}://{host}{port}")
    }

    /// The path to request for a link or a redirect. One that leads elsewhere is refused.
    pub(super) fn path_of(&self, link: &str) -> Result<String, String> {
        let link = link.split('#').next().unwrap_or_default().replace(' ', "%20");
        let is_here = |other: &Self| {
            (other.secure, &other.host, other.port) == (self.secure, &self.host, self.port)
        };
        let path = match Self::split(&link) {
            _ if link.starts_with('/') && !link.starts_with("//") => &link,
            Ok((other, path)) if is_here(&other) && !path.is_empty() => path,
            _ => "",
        };
        if path.is_empty() || !is_plain(path) {
            return Err(format!("not following a link that leads away from {self}"));
        }
        Ok(if path.starts_with("/redfish") {
            format!("{}{path}", self.prefix)
        } else {
            path.to_owned()
        })
    }
}

/// Whether it can stand in a request line.
fn is_plain(path: &str) -> bool {
    path.bytes().all(|byte| byte.is_ascii_graphic())
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.without_prefix(), self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(url: &str) -> Result<Origin, &'static str> {
        url.to_owned().try_into()
    }

    #[test]
    fn a_url_is_read_however_it_was_pasted() {
        for (url, tidy) in [
            (" HTTPS://BMC.example.org:443/ ", "https://bmc.example.org"),
            ("https://bmc/redfish/v1/", "https://bmc"),
            ("http://[::1]:8000", "http://[::1]:8000"),
            ("https://[::1]/rack1/", "https://[::1]/rack1"),
        ] {
            assert_eq!(origin(url).unwrap().to_string(), tidy);
        }
        for url in ["bmc", "ftp://bmc", "https://", "https://bmc:x", "https://root:se/cret@bmc"] {
            assert!(origin(url).is_err_and(|error| !error.contains("cret")), "{url}");
        }
    }

    #[test]
    fn only_this_machine_is_loopback() {
        let hosts = ["localhost", "127.0.0.2", "[::1]", "localhost.example.org", "192.0.2.1"];
        let found = hosts.map(|host| origin(&format!("http://{host}")).unwrap().is_loopback());
        assert_eq!(found, [true, true, true, false, false]);
    }

    #[test]
    fn only_links_to_the_same_scheme_host_and_port_are_followed() {
        let bmc = origin("https://bmc").unwrap();
        for link in ["/redfish/v1/a", "/redfish/v1/a#/b", "https://BMC:443/redfish/v1/a"] {
            assert_eq!(bmc.path_of(link).as_deref(), Ok("/redfish/v1/a"));
        }
        for link in ["http://bmc/a", "https://bmc:8443/a", "https://b/a", "//b/a", "/a\r\nX: y", ""]
        {
            assert!(bmc.path_of(link).is_err(), "{link}");
        }
    }
}
