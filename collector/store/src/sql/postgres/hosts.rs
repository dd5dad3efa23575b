//! Tries each of a database's hosts in turn, with a time limit for each.
//!
//! The client's own limit covers only the opening of the socket, and a server that is hung still
//! accepts sockets. So the client is given one host at a time.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::config::Host;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Connection, Socket};

use super::tls::Tls;
use crate::sql::{Error, Result};

/// For the socket, TLS and the login together, when there is no other host left to try.
const LAST_WAIT: Duration = Duration::from_secs(15);

/// Only tells the waiting threads when their sockets are ready.
pub(super) static REACTOR: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

/// The place of the host that last took a connection. It is tried first, or every request would
/// wait for a hung one.
static PREFERRED: AtomicUsize = AtomicUsize::new(0);

/// Set when a host is found hung, until the connections that were idle then have been closed.
pub(super) static HAS_HUNG: AtomicBool = AtomicBool::new(false);

type Connected = (Client, Connection<Socket, <Tls as MakeTlsConnect<Socket>>::Stream>);

/// The host of a connection, where the database has others to turn to.
pub(super) struct Watched(Config);

impl Watched {
    /// A server that is only slow with a query still answers a new caller, if only to refuse it.
    pub(crate) fn is_hung(&self, tls: &Tls) -> bool {
        let is_hung = matches!(attempt(&self.0, tls, patience(&self.0)), Ok(None));
        HAS_HUNG.fetch_or(is_hung, Ordering::Relaxed);
        is_hung
    }
}

/// Connects to the first host that takes writes.
pub(super) fn connect(config: &Config, tls: &Tls) -> Result<(Connected, Option<Watched>)> {
    let count = config.get_hosts().len();
    let first = Some(PREFERRED.load(Ordering::Relaxed)).filter(|&at| at < count).unwrap_or(0);
    let mut failure = None;
    for turn in 0..count {
        let place = (first + turn) % count;
        let one = only(config, place);
        let limit =
            if turn + 1 < count { patience(config) } else { patience(config).max(LAST_WAIT) };
        match attempt(&one, tls, limit) {
            Ok(Some(connected)) if count == 1 => return Ok((connected, None)),
            Ok(Some(connected)) => {
                PREFERRED.store(place, Ordering::Relaxed);
                return Ok((connected, Some(Watched(one))));
            }
            Ok(None) => {}
            Err(error) => failure = Some(error),
        }
    }
    Err(failure.unwrap_or_else(silent))
}

pub(super) fn silent() -> Error {
    Error::Unreachable("the server does not answer".into())
}

fn patience(config: &Config) -> Duration {
    config.get_connect_timeout().copied().unwrap_or(LAST_WAIT)
}

/// `None` if there is no answer within `limit`.
fn attempt(config: &Config, tls: &Tls, limit: Duration) -> Result<Option<Connected>> {
    let reactor = REACTOR.as_ref().map_err(|error| Error::Unreachable(error.to_string()))?;
    let (config, tls, (done, result)) = (config.clone(), tls.clone(), mpsc::channel());
    reactor.spawn(async move {
        if let Ok(answer) = tokio::time::timeout(limit, config.connect(tls)).await {
            let _ = done.send(answer);
        }
    });
    Ok(result.recv().ok().transpose()?)
}

/// The same settings for one of the hosts. The client has no way to take a host off its list.
fn only(all: &Config, place: usize) -> Config {
    let mut one = Config::new();
    match &all.get_hosts()[place] {
        Host::Tcp(name) => one.host(name),
        Host::Unix(folder) => one.host_path(folder),
    };
    macro_rules! given {
        ($($set:ident = $value:expr;)*) => {$(
            if let Some(value) = $value {
                one.$set(value);
            }
        )*};
    }
    given! {
        hostaddr = all.get_hostaddrs().get(place).copied();
        port = all.get_ports().get(place).or(all.get_ports().first()).copied();
        user = all.get_user();
        password = all.get_password();
        dbname = all.get_dbname();
        options = all.get_options();
        application_name = all.get_application_name();
        connect_timeout = all.get_connect_timeout().copied();
        tcp_user_timeout = all.get_tcp_user_timeout().copied();
        keepalives_interval = all.get_keepalives_interval();
        keepalives_retries = all.get_keepalives_retries();
    }
    one.keepalives(all.get_keepalives()).keepalives_idle(all.get_keepalives_idle());
    one.ssl_mode(all.get_ssl_mode()).ssl_negotiation(all.get_ssl_negotiation());
    one.channel_binding(all.get_channel_binding());
    one.target_session_attrs(all.get_target_session_attrs());
    one
}
