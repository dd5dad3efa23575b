//! The `[power]` table of the collector's file.

use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Time;
use roost_core::GroupName;
use roost_core::power::{Days, Hours, Mode, Policy, Slowdown};
use roost_model::InvalidValue;
use roost_program::duration;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::bmc::BmcRule;
use super::parsed::Parsed;

const DEFAULT_POLL: Duration = Duration::from_secs(5);
/// A wait of nothing would have the collector spin, or give up before it began.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// Many real-time clocks reach no further.
const LONGEST_WAIT: Duration = Duration::from_secs(21 * 24 * 3600);

/// When nodes are put to sleep or slowed, and by what means they are woken.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "Table")]
pub struct PowerOptions {
    pub policy: Policy,
    /// How often HTCondor is asked, while anything hangs on its answer.
    pub poll: Duration,
    pub wake_command: Option<String>,
    /// Where every magic packet goes, in place of the sleeper's own subnet.
    pub wake_packets_to: Option<SocketAddr>,
    pub bmcs: Vec<BmcRule>,
    /// The pool's, and those of groups, which outrank it.
    pub max_slowdown: Option<Slowdown>,
    pub clocks: Vec<(GroupName, Slowdown)>,
}

impl PowerOptions {
    /// That of a node in these groups.
    pub(super) fn slowdown_of(&self, groups: &[GroupName]) -> Option<Slowdown> {
        let own = self.clocks.iter().find(|(group, _)| groups.contains(group));
        own.map(|&(_, slowdown)| slowdown).or(self.max_slowdown)
    }
}

impl Default for PowerOptions {
    fn default() -> Self {
        Table::default().into()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    mode: Mode,
    #[serde(deserialize_with = "duration::optional")]
    idle_for: Option<Duration>,
    #[serde(deserialize_with = "duration::optional")]
    wear_delay: Option<Duration>,
    #[serde(deserialize_with = "duration::optional")]
    min_awake: Option<Duration>,
    sleeps_per_day: Option<u32>,
    #[serde(deserialize_with = "sleeps")]
    mean_sleeps_per_day: Option<f64>,
    #[serde(deserialize_with = "percent")]
    linger_percent: Option<f64>,
    spares: u32,
    #[serde(deserialize_with = "wait")]
    alarm: Option<Duration>,
    #[serde(deserialize_with = "wait")]
    wake_timeout: Option<Duration>,
    #[serde(deserialize_with = "gap")]
    wakes_per_second: Option<Duration>,
    #[serde(deserialize_with = "wait")]
    quarantine: Option<Duration>,
    #[serde(deserialize_with = "wait")]
    match_wait: Option<Duration>,
    #[serde(deserialize_with = "wait")]
    poll: Option<Duration>,
    #[serde(deserialize_with = "super::bmc::wake_command")]
    wake_command: Option<String>,
    wake_packets_to: Option<SocketAddr>,
    max_slowdown: Option<Slowdown>,
    pause_jobs: bool,
    clocks: Vec<ClocksTable>,
    hours: Vec<HoursTable>,
    bmc: Vec<BmcRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HoursTable {
    group: Option<Parsed<GroupName>>,
    days: Option<Parsed<Days>>,
    from: Parsed<TimeOfDay>,
    to: Parsed<TimeOfDay>,
    spares: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClocksTable {
    group: Parsed<GroupName>,
    max_slowdown: Slowdown,
}

impl From<Table> for PowerOptions {
    fn from(table: Table) -> Self {
        let (usual, poll) = (Policy::default(), table.poll.unwrap_or(DEFAULT_POLL));
        let hours = table.hours.into_iter().map(|hours| Hours {
            group: hours.group.map(|group| group.0),
            days: hours.days.map_or(Days::ALL, |days| days.0),
            from: hours.from.0.0,
            to: hours.to.0.0,
            spares: hours.spares,
        });
        let policy = Policy {
            mode: table.mode,
            idle_for: table.idle_for.unwrap_or(usual.idle_for),
            wear_delay: table.wear_delay.unwrap_or(usual.wear_delay),
            min_awake: table.min_awake.unwrap_or(usual.min_awake),
            sleeps_per_day: table.sleeps_per_day.unwrap_or(usual.sleeps_per_day),
            mean_sleeps_per_day: table.mean_sleeps_per_day.unwrap_or(usual.mean_sleeps_per_day),
            linger_percent: table.linger_percent.unwrap_or(usual.linger_percent),
            spares: table.spares,
            hours: hours.collect(),
            alarm: table.alarm.unwrap_or(usual.alarm),
            wake_timeout: table.wake_timeout.unwrap_or(usual.wake_timeout),
            wake_gap: table.wakes_per_second.unwrap_or(usual.wake_gap),
            quarantine: table.quarantine.unwrap_or(usual.quarantine),
            match_wait: table.match_wait.unwrap_or(usual.match_wait),
            view_lifetime: usual.view_lifetime.max(poll * 3),
            zone: usual.zone,
            may_pause: table.pause_jobs,
        };
        let wake_command = table.wake_command.filter(|command| !command.trim().is_empty());
        Self {
            policy,
            poll,
            wake_command,
            wake_packets_to: table.wake_packets_to,
            bmcs: table.bmc,
            max_slowdown: table.max_slowdown,
            clocks: table.clocks.into_iter().map(|it| (it.group.0, it.max_slowdown)).collect(),
        }
    }
}

fn wait<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    match duration::optional(input)? {
        Some(wait) if !(SHORTEST_WAIT..=LONGEST_WAIT).contains(&wait) => {
            Err(D::Error::custom("give a duration from 100ms to 21d"))
        }
        wait => Ok(wait),
    }
}

/// Reads a rate as the time between two of its events.
fn gap<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    Ok(number(input, 0.001, 1000.0)?.map(|rate| Duration::from_secs_f64(1.0 / rate)))
}

fn sleeps<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    number(input, 0.1, 10_000.0)
}

