//! Takes a caller's identity from a trusted sign-on proxy.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use axum::http::{HeaderMap, HeaderName, StatusCode};
use ipnetwork::IpNetwork;
use ring::digest::{Digest, SHA256, digest};
use roost_commands::Caller;
use roost_commands::access::MAX_NAME_BYTES;
use roost_program::{Failure, files};
use roost_store::access::{Owner, Role};

use super::{Problem, ProxySettings};

const SECRET_HEADER: &str = "x-roost-proxy-secret";
/// Too many to guess, even if they are only hex digits.
const MIN_SECRET_BYTES: usize = 16;

pub(super) struct Proxy {
    header: HeaderName,
    networks: Vec<IpNetwork>,
    /// Digests are compared, so the time that takes tells nothing of the secret.
    secret: Option<Digest>,
    domain: Option<String>,
    roles: HashMap<String, Role>,
}

impl Proxy {
    pub(super) fn new(settings: &ProxySettings) -> Result<Self, Failure> {
        let bad = |cause: String| Failure::bad_input(format!("[web.proxy]: {cause}"));
        let header = (settings.header.parse())
            .map_err(|_| bad(format!("`{}` is not a header's name", settings.header)))?;
        let networks = settings.addresses.iter().map(|text| {
            let fix = "give an address, or a network such as 10.0.0.0/28";
            text.parse().map_err(|_| bad(format!("`{text}` in addresses: {fix}")))
        });
        let networks: Vec<IpNetwork> = networks.collect::<Result<_, _>>()?;
        if networks.is_empty() {
            return Err(bad("addresses is empty: list where the proxy calls from".into()));
        }
        let is_local = |network: &IpNetwork| {
            let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
            network.ip().is_loopback() || loopback.iter().any(|&address| network.contains(address))
        };
        let secret = settings.secret_file.as_deref().map(files::read_text).transpose()?;
        let secret = match secret.as_deref().map(str::trim) {
            None if networks.iter().any(is_local) => {
                return Err(bad("every user of this machine can call from a loopback address: \
                                set secret_file, and have the proxy send X-Roost-Proxy-Secret"
                    .into()));
            }
            Some(secret) if secret.len() < MIN_SECRET_BYTES => {
                return Err(bad(format!("the secret needs {MIN_SECRET_BYTES} characters or more")));
            }
            secret => secret.map(|secret| digest(&SHA256, secret.as_bytes())),
        };
        let groups = (settings.groups.iter())
            .map(|(group, users)| (users, Role::Own(Owner::Group(group.clone()))));
        let lists = [(&settings.admins, Role::Admin), (&settings.viewers, Role::Viewer)];
        let mut roles = HashMap::new();
        for (users, role) in lists.into_iter().chain(groups) {
            for user in users {
                if roles.insert(user.clone(), role.clone()).is_some_and(|other| other != role) {
                    return Err(bad(format!("{user} is given two roles: keep one")));
                }
            }
        }
        Ok(Self { header, networks, secret, domain: settings.user_domain.clone(), roles })
    }

    pub(super) fn is_at(&self, address: IpAddr) -> bool {
        self.networks.iter().any(|network| network.contains(address))
    }

    /// `None` if the request is not the proxy's, or names nobody.
    pub(super) fn caller(
        &self,
        peer: IpAddr,
        headers: &HeaderMap,
    ) -> Result<Option<Caller>, Problem> {
        let mut names = headers.get_all(&self.header).iter();
        let Some(name) = names.next().filter(|name| !name.is_empty() && self.is_at(peer)) else {
            return Ok(None);
        };
        let refused = |cause: String| Problem::new(StatusCode::UNAUTHORIZED, cause);
        let sent = headers.get(SECRET_HEADER).map(|sent| digest(&SHA256, sent.as_bytes()));
        if self.secret.is_some_and(|own| sent.is_none_or(|sent| sent.as_ref() != own.as_ref())) {
            return Err(refused("X-Roost-Proxy-Secret is missing or wrong".into()));
        }
        // A second name is the caller's own, from a proxy that adds its header to theirs.
        let name = (str::from_utf8(name.as_bytes()).ok())
            .filter(|name| name.len() <= MAX_NAME_BYTES && names.next().is_none())
            .filter(|name| !name.contains(|c: char| c == ',' || c.is_control()))
            .ok_or_else(|| refused(format!("the header {} must name one user", self.header)))?;
        let role = match (self.roles.get(name), &self.domain) {
            (Some(role), _) => role.clone(),
            _ if name.contains('@') => Role::Own(Owner::User(name.to_owned())),
            (None, Some(domain)) => Role::Own(Owner::User(format!("{name}@{domain}"))),
            (None, None) => {
                let cause = format!(
                    "the sign-on proxy gives {name} no domain, so their jobs cannot be told from a \
                     namesake's: ask the admin to set user_domain in [web.proxy]"
                );
                return Err(Problem::new(StatusCode::FORBIDDEN, cause));
            }
        };
        Ok(Some(Caller { name: format!("{name} (signed on)"), role }))
    }
}
