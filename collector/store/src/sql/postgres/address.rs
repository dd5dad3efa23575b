//! Where a PostgreSQL ledger is, and how the connection to it is secured.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use roost_program::files;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::tls::Tls;
use crate::sql::Error;

/// For each of the URL's hosts.
const CONNECT_WAIT: Duration = Duration::from_secs(5);
/// How long the server's machine may be silent before the connection is given up.
const SILENCE: Duration = Duration::from_secs(15);
const EXAMPLE: &str = "postgresql://roost@db.example.org/roost";

/// A PostgreSQL database. It holds no password, so it can be shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Database {
    url: String,
    password_file: Option<PathBuf>,
}

impl Database {
    /// An error never repeats the URL, in case it holds a password.
    pub fn new(url: &str, password_file: Option<&Path>) -> Result<Self, String> {
        let url = url.trim().to_owned();
        parse(&url)?;
        let password_file = password_file.map(std::path::absolute).transpose();
        Ok(Self { url, password_file: password_file.map_err(|error| error.to_string())? })
    }

    /// Without one, the password is taken from `PGPASSWORD`.
    pub fn password_file(&self) -> Option<&Path> {
        self.password_file.as_deref()
    }

    /// Reads the files afresh, so that a new password or authority needs no restart.
    pub(super) fn settings(&self) -> Result<(Config, Tls), Error> {
        let settings = || {
            let (mut config, authority) = parse(&self.url)?;
            if let Some(password) = self.password()? {
                config.password(password);
            }
            let tls = match config.get_ssl_mode() {
                SslMode::Disable => Tls::unused()?,
                _ => Tls::trusting(authority.as_deref())?,
            };
            Ok((config, tls))
        };
        settings().map_err(Error::Unreachable)
    }

    fn password(&self) -> Result<Option<String>, String> {
        let Some(file) = &self.password_file else { return Ok(env::var("PGPASSWORD").ok()) };
        let text = files::read_text(file).map_err(|error| format!("the password file: {error}"))?;
        Ok(text.lines().next().map(str::to_owned))
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

/// The client's settings, and the file of the authority that vouches for the server.
fn parse(url: &str) -> Result<(Config, Option<PathBuf>), String> {
    if !url.starts_with("postgresql://") && !url.starts_with("postgres://") {
        return Err(format!("the database must be a URL such as {EXAMPLE}"));
    }
    // The client does not know libpq's names for verified TLS.
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut mode, mut authority, mut others) = (None, None, Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", "system")) => mode = mode.or(Some("verify-full")),
            Some(("sslrootcert", value)) => {
                authority = Some(PathBuf::from(&*percent_decode_str(value).decode_utf8_lossy()));
            }
            _ => others.push(pair),
        }
    }
    // It would also take `user@/database?host=...` to name an empty host.
    let hostless = base.split_once("://").and_then(|(_, rest)| rest.split_once("@/"));
    let base = match hostless.filter(|(user, _)| !user.contains(':')) {
        Some((user, database)) => format!("postgresql:///{database}?user={user}&"),
        None => format!("{base}?"),
    };
    let mut config: Config = ((base + &others.join("&")).parse())
        .map_err(|error| format!("the database's URL: {}", Error::from(error)))?;
    if config.get_password().is_some() {
        return Err("the database's URL holds a password, which others could read: put it in a \
                    password file or in PGPASSWORD"
            .into());
    }
    if config.get_hosts().is_empty() || config.get_dbname().is_none() {
        return Err(format!("the database's URL must name a host and a database, as {EXAMPLE}"));
    }
    let (hosts, ports) = (config.get_hosts().len(), config.get_ports().len());
    if ![0, 1, hosts].contains(&ports) || ![0, hosts].contains(&config.get_hostaddrs().len()) {
        return Err("the database's URL must give one port, or a port for each host, and a \
                    hostaddr for each host or for none"
            .into());
    }
    if authority.as_ref().is_some_and(|file| file.is_relative()) {
        return Err("the database's sslrootcert must be an absolute path".into());
    }
    let is_near = config.get_hosts().iter().all(is_this_machine)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    config.ssl_mode(match mode {
        Some("disable") => SslMode::Disable,
        None if is_near && authority.is_none() => SslMode::Disable,
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => return Err("the database's sslmode must be verify-full or disable".into()),
    });
    if config.get_application_name().is_none() {
        config.application_name("roost");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_WAIT);
    }
    config.target_session_attrs(TargetSessionAttrs::ReadWrite).tcp_user_timeout(SILENCE);
    config.keepalives_idle(SILENCE / 3).keepalives_interval(SILENCE / 3);
    Ok((config, authority))
}

fn is_this_machine(host: &Host) -> bool {
    match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|at: IpAddr| at.is_loopback())
        }
    }
}