fn percent<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    number(input, 0.0, 100.0)
}

fn number<'de, D: Deserializer<'de>>(
    input: D,
    low: f64,
    top: f64,
) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(input)? {
        number if (low..=top).contains(&number) => Ok(Some(number)),
        _ => Err(D::Error::custom(format!("give a number from {low} to {top}"))),
    }
}

struct TimeOfDay(Time);

impl FromStr for TimeOfDay {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let time = match text.trim() {
            "24:00" => Some(Time::MIN),
            text => Time::strptime("%H:%M", text).or(Time::strptime("%H:%M:%S", text)).ok(),
        };
        let fix = "give hours and minutes, such as \"08:30\"";
        time.map(Self).ok_or_else(|| InvalidValue::new("a time of day", text, fix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    fn load(text: &str) -> Result<PowerOptions, String> {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("collector.toml");
        std::fs::write(&path, text).unwrap();
        let file = roost_program::config::load(Some(&path)).map_err(|error| error.to_string())?;
        Ok(Settings::default().over(file).power.unwrap())
    }

    #[test]
    fn the_example_file_is_valid_and_shows_the_defaults() {
        let example = include_str!("../../../../systemd/collector.toml");
        assert_eq!(load(example), Ok(PowerOptions::default()));
        let settings = example.lines().filter(|line| !line.starts_with("# "));
        let settings: Vec<_> = settings.map(|line| line.trim_start_matches('#')).collect();
        let PowerOptions { policy, poll, bmcs, .. } = load(&settings.join("\n")).unwrap();
        assert_eq!((policy.hours.len(), bmcs.len(), poll), (1, 1, DEFAULT_POLL));
        assert_eq!(Policy { hours: Vec::new(), ..policy }, Policy::default());
    }

    #[test]
    fn a_slip_is_named_with_its_line_and_its_fix() {
        let cases = [
            ("mode = 'on'", "line 2, key `mode`: `on` is not valid as a power mode: give off,"),
            ("idle_for = 90", "key `idle_for`: `90` is not valid as a duration"),
            ("poll = '0s'", "key `poll`: give a duration from 100ms to 21d"),
            ("wakes_per_second = 0", "give a number from 0.001 to 1000"),
            ("linger_percent = nan", "give a number from 0 to 100"),
            ("max_slowdown = 120", "give a percentage from 0 to 100"),
            ("[[power.clocks]]\ngroup = 'lab'", "missing field `max_slowdown`"),
            ("spare = 1", "unknown key `spare`"),
            ("[[power.hours]]\nfrom = '8am'\nto = '18:00'", "line 3, key `from`: `8am` is not"),
            ("[[power.hours]]\nfrom = '8:00'", "missing field `to`"),
            ("[[power.bmc]]\nnodes = '*'", "give either `redfish` or `ipmi`"),
            ("[[power.bmc]]\nnodes = '*'\nipmi = '{node}'", "`ipmi` needs a `credentials` file"),
            ("[[power.bmc]]\nnodes = '*'\nredfish = 'https://{name}'", "only {node} and {host}"),
        ];
        for (text, expected) in cases {
            let error = load(&format!("[power]\n{text}\n")).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
