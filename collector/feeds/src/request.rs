//! Checks what an admin asks of a service, before anything is contacted.

use std::path::{Path, PathBuf};

use roost_core::accounts::Markup;
use roost_core::accounts::feed::{Quantity, Service, Source};
use roost_program::{Failure, files};
use ureq::http::Uri;

use crate::http::is_loopback;
use crate::services;
use crate::token::{self, Token};

/// Where a service's token is, as `SERVICE.token`, unless another file is named.
const TOKEN_FOLDER: &str = "/etc/roost";

/// A source as the flags give it.
#[derive(Debug, Clone)]
pub struct Request {
    pub service: Service,
    pub quantity: Quantity,
    pub area: Option<String>,
    pub service_url: Option<String>,
    pub token_file: Option<PathBuf>,
    /// Whether only direct emissions count, if a basis was chosen.
    pub is_direct: Option<bool>,
    pub markup: Markup,
}

impl Request {
    /// Refuses whatever the service could not answer, and a token that cannot be read.
    pub fn source(self) -> Result<Source, Failure> {
        let Self { service, quantity, markup, .. } = self;
        let area = services::area(service, quantity, self.area.as_deref().map(str::trim))?;
        if self.is_direct.is_some() && service != Service::ElectricityMaps {
            return Err(Failure::bad_input(format!("{service} has one basis: leave out --basis")));
        }
        let needs_token = matches!(service, Service::Entsoe | Service::ElectricityMaps);
        let address = self.service_url.map(|url| address(&url, needs_token)).transpose()?;
        let token_file = match (self.token_file, needs_token) {
            (Some(_), false) => {
                return Err(Failure::bad_input(format!("{service} takes no --token-file")));
            }
            (None, false) => None,
            (file, true) => Some(token_file(service, file)?),
        };
        let is_direct = self.is_direct.unwrap_or(false);
        Ok(Source { service, quantity, area, address, token_file, is_direct, markup })
    }

    /// The file of the source's token, if every user of this machine may read it.
    pub fn public_token(source: &Source) -> Option<&Path> {
        source.token_file.as_deref().filter(|file| token::is_public(file))
    }
}

/// The whole path, since the collector has another working directory.
fn token_file(service: Service, given: Option<PathBuf>) -> Result<PathBuf, Failure> {
    let usual = Path::new(TOKEN_FOLDER).join(format!("{service}.token"));
    if given.is_none() && !usual.exists() {
        return Err(Failure::bad_input(format!(
            "{service} needs a token: save it as {}, or give --token-file",
            usual.display()
        )));
    }
    let file = given.unwrap_or(usual);
    let file = std::path::absolute(&file).map_err(|error| files::unreadable(&file, &error))?;
    if file.to_str().is_none() {
        return Err(Failure::bad_input("--token-file: give a path that is in UTF-8"));
    }
    Token::read(&file).map(|_| file)
}

/// The scheme and host of `url`. It is never quoted, since it may hold a password.
fn address(url: &str, carries_token: bool) -> Result<String, Failure> {
    let url = url.trim().trim_end_matches('/');
    let uri = url.parse::<Uri>().ok().filter(|uri| {
        let is_bare = uri.path() == "/" && !url.contains(['?', '#', '@']);
        is_bare && matches!(uri.scheme_str(), Some("http" | "https"))
    });
    let uri = uri.ok_or_else(|| {
        Failure::bad_input(
            "--service-url: give a scheme and a host, such as https://example.org:8443",
        )
    })?;
    if carries_token && uri.scheme_str() == Some("http") && !is_loopback(url) {
        return Err(Failure::bad_input(
            "--service-url: http:// would send the token unencrypted: use https://",
        ));
    }
    Ok(url.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_scheme_and_a_host_and_a_token_is_in_the_clear_only_on_loopback() {
        assert_eq!(address("http://[::1]:8/", true), Ok("http://[::1]:8".into()));
        assert!(address("https://mirror.example", true).is_ok());
        assert!(address("http://mirror.example", false).is_ok());
        assert!(address("http://mirror.example", true).is_err());
        for url in
            ["", "mirror.example", "ftp://x", "https://x/api", "https://x?a=b", "https://a:b@x"]
        {
            assert!(address(url, false).is_err(), "{url}");
        }
    }
}
