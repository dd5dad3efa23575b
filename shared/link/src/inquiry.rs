//! Asks a collector how a daemon stands with it. This changes nothing on either side, and leaves the
//! daemon's own connection alone.

use roost_model::{NodeName, Timestamp};
use serde::{Deserialize, Serialize};

use crate::transport::{self, INQUIRY_PROTOCOL, JOIN_PROTOCOL};
use crate::{CollectorAddress, Credentials, JoinToken, Kind, LinkError, NodeKey, client};

/// What the collector knows of a node or broker that asks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub name: NodeName,
    /// By the collector's clock.
    pub now: Timestamp,
    /// The end of the certificate that was shown.
    pub expires: Timestamp,
}

/// Asks for the caller's [`Standing`], without disturbing its running link.
pub async fn inquire(
    collector: &CollectorAddress,
    kind: Kind,
    credentials: &Credentials,
    key: &NodeKey,
) -> Result<Standing, LinkError> {
    let link = client::open_with(collector, INQUIRY_PROTOCOL, credentials, key).await?;
    client::petition(link, &kind).await
}

/// For a daemon with no certificate: shakes hands with the token's collector, and does not join.
pub async fn knock(collector: &CollectorAddress, token: &JoinToken) -> Result<(), LinkError> {
    let config = transport::client(token.authority, JOIN_PROTOCOL, None)?;
    client::open::<(), ()>(collector, config).await?.close().await;
    Ok(())
}
