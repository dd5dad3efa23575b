//! The real `ipmitool` against OpenIPMI's simulated BMC, on loopback.

use std::fs;
use std::net::UdpSocket;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use roost_bmc::{Bmc, PowerOn};

const LAN: &str = r#"name "roost"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 PORT
  priv_limit admin
  allowed_auths_callback md5
  allowed_auths_user md5
  allowed_auths_operator md5
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "sh chassis.sh"
user 2 true "roost" "s3:cret" operator 10 md5
"#;
const CONTROLLER: &str =
    "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 1 1 0 0x9f 0 0\nmc_enable 0x20\n";
/// The machine is on once it has been told anything.
const CHASSIS: &str = r#"case $1 in
    get) if [ -s orders ]; then echo power:1; else echo power:0; fi ;;
    set) echo "$*" >>orders ;;
    esac"#;

struct Simulator(Child);

impl Drop for Simulator {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs the ipmitool and openipmi packages"]
fn an_operators_account_turns_the_power_on_once() {
    let dir = tempfile::tempdir().unwrap();
    let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let lan = LAN.replace("PORT", &port.to_string());
    let files = [
        ("lan.conf", lan.as_str()),
        ("bmc.emu", CONTROLLER),
        ("chassis.sh", CHASSIS),
        ("right", "roost:s3:cret\n"),
        ("wrong", "roost:mistyped\n"),
    ];
    for (name, text) in files {
        roost_program::files::replace(&dir.path().join(name), text.as_bytes(), 0o600).unwrap();
    }
    let mut command = Command::new("ipmi_sim");
    command.args(["-n", "-c", "lan.conf", "-f", "bmc.emu", "-s", "."]).current_dir(&dir);
    let _simulator = Simulator(command.stdin(Stdio::null()).spawn().unwrap());
    let power_on = |file: &str| {
        Bmc::Ipmi { host: format!("127.0.0.1:{port}"), credentials: dir.path().join(file) }
            .power_on()
    };

    let deadline = Instant::now() + Duration::from_secs(120);
    while let Err(error) = power_on("right") {
        assert!(Instant::now() < deadline, "{error}");
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(power_on("right"), Ok(PowerOn::AlreadyOn));
    assert_eq!(fs::read_to_string(dir.path().join("orders")).unwrap(), "set power 1\n");
    assert!(!power_on("wrong").unwrap_err().to_string().contains("mistyped"));
}
