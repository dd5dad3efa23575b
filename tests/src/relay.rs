//! A UDP relay on loopback that loses packets, is cut, and changes its callers' addresses.

use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// How soon the relay's thread sees that the relay was dropped.
const POLL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

#[derive(Default)]
pub struct Weather {
    /// Of the packets in each direction. 100 is a partition.
    pub loss_percent: u8,
    /// Set it, and each caller's next packet comes from another port, as after a NAT's restart.
    pub moves_callers: bool,
    pub lost: u64,
}

pub struct Relay {
    pub address: SocketAddr,
    weather: Arc<Mutex<Weather>>,
}

impl Relay {
    pub fn to(target: SocketAddr) -> Self {
        let front = socket(target);
        let relay = Self { address: front.local_addr().unwrap(), weather: Arc::default() };
        let weather = relay.weather.clone();
        thread::spawn(move || {
            let mut callers = Vec::new();
            while Arc::strong_count(&weather) > 1 {
                wait(&front, &callers);
                forward(&front, target, &mut callers, &mut weather.lock().unwrap());
            }
        });
        relay
    }

    pub fn weather(&self) -> MutexGuard<'_, Weather> {
        self.weather.lock().unwrap()
    }
}

fn socket(beside: SocketAddr) -> UdpSocket {
    assert!(beside.ip().is_loopback());
    let socket = UdpSocket::bind((beside.ip(), 0)).unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

fn wait(front: &UdpSocket, callers: &[(SocketAddr, UdpSocket)]) {
    let sockets = callers.iter().map(|(_, back)| back).chain([front]);
    let mut waiting: Vec<_> = sockets.map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
    let _ = poll(&mut waiting, Some(&POLL));
}

fn forward(
    front: &UdpSocket,
    target: SocketAddr,
    callers: &mut Vec<(SocketAddr, UdpSocket)>,
    weather: &mut Weather,
) {
    if std::mem::take(&mut weather.moves_callers) {
        callers.iter_mut().for_each(|(_, back)| *back = socket(target));
    }
    let mut send = |socket: &UdpSocket, packet: &[u8], to| match fastrand::u8(..100) {
        luck if luck < weather.loss_percent => weather.lost += 1,
        _ => drop(socket.send_to(packet, to)),
    };
    let mut packet = [0; 1 << 16];
    while let Ok((length, caller)) = front.recv_from(&mut packet) {
        let known = callers.iter().position(|(known, _)| *known == caller).unwrap_or_else(|| {
            callers.push((caller, socket(target)));
            callers.len() - 1
        });
        send(&callers[known].1, &packet[..length], target);
    }
    for (caller, back) in callers.iter() {
        while let Ok(length) = back.recv(&mut packet) {
            send(front, &packet[..length], *caller);
        }
    }
}
