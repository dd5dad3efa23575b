//! A feed is a service that the collector follows. This decides what to ask it for, when to ask
//! again, and when it has gone stale.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use roost_model::{Period, Timestamp, duration};
use serde::{Deserialize, Serialize};

use super::Markup;
use crate::GroupName;

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);

/// No service publishes more often than each quarter-hour, and day-ahead prices come once a day.
const POLL: Duration = Duration::from_secs(30 * 60);
/// After one failure. It doubles with each more, up to [`POLL`].
const FIRST_RETRY: Duration = Duration::from_secs(5);
/// Services revise their figures for this long, so each poll asks for these days again.
const REVISED_FOR: Duration = Duration::from_secs(3 * 86_400);
/// The longest forecast of any service.
const HORIZON: Duration = Duration::from_secs(3 * 86_400);
/// Six polls without an answer are no passing fault.
const MOST_SILENCE: Duration = Duration::from_secs(3 * 3600);

/// A publisher of prices or carbon intensities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Service {
    Entsoe,
    EnergyCharts,
    Neso,
    ElectricityMaps,
}

roost_model::named!(Service {
    Entsoe = "entsoe",
    EnergyCharts = "energy-charts",
    Neso = "neso",
    ElectricityMaps = "electricity-maps",
});

impl Service {
    /// The longest period that is asked for at once. Each is within the service's limit, with room
    /// for its rounding to whole days or half-hours.
    pub fn longest_request(self) -> Duration {
        match self {
            Self::Entsoe | Self::EnergyCharts => DAY * 360,
            Self::Neso => DAY * 13,
            Self::ElectricityMaps => DAY * 9,
        }
    }
}

/// The service at `address` allows `burst` requests at once, and one more for each `spacing`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RateLimit {
    pub service: Service,
    pub address: String,
    pub burst: u32,
    pub spacing: Duration,
}

/// What a series gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quantity {
    Tariff,
    Carbon,
}

roost_model::named!(Quantity { Tariff = "tariff", Carbon = "carbon" });

/// What to ask a service for, and how. The ledger keeps it as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub service: Service,
    pub quantity: Quantity,
    /// As the service names it.
    pub area: String,
    /// Replaces the scheme and host of the service's own address.
    pub address: Option<String>,
    pub token_file: Option<PathBuf>,
    /// Only the emissions of burning the fuel count, where the service offers the choice.
    pub is_direct: bool,
    pub markup: Markup,
}

/// As a statement names it, with the credit that the service's licence asks for.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (publisher, figure) = match (self.service, self.quantity) {
            (Service::Entsoe, _) => ("ENTSO-E", "day-ahead"),
            (Service::EnergyCharts, Quantity::Tariff) => ("Energy-Charts.info", "day-ahead"),
            (Service::EnergyCharts, Quantity::Carbon) => ("Energy-Charts.info", "co2eq"),
            (Service::Neso, _) if self.area == "GB" => ("NESO", "CO₂ of generation"),
            (Service::Neso, _) => ("NESO", "regional forecast of the CO₂ of generation"),
            (Service::ElectricityMaps, _) if self.is_direct => ("Electricity Maps", "direct"),
            (Service::ElectricityMaps, _) => ("Electricity Maps", "life-cycle"),
        };
        write!(f, "{publisher} {}: {figure}{}", self.area, self.markup)?;
        self.address.iter().try_for_each(|address| write!(f, ", from {address}"))
    }
}

/// How the last polls went.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Polls {
    pub tried: Option<Timestamp>,
    /// When every request of a poll was last answered.
    pub answered: Option<Timestamp>,
    /// Why the last poll failed.
    pub fault: Option<String>,
    /// The polls in a row that failed, or that left the feed behind.
    pub misses: u32,
}

/// A followed source, and the state of its series.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    /// When the admin asked for it.
    pub made: Timestamp,
    pub source: Source,
    pub group: Option<GroupName>,
    /// From its start, until a flat rate takes over.
    pub period: Period,
    /// Where its last row ends.
    pub known_until: Timestamp,
    pub polls: Polls,
}

/// Why a feed cannot be relied on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Staleness {
    /// Its figures end then.
    RanOut(Timestamp),
    /// No poll has been answered for this long.
    Silent(Duration),
}

impl fmt::Display for Staleness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RanOut(end) => write!(f, "it has no figures from {end} on"),
            Self::Silent(time) => {
                write!(f, "it has not been brought up to date for {}", duration::show(*time))
            }
        }
    }
}

impl Feed {
    /// Whether `other` is this feed, perhaps in another state.
    pub fn is(&self, other: &Self) -> bool {
        (self.made, &self.group, &self.source) == (other.made, &other.group, &other.source)
    }

    /// Whether a flat rate has taken over from it.
    pub fn has_ended(&self, now: Timestamp) -> bool {
        self.period.until <= now
    }

    /// Prices are known a day ahead. Intensities with no forecast come up to some hours late.
    fn is_behind(&self, now: Timestamp) -> bool {
        let lag = if self.source.quantity == Quantity::Carbon { HOUR * 3 } else { Duration::ZERO };
        self.known_until + lag <= now && !self.has_ended(now)
    }

    /// `None` while it is current, and while its first poll may be under way.
    pub fn staleness(&self, now: Timestamp) -> Option<Staleness> {
        let silence = now.since(self.polls.answered.unwrap_or(self.made));
        if self.has_ended(now) || (self.polls.tried.is_none() && silence < MINUTE * 10) {
            None
        } else if self.is_behind(now) {
            Some(Staleness::RanOut(self.known_until))
        } else {
            let minutes = Duration::from_secs(silence.as_secs() / 60 * 60);
            (silence > MOST_SILENCE).then_some(Staleness::Silent(minutes))
        }
    }

