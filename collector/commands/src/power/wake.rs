//! `roost wake`.

use std::io::Read;
use std::net::{SocketAddr, ToSocketAddrs};

use roost_core::power::{Command, Stage};
use roost_link::wake;
use roost_model::MacAddress;
use roost_program::Failure;
use roost_store::{Ledger, Node};

use super::order::{self, OrderFlags, Until};
use super::targets::Targets;
use crate::Context;

/// Far more than any slot's ad.
const MAX_AD_BYTES: u64 = 1 << 20;
/// Nothing answers a magic packet, and one may be lost.
const PACKETS: usize = 3;

/// Wake nodes, or keep them awake
#[derive(Debug, clap::Args)]
#[command(
    group(clap::ArgGroup::new("what").required(true).multiple(true)
        .args(["nodes", "group", "all", "mac", "rooster"])),
    after_help = "\
Examples:
  roost wake --wait w1 'lab-*'
  roost wake --all --until 4h --reason 'kernel update'
  roost wake --test w1
  roost wake --mac 3c:ec:ef:01:02:03 --to 10.1.2.255:9"
)]
pub struct Wake {
    #[command(flatten)]
    targets: Targets,
    /// Every node that is not in maintenance
    #[arg(long, conflicts_with = "targets")]
    all: bool,
    /// Return only when its agent is back, or it has failed to wake
    #[arg(long)]
    wait: bool,
    /// Keep it awake until this time, or for this long. Without it, any hold is lifted
    #[arg(long, value_name = "TIME")]
    until: Option<Until>,
    /// Prove that it can be woken: sleep it if it is awake, wake it, and wait
    #[arg(long, conflicts_with = "until")]
    test: bool,
    #[command(flatten)]
    flags: OrderFlags,
    /// Send a magic packet to this machine, with no collector
    #[arg(long, value_parser = wake::parse_mac, requires = "to")]
    #[arg(conflicts_with_all = ["targets", "all", "wait", "until", "test", "reason"])]
    mac: Option<MacAddress>,
    /// Where the packet goes, such as its subnet's broadcast address
    #[arg(long, value_name = "ADDR:PORT", value_parser = address, requires = "mac")]
    #[arg(conflicts_with_all = ["targets", "all", "rooster"])]
    to: Option<SocketAddr>,
    /// The packet's SecureOn password, written like a MAC address
    #[arg(long, value_name = "PASSWORD", value_parser = wake::parse_secure_on, requires = "mac")]
    #[arg(conflicts_with_all = ["targets", "all", "rooster"])]
    secure_on: Option<[u8; 6]>,
    /// For ROOSTER_WAKEUP_CMD: read a matched sleeper's ad, and wake what the idle jobs need
    #[arg(long, conflicts_with_all = ["targets", "all", "wait", "until", "test", "mac", "dry_run"])]
    rooster: bool,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|mut found| found.next());
    (found.filter(|address| address.port() != 0))
        .ok_or_else(|| "give an address and a port, such as 10.1.2.255:9".to_owned())
}

impl Wake {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        if let Some((mac, to)) = self.mac.zip(self.to) {
            if self.flags.dry_run {
                context.note(format_args!("would send a magic packet for {mac} to {to}"));
                return Ok(());
            }
            let send = |_| wake::send_to(mac, self.secure_on, to);
            return (0..PACKETS).try_for_each(send).map_err(Failure::failed);
        }
        let mut ledger = context.open()?;
        if self.rooster {
            let mut order = self.flags.order(context, Command::Matched);
            order.by.name = format!("condor_rooster as {}", order.by.name);
            let nodes = matched(&ledger)?;
            return order::give(context, &mut ledger, &nodes, &order, Stage::Done);
        }
        let until = self.until.map(|until| until.time(&ledger)).transpose()?;
        let mut nodes = self.targets.find(&ledger)?;
        if self.all {
            let records = ledger.power_records()?;
            let is_barred = |node: &Node| records.get(&node.name).is_some_and(|r| r.maintenance);
            // One that has never connected has told of no way to wake it.
            nodes.retain(|node| node.facts.is_some() && !is_barred(node));
        }
        let command = if self.test { Command::Test } else { Command::Wake { until } };
        let goal = if self.wait || self.test { Stage::Done } else { Stage::Begun };
        order::give(context, &mut ledger, &nodes, &self.flags.order(context, command), goal)
    }
}

/// The node whose ad is on standard input.
fn matched(ledger: &Ledger) -> Result<Vec<Node>, Failure> {
    let mut ad = Vec::new();
    (std::io::stdin().take(MAX_AD_BYTES).read_to_end(&mut ad))
        .map_err(|error| Failure::failed(format!("cannot read standard input: {error}")))?;
    let machine = roost_condor::pool::machine_of(&roost_program::text::decode(&ad))
        .ok_or_else(|| Failure::bad_input("standard input holds no ad with a Machine or a Name"))?;
    let mut nodes = ledger.nodes()?;
    nodes.retain(|node| {
        let own = node.facts.as_ref().and_then(|facts| facts.machine.as_deref());
        own.is_some_and(|own| own.eq_ignore_ascii_case(&machine))
    });
    match nodes.is_empty() {
        true => Err(Failure::failed(format!("no node is HTCondor's machine {machine:?}"))),
        false => Ok(nodes),
    }
}
