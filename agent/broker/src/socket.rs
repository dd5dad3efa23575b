//! The broker's Unix socket. The kernel says who is calling.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use roost_program::Failure;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::broker::Broker;
use crate::lock::lock;
use crate::protocol::{MAX_REQUEST_BYTES, Reply, Request};
use crate::requests::{self, Caller};

/// Below the 1024 files that a process may have open by default.
pub const MAX_CALLS: usize = 900;
/// So that one user cannot take them all.
const MAX_CALLS_PER_USER: usize = 128;
/// To send a request, or to take one reply.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn listen(path: &Path) -> Result<UnixListener, Failure> {
    let bind = || {
        if std::os::unix::net::UnixStream::connect(path).is_ok() {
            return Err(io::Error::other("another broker is listening there"));
        }
        if fs::symlink_metadata(path).is_ok_and(|old| old.file_type().is_socket()) {
            fs::remove_file(path)?;
        }
        if let Some(folder) = path.parent().filter(|it| it.parent().is_some() && !it.exists()) {
            fs::create_dir_all(folder)?;
            fs::set_permissions(folder, Permissions::from_mode(0o755))?;
        }
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        Ok(listener)
    };
    bind().map_err(|error: io::Error| {
        let fix = "ROOST_BROKER_SOCKET names another path";
        Failure::failed(format!("cannot listen on {}: {error} ({fix})", path.display()))
    })
}

pub async fn serve(broker: &Arc<Broker>, listener: UnixListener) {
    let calls = Arc::new(Mutex::new(BTreeMap::new()));
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(attend(broker.clone(), stream, calls.clone()))),
            Err(error) => {
                tracing::warn!("cannot accept a call: {error}");
                broker.lapse();
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// `calls` counts each user's.
async fn attend(
    broker: Arc<Broker>,
    mut stream: UnixStream,
    calls: Arc<Mutex<BTreeMap<u32, usize>>>,
) -> io::Result<()> {
    let peer = stream.peer_cred()?;
    let caller = Caller { uid: peer.uid(), pid: peer.pid().unwrap_or(0) };
    let is_admitted = {
        let mut calls = lock(&calls);
        *calls.entry(caller.uid).or_default() += 1;
        calls[&caller.uid] <= MAX_CALLS_PER_USER && calls.values().sum::<usize>() <= MAX_CALLS
    };
    let served = match is_admitted {
        true => converse(&broker, &mut stream, caller).await,
        false => {
            // With no reply the jobs go ahead, as they would with no broker.
            broker.lapse();
            Ok(())
        }
    };
    lock(&calls).entry(caller.uid).and_modify(|count| *count -= 1);
    served
}

async fn converse(broker: &Arc<Broker>, stream: &mut UnixStream, caller: Caller) -> io::Result<()> {
    let mut line = Vec::new();
    let mut reader = BufReader::new((&mut *stream).take(MAX_REQUEST_BYTES + 1));
    timeout(PATIENCE, reader.read_until(b'\n', &mut line)).await??;
    if line.len() as u64 > MAX_REQUEST_BYTES {
        return send(stream, &Reply::Invalid("the request is over 1 MiB".to_owned())).await;
    }
    let request: Request = match serde_json::from_slice(&line) {
        Ok(request) => request,
        Err(error) => {
            let why = format!(
                "the broker cannot read the request ({error}): restart it if Roost was upgraded"
            );
            return send(stream, &Reply::Invalid(why)).await;
        }
    };
    let shared = broker.clone();
    let (replies, agreed) =
        tokio::task::spawn_blocking(move || requests::answer(&shared, caller, request)).await?;
    let sent = async {
        for reply in &replies {
            send(stream, reply).await?;
        }
        Ok(())
    };
    let sent = sent.await;
    if let Some(id) = agreed {
        match sent {
            // However `condor_submit` ends, the kernel closes its end.
            Ok(()) => drop(stream.read(&mut [0]).await),
            Err(_) => broker.lapse(),
        }
        broker.calling().remove(&id);
        broker.poke();
    }
    sent
}

async fn send(stream: &mut UnixStream, reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    timeout(PATIENCE, stream.write_all(&line)).await?
}