    /// Whether it is time to poll it. A clock that was set back does not put that off.
    pub fn is_due(&self, now: Timestamp) -> bool {
        let rest = match self.polls.misses.checked_sub(1) {
            Some(more) => (FIRST_RETRY * 2u32.pow(more.min(16))).min(POLL),
            None => POLL,
        };
        self.polls.tried.is_none_or(|tried| now.distance(tried) >= rest)
    }

    /// How its polls stand after one that ended `now`, with this `fault` or none.
    pub fn polled(&self, now: Timestamp, fault: Option<String>) -> Polls {
        let is_miss = fault.is_some() || self.is_behind(now);
        Polls {
            tried: Some(now),
            answered: if fault.is_none() { Some(now) } else { self.polls.answered },
            misses: if is_miss { self.polls.misses.saturating_add(1) } else { 0 },
            fault,
        }
    }

    /// The periods to ask for, the latest first, given the rising periods since `open_from` that
    /// have no settled figure. Those before the last days are asked for once a day, which takes in
    /// the first poll after an outage, since a service may never fill them.
    pub fn wanted(
        &self,
        now: Timestamp,
        open_from: Timestamp,
        unsettled: &[Period],
    ) -> Vec<Period> {
        let day = |time: Timestamp| time.seconds().div_euclid(86_400);
        let midnight = |time| Timestamp::from_seconds(day(time) * 86_400);
        let recent = Period::new(midnight(now - REVISED_FOR), midnight(now + HORIZON));
        let is_thorough = self.polls.answered.is_none_or(|last| day(last) != day(now));
        let older = unsettled.iter().filter(|_| is_thorough);
        let older = older.filter_map(|gap| gap.overlap(Period::new(open_from, recent.since)));
        let open = Period::new(self.period.since.max(open_from), self.period.until);
        let mut wanted: Vec<Period> = Vec::new();
        let longest = self.source.service.longest_request();
        for mut rest in older.chain([recent]).filter_map(|part| part.overlap(open)).rev() {
            while rest.since < rest.until {
                let last = match wanted.pop_if(|last| last.until.since(rest.until) < longest) {
                    Some(last) => last,
                    None => Period::new(rest.until, rest.until),
                };
                rest.until = rest.since.max(last.until - longest);
                wanted.push(Period::new(rest.until, last.until));
            }
        }
        wanted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(day: i64) -> Timestamp {
        Timestamp::from_seconds(day * 86_400)
    }

    fn feed(quantity: Quantity) -> Feed {
        let (address, token_file, is_direct, markup) = Default::default();
        let (service, area) = (Service::Neso, "GB".to_owned());
        let source = Source { service, quantity, area, address, token_file, is_direct, markup };
        let (period, polls) = (Period::new(day(10), Timestamp::MAX), Polls::default());
        Feed { made: day(10), source, group: None, period, known_until: day(10), polls }
    }

    #[test]
    fn an_outage_is_asked_for_in_lawful_requests_and_an_old_hole_once_a_day() {
        let days = |since, until| Period::new(day(since), day(until));
        let (mut feed, now) = (feed(Quantity::Carbon), day(100) + HOUR);
        let unsettled = [days(11, 12), days(40, 41), days(45, 46), days(80, 100)];
        let all = [days(90, 103), days(80, 90), days(40, 46), days(11, 12)];
        assert_eq!(feed.wanted(now, Timestamp::MIN, &unsettled), all);
        assert_eq!(feed.wanted(now, day(85), &unsettled), [days(90, 103), days(85, 90)]);
        feed.polls = feed.polled(now, None);
        assert_eq!(feed.wanted(now + HOUR, Timestamp::MIN, &unsettled), [days(97, 103)]);
        assert_eq!(feed.wanted(now + DAY, Timestamp::MIN, &unsettled).len(), 4);
        feed.period.until = day(50);
        assert_eq!(feed.wanted(now + HOUR, Timestamp::MIN, &unsettled), []);
    }

    #[test]
    fn failures_are_tried_again_ever_more_slowly() {
        let (mut feed, mut now, mut rests) = (feed(Quantity::Tariff), day(10), Vec::new());
        for _ in 0..11 {
            feed.polls = feed.polled(now, Some("down".into()));
            let rest = (0..).find(|&rest| feed.is_due(now + Duration::from_secs(rest))).unwrap();
            now = now + Duration::from_secs(rest);
            rests.push(rest);
        }
        assert_eq!(rests, [5, 10, 20, 40, 80, 160, 320, 640, 1280, 1800, 1800]);
    }

    #[test]
    fn a_feed_is_stale_once_its_figures_run_out_or_it_falls_silent() {
        let mut feed = feed(Quantity::Tariff);
        assert_eq!(feed.staleness(day(10) + MINUTE), None);
        assert_eq!(feed.staleness(day(10) + HOUR), Some(Staleness::RanOut(day(10))));
        (feed.known_until, feed.polls) = (day(12), feed.polled(day(10), None));
        assert_eq!(feed.staleness(day(10) + HOUR * 3), None);
        assert_eq!(feed.staleness(day(10) + HOUR * 4), Some(Staleness::Silent(HOUR * 4)));
        feed.period.until = day(11);
        assert_eq!(feed.staleness(day(20)), None);
    }
}
