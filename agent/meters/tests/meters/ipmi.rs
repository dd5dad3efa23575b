//! The real IPMI tools against OpenIPMI's simulator on loopback.

use std::net::UdpSocket;
use std::process::{Child, Command, Stdio};

use roost_meters::MeterConfig;

use crate::support::{Tree, await_measured, await_no_reading, open};

struct Simulator(Child);

impl Drop for Simulator {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The simulator keeps commands that it does not know, as DCMI's are, for administrators.
fn simulator(tree: &Tree, port: u16) -> Simulator {
    let module = tree.library("dcmi.c");
    let levels = ["callback", "user", "operator", "admin"];
    let auths = levels.map(|level| format!("allowed_auths_{level} md5\n")).concat();
    let lan = format!(
        "name \"bmc\"\nloadlib {module:?} \"\"\nset_working_mc 0x20\n\
         startlan 1\naddr 127.0.0.1 {port}\npriv_limit admin\n{auths}\
         guid 0123456789abcdef0123456789abcdef\nendlan\n\
         user 2 true \"roost\" \"secret\" admin 10 md5"
    );
    tree.put("lan.conf", lan);
    tree.put(
        "bmc.emu",
        "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 0 0x9f 0 0\nmc_enable 0x20",
    );
    let mut command = Command::new("ipmi_sim");
    command.args(["-n", "-c", "lan.conf", "-f", "bmc.emu", "-s", "."]).current_dir(tree.path(""));
    Simulator(command.stdin(Stdio::null()).spawn().expect("ipmi_sim is in the openipmi package"))
}

/// In `command`, `FILE` stands for a private file that holds `login`.
fn follows_the_bmc(command: &str, login: &str) {
    let tree = Tree::new();
    let file = tree.path("login");
    roost_program::files::replace(&file, login.as_bytes(), 0o600).unwrap();
    let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let _simulator = simulator(&tree, port);
    let command =
        command.replace("PORT", &port.to_string()).replace("FILE", file.to_str().unwrap());
    let ipmi_command = command.split(' ').map(str::to_owned).collect();
    let mut meters = open(&MeterConfig { ipmi_command, ..tree.config() });
    for no_reading in ["0 1", "65535 1", "412 0", "no DCMI"] {
        tree.put("reading", "412 1");
        await_measured(&mut meters, "ipmi", 412.0);
        tree.put("reading", no_reading);
        await_no_reading(&mut meters);
    }
    // The simulator's statistics have a mean of 190 W and a most of 400 W.
    tree.put("reading", "1040 1");
    await_measured(&mut meters, "ipmi", 190.0);
}

#[test]
#[ignore = "needs the ipmitool and openipmi packages"]
fn ipmitool_follows_a_simulated_bmc() {
    follows_the_bmc(
        "ipmitool -I lanplus -C 3 -H 127.0.0.1 -p PORT -U roost -f FILE dcmi power reading",
        "secret",
    );
}

#[test]
#[ignore = "needs the freeipmi-tools and openipmi packages"]
fn freeipmi_follows_a_simulated_bmc() {
    follows_the_bmc(
        "/usr/sbin/ipmi-dcmi -h 127.0.0.1:PORT --config-file FILE -l ADMIN --get-system-power-statistics",
        "username roost\npassword secret\n",
    );
}
