//! The agent's settings: its flags over its TOML file over the defaults.

mod sleep;

use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_link::{CollectorAddress, Collectors, Join, JoinToken};
use roost_meters::MeterConfig;
use roost_model::{InvalidValue, NodeName};
use roost_program::{Failure, duration};
use serde::{Deserialize, Deserializer};

use crate::DEFAULT_DATA_DIR;

pub use sleep::SleepConfig;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);
/// The kernel counts CPU time in 10 ms ticks, and a span never outlasts a quarter-hour.
const INTERVALS: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(900);

/// The configuration file's keys.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub data_dir: Option<PathBuf>,
    pub collector: Option<Collectors>,
    pub join_file: Option<PathBuf>,
    pub name: Option<NodeName>,
    #[serde(default, deserialize_with = "interval")]
    pub interval: Option<Duration>,
    pub spool_mib: Option<std::num::NonZeroU32>,
    #[serde(default)]
    pub meters: MeterConfig,
    #[serde(default)]
    pub sleep: SleepConfig,
}

pub fn parse_interval(text: &str) -> Result<Duration, InvalidValue> {
    check_interval(duration::parse(text)?)
}

fn check_interval(interval: Duration) -> Result<Duration, InvalidValue> {
    let invalid =
        || InvalidValue::new("an interval", duration::show(interval), "give 100ms to 15m");
    INTERVALS.contains(&interval).then_some(interval).ok_or_else(invalid)
}

fn interval<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    duration::optional(input)?.map(check_interval).transpose().map_err(serde::de::Error::custom)
}

/// What an agent runs with, once its flags and its file have been checked.
pub struct Settings {
    pub data_dir: PathBuf,
    pub collector: Collectors,
    pub join: Option<Join>,
    pub name: NodeName,
    pub interval: Duration,
    pub spool_bytes: u64,
    pub meters: MeterConfig,
    pub(crate) sleep: SleepConfig,
    /// Whether to measure the node's speed where HTCondor has not.
    pub benchmark: bool,
}

impl File {
    pub fn data_dir(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR))
    }

    pub fn into_settings(self, token: Option<String>) -> Result<Settings, Failure> {
        let missing = "no collector is set: give --collector HOST:PORT, or `collector` in the file that --config names";
        let name = match self.name.clone() {
            Some(name) => name,
            None => sysinfo::System::host_name().unwrap_or_default().parse()?,
        };
        self.sleep.check()?;
        Ok(Settings {
            data_dir: self.data_dir().to_owned(),
            collector: self.collector.ok_or_else(|| Failure::bad_input(missing))?,
            join: Join::from_flags(token, self.join_file),
            name,
            interval: self.interval.unwrap_or(DEFAULT_INTERVAL),
            spool_bytes: u64::from(self.spool_mib.map_or(crate::spool::DEFAULT_MIB, Into::into))
                << 20,
            meters: self.meters,
            sleep: self.sleep,
            benchmark: true,
        })
    }
}

impl Settings {
    /// The defaults, for an agent that is named after its host and enrols with `token`.
    pub fn new(
        data_dir: PathBuf,
        collector: CollectorAddress,
        token: &JoinToken,
    ) -> Result<Self, Failure> {
        let collector = Some(collector.into());
        let file = File { data_dir: Some(data_dir), collector, ..File::default() };
        file.into_settings(Some(token.to_string()))
    }

    /// What stands for `/sys`.
    pub fn sysfs(&self) -> &Path {
        self.meters.sysfs()
    }
}
