//! The collector's own ways of waking a node. Everything here blocks.

use std::net::SocketAddr;
use std::time::Duration;

use roost_bmc::{Bmc, PowerOn};
use roost_condor::{Tool, ToolError};
use roost_link::wake;
use roost_model::power::MagicPacket;
use roost_model::{NodeFacts, NodeName};

/// A command that hangs for longer is killed.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
/// What a node's history keeps of a command's complaint.
const MAX_COMPLAINT_CHARS: usize = 300;

/// A packet is repeated and nothing answers it, so a failure is only logged.
pub(super) fn packet(node: &NodeName, packet: &MagicPacket, to: Option<SocketAddr>) {
    let sent = match to {
        Some(to) => {
            wake::send_to(packet.mac, packet.secure_on, to).map(|()| format!("sent to {to}"))
        }
        None => wake::send(packet).map(|sent| sent.to_string()),
    };
    match sent {
        Ok(how) => tracing::debug!(%node, "a magic packet was {how}"),
        Err(error) => tracing::warn!(%node, "{error}"),
    }
}

pub(super) fn bmc(bmc: &Bmc) -> Result<(), String> {
    match bmc.power_on().map_err(|error| error.to_string())? {
        PowerOn::Started => Ok(()),
        PowerOn::AlreadyOn => Err("it says that the machine is already on".to_owned()),
    }
}

/// What a wake command is told of its node. These are never part of the shell's line.
pub(super) fn variables(
    node: &NodeName,
    facts: &NodeFacts,
    packet: Option<MagicPacket>,
) -> [String; 4] {
    let interface = facts.interfaces.iter().find(|interface| !interface.networks.is_empty());
    let usual = interface.map(|interface| (interface.mac, interface.networks[0].0));
    let (mac, address) = packet.map(|packet| (packet.mac, packet.network.0)).or(usual).unzip();
    [
        format!("ROOST_NODE={node}"),
        format!("ROOST_MACHINE={}", facts.machine.as_deref().unwrap_or_default()),
        format!("ROOST_MAC={}", mac.map(|mac| mac.to_string()).unwrap_or_default()),
        format!("ROOST_ADDRESS={}", address.map(|ip| ip.to_string()).unwrap_or_default()),
    ]
}

pub(super) fn command(command: &str, variables: [String; 4]) -> Result<(), String> {
    let tool = Tool::new("/usr/bin/env").args(variables).args(["/bin/sh", "-c", command]);
    tool.timeout(COMMAND_TIMEOUT).run().map(drop).map_err(|error| match error {
        ToolError::Failed { status, stderr, .. } if stderr.is_empty() => status.to_string(),
        ToolError::Failed { status, stderr, .. } => {
            format!("{status}: {}", stderr.chars().take(MAX_COMPLAINT_CHARS).collect::<String>())
        }
        ToolError::TimedOut { after, .. } => format!("it did not finish within {after:?}"),
        other => other.to_string(),
    })
}
