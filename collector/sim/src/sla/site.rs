//! A simulated resource's size and opening hours.

use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Time;
use roost_core::agreements::sla::Profile;
use roost_model::{InvalidValue, Period, Timestamp};

const DAY: i64 = 24 * 3600;

/// `64`, or `16@18:00-08:00` for desktops that are free at night.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub cpus: u32,
    /// The second of the day at which it closes, and for how long.
    closed: Option<(i64, Duration)>,
}

impl Site {
    pub(crate) fn always_open(cpus: u32) -> Self {
        Self { cpus, closed: None }
    }

    /// Its processors over `period`, and none after it if it ever closes.
    pub(super) fn open(&self, period: Period) -> Profile {
        let mut open = Profile::constant(self.cpus.into());
        let Some((closes, length)) = self.closed else { return open };
        for day in period.since.seconds() / DAY - 1..=period.until.seconds() / DAY {
            let since = Timestamp::from_seconds(day * DAY + closes);
            open.take(Period::new(since.max(Timestamp::MIN), since + length), self.cpus.into());
        }
        open.take(Period::new(period.until, Timestamp::MAX), self.cpus.into());
        open
    }
}

impl FromStr for Site {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let second = |text: &str| {
            let time = Time::strptime("%H:%M", text.trim().replace("24:00", "00:00")).ok()?;
            Some(time.duration_since(Time::MIN).as_secs())
        };
        let closed = |hours: &str| {
            let (opens, closes) = hours.split_once('-')?;
            let (opens, closes) = (second(opens)?, second(closes)?);
            Some((closes, Duration::from_secs((opens - closes).rem_euclid(DAY) as u64)))
        };
        let site = match text.trim().split_once('@') {
            Some((cpus, hours)) => (cpus.parse().ok().zip(closed(hours)))
                .map(|(cpus, closed)| Self { cpus, closed: Some(closed) }),
            None => text.trim().parse().ok().map(Self::always_open),
        };
        site.filter(|site| site.cpus > 0).ok_or_else(|| {
            let fix = "give its CPUs, such as 64, and any opening hours, such as 16@18:00-08:00";
            InvalidValue::new("a resource", text, fix)
        })
    }
}
