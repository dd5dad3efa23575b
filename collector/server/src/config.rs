//! The collector's settings: flags over an optional TOML file over defaults.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use roost_commands::DEFAULT_DATA_DIR;
use roost_core::power::Mode;
use roost_mail::Relay;
use roost_model::{Pue, Split};
use roost_program::{Failure, duration};
use roost_store::Database;
use serde::Deserialize;

use crate::accounts::DEFAULT_KEEP_SAMPLES;
use crate::mail::MailSettings;
use crate::power::PowerOptions;
use crate::{AgreementOptions, WebSettings};

const DEFAULT_HTTP_PORT: u16 = roost_link::DEFAULT_PORT + 1;

/// How a [`crate::Collector`] runs.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub data_dir: PathBuf,
    /// Port 0 takes a free one.
    pub listen: SocketAddr,
    pub http: Option<SocketAddr>,
    pub web: WebSettings,
    /// The pool's PUE. `None` leaves the ledger's as it is.
    pub pue: Option<Pue>,
    /// `None` leaves the ledger's as it is, which at first is `share`.
    pub split: Option<Split>,
    /// Whether to ask HTCondor's schedds why attempts ended.
    pub ask_schedds: bool,
    /// For how long raw samples are kept. `None` keeps them all, and makes no roll-ups.
    pub keep_samples: Option<std::time::Duration>,
    /// `None` neither sleeps nor wakes a node, even when ordered to.
    pub power: Option<PowerOptions>,
    /// `None` leaves the ledger's policies as they are, and follows no agreement.
    pub agreements: Option<AgreementOptions>,
    /// `None` sends no mail, which then waits in the ledger.
    pub mail: Option<Relay>,
}

impl Options {
    /// A collector that only keeps the ledger in `data_dir`, and listens on a free loopback port.
    pub fn local(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            http: None,
            web: WebSettings::default(),
            pue: None,
            split: None,
            ask_schedds: false,
            keep_samples: None,
            power: None,
            agreements: None,
            mail: None,
        }
    }
}

/// Each is both a flag and a key of the file, but for the tables and the power mode.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// Where the ledger is kept [default: /var/lib/roost]
    #[arg(long, value_name = "DIR", global = true)]
    #[serde(alias = "data-dir")]
    data_dir: Option<PathBuf>,
    /// Keep the ledger in PostgreSQL, which several collectors can share [default: the data
    /// directory's]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// A file whose first line is the database's password [default: PGPASSWORD]
    #[arg(long, value_name = "FILE")]
    #[serde(alias = "database-password-file")]
    database_password_file: Option<PathBuf>,
    /// The UDP address for agents [default: 0.0.0.0:7445]
    #[arg(long, value_name = "ADDR:PORT")]
    listen: Option<SocketAddr>,
    /// The TCP address for the API and the dashboard; TLS unless it is loopback
    /// [default: 127.0.0.1:7446]
    #[arg(long, value_name = "ADDR:PORT")]
    http: Option<SocketAddr>,
    /// The pool's PUE. The first value holds from the beginning, and a changed one from now
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    pue: Option<Pue>,
    /// How reports charge a node's energy to its attempts [default: share]
    #[arg(long, value_name = "share|whole-node")]
    split: Option<Split>,
    /// For how long raw samples are kept; their quarter-hours are kept for good [default: 2d]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    #[serde(default, alias = "keep-samples", deserialize_with = "duration::optional")]
    keep_samples: Option<std::time::Duration>,
    /// Whether idle nodes are put to sleep and woken for jobs [default: off]
    #[arg(long = "power", value_name = "off|observe|auto", global = true)]
    #[serde(skip)]
    mode: Option<Mode>,
    #[arg(skip)]
    #[serde(default)]
    power: PowerOptions,
    #[arg(skip)]
    #[serde(default)]
    web: WebSettings,
    #[arg(skip)]
    #[serde(default)]
    agreements: AgreementOptions,
    #[arg(skip)]
    mail: Option<MailSettings>,
}

/// The `[power]` table of the collector's file at `path`, or with none the defaults.
pub fn power_options(path: Option<&Path>) -> Result<PowerOptions, Failure> {
    Ok(roost_program::config::load::<Settings>(path)?.power)
}

impl Settings {
    pub(crate) fn database(&self, file: &Self) -> Result<Option<Database>, Failure> {
        let password_file =
            [self, file].iter().find_map(|one| one.database_password_file.as_deref());
        match self.database.as_ref().or(file.database.as_ref()) {
            Some(url) => Database::new(url, password_file).map(Some).map_err(Failure::bad_input),
            None if password_file.is_some() => {
                Err(Failure::bad_input("--database-password-file needs --database"))
            }
            None => Ok(None),
        }
    }

    pub(crate) fn over(self, file: Self) -> Options {
        let listen = (Ipv4Addr::UNSPECIFIED, roost_link::DEFAULT_PORT).into();
        let http = (Ipv4Addr::LOCALHOST, DEFAULT_HTTP_PORT).into();
        let mut power = file.power;
        power.policy.mode = self.mode.unwrap_or(power.policy.mode);
        Options {
            data_dir: self.data_dir.or(file.data_dir).unwrap_or_else(|| DEFAULT_DATA_DIR.into()),
            listen: self.listen.or(file.listen).unwrap_or(listen),
            http: Some(self.http.or(file.http).unwrap_or(http)),
            web: file.web,
            pue: self.pue.or(file.pue),
            split: Some(self.split.or(file.split).unwrap_or_default()),
            ask_schedds: true,
            keep_samples: self.keep_samples.or(file.keep_samples).or(Some(DEFAULT_KEEP_SAMPLES)),
            power: Some(power),
            agreements: Some(file.agreements),
            mail: file.mail.map(|mail| mail.0),
        }
    }
}
