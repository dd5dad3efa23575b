//! Arms a network card's wake-on-LAN. Even reading the flag needs `CAP_NET_ADMIN`.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

/// From linux/ethtool.h.
const ETHTOOL_GWOL: u32 = 5;
const ETHTOOL_SWOL: u32 = 6;
const WAKE_MAGIC: u32 = 1 << 5;
const WAKE_MAGICSECURE: u32 = 1 << 6;

/// `struct ethtool_wolinfo`.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct WolInfo {
    cmd: u32,
    supported: u32,
    wolopts: u32,
    sopass: [u8; 6],
}

const READ: WolInfo = WolInfo { cmd: ETHTOOL_GWOL, supported: 0, wolopts: 0, sopass: [0; 6] };
const UNSUPPORTED: &str = "does not support wake-on-LAN, or the firmware has it off";

pub fn arm(card: &str, secure_on: Option<[u8; 6]>) -> Result<(), String> {
    arm_with(|request| ioctl(card, request), secure_on).map_err(|why| format!("{card} {why}"))
}

/// Whether the card offers what [`arm`] would ask of it. Nothing is changed.
pub fn can_arm(card: &str, with_password: bool) -> Result<(), String> {
    let found = ioctl(card, READ).map_err(explain);
    let wanted = found.and_then(|found| wanted(found, with_password));
    wanted.map(drop).map_err(|why| format!("{card} {why}"))
}

fn explain(error: io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EOPNOTSUPP) => UNSUPPORTED.to_owned(),
        _ => format!("cannot be armed: {error}"),
    }
}

/// The triggers that Roost needs, if the card has them.
fn wanted(found: WolInfo, with_password: bool) -> Result<u32, String> {
    let wanted = if with_password { WAKE_MAGIC | WAKE_MAGICSECURE } else { WAKE_MAGIC };
    if found.supported & WAKE_MAGIC == 0 {
        Err(UNSUPPORTED.to_owned())
    } else if found.supported & wanted != wanted {
        Err("does not support a SecureOn password".to_owned())
    } else {
        Ok(wanted)
    }
}

fn arm_with(
    mut card: impl FnMut(WolInfo) -> io::Result<WolInfo>,
    secure_on: Option<[u8; 6]>,
) -> Result<(), String> {
    let mut ask = |request| card(request).map_err(explain);
    let found = ask(READ)?;
    let wanted = wanted(found, secure_on.is_some())?;
    // The admin's other triggers stay. A password that the collector does not know must go.
    let wolopts = found.wolopts & !WAKE_MAGICSECURE | wanted;
    ask(WolInfo { cmd: ETHTOOL_SWOL, wolopts, sopass: secure_on.unwrap_or_default(), ..found })?;
    match ask(READ)?.wolopts & (WAKE_MAGIC | WAKE_MAGICSECURE) == wanted {
        true => Ok(()),
        false => Err("did not keep its wake-on-LAN setting".to_owned()),
    }
}

// No maintained crate has this call, and the `ethtool` program would show the password in `ps`.
#[allow(unsafe_code)]
fn ioctl(card: &str, mut info: WolInfo) -> io::Result<WolInfo> {
    let mut ifr_name = [0; libc::IFNAMSIZ];
    if card.len() >= ifr_name.len() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    ifr_name.iter_mut().zip(card.bytes()).for_each(|(to, from)| *to = from as libc::c_char);
    let socket = UnixDatagram::unbound()?;
    // SAFETY: all zeros is a valid `ifreq`. Its name ends in a zero, and its data points to an
    // `ethtool_wolinfo` that outlives the call, which is all that these two commands touch.
    let status = unsafe {
        let mut request = libc::ifreq { ifr_name, ..std::mem::zeroed() };
        request.ifr_ifru.ifru_data = (&raw mut info).cast();
        libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request)
    };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(info) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a card that supports `supported`, and has `wolopts` on, is left with.
    fn armed(supported: u32, wolopts: u32, password: Option<[u8; 6]>) -> Result<WolInfo, String> {
        let mut card = WolInfo { supported, wolopts, ..WolInfo::default() };
        let driver = |request: WolInfo| {
            if request.cmd == 6 {
                card = request;
            }
            Ok(card)
        };
        arm_with(driver, password).map(|()| card)
    }

    #[test]
    fn a_flag_that_is_off_again_after_a_boot_is_armed() {
        assert_eq!(armed(0x2f, 0, None).unwrap().wolopts, 0x20);
        assert_eq!(armed(0x6f, 0x41, None).unwrap().wolopts, 0x21);
        let secured = armed(0x6f, 0, Some(*b"secret")).unwrap();
        assert_eq!((secured.wolopts, &secured.sopass), (0x60, b"secret"));
    }

    #[test]
    fn a_card_that_cannot_be_armed_says_why() {
        assert!(armed(0x0f, 0, None).unwrap_err().contains("does not support wake-on-LAN"));
        assert!(armed(0x2f, 0, Some(*b"secret")).unwrap_err().contains("SecureOn"));
        let forgetful = |_| Ok(WolInfo { supported: 0x20, ..WolInfo::default() });
        assert!(arm_with(forgetful, None).unwrap_err().contains("did not keep"));
    }
}
