//! A caller's side: joining, connecting once enrolled, and renewing.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use quinn::{ClientConfig, Connection, Endpoint};
use roost_model::{InvalidValue, NodeName};
use rustls::pki_types::CertificateDer;
use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::transport::{
    self, BROKER_PROTOCOL, COLLECTOR_NAME, GREETING_TIMEOUT, JOIN_PROTOCOL, NODE_PROTOCOL,
    RENEWAL_PROTOCOL,
};
use crate::{
    AgentMessage, Certificate, CollectorMessage, Credentials, DEFAULT_PORT, JoinRequest, JoinToken,
    Kind, Link, LinkError, NodeKey,
};

/// The collector answers a join or a renewal once its ledger has, which a lock can delay.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
/// The head start that each of a host's addresses gets over the next (RFC 8305).
const NEXT_ADDRESS_DELAY: Duration = Duration::from_millis(250);

/// `HOST:PORT`, or a host alone. The name is looked up afresh for every connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CollectorAddress {
    host: String,
    port: u16,
}

impl From<SocketAddr> for CollectorAddress {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().to_string(), port: address.port() }
    }
}

impl FromStr for CollectorAddress {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let text = text.trim();
        let parsed = if let Ok(address) = text.parse::<SocketAddr>() {
            Some(address.into())
        } else if let Ok(ip) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
            Some(SocketAddr::new(ip, DEFAULT_PORT).into())
        } else {
            let (host, port) = match text.split_once(':') {
                Some((host, port)) => (host, port.parse().ok()),
                None => (text, Some(DEFAULT_PORT)),
            };
            let is_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
            let port = port.filter(|_| !host.is_empty() && host.chars().all(is_name));
            port.map(|port| Self { host: host.to_owned(), port })
        };
        let fix = "give HOST:PORT, such as roost.example.org:7445";
        (parsed.filter(|address: &Self| address.port != 0))
            .ok_or_else(|| InvalidValue::new("a collector's address", text, fix))
    }
}

impl fmt::Display for CollectorAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

/// Enrols a node or a broker. The token's secret is sent only to a collector with the token's authority.
pub async fn join(
    collector: &CollectorAddress,
    token: &JoinToken,
    name: &NodeName,
    key: &NodeKey,
) -> Result<Credentials, LinkError> {
    let config = transport::client(token.authority, JOIN_PROTOCOL, None)?;
    let link: Link<JoinRequest, Certificate> = open(collector, config).await?;
    let authority = (chain(link.connection()).into_iter())
        .find(|certificate| certificate.fingerprint() == token.authority)
        .ok_or_else(|| LinkError::Untrusted("the authority's certificate is missing".to_owned()))?;
    let secret = token.secret.clone();
    let request = JoinRequest { secret, name: name.clone(), key: key.public() };
    Ok(Credentials { authority, certificate: petition(link, &request).await? })
}

/// Exchanges a certificate, expired or not, for a new one for the same key.
pub async fn renew(
    collector: &CollectorAddress,
    kind: Kind,
    credentials: &Credentials,
    key: &NodeKey,
) -> Result<Credentials, LinkError> {
    let link = open_with(collector, RENEWAL_PROTOCOL, credentials, key).await?;
    Ok(Credentials { certificate: petition(link, &kind).await?, ..credentials.clone() })
}

pub(crate) async fn petition<T: Serialize, Answer: serde::de::DeserializeOwned>(
    mut link: Link<T, Answer>,
    request: &T,
) -> Result<Answer, LinkError> {
    link.sender.send(request).await?;
    let answer = timeout(ANSWER_TIMEOUT, link.receiver.receive()).await;
    link.close().await;
    answer.or(Err(LinkError::TimedOut))?
}

/// Connects with mutual TLS. The collector accepts or refuses the node with its first message.
pub async fn connect(
    collector: &CollectorAddress,
    credentials: &Credentials,
    key: &NodeKey,
) -> Result<Link<AgentMessage, CollectorMessage>, LinkError> {
    connect_as(collector, Kind::Node, credentials, key).await
}

