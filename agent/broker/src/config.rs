//! The broker's settings: its flags over its TOML file over the defaults.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_link::Collectors;
use roost_model::{InvalidValue, NodeName};
use roost_program::{Failure, duration};
use serde::Deserialize;

use crate::DEFAULT_DATA_DIR;
use crate::notify::Notifier;

const DEFAULT_POLL: Duration = Duration::from_secs(10);
const POLLS: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(600);

/// The configuration file's keys.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub data_dir: Option<PathBuf>,
    pub collector: Option<Collectors>,
    pub join_file: Option<PathBuf>,
    pub name: Option<NodeName>,
    #[serde(default, deserialize_with = "duration::optional")]
    poll: Option<Duration>,
    #[serde(default)]
    notify: Notifier,
}

pub struct Settings {
    pub data_dir: PathBuf,
    pub collectors: Collectors,
    pub name: NodeName,
    pub poll: Duration,
    pub notifier: Notifier,
}

impl File {
    pub fn data_dir(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR))
    }

    pub fn into_settings(self) -> Result<Settings, Failure> {
        let missing = "no collector is set: give --collector HOST:PORT, or `collector` in the file that --config names";
        let poll = self.poll.unwrap_or(DEFAULT_POLL);
        if !POLLS.contains(&poll) {
            return Err(
                InvalidValue::new("`poll`", duration::show(poll), "give 100ms to 10m").into()
            );
        }
        self.notify.check()?;
        let name = match self.name.clone() {
            Some(name) => name,
            None => rustix::system::uname().nodename().to_string_lossy().parse()?,
        };
        Ok(Settings {
            data_dir: self.data_dir().to_owned(),
            collectors: self.collector.ok_or_else(|| Failure::bad_input(missing))?,
            name,
            poll,
            notifier: self.notify,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Settings, Failure> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        roost_program::config::load::<File>(Some(file.path()))?.into_settings()
    }

    #[test]
    fn every_key_of_the_example_is_valid() {
        let example = include_str!("../../../systemd/broker.toml");
        let keys = example.lines().map(|line| match line.strip_prefix('#') {
            Some(key) if !key.starts_with(' ') => key,
            _ => line,
        });
        assert_eq!(load(&keys.collect::<Vec<_>>().join("\n")).unwrap().poll, DEFAULT_POLL);
    }

    #[test]
    fn a_poll_that_would_swamp_the_schedd_is_refused() {
        let refusal = load("collector = \"cm\"\npoll = \"1ms\"").err().unwrap();
        assert!(refusal.to_string().contains("give 100ms to 10m"), "{refusal}");
    }
}
