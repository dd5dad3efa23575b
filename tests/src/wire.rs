//! Watches a host's wire with tshark, which is the judge of what a magic packet is.

use std::collections::BTreeSet;

use crate::{Daemon, Pool, eventually};

/// A wake-on-LAN packet, as tshark decoded it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Packet {
    /// Such as `eth:ethertype:wol`.
    pub protocols: String,
    pub sender: String,
    pub target: String,
    /// Empty if there is none.
    pub password: String,
}

pub struct Wire(Daemon);

impl Wire {
    pub fn watch(pool: &Pool, host: &str) -> Self {
        // Later versions of Wireshark have a dissector for port 9, which would otherwise win.
        let options = "-n -l -o udp.try_heuristic_first:TRUE -Y wol -T fields -E occurrence=f \
                       -e frame.protocols -e eth.src -e wol.mac -e _ws.col.Info";
        let mut words = vec!["tshark", "-i", host, "-f", "ether broadcast"];
        words.extend(options.split_whitespace());
        let login = pool.switch().clone().env("TMPDIR", pool.manager().path("/pool"));
        let tshark = login.spawn(&format!("tshark-{host}"), &words);
        eventually("tshark captures", || {
            let log = tshark.log();
            log.contains("Capture started").then_some(()).ok_or(log)
        });
        Self(tshark)
    }

    /// The different packets so far, once there are at least `count`.
    #[track_caller]
    pub fn packets(&self, count: usize) -> Vec<Packet> {
        eventually("tshark decodes the packets", || {
            let log = self.0.log();
            let lines = log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            let packets: BTreeSet<Packet> = lines.filter_map(packet).collect();
            if packets.len() >= count { Ok(packets.into_iter().collect()) } else { Err(log) }
        })
    }
}

fn packet(line: &str) -> Option<Packet> {
    let fields: Vec<String> = line.split('\t').map(str::to_owned).collect();
    let [protocols, sender, target, summary] = fields.try_into().ok()?;
    // The field wol.passwd holds the password's text, cut to six bytes.
    let password = summary.split_once(", password ").unwrap_or_default().1.to_owned();
    Some(Packet { protocols, sender, target, password })
}