/// Connects as a broker, which speaks first.
pub async fn connect_broker<Out, In>(
    collector: &CollectorAddress,
    credentials: &Credentials,
    key: &NodeKey,
) -> Result<Link<Out, In>, LinkError> {
    connect_as(collector, Kind::Broker, credentials, key).await
}

pub(crate) async fn connect_as<Out, In>(
    collector: &CollectorAddress,
    kind: Kind,
    credentials: &Credentials,
    key: &NodeKey,
) -> Result<Link<Out, In>, LinkError> {
    let protocol = if kind == Kind::Broker { BROKER_PROTOCOL } else { NODE_PROTOCOL };
    open_with(collector, protocol, credentials, key).await
}

pub(crate) async fn open_with<Out, In>(
    collector: &CollectorAddress,
    protocol: &[u8],
    credentials: &Credentials,
    key: &NodeKey,
) -> Result<Link<Out, In>, LinkError> {
    let identity = Some((&credentials.certificate, key));
    let config = transport::client(credentials.authority.fingerprint(), protocol, identity)?;
    open(collector, config).await
}

/// The certificates that the other side showed, its own first.
pub(crate) fn chain(connection: &Connection) -> Vec<Certificate> {
    let shown = connection.peer_identity();
    let shown = shown.and_then(|any| any.downcast::<Vec<CertificateDer<'static>>>().ok());
    shown.iter().flat_map(|chain| chain.iter()).map(|der| Certificate(der.to_vec())).collect()
}

/// Takes the first of the host's addresses to complete a handshake.
pub(crate) async fn open<Out, In>(
    collector: &CollectorAddress,
    config: ClientConfig,
) -> Result<Link<Out, In>, LinkError> {
    let addresses = tokio::net::lookup_host((collector.host.as_str(), collector.port)).await?;
    let mut dials = JoinSet::new();
    for (address, place) in addresses.zip(0..) {
        let config = config.clone();
        dials.spawn(async move {
            sleep(NEXT_ADDRESS_DELAY * place).await;
            timeout(GREETING_TIMEOUT, dial(address, config)).await.or(Err(LinkError::TimedOut))?
        });
    }
    let mut failure = LinkError::TimedOut;
    while let Some(dialled) = dials.join_next().await {
        match dialled.map_err(std::io::Error::other)? {
            Ok((endpoint, connection)) => {
                let streams = connection.open_bi().await?;
                return Ok(Link::new(connection, streams, Some(endpoint)));
            }
            // An address that answered has more to say than one that did not.
            Err(LinkError::TimedOut) => {}
            Err(error @ LinkError::Io(_)) => failure = error,
            Err(error) => return Err(error),
        }
    }
    Err(failure)
}

async fn dial(to: SocketAddr, config: ClientConfig) -> Result<(Endpoint, Connection), LinkError> {
    let from: IpAddr = match to.ip() {
        ip if ip.is_loopback() && ip.is_ipv4() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let endpoint = Endpoint::client((from, 0).into())?;
    let connecting = endpoint.connect_with(config, to, COLLECTOR_NAME);
    let connection = connecting.map_err(std::io::Error::other)?.await?;
    Ok((endpoint, connection))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_people_write_them() {
        let shown = |text: &str| text.parse::<CollectorAddress>().map(|a| a.to_string()).ok();
        assert_eq!(shown("cm.example.org").as_deref(), Some("cm.example.org:7445"));
        assert_eq!(shown("cm:99").as_deref(), Some("cm:99"));
        assert_eq!(shown("::1").as_deref(), Some("[::1]:7445"));
        assert_eq!(shown("[::1]:99").as_deref(), Some("[::1]:99"));
        for bad in ["", ":99", "cm:", "cm:0", "cm:70000", "https://cm:99"] {
            assert_eq!(shown(bad), None, "{bad}");
        }
    }
}
