//! Who pays for an attempt: the dated table of users, groups and cost centres.

mod directory;
mod history;
mod shares;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use roost_model::user::{lineage, split_user};
use roost_model::written_as_text;
use roost_model::{InvalidValue, Job, Period, Timestamp};
use roost_terms::Calendar;
use serde::{Deserialize, Serialize};

pub use directory::{BilledNames, Centre, Directory};
pub use shares::{Shares, UnevenShares};

/// Who is billed for a line of a statement.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Payer {
    Centre(String),
    /// Attempts that the table gives to nobody.
    Unassigned,
    /// What the pool carries itself.
    Pool,
}

impl FromStr for Payer {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        // A no-break space or a wrapped cell must not make a second centre of the same name.
        let name = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match name.to_lowercase().as_str() {
            "unassigned" => Ok(Self::Unassigned),
            "pool" => Ok(Self::Pool),
            _ if (1..=200).contains(&name.chars().count()) && !name.contains(char::is_control) => {
                Ok(Self::Centre(name))
            }
            _ => Err(InvalidValue::new(
                "a cost centre",
                text,
                "give one line of up to 200 characters",
            )),
        }
    }
}

impl fmt::Display for Payer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Centre(name) => name,
            Self::Unassigned => "unassigned",
            Self::Pool => "pool",
        })
    }
}

written_as_text!(Payer);

/// One row of the table. It names a user, an accounting group, or a user within a group.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assignment {
    pub user: Option<String>,
    pub group: Option<String>,
    pub first_day: Option<Date>,
    pub last_day: Option<Date>,
    pub payers: Shares,
}

static UNASSIGNED: LazyLock<Shares> = LazyLock::new(|| Payer::Unassigned.into());

/// A user and a group, in lower case.
type Subject = (Option<String>, Option<String>);

impl Assignment {
    /// Whether it bills whoever names its group in a submit file.
    pub fn is_for_a_whole_group(&self) -> bool {
        self.user.is_none()
    }

    /// From the start of its first day to the end of its last.
    fn period(&self, zone: &TimeZone) -> Period {
        let day = |date| Calendar::Day.period(date, zone);
        let since = self.first_day.map_or(Timestamp::MIN, |date| day(date).since);
        Period::new(since, self.last_day.map_or(Timestamp::MAX, |date| day(date).until))
    }

    /// Whom it is about. Letter case does not count.
    pub fn subject(&self) -> Subject {
        (self.user.as_deref().map(str::to_lowercase), self.group.as_deref().map(str::to_lowercase))
    }
}

/// The users and the accounting groups that have run jobs, as a row of the table may name them.
#[derive(Debug, Clone, Default)]
pub struct KnownNames {
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
}

impl KnownNames {
    /// Also learns the user's name without its domain, and every group above the group.
    pub fn add(&mut self, user: Option<&str>, group: Option<&str>) {
        let [user, group] = [user, group].map(|name| name.map(str::to_lowercase));
        let users = user.iter().flat_map(|user| [user.as_str(), split_user(user).0]);
        self.users.extend(users.map(str::to_owned));
        self.groups.extend(group.iter().flat_map(|group| lineage(group)).map(str::to_owned));
    }

    /// Ignores case, and knows each user both with and without the domain.
    pub fn has_user(&self, user: &str) -> bool {
        self.users.contains(&user.to_lowercase())
    }

    /// Ignores case, and knows a group if only a subgroup of it was added.
    pub fn has_group(&self, group: &str) -> bool {
        self.groups.contains(&group.to_lowercase())
    }
}

/// A user's row outranks a group's, a name with its domain outranks one without, and a subgroup's
/// row outranks its parent's. Among rows about the same subject, the last to start wins.
#[derive(Debug, Clone)]
pub struct CostCentres(BTreeMap<Subject, Vec<(Period, Shares)>>);

impl CostCentres {
    /// Each row holds from the start of its first day to the end of its last, in `zone`.
    pub fn new(mut table: Vec<Assignment>, zone: &TimeZone) -> Self {
        table.sort_by_key(|row| std::cmp::Reverse(row.first_day));
        let mut subjects = BTreeMap::<_, Vec<_>>::new();
        for row in table {
            subjects.entry(row.subject()).or_default().push((row.period(zone), row.payers));
        }
        Self(subjects)
    }

    /// Whether the table has no rows, so that it names no payer for any attempt.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether both are sure to charge everybody alike throughout `period`.
    pub fn agrees_with(&self, other: &Self, period: Period) -> bool {
        self.rows_in(period).eq(other.rows_in(period))
    }

    /// Hashes all that decides who pays in `period`.
    pub fn hash_during(&self, period: Period, hasher: &mut impl Hasher) {
        for (who, days, payers) in self.rows_in(period) {
            (who, days.since, days.until, payers).hash(hasher);
        }
    }

    /// Every payer that a row names for some of `period`.
    pub fn payers_in(&self, period: Period) -> BTreeSet<&Payer> {
        self.rows_in(period).flat_map(|(.., payers)| payers.iter()).map(|one| one.0).collect()
    }

    fn rows_in(&self, period: Period) -> impl Iterator<Item = (&Subject, Period, &Shares)> {
        let rows = self.0.iter().flat_map(|(who, rows)| rows.iter().map(move |row| (who, row)));
        rows.filter_map(move |(who, row)| Some((who, row.0.overlap(period)?, &row.1)))
    }

    /// `period` in parts, each with those who pay for `job` then.
    pub fn payers(&self, job: Option<&Job>, period: Period) -> Vec<(Period, &Shares)> {
        let user = job.map_or("", |job| &job.user);
        self.payers_of(user, job.and_then(|job| job.group.as_deref()), period)
    }

    /// Who pays for a user's work in an accounting group at one moment.
    pub fn payers_at(&self, user: &str, group: Option<&str>, at: Timestamp) -> &Shares {
        let moment = Period::new(at, at + std::time::Duration::from_micros(1));
        self.payers_of(user, group, moment).pop().map_or(&*UNASSIGNED, |(_, payers)| payers)
    }

    /// As [`Self::payers`], for any work of a user's in an accounting group.
    pub fn payers_of(
        &self,
        user: &str,
        group: Option<&str>,
        period: Period,
    ) -> Vec<(Period, &Shares)> {
        let (user, group) = (user.to_lowercase(), group.map(str::to_lowercase));
        let mut rows: Vec<&(Period, Shares)> = Vec::new();
        for user in [Some(user.as_str()), Some(split_user(&user).0), None] {
            for group in group.iter().flat_map(|group| lineage(group)).map(Some).chain([None]) {
                let subject = (user.map(str::to_owned), group.map(str::to_owned));
                rows.extend(self.0.get(&subject).into_iter().flatten());
            }
        }
        let mut dates: Vec<_> =
            rows.iter().flat_map(|(days, _)| [days.since, days.until]).collect();
        dates.sort_unstable();
        let payer = |part: Period| {
            let row = rows.iter().find(|(days, _)| days.contains(part.since));
            (part, row.copied().map_or(&*UNASSIGNED, |(_, payers)| payers))
        };
        period.cut_at(dates).into_iter().map(payer).collect()
    }
}
